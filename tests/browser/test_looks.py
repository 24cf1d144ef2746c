"""Contrast, widths, and text that must stay text."""

import pytest

from tests.support import card_uuid, node, pod, wait_until
from tests.support.queues import config, queue, queue_file

# The colour of an element, the first opaque ground behind it, and its own text.
INK = """(() => {
    const ground = (at) => getComputedStyle(at).backgroundColor;
    let under = e;
    while (ground(under).startsWith('rgba')) under = under.parentElement;
    const own = [...e.childNodes].filter(n => n.nodeType === Node.TEXT_NODE).map(n => n.data);
    return [getComputedStyle(e).color, ground(under), own.join('').trim()];
})()"""


def luminance(colour):
    """As WCAG 2 defines it, of "rgb(r, g, b)" or "#rrggbb"."""
    parts = bytes.fromhex(colour[1:]) if colour[0] == "#" else map(int, colour[4:-1].split(","))
    r, g, b = (v / 255 / 12.92 if v <= 10 else ((v / 255 + 0.055) / 1.055) ** 2.4 for v in parts)
    return 0.2126 * r + 0.7152 * g + 0.0722 * b


def contrast(one, other):
    darker, lighter = sorted([luminance(one), luminance(other)])
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_contrast(demo, scheme):
    def variable(name):
        return demo.run(
            f"return getComputedStyle(document.body).getPropertyValue('--{name}')"
        ).strip()

    demo.prefer(scheme)
    demo.click('[data-key="language/finetune"]')
    demo.wait_text("#panel", "Fixes")
    assert (luminance(variable("page")) > 0.5) == (scheme == "light")
    inks = [ink for ink in demo.each("body *", INK) if ink[2]]
    assert len(inks) > 100
    assert [ink for ink in inks if contrast(*ink[:2]) < 4.5] == []

    teams = [f"team-{i}" for i in (*range(8), "none")]
    assert [t for t in teams if contrast(variable(t), variable("on-team")) < 4.5] == []
    marks = [*teams, "edge", "stranded", "out", "accent"]
    assert [m for m in marks if contrast(variable(m), variable("surface")) < 3] == []


def test_it_fits_any_width(demo):
    def sticks_out():
        right = "e.getBoundingClientRect().right > document.documentElement.clientWidth + 0.5"
        return [name for name in demo.each("body *", f"{right} && e.outerHTML") if name]

    for width in (2560, 1024, 700, 320):
        demo.resize(width, 800)
        wait_until(lambda: not sticks_out(), f"all to fit in {width} px")
    demo.press("w", "ENTER")
    demo.wait_text("#panel", "Fixes")
    assert sticks_out() == [] and demo.each("#panel", "e.offsetWidth") == [320]


def test_hostile_text_stays_text(files, visit):
    def hostile(mark):
        return f"<img src=x onerror=alert(1)>{mark}&amp;'#%"

    def assert_shown(selector, text):
        page.wait_text(selector, text)
        assert page.each("img", "e.getAttribute('src')") == ["icon.svg"]

    model, host, team, name = (hostile(mark) for mark in ("model", "node", "team", "pod"))
    grant = {"container": "main", "uuid": card_uuid(host, 0)}
    objects = [
        node(host, gpus=2, model=model, unhealthy=[1]),
        pod("held\u202egnp", namespace=team, gpumem=1024, node=host, allocation=[grant]),
        pod(name, namespace="constructor", gpumem=1024, nodeSelector={"pool": hostile("value")}),
    ]
    page = visit(files.serve(objects))
    assert_shown(".tile", f"{host} {model}")
    assert_shown("#teams", team)
    assert_shown("#findings", host)
    for keys, text in [
        (["w"], hostile("value")),
        (["n"], f"{team}/held\\u202egnp"),
        (["f", "END"], f"Node/{host}"),
    ]:
        page.press(*keys, "ENTER")
        assert_shown("#panel-body", text)
        page.press("ESCAPE")
    page.press("/", name)
    assert_shown("#map-note", "No node matches.")
    assert_shown("#waiting", f"constructor/{name}")

    stored = config(queue_file(queue("a", **{hostile("key"): 1})))
    stored["metadata"]["resourceVersion"] = "1"
    files.write([*objects, stored])
    assert_shown("#queues-note", hostile("key"))
