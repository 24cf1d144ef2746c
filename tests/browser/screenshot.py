"""Remakes docs/ui.png from examples/demo. The picture was made with the font Inter installed."""

import os
from pathlib import Path

from tests.support.berth import ROOT
from tests.support.browser import Browser
from tests.support.ui import Ui

if __name__ == "__main__":
    os.chdir(ROOT)  # the page names its files as berth was given them
    with Ui("-f", "examples/demo") as ui, Browser() as browser:
        browser.resize(1280, 740, scale=1.25)
        browser.prefer("light")
        browser.open(ui.url)
        browser.wait_text("#findings", "device-unhealthy")
        browser.screenshot(Path("docs/ui.png"))
