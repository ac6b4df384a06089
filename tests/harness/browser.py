"""Headless Chromium. It can resolve no name, and its driver listens only on the loopback address."""

import contextlib
import json
import os
from collections.abc import Iterator

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from .tools import require

FLAGS = [
    "--headless=new",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1240,900",
]


@contextlib.contextmanager
def chromium() -> Iterator[webdriver.Chrome]:
    options = webdriver.ChromeOptions()
    options.binary_location = str(require("chromium"))
    for flag in FLAGS:
        options.add_argument(flag)
    if os.geteuid() == 0:  # Chromium does not start as root otherwise.
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(str(require("chromedriver"))), options=options) as browser:
        yield browser


def requests_made(browser: webdriver.Chrome) -> list[str]:
    """The addresses that pages asked for since the last call."""
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    return [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
