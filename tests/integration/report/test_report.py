"""The HTML report, in a real browser."""

import json
import shutil

import pytest
from harness import Trace, fabtrace, scratch
from harness.browser import chromium, requests_made
from harness.planted import HOSTILE_FUNCTION, failed_run, hostile_run, multiplied, over_libfabric, plant
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

MEGABYTE = 1_000_000

PAINTED_CANVASES = """
    return [...document.querySelectorAll("canvas")].map((canvas) =>
        canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean));
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def open_report(browser, trace) -> str:
    """Checks what must hold for every report, and gives its text."""
    page = scratch() / "report.html"
    fabtrace("report", trace, "-o", page)
    assert page.stat().st_size < 5 * MEGABYTE
    browser.get("about:blank")
    requests_made(browser)
    browser.get(page.as_uri())
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    assert [url for url in requests_made(browser) if not url.startswith("data:")] == [page.as_uri()]
    assert all(browser.execute_script(PAINTED_CANVASES))
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    text = browser.execute_script("return document.body.innerText")
    assert not {"undefined", "NaN", "null", "[object"} & set(text.split())
    return text


def test_two_ranks(browser):
    text = open_report(browser, over_libfabric())
    assert over_libfabric().time()["headline"] in text
    assert "bounce (planted.c:" in text and "are missing" not in text
    assert len(browser.find_elements(By.TAG_NAME, "canvas")) == 7
    assert "tcp;ofi_rxm" in browser.find_element(By.CSS_SELECTOR, ".chain").text
    assert browser.find_elements(By.CSS_SELECTOR, ".branches .lost")


@pytest.mark.parametrize("ranks", [64, pytest.param(10_000, marks=pytest.mark.long)])
def test_many_ranks(browser, ranks):
    text = open_report(browser, multiplied(plant("chain", 4).trace, ranks))
    assert f"{ranks:,} ranks" in text
    assert "Who sent to whom" in text


def test_missing_operations_are_stated(browser):
    copy = Trace(shutil.copytree(over_libfabric().path, scratch() / "copy", ignore=shutil.ignore_patterns("*.operations")))
    text = open_report(browser, copy)
    assert "Some operations of ranks 0-1 are missing" in text and "only part of the run is matched" in text


def test_a_failed_run(browser):
    text = open_report(browser, failed_run())
    assert "fi_getinfo failed with FI_ENODATA" in text
    assert failed_run().why()["findings"][0]["summary"] in text
    assert browser.find_element(By.CSS_SELECTOR, "#errors pre").get_attribute("textContent")


def test_the_keyboard_sorts_and_switches_the_theme(browser):
    open_report(browser, over_libfabric())
    sites = browser.find_element(By.CSS_SELECTOR, "table[aria-label='Call sites']")
    heading = sites.find_element(By.XPATH, ".//button[text()='Operation']")
    for descending in (False, True):
        heading.send_keys(Keys.ENTER)
        names = [cell.text for cell in sites.find_elements(By.CSS_SELECTOR, "td:nth-child(2)")]
        assert len(names) > 2 and names == sorted(names, key=str.lower, reverse=descending)

    body = browser.find_element(By.TAG_NAME, "body")
    light = body.value_of_css_property("background-color")
    browser.find_element(By.ID, "theme").send_keys(Keys.SPACE)
    assert body.value_of_css_property("background-color") != light


def test_hostile_names_stay_text(browser):
    assert "<!--<script>" in open_report(browser, hostile_run(lines=True))
    text = open_report(browser, hostile_run())
    assert HOSTILE_FUNCTION in text and "=cmd|<i>" in text
    assert "=A1<b>" in browser.find_element(By.ID, "time").get_attribute("textContent")
    assert browser.find_elements(By.CSS_SELECTOR, "img, b, i") == []
    assert len(browser.find_elements(By.TAG_NAME, "script")) == 3


def test_it_names_the_run_and_the_file():
    page = scratch() / "report.html"
    answer = json.loads(fabtrace("report", over_libfabric(), "-o", page, "--json").stdout)
    assert (answer["file"], answer["run"]["id"]) == (str(page), over_libfabric().runs()[0].name)


def test_a_failure_leaves_the_old_file():
    page = scratch() / "report.html"
    page.write_text("old")
    fabtrace("report", scratch(), "-o", page, status=2)
    assert page.read_text() == "old"
    assert "-o" in fabtrace("report", over_libfabric(), status=2).stderr
    assert "cannot write" in fabtrace("report", over_libfabric(), "-o", page / "below", status=2).stderr
    assert "No space" in fabtrace("report", over_libfabric(), "-o", "/dev/full", status=2).stderr
