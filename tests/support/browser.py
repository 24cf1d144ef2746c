"""A headless Chromium, to look at the page of `berth ui` with."""

import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import SkipTest

from .wait import wait_until

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    # Chromium is to reach nothing but the page.
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Browser:
    """One tab. Elements are named by CSS selectors. Without Chromium, making one skips the test."""

    def __init__(self) -> None:
        chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if not chromium or not driver:
            raise SkipTest("needs chromium and chromedriver on PATH (chromium, chromium-driver)")
        try:
            from selenium import webdriver
            from selenium.webdriver.chrome.service import Service
        except ImportError:
            raise SkipTest("needs Selenium (python3-selenium)") from None

        selenium: Any = webdriver  # Debian's has types for only some of it
        options = selenium.ChromeOptions()
        options.binary_location = chromium
        for flag in _FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self._driver = selenium.Chrome(service=Service(driver), options=options)
        self._keyboard: Callable[[], Any] = lambda: selenium.ActionChains(self._driver)
        self._keys = selenium.Keys

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *_: object) -> None:
        self._driver.quit()

    def command(self, name: str, **parameters: object) -> Any:
        """Of the DevTools protocol."""
        return self._driver.execute_cdp_cmd(name, parameters)

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.command("Emulation.setDeviceMetricsOverride", **size)

    def prefer(self, scheme: str) -> None:
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.command("Emulation.setEmulatedMedia", features=[feature])

    def go(self, url: str) -> None:
        self._driver.get(url)

    def open(self, url: str, timeout: float = 60) -> None:
        """Loads the page afresh, and waits until it has its data, or says why not."""
        self.go("about:blank")
        self.go(url)
        wait_until(lambda: self.text("#link") not in ("", "Loading"), "the page's data", timeout)

    def reload(self) -> None:
        self._driver.refresh()

    def run(self, script: str, *arguments: object) -> Any:
        """The body of a function. A promise that it returns is awaited."""
        return self._driver.execute_script(script, *arguments)

    def each(self, selector: str, expression: str) -> list[Any]:
        """The value of `expression` for each element `e` that is displayed."""
        found = "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return list(self.run(f"return {found}.map(e => {expression})", selector))

    def texts(self, selector: str) -> list[str]:
        return [" ".join(text.split()) for text in self.each(selector, "e.innerText")]

    def text(self, selector: str) -> str:
        return " ".join(self.texts(selector))

    def wait_text(self, selector: str, part: str) -> None:
        try:
            wait_until(lambda: part in self.text(selector), f"{part!r} in {selector}")
        except AssertionError as error:
            raise AssertionError(f"{error}; it has {self.text(selector)!r}") from None

    def focus(self) -> tuple[str, str]:
        """The role and the name that a screen reader is given for where the keyboard is."""
        element = self.run("""
            const focused = document.activeElement;
            return focused.ariaActiveDescendantElement ?? focused""")
        return element.aria_role, element.accessible_name

    def click(self, selector: str) -> None:
        self._driver.find_element("css selector", selector).click()

    def press(self, *keys: str) -> None:
        """Each is text to type, or a key's name in capitals, such as "ENTER"."""
        typed = (getattr(self._keys, key) if key.isupper() else key for key in keys)
        self._keyboard().send_keys(*typed).perform()

    def complaints(self) -> list[str]:
        """The console's warnings and errors since the last call."""
        entries = self._driver.get_log("browser")
        return [entry["message"] for entry in entries if entry["level"] in ("WARNING", "SEVERE")]

    def requests(self) -> list[str]:
        """The URLs that were asked for since the last call."""
        events = (json.loads(e["message"])["message"] for e in self._driver.get_log("performance"))
        sent = (event for event in events if event["method"] == "Network.requestWillBeSent")
        return [event["params"]["request"]["url"] for event in sent]

    def screenshot(self, path: Path) -> None:
        path.write_bytes(self._driver.get_screenshot_as_png())
