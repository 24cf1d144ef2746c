"""Opens the page of `berth ui` on a cluster at Kubernetes' stated limits, and on a small one.

Exits 1 if the page's size grows with the cluster's.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path
from unittest import SkipTest

from bench import big_cluster
from bench.scale import replicas, stuck, write_cluster
from tests.support import as_json, wait_until
from tests.support.browser import Browser
from tests.support.ui import Ui

SMALL_NODES = 200  # enough to fill the window
WAITING_PER_NODE = 2
MOST_GROWTH_OF_ELEMENTS = 2

# `painted` gives the time after the next frame.
PRELUDE = """
window.painted = () => new Promise(done =>
    requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
window.firstMap = new Promise(done => new MutationObserver((_, observer) => {
    if (!document.querySelector('.tile')) return;
    observer.disconnect();
    done(painted());
}).observe(document, {childList: true, subtree: true}));
"""
OVERVIEW = "performance.getEntriesByType('resource').find(e => e.name.endsWith('/overview'))"
END_KEY = "new KeyboardEvent('keydown', {key: 'End'})"
ACTIONS = {
    "a jump to the last node": f"document.getElementById('map').dispatchEvent({END_KEY})",
    "the filter for idle cards": "document.getElementById('idle').click()",
}


def cpu_ms(browser: Browser) -> float:
    """Of the page's own thread, which other work on the machine hardly changes."""
    metrics = browser.command("Performance.getMetrics")["metrics"]
    return 1000 * float(next(m["value"] for m in metrics if m["name"] == "ThreadTime"))


def sample(browser: Browser, ui: Ui) -> dict[str, float]:
    browser.go(ui.url)
    figures = {
        "first map, ms": browser.run("return firstMap"),
        "first map, ms of CPU in the page": cpu_ms(browser),
        "the map's JSON, kB": browser.run(f"return {OVERVIEW}.encodedBodySize / 1000"),
        "elements": browser.run("return document.querySelectorAll('*').length"),
    }
    wait_until(lambda: "looking" not in browser.text("#findings-note"), "doctor", timeout=120)
    for name, script in ACTIONS.items():
        before = cpu_ms(browser)
        browser.run(f"{script}; return painted()")
        figures[f"{name}, ms of CPU"] = cpu_ms(browser) - before
    return figures


def measure(folder: Path, nodes: int, runs: int) -> dict[str, float]:
    """Medians. Each run has a new browser, and a server that has only loaded its files."""
    write_cluster(folder / "cluster.json", nodes, big_cluster.as_compacted)
    (folder / "waiting.json").write_text(as_json(replicas(nodes * WAITING_PER_NODE, stuck)))
    samples = []
    for _ in range(runs):
        with Browser() as browser, Ui("-f", folder) as ui:
            browser.resize(1440, 900)
            browser.command("Page.addScriptToEvaluateOnNewDocument", source=PRELUDE)
            browser.command("Performance.enable")
            samples.append(sample(browser, ui))
    return {name: statistics.median(one[name] for one in samples) for name in samples[0]}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.ui", description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000, help="the full size (default: 5000)")
    parser.add_argument("--runs", type=int, default=3, help="for each median (default: 3)")
    options = parser.parse_args()
    sizes = (SMALL_NODES, options.nodes)
    try:
        with tempfile.TemporaryDirectory() as folder:
            small, large = (measure(Path(folder), nodes, options.runs) for nodes in sizes)
    except SkipTest as missing:
        print(f"The benchmark {missing}", file=sys.stderr)
        return 2

    print(f"{'Nodes':<40}{sizes[0]:9,} {sizes[1]:9,} {sizes[1] / sizes[0]:6.1f}x")
    for name, base in small.items():
        print(f"{name:<40}{base:9,.0f} {large[name]:9,.0f} {large[name] / base:6.1f}x")
    return 0 if large["elements"] <= MOST_GROWTH_OF_ELEMENTS * small["elements"] else 1


if __name__ == "__main__":
    sys.exit(main())
