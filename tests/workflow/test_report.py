"""The batch report in a real browser."""

import os
import shutil

import pytest

from entroseg.pipeline.provenance import Provenance
from entroseg.steps.batch.summary import outcome_of, render_report

HOSTILE = "<script>document.title='ran'</script><img src=x onerror=document.title='ran'>\"'"


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "disable-component-update"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as driver:
        driver.set_window_size(1280, 900)
        yield driver


def shown(browser):
    return browser.execute_script(
        "return [...document.querySelectorAll('article:not([hidden]) h2 span')]"
        ".map(name => name.textContent)"
    )


def test_each_sample_shows_its_picture_classes_and_curves(browser, first_run):
    browser.get((first_run.out / "report.html").as_uri())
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
    rows = [{"id": f"s{n}", "name": f"s{n}", "notes": []} for n in range(1000)]
    rows = [
        row | ({"status": "failed", "error": HOSTILE} if n == 500 else done)
        for n, row in enumerate(rows)
    ]
    rows[700] |= {"name": HOSTILE, "notes": [[HOSTILE, HOSTILE]]}
    rows[700] |= {"status": "warning", "warnings": [HOSTILE], "n_classes": 2}
    (tmp_path / "report.html").write_text(render_report(rows, shared=False), encoding="utf-8")
    browser.get((tmp_path / "report.html").as_uri())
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
