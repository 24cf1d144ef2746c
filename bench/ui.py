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
from tests.support import as_json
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
TIMED = "const start = performance.now(); %s; return painted().then(end => end - start)"
PROBES = {
    "first map, ms": "return firstMap",
    "  of which the map's request, ms": f"return {OVERVIEW}.duration",
    "the map's JSON, kB": f"return {OVERVIEW}.encodedBodySize / 1000",
    "elements": "return document.querySelectorAll('*').length",
    "a jump to the last node, ms": TIMED
    % "document.getElementById('map').dispatchEvent(new KeyboardEvent('keydown', {key: 'End'}))",
    "the filter for idle cards, ms": TIMED % "document.getElementById('idle').click()",
}


def measure(browser: Browser, folder: Path, nodes: int, runs: int) -> dict[str, float]:
    """Medians. Each run has a new server, which has loaded the files and worked out nothing."""
    write_cluster(folder / "cluster.json", nodes, big_cluster.as_compacted)
    (folder / "waiting.json").write_text(as_json(replicas(nodes * WAITING_PER_NODE, stuck)))
    samples: dict[str, list[float]] = {name: [] for name in PROBES}
    for _ in range(runs):
        with Ui("-f", folder) as ui:
            browser.open(ui.url)
            for name, script in PROBES.items():
                samples[name].append(browser.run(script))
            browser.go("about:blank")
    return {name: statistics.median(values) for name, values in samples.items()}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.ui", description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000, help="the full size (default: 5000)")
    parser.add_argument("--runs", type=int, default=5, help="for each median (default: 5)")
    options = parser.parse_args()
    try:
        browser = Browser()
    except SkipTest as missing:
        print(f"The benchmark {missing}", file=sys.stderr)
        return 2

    sizes = (SMALL_NODES, options.nodes)
    with browser, tempfile.TemporaryDirectory() as folder:
        browser.resize(1440, 900)
        browser.command("Page.addScriptToEvaluateOnNewDocument", source=PRELUDE)
        small, large = (measure(browser, Path(folder), nodes, options.runs) for nodes in sizes)
    print(f"{'Nodes':<36}{sizes[0]:9,} {sizes[1]:9,} {sizes[1] / sizes[0]:6.1f}x")
    for name in PROBES:
        print(
            f"{name:<36}{small[name]:9,.0f} {large[name]:9,.0f} {large[name] / small[name]:6.1f}x"
        )
    return 0 if large["elements"] <= MOST_GROWTH_OF_ELEMENTS * small["elements"] else 1


if __name__ == "__main__":
    sys.exit(main())
