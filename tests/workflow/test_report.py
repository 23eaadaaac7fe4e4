"""The batch report in a real browser."""

import io

import numpy as np
import pandas as pd
from PIL import Image

from entroseg.batch.summary import outcome_of, render_report
from entroseg.pipeline.provenance import Provenance

HOSTILE = "<script>document.title='ran'</script><img src=x onerror=document.title='ran'>\"'"


def visit(browser, page):
    """The driver sometimes returns from a long local page before its script has run."""
    from selenium.webdriver.support.wait import WebDriverWait

    browser.get(page.as_uri())
    ready = "return document.readyState === 'complete'"
    WebDriverWait(browser, 120, 0.05).until(lambda _: browser.execute_script(ready))


def shown(browser):
    from selenium.webdriver.support.wait import WebDriverWait

    # On a busy machine the page's script may not have ended yet.
    WebDriverWait(browser, 60).until(lambda _: browser.find_element("id", "shown").text)
    return browser.execute_script(
        "return [...document.querySelectorAll('article:not([hidden]) h2 span')]"
        ".map(name => name.textContent)"
    )


def test_each_sample_shows_its_picture_classes_and_curves(browser, first_run):
    visit(browser, first_run.out / "report.html")
    assert shown(browser) == ["a", "b", "c"]
    card = browser.find_element("id", "sample-a")
    assert "3 classes" in card.text and "Converged" in card.text
    curves = card.find_elements("css selector", "polyline")
    assert [bool(curve.get_dom_attribute("points")) for curve in curves] == [True] * 3
    for link in card.find_elements("css selector", "a"):
        assert (first_run.out / link.get_dom_attribute("href")).is_file()
    picture = card.find_element("css selector", "img")
    assert browser.execute_script("return arguments[0].decode().then(() => true)", picture)
    assert browser.get_log("browser") == []


def test_a_thousand_samples_can_be_searched_and_their_text_stays_text(browser, first_run, tmp_path):
    done = outcome_of(Provenance(first_run.out, None), "a")
    (tmp_path / ".entroseg").symlink_to(first_run.out / ".entroseg")
    rows = [{"id": f"s{n}", "name": f"s{n}", "notes": []} for n in range(1000)]
    rows = [
        row | ({"status": "failed", "error": HOSTILE} if n == 500 else done)
        for n, row in enumerate(rows)
    ]
    rows[700] |= {"name": HOSTILE, "notes": [[HOSTILE, HOSTILE]]}
    rows[700] |= {"status": "warning", "warnings": [HOSTILE], "n_classes": 2}
    (tmp_path / "report.html").write_text(render_report(rows, shared=False), encoding="utf-8")
    visit(browser, tmp_path / "report.html")
    assert shown(browser)[:4] == ["s500", HOSTILE, "s0", "s1"]
    assert browser.title == "entroseg: 1000 samples"

    def choose(control, value):
        browser.find_element("css selector", f"#{control} option[value='{value}']").click()

    choose("order", "given")
    assert shown(browser)[:2] == ["s0", "s1"]
    choose("classes", 2)
    assert shown(browser) == [HOSTILE]
    choose("classes", "")
    browser.find_element("id", "find").send_keys("S99")
    assert shown(browser) == ["s99", *(f"s99{n}" for n in range(10))]
    assert browser.find_element("id", "shown").text == "11 of 1000 shown"
    assert browser.get_log("browser") == []


def test_the_slider_shows_each_count_of_the_class_tree(browser, first_run):
    visit(browser, first_run.out / "report.html")
    card = browser.find_element("id", "sample-a")
    slider, cut = (card.find_element("css selector", name) for name in ("[type=range]", ".cut"))

    def colours_shown():
        browser.execute_script("return arguments[0].querySelector('img').decode()", cut)
        with Image.open(io.BytesIO(cut.screenshot_as_png)) as picture:
            counts = picture.convert("RGB").getcolors(1 << 16)
            return sum(count > 0.02 * picture.width * picture.height for count, _ in counts)

    assert "3, as chosen" in card.text and not cut.is_displayed()
    slider.send_keys("\ue012")  # The left arrow.
    assert "--classes 2" in card.text and colours_shown() == 2
    slider.send_keys("\ue014\ue014")
    assert "--classes 4" in card.text and colours_shown() >= 3
    slider.send_keys("\ue012")
    assert card.find_element("css selector", ".result").is_displayed() and not cut.is_displayed()
    assert browser.get_log("browser") == []


def test_a_batch_ends_in_its_measurements_and_their_chart(browser, project):
    means = [(60, 60, 60, 180)] * 3 + [(60, 60, 180, 180)] + [(60, 60, 60, 180)] * 2
    lines = ["image,dose,spacing,unit,truth"]
    for n, each in enumerate(means):
        project.image(f"s{n}.png", seed=n, means=each)
        lines.append(f"images/s{n}.png,{'high' if n > 2 else 'low'},2,um,{'rows.png' * (n == 5)}")
    Image.fromarray(np.indices((64, 64), np.uint8)[0] // 32).save(project.root / "rows.png")
    (project.root / "sheet.csv").write_text("\n".join(lines))
    legend = project.root / "legend.csv"
    legend.write_text("label,name\n1,dark\n2,light\n")
    options = ("--shared-model", "--classes", 2, "--legend", legend)
    project.run(*options, inputs="sheet.csv")
    pd.DataFrame({"label": [1, 2], "name": ["gap", HOSTILE]}).to_csv(legend, index=False)
    redone = project.redone(*options, inputs="sheet.csv")
    assert {"s0", "model"} <= redone

    table = pd.read_csv(project.out / "measurements.csv")
    assert list(table)[-4:] == ["fraction", "area", "unit", "dose"] and len(table) == 12
    gap = table[table["class"] == "gap"]
    assert gap["area"].tolist() == [4 * 64 * 16 * each.count(60) for each in means]
    assert set(gap["unit"]) == {"um2"} and gap["dose"].tolist() == ["low"] * 3 + ["high"] * 3
    assert project.summary()["s5"]["status"] == "warning"

    def bars():
        return browser.execute_script(
            "return [...document.querySelectorAll('.bar')].map(({children: [name, bar]}) =>"
            " [name.textContent, Math.round(100 * bar.firstChild.offsetWidth / bar.offsetWidth)])"
        )

    visit(browser, project.out / "report.html")
    assert shown(browser)[:3] == ["s5", "s3", "s0"]
    assert bars() == [[f"s{n}", 25 * each.count(60)] for n, each in enumerate(means)]
    browser.find_element("css selector", "#group option[value='0']").click()
    assert bars() == [["low (mean of 3)", 75], ["high (mean of 3)", 67]]
    assert HOSTILE in browser.find_element("id", "keys").text
    assert browser.title == "entroseg: 6 samples" and browser.get_log("browser") == []
