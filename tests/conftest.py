import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real images, which is not part of the project."""
    folder = os.environ.get("ENTROSEG_DATA")
    if not folder:
        pytest.skip("ENTROSEG_DATA does not name a folder of real images")
    return Path(folder)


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


@pytest.fixture
def phone(request):
    """Opens a page 390 pixels wide. Without a browser, the test is skipped from there on."""
    from selenium.webdriver.support.wait import WebDriverWait

    def show(page):
        browser = request.getfixturevalue("browser")
        screen = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get(page.as_uri())
        ready = "return document.readyState === 'complete'"
        WebDriverWait(browser, 120, 0.05).until(lambda _: browser.execute_script(ready))
        assert browser.execute_script("return document.documentElement.scrollWidth") == 390
        return browser

    return show
