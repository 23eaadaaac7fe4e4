"""The batch report in a real browser."""

import io
import re

import nibabel
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image
from selenium.webdriver.support.wait import WebDriverWait

from entroseg.batch.report import POOR_FIT, render_report
from entroseg.batch.summary import outcome_of
from entroseg.cli import main
from entroseg.figures.overview import Overview
from entroseg.pipeline.provenance import Provenance

pytestmark = pytest.mark.slow

LEFT, RIGHT = "\ue012", "\ue014"
HOSTILE = "<script>document.title='ran'</script><img src=x onerror=document.title='ran'>\"'"


def visit(browser, page):
    """The driver sometimes returns from a long local page before its script has run."""
    browser.get(page.as_uri())
    ready = "return document.readyState === 'complete'"
    WebDriverWait(browser, 120, 0.05).until(lambda _: browser.execute_script(ready))


def shown(browser):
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


@pytest.fixture(scope="module")
def mixed(module_project):
    """Four alike, one of 16 bits, a blank scan, a volume stored as LIA, and one with a merge."""
    project, lines = module_project, ["image,dose,legend,classes,min_size"]
    for seed, name in enumerate("abcd"):
        project.image(f"{name}.png", seed=seed)
    grey = np.asarray(Image.open(project.images / "a.png"))
    Image.fromarray(grey.astype(np.uint16) * 257).save(project.images / "deep.png")
    Image.new("L", (64, 64), 255).save(project.images / "blank.png")
    # Brighter towards the top of the head, and in one block at the front.
    head = np.broadcast_to(40.0 * (np.arange(24) // 8)[::-1, None], (20, 24, 28)).copy()
    head[..., 21:] += 150
    head += np.random.default_rng(0).normal(50, 3, head.shape)
    lia = np.array([[-1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
    nibabel.Nifti1Image(head, lia).to_filename(project.images / "head.nii")
    (project.root / "legend.csv").write_text("label,name\n1,dark\n2,light\n3,light\n")
    lines += [f"images/{name}.png,1,,,20" for name in ("a", "b", "c", "deep", "blank")]
    lines += ["images/d.png,2,legend.csv,3,", "images/head.nii,2,,3,"]
    (project.root / "sheet.csv").write_text("\n".join(lines))
    project.run_steps("sheet.csv")
    return project


def pixels_of(element):
    element.parent.execute_script(
        "arguments[0].scrollIntoView({block: 'center'});"
        "return (arguments[0].querySelector('img') ?? arguments[0]).decode()",
        element,
    )
    return np.asarray(Image.open(io.BytesIO(element.screenshot_as_png)).convert("RGB")).astype(int)


def find(card, selector):
    return card.find_element("css selector", selector)


@pytest.mark.parametrize(("keys", "count"), [(LEFT, 2), (RIGHT, 4)])
def test_the_slider_shows_the_files_that_its_command_makes(
    browser, mixed, monkeypatch, keys, count
):
    visit(browser, mixed.out / "report.html")
    card = find(browser, "#sample-a")
    assert "3, as in the files" in card.text and not find(card, ".cut").is_displayed()
    find(card, "[type=range]").send_keys(keys)
    monkeypatch.chdir(mixed.out)
    assert CliRunner().invoke(main, find(card, "code").text.split()[1:]).exit_code == 0
    made = Image.open(f"a-{count}-classes/labels.png").resize((256, 256)).convert("RGB")
    assert (pixels_of(find(card, ".cut"))[:256, :256] == made).all(axis=2).mean() > 0.97
    shares = pd.read_csv(f"a-{count}-classes/classes.csv")["fraction"]
    cells = find(card, ".other").text.split()[3::2]
    assert [float(cell[:-1]) / 100 for cell in cells] == pytest.approx(list(shares), abs=0.001)
    assert f"{count} classes" in find(card, "h2").text and "3 classes" not in card.text
    assert browser.get_log("browser") == []


def test_the_slider_names_a_merge_and_stays_in_its_place(browser, mixed):
    visit(browser, mixed.out / "report.html")
    assert "2 classes" in find(browser, "#sample-d h2").text
    assert find(browser, "#sample-d output").text == "3 merged into 2, as in the files"
    slider = find(browser, "#sample-head [type=range]")
    slider.send_keys(RIGHT, LEFT)
    place = slider.rect
    slider.send_keys(LEFT)
    assert slider.rect == place and "one slice" in find(browser, "#sample-head").text


def test_a_scan_is_upright_and_named_with_one_contrast(browser, mixed):
    visit(browser, mixed.out / "report.html")
    pixels_of(find(browser, "#sample-head img"))
    assert "axial, L to R; coronal, L to R; sagittal" in find(browser, "#sample-head").text
    planes = Overview.read(mixed.out / "samples/head/overview.png").panels(0)
    axial, coronal, sagittal = (np.asarray(plane.convert("L"), float) for plane in planes)
    assert axial[0].mean() > axial[-1].mean() + 100 and coronal[0].mean() > coronal[-1].mean() + 50
    assert coronal[0].mean() == pytest.approx(sagittal[0, :100].mean(), abs=3)


def test_unusual_samples_are_counted_and_a_filter_outlives_a_visit(browser, mixed):
    def bars():
        return [each.text for each in browser.find_elements("css selector", ".bar a")]

    visit(browser, mixed.out / "report.html")
    assert pixels_of(find(browser, "#sample-blank img"))[5:-5, 5:-5].min() > 250
    assert not find(browser, "#group").is_displayed()  # The labels are unrelated.
    find(browser, "#status [value=unusual]").click()
    unusual = shown(browser)
    assert "blank" in unusual and "deep" not in unusual
    assert re.search(rf"{len(unusual)} (is|are) unusual", find(browser, "h1 + p").text)
    find(browser, "#find").send_keys("Blank.png")
    assert shown(browser) == bars() == ["blank"]
    # With a handler of this event the page is loaded anew, and not taken from a cache.
    browser.execute_script("addEventListener('unload', () => {})")
    find(browser, "#sample-blank a").click()
    browser.back()
    WebDriverWait(browser, 20, 0.05).until(lambda _: shown(browser) == ["blank"])


def test_a_page_that_is_copied_without_its_previews_says_so(browser, mixed, tmp_path):
    row = {"id": "a", "name": "a", "notes": []} | outcome_of(Provenance(mixed.out, None), "a")
    (tmp_path / "report.html").write_text(render_report([row], shared=False), encoding="utf-8")
    visit(browser, tmp_path / "report.html")
    find(browser, "[type=range]").send_keys(LEFT)
    WebDriverWait(browser, 20, 0.05).until(lambda _: "not copied" in find(browser, "main").text)
    assert "--classes 2" in find(browser, "code").text
    browser.get_log("browser")


def test_groups_are_in_order_and_a_poor_fit_comes_first(browser, mixed, tmp_path):
    done = outcome_of(Provenance(mixed.out, None), "a", embedded=True)
    rows = [
        done | {"id": f"s{n}", "name": f"s{n}", "notes": [("dose", dose)]}
        for n, dose in enumerate(["treated", "10", "2", "Treated", "1"])
    ]
    rows[1] |= {"status": "warning", "warnings": ["Another warning."]}
    for at, misfit in ((2, 2.0), (3, 5.0)):
        rows[at] |= {"status": "warning", "warnings": [POOR_FIT], "misfit": misfit}
    (tmp_path / "report.html").write_text(render_report(rows, True, True), encoding="utf-8")
    visit(browser, tmp_path / "report.html")
    assert shown(browser)[:3] == ["s3", "s2", "s1"]
    assert "Paint s3 next" in find(browser, "#advice").text
    find(browser, "#group [value='0']").click()
    names = [each.text for each in browser.find_elements("css selector", ".bar > span")]
    assert names == [*(f"{n} (mean of 1)" for n in (1, 2, 10)), "treated (mean of 2)"]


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
    options = ("--shared-model", "--classes", 2, "--legend", legend, "--regions")
    project.run(*options, inputs="sheet.csv")
    pd.DataFrame({"label": [1, 2], "name": ["gap", HOSTILE]}).to_csv(legend, index=False)
    redone = project.redone(*options, inputs="sheet.csv")
    assert {"s0", "model"} <= redone

    table = pd.read_csv(project.out / "measurements.csv")
    assert list(table)[-1] == "dose" and len(table) == 12
    assert (table["regions"] == 1).all() and (table["median_size"] == table["area"]).all()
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
    assert bars() == [["high (mean of 3)", 67], ["low (mean of 3)", 75]]
    assert HOSTILE in browser.find_element("id", "keys").text
    assert f"high, class {HOSTILE}: 3 in all. Sizes are in um²." in find(browser, "#sizes").text
    assert browser.title == "entroseg: 6 samples" and browser.get_log("browser") == []
