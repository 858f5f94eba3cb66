"""Drives Chromium. One browser serves all tests of a run."""
import atexit
import contextlib
import functools
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from harness import STALLWATCH, stallwatch
from mpi import need

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]


@functools.cache
def _driver():
    webdriver = pytest.importorskip("selenium.webdriver")
    from selenium.webdriver.chrome.service import Service
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    options.add_experimental_option("perfLoggingPrefs", {"enableNetwork": True, "enablePage": False})
    driver = webdriver.Chrome(service=Service(need("chromedriver")), options=options)
    atexit.register(driver.quit)
    return driver


def start_browser():
    """Ahead of timing, since a browser is busy with itself for its first seconds."""
    _driver()


class Page:
    """An open page. Elements are named by CSS selectors, and are waited for."""

    def __init__(self, driver):
        self.driver = driver

    def js(self, code, *arguments):
        return self.driver.execute_script(code, *arguments)

    def until(self, condition, seconds=30):
        """Returns the condition's first true result."""
        end = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < end, "the page says:\n" + self.js("return document.body.innerText")[:3000]
            time.sleep(0.02)
        return result

    def settle(self):
        """Waits until nothing that shows is marked as busy."""
        self.until(lambda: self.js("""return !!document.querySelector('main, .notice') &&
            ![...document.querySelectorAll('[aria-busy=true]')].some(each => each.checkVisibility())"""))

    def all(self, selector):
        """Those that are visible now."""
        return self.js("return [...document.querySelectorAll(arguments[0])].filter(each => each.checkVisibility())",
                       selector)

    def find(self, selector, text=None):
        """The first visible one; with `text`, the first that contains it."""
        return self.until(lambda: self.js("""return [...document.querySelectorAll(arguments[0])].find(
            each => each.checkVisibility() && each.textContent.includes(arguments[1]))""", selector, text or ""))

    def texts(self, selector):
        return self.js("""return [...document.querySelectorAll(arguments[0])].filter(each => each.checkVisibility())
            .map(each => each.textContent)""", selector)

    def text(self, selector):
        return self.find(selector).get_property("textContent")

    def click(self, selector, text=None):
        self.find(selector, text).click()
        self.settle()

    def choose(self, selector, value):
        """Picks from a menu."""
        self.find(selector).find_element("css selector", f"option[value='{value}']").click()
        self.settle()

    def actions(self):
        from selenium.webdriver import ActionChains
        return ActionChains(self.driver, duration=0)

    def tab(self, name):
        self.click(f"nav a[data-page={name}]")

    def go(self, fragment):
        """Changes the URL's part after '#'."""
        self.driver.execute_async_script("""const [fragment, done] = arguments;
            if (location.hash === '#' + fragment) return done();
            addEventListener('hashchange', () => done(), {once: true});
            location.hash = fragment""", fragment)
        self.settle()

    def stop_watching(self):
        """For timing: the log of requests costs the browser time that a user's does not spend."""
        self.driver.execute_cdp_cmd("Network.disable", {})


def _requests(driver):
    messages = (json.loads(entry["message"])["message"] for entry in driver.get_log("performance"))
    return [each["params"]["request"]["url"] for each in messages if each["method"] == "Network.requestWillBeSent"]


@contextlib.contextmanager
def opened(address, fragment="", size=(1440, 900), expected_errors=()):
    """Opens a file or a URL. Fails on an error in the console that has none of `expected_errors` in it, and on any
    request from a single file or to another server."""
    driver = _driver()
    is_served = str(address).startswith("http://")
    url = address if is_served else Path(address).resolve().as_uri()
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                           {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False})
    driver.get_log("browser"), driver.get_log("performance")
    try:
        driver.get(url + ("#" + fragment if fragment else ""))
        page = Page(driver)
        page.settle()
        yield page
        errors = [entry["message"] for entry in driver.get_log("browser") if entry["level"] == "SEVERE"]
        assert not [error for error in errors if not any(words in error for words in expected_errors)]
        own = "/".join(url.split("/")[:3]) + "/" if is_served else url
        assert not [each for each in _requests(driver)
                    if not each.startswith((own, "data:", "chrome:", "chrome-untrusted:"))]
    finally:
        driver.get("about:blank")


def _environment():
    """Keeps the summaries of a large trace in the test's folder."""
    return {**os.environ, "XDG_CACHE_HOME": str(Path("cache").resolve())}


def single_file(*arguments, output="report.html"):
    """Runs `view` for a single file, and returns its path."""
    done = stallwatch("view", *arguments, "-o", output, status=None, env=_environment(), timeout=600)
    if "built without" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    return Path(output).resolve()


@contextlib.contextmanager
def served(*arguments, **options):
    """Runs `view` as a server, and gives the URL that it prints."""
    with subprocess.Popen([STALLWATCH, "view", *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True, **{"env": _environment(), **options}) as server:
        try:
            url = server.stdout.readline().strip()
            if not url:
                message = server.stderr.read()
                (pytest.skip if "built without" in message else pytest.fail)(message)
            yield url
        finally:
            server.terminate()
        assert server.wait(30) == 0, server.stderr.read()
