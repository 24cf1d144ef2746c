"""The dashboard, the alerts and the manual's tables, on a Prometheus that scrapes real daemons."""

import json
import re
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from tests.node.site import Site
from tests.node.test_usage import add_process
from tests.node.witness import witness, witness_pod
from tests.support import Scheduler, node, wait_until
from tests.support.amd import GIB, Amd
from tests.support.berth import ROOT, Agent, Operator
from tests.support.fleets import gpu_fleet, wait_verdict
from tests.support.helm import CHART, render
from tests.support.host import Host
from tests.support.nvidia import MIB, Nvidia, card, uuid
from tests.support.prometheus import DASHBOARD, Prometheus, alerts, panel_targets, promtool, tools
from tests.support.queues import config, queue, queue_file, queued
from tests.support.webhook import free_address, install_webhook, webhook_objects
from tests.support.worker import Worker

MANUAL = (ROOT / "docs/monitoring.md").read_text()
tools()  # while there is still a network to fetch them from


def add_cards(host):
    """With every reading that the agent exports."""
    readings = {"utilization": "60 10", "power": 300_000, "energy": 1, "replays": 0, "ecc0-0": 0}
    readings |= {"field138": 5, "field139": 6, "field82": 40, "clock1": 1, "clock2": 1}
    readings |= {"encoder": 0, "decoder": 0, "licensed": 0, "gpm1": 80, "gpm5": 25, "gpm10": 50}
    readings |= {"gpm20": 2, "gpm21": 3}
    amd = Amd(host).make(2)
    files = {"gpu_busy_percent": 20, "mem_info_vram_used": GIB, "pcie_replay_count": 0}
    files |= {"current_link_speed": "16.0 GT/s PCIe", "max_link_speed": "16.0 GT/s PCIe"}
    sensors = {"temp1_label": "junction", "temp1_input": 61000, "power1_average": 42_000_000}
    sensors |= {"energy1_input": 1, "freq1_input": 1, "freq2_input": 1}
    for name, value in (files | {f"hwmon/hwmon0/{k}": v for k, v in sensors.items()}).items():
        amd.set(0, name, value)
        amd.set(1, name, value)
    return Nvidia(host, [card(index, **readings) for index in range(2)]).install()


def start_schedulers(cluster, stack):
    """A leader and a standby."""
    started, address = [], free_address()
    flags = ["--rest-listen=off", "--webhook-namespace=kube-system", "--webhook-listen"]
    objects = webhook_objects()
    del objects[-1]["webhooks"][1]  # which would keep a bad queue file out
    install_webhook(cluster.api, address, objects)
    for listen in (address, "127.0.0.1:0"):
        started.append(stack.enter_context(Scheduler(cluster.kubeconfig, *flags, listen)))
        started[-1].wait_ready()
    return started


def start_stuck_operator(cluster, stack):
    cluster.apply(CHART / "crds")
    in_the_way = {"name": "berth-default-metrics", "namespace": "kube-system"}
    service = {"apiVersion": "v1", "kind": "Service", "spec": {"ports": [{"port": 1}]}}
    cluster.api.create(service | {"metadata": in_the_way})
    cluster.api.create(gpu_fleet(nodeSelector={"no": "node"}))
    operator = stack.enter_context(Operator(cluster.kubeconfig, "--agent-image=berth:1"))
    wait_verdict(cluster.api, "ApplyFailed")
    return operator


def start_driverless_agent(cluster, stack, root):
    Nvidia(Host(root), 1)
    cluster.api.create(node("bare", unschedulable=True))
    flags = ["--roles=exporter", "--node-name=bare", "--host-root", root]
    return stack.enter_context(Agent(cluster.kubeconfig, *flags))


@pytest.fixture(scope="module")
def scene(sealed, tmp_path_factory):
    """A share runs, a pod waits, and several things are broken."""
    with ExitStack() as stack:
        stack.callback(sealed.empty)
        site = Site(stack.enter_context(Worker(sealed)), sealed.kubeconfig, stack)
        gpus = add_cards(site.host)
        file = config(queue_file(queue("team", guaranteed=2)))
        site.api.create(file)
        daemons = {"agent": site.agent("--slots=10")}
        daemons["leader"], daemons["standby"] = start_schedulers(sealed, stack)
        daemons["operator"] = start_stuck_operator(sealed, stack)
        daemons["driverless"] = start_driverless_agent(sealed, stack, tmp_path_factory.mktemp("n"))
        prometheus = Prometheus(tmp_path_factory.mktemp("prometheus"), daemons.values())
        stack.enter_context(closing(prometheus))

        gpus.raise_event(1, 48)
        wait_until(lambda: not site.inventory()[1]["healthy"])
        site.api.create(queued(witness_pod("runs", witness(gpumem=4000, gpucores=50)), "team"))
        site.wait_running("runs")
        add_process(site, 100, site.container_id("runs"))
        gpus.set("0/compute0", f"100 {1000 * MIB} 20")
        site.api.create(queued(witness_pod("waits", witness(gpus=1)), "team"))
        site.api.wait_refused("waits")
        site.api.patch("ConfigMap", "berth-config", config("queues: ["), "kube-system")
        for sign in ("berth_container_gpu_cores_used_ratio > 0", "berth_queue_file_bad > 0"):
            wait_until(lambda sign=sign: prometheus.query(sign), sign)
        scraped = "count(count_over_time(up[1m]) > 1 and up == 1)"
        wait_until(lambda: prometheus.query(scraped) == [({}, len(daemons))])
        yield SimpleNamespace(query=prometheus.query, **daemons)


def selectors_of(expression):
    """Each metric that it names, with its matchers as (label, operator, value)."""
    bare = re.sub(r"\b(by|on) \(.*?\)|\[\w+\]", "", expression)
    found = re.findall(r"\b([A-Za-z_]\w*)\b(?!\()(\{[^}]*\})?", bare)
    return [
        (name, re.findall(r'(\w+)(=~|!=|=)"(.*?)"', matchers))
        for name, matchers in found
        if name not in ("and", "or", "sum", "max", "avg")
    ]


def check_names(scene, expression, text):
    """Each metric is exported, with every label and value that the query or `text` uses."""
    grouped = re.findall(r"\w+", " ".join(re.findall(r"\b(?:by|on) \((.*?)\)", expression)))
    shown = re.findall(r"(?:\{\{|\$labels\.)(\w+)", text)
    assert selectors_of(expression)
    for name, matchers in selectors_of(expression):
        pages = [getattr(scene, each).metrics() for each in ("leader", "agent", "operator")]
        series = [each for page in pages for each in page if each.partition("{")[0] == name]
        assert series, f"no daemon exports {name}"
        pairs = {pair for each in series for pair in re.findall(r'(\w+)="(.*?)"', each)}
        assert {*grouped, *shown, *(m[0] for m in matchers)} <= {label for label, _ in pairs}, name
        for label, _, values in matchers:
            for value in values.split("|"):
                if label == "reason":  # a fleet has one at a time
                    assert f"`{value}`" in (ROOT / "docs/operator.md").read_text()
                else:
                    assert any(k == label and re.fullmatch(value, v) for k, v in pairs), value


def test_every_panel_names_what_is_exported_and_has_data(scene):
    for target in panel_targets():
        legend = target.get("legendFormat", "")
        check_names(scene, target["expr"], legend)
        series = scene.query(target["expr"])
        assert series, target["expr"]
        assert all(set(re.findall(r"\{\{(\w+)", legend)) <= set(labels) for labels, _ in series)


def test_the_dashboards_variables_have_values(scene):
    found = {}
    for variable in json.loads(DASHBOARD.read_text())["templating"]["list"][1:]:
        metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
        found[variable["name"]] = {labels[label] for labels, _ in scene.query(metric)}
    assert found == {"queue": {"root", "root.team"}, "node": {"node1"}}


def test_the_top_row_counts_each_thing_once(scene):
    stats = [p for p in json.loads(DASHBOARD.read_text())["panels"] if p["type"] == "stat"]
    values = {each["title"]: scene.query(each["targets"][0]["expr"])[0][1] for each in stats}
    assert values.pop("Longest wait") > 0
    expected = {"Scheduler": 1, "Fleets": 0, "Cards": 3, "Allocated": 0.5 / 3, "Busy": 0.4}
    assert values == pytest.approx(expected | {"Cards out": 1, "Waiting pods": 1})


def test_a_cards_pod_is_its_holder_and_never_the_agent(scene):
    series = scene.query("DCGM_FI_DEV_GPU_UTIL")
    holders = {s["UUID"]: (s.get("namespace"), s.get("pod")) for s, _ in series}
    assert holders == {uuid(0): ("default", "runs"), uuid(1): (None, None)}


def test_the_pod_monitor_selects_the_pods_that_the_operator_makes(scene, sealed):
    served = [f"monitoring.coreos.com/v1/{kind}Monitor" for kind in ("Service", "Pod")]
    objects = render({"monitoring.serviceMonitor.enabled": True}, "kube-system", *served)
    (monitor,) = (obj["spec"] for obj in objects if obj["kind"] == "PodMonitor")
    template = sealed.api.get("DaemonSet", "berth-default-agent", "kube-system")["spec"]["template"]
    assert monitor["selector"]["matchLabels"].items() <= template["metadata"]["labels"].items()
    ports = [port["name"] for port in template["spec"]["containers"][0]["ports"]]
    assert ports == [endpoint["port"] for endpoint in monitor["podMetricsEndpoints"]]


def test_every_alert_names_what_is_exported_and_sees_what_is_broken(scene):
    seen = []
    for name, rule in alerts().items():
        check_names(scene, rule["expr"], str(rule["annotations"]))
        hurried = rule["expr"].replace("> 1800", "> 0")
        seen += [(name, labels) for labels, _ in scene.query(hurried)]
    assert len(seen) == len(dict(seen))
    assert dict(seen) == {
        "BerthQueueFileBad": {"effect": "refused"},
        "BerthGuaranteeNotMet": {"queue": "root.team"},
        "BerthGPUsNotOffered": {"node": "bare", "vendor": "nvidia"},
        "BerthGPUWithdrawn": {"node": "node1", "uuid": uuid(1)},
        "BerthFleetStuck": {"kind": "GPUFleet", "name": "default"},
    }


@pytest.mark.parametrize("daemon", ["leader", "standby", "operator", "driverless"])
def test_promtool_accepts_the_page(scene, daemon):
    assert promtool("check", "metrics", stdin=getattr(scene, daemon).get("/metrics")[1]) == (0, "")


def test_promtool_objects_only_to_the_vendors_own_names(scene):
    page = scene.agent.get("/metrics")[1]
    status, said = promtool("check", "metrics", stdin=page)
    remarks = [line.split(" ", 1) for line in said.splitlines()]
    assert status == 3  # it parsed
    assert {(name.split("_")[0], remark) for name, remark in remarks} == {
        ("DCGM", "label names should be written in 'snake_case' not 'camelCase'"),
        ("DCGM", 'counter metrics should have "_total" suffix'),
        ("DCGM", "metric name should not include type 'counter'"),
        ("gpu", 'non-counter metrics should not have "_total" suffix'),
        ("pcie", 'non-histogram and non-summary metrics should not have "_count" suffix'),
    }
    rest = re.sub(r"(?m)^(# \w+ )?(DCGM|gpu|pcie)_.*\n", "", page)
    assert "berth_container" in rest and promtool("check", "metrics", stdin=rest) == (0, "")


def test_the_manual_has_every_metric_of_berths_and_every_alert(scene):
    pages = "".join(each.get("/metrics")[1] for each in (scene.leader, scene.operator, scene.agent))
    exported = set(re.findall(r"# TYPE ((?:berth|hami)_\w+)", pages))
    exported.add("berth_topology_failing")  # with a role that test_numa.py turns on
    assert set(re.findall(r"`((?:berth|hami)_\w+)`", MANUAL)) == exported
    assert set(re.findall(r"`(Berth\w+)`", MANUAL)) == set(alerts())
