"""The manual's links lead somewhere, and its index has every page."""

import pytest

from tests.docs.manual import PAGES, anchors, links
from tests.support.berth import ROOT

INDEX = ROOT / "docs/README.md"


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target.read_text()))


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "SECURITY.md", *sorted(ROOT.glob("tests/*/README.md"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_every_link_resolves(page):
    assert [link for link in links(page.read_text()) if not leads_somewhere(page, link)] == []


def test_the_index_has_every_page():
    pages = {page.name for page in ROOT.glob("docs/*.md") if page != INDEX}
    assert pages - set(links(INDEX.read_text())) == set()
