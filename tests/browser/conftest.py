"""Fixtures for tests of the page of `berth ui`, in one Chromium."""

from contextlib import ExitStack

import pytest

from tests.support import as_json
from tests.support.berth import ROOT
from tests.support.browser import Browser
from tests.support.ui import Ui


@pytest.fixture(scope="session")
def browser():
    with Browser() as started:
        yield started


@pytest.fixture
def expected_complaints():
    """Parts of the console's messages that a test means to cause."""
    return []


@pytest.fixture
def servers():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def visit(browser, servers, expected_complaints):
    """Opens the page of a Ui. It must ask nothing of another origin, and log no error."""
    origins = []

    def visit(ui):
        origins.append(f"http://{ui.address}/")
        browser.open(ui.url)
        return browser

    browser.resize(1400, 900)
    browser.prefer("light")
    browser.requests()
    yield visit
    browser.go("about:blank")
    requests, complaints = browser.requests(), browser.complaints()
    assert requests
    assert [url for url in requests if not url.startswith(tuple(origins))] == []
    assert [c for c in complaints if not any(part in c for part in expected_complaints)] == []


@pytest.fixture(scope="session")
def demo_ui():
    with Ui("-f", ROOT / "examples" / "demo") as ui:
        yield ui


@pytest.fixture
def demo(visit, demo_ui):
    """The page, on examples/demo."""
    page = visit(demo_ui)
    page.wait_text("#findings", "device-unhealthy")
    return page


class Files:
    """A `berth ui` on a file that the test rewrites."""

    def __init__(self, path, servers):
        self.path, self._servers = path, servers

    def write(self, objects):
        draft = self.path.with_suffix(".new")
        draft.write_text(objects if isinstance(objects, str) else as_json(objects))
        draft.replace(self.path)

    def serve(self, objects, *flags):
        self.write(objects)
        return self._servers.enter_context(Ui("-f", self.path, *flags))


@pytest.fixture
def files(tmp_path, servers):
    return Files(tmp_path / "cluster.json", servers)
