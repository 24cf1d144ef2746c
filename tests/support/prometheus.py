"""The chart's dashboard and alerts, promtool, and a real Prometheus on loopback."""

import json
import subprocess
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import cache
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import yaml

from .berth import ROOT, Daemon
from .control_plane import run
from .helm import CHART
from .objects import Object, Objects, Strings
from .wait import wait_until
from .webhook import free_address

ALERTS = CHART / "monitoring" / "alerts.yaml"
DASHBOARD = CHART / "monitoring" / "dashboard.json"


@cache
def tools() -> Path:
    return Path(run(ROOT / "scripts" / "prometheus-tools").strip())


def promtool(*arguments: object, stdin: str = "") -> tuple[int, str]:
    """Its exit status, and all that it printed."""
    command = [str(word) for word in (tools() / "promtool", *arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def alerts() -> dict[str, Object]:
    groups = yaml.safe_load(ALERTS.read_text())["groups"]
    return {rule["alert"]: rule for group in groups for rule in group["rules"]}


def panel_targets() -> Objects:
    """Every query of the dashboard, as Grafana would send it with its variables at "All"."""
    dashboard = json.loads(DASHBOARD.read_text())
    values = {each["name"]: each.get("allValue", "") for each in dashboard["templating"]["list"]}
    targets = [target for panel in dashboard["panels"] for target in panel.get("targets", [])]
    for target in targets:
        for name, value in (values | {"__rate_interval": "1m"}).items():
            target["expr"] = target["expr"].replace(f"${name}", value)
    return targets


class Prometheus:
    """Scrapes the daemons several times a second, with labels as the chart's monitors give them."""

    def __init__(self, directory: Path, daemons: Iterable[Daemon]) -> None:
        targets = [
            {"targets": [each.address], "labels": {"namespace": "berth", "pod": each.COMMAND}}
            for each in daemons
        ]
        job = {"job_name": "any", "honor_labels": True, "static_configs": targets}
        config = {"global": {"scrape_interval": "250ms"}, "scrape_configs": [job]}
        (directory / "prometheus.yaml").write_text(json.dumps(config))
        self.address = free_address()
        command = ["setpriv", "--pdeathsig", "KILL", str(tools() / "prometheus")]
        command += ["--config.file=prometheus.yaml", f"--web.listen-address={self.address}"]
        self._process = subprocess.Popen([*command, "--log.level=warn"], cwd=directory)
        wait_until(self._is_ready, "Prometheus to be ready")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def _get(self, path: str) -> tuple[int, str]:
        with closing(HTTPConnection(self.address, timeout=30)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def _is_ready(self) -> bool:
        assert self._process.poll() is None, "Prometheus has exited"
        with suppress(ConnectionError):
            return self._get("/-/ready")[0] == 200
        return False

    def query(self, expression: str) -> list[tuple[Strings, float]]:
        """The labels and the value of each series."""
        status, body = self._get(f"/api/v1/query?{urlencode({'query': expression})}")
        assert status == 200, f"{expression}: {body}"
        return [(s["metric"], float(s["value"][1])) for s in json.loads(body)["data"]["result"]]
