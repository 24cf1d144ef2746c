"""`berth ui` and `berth top --watch`, following a real API server."""

import pytest

from tests.cli.offline import holder, owned, resource
from tests.cluster.access import account, reader_account
from tests.support import as_json, node, pod, run_berth, wait_until
from tests.support.berth import ROOT
from tests.support.fleets import gpu_fleet
from tests.support.proxy import Fault
from tests.support.queues import queue, queues
from tests.support.ui import Top, Ui

REFUSED = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no"}


@pytest.fixture(autouse=True)
def scene(api):
    api.create_all([node("a", gpus=2), holder("first", "a", 0)])


def holds(milli):
    return lambda report: report["totals"]["heldMilli"] == milli


def afresh(cluster, command):
    return run_berth(command, "-o", "json", "--kubeconfig", cluster.kubeconfig).json()


def test_top_follows_by_watches_alone(cluster, api, proxy):
    with Top("--watch", "-o", "json", "--kubeconfig", proxy.kubeconfig()) as top:
        top.wait_frame(holds(1000))
        api.create_all([node("b", gpus=1), holder("second", "a", 1, mib=10240), pod("w", gpus=4)])
        api.delete("Pod", "first")
        expected = afresh(cluster, "top")
        assert holds(250)(expected) and expected["waiting"]
        top.wait_frame(lambda frame: frame == expected)
    assert len(proxy.requests("list pods")) == len(proxy.requests("list nodes")) == 1
    assert {request.what.split()[0] for request in proxy.requests()} == {"list", "watch"}


def test_every_part_of_the_page_follows(cluster, api, proxy):
    cluster.apply(ROOT / "deploy/chart/crds/gpufleets.yaml")
    with Ui("--kubeconfig", proxy.kubeconfig()) as ui:
        status = ui.wait_data("status", lambda status: status["versions"]["doctor"])
        assert (status["problem"], status["unread"], status["source"]["live"]) == (None, [], True)
        assert ui.data("doctor")["findings"] == []

        api.create_all([queues(queue("default")), pod("large", gpus=4), gpu_fleet()])
        api.patch_status("Pod", "large", {"conditions": [REFUSED]})
        part = {"reason": "Progressing", "message": "", "desired": 2, "updated": 1, "ready": 2}
        api.patch_status("GPUFleet", "default", {"components": {"devicePlugin": part}})
        ui.wait_data("overview", lambda o: o["rollouts"] and o["teamsAre"] == "queues")
        ui.wait_data("queues", lambda report: report["queues"][0]["waitingPods"] == 1)
        findings = ui.wait_data("doctor", lambda report: report["findings"])["findings"]
        assert [finding["cause"] for finding in findings] == ["request-too-large"]
        assert ui.data("why", namespace="default", name="large")["feasibleNodes"] == []

        api.create(node("b", gpus=4))
        wait_until(lambda: ui.data("why", namespace="default", name="large")["feasibleNodes"])
        api.delete("Pod", "large")
        api.delete("ConfigMap", "berth-config", "kube-system")
        mended = afresh(cluster, "doctor")
        ui.wait_data("doctor", lambda report: report == mended)
        ui.wait_data("overview", lambda o: not o["waiting"] and o["teamsAre"] == "namespaces")
    assert {request.what.split()[0] for request in proxy.requests()} == {"list", "watch"}


def test_the_page_is_served_while_the_doctor_waits_for_a_log(cluster, api, proxy):
    crashing = {"name": "main", "restartCount": 5, "ready": False, "image": "x", "imageID": ""}
    crashing["state"] = {"waiting": {"reason": "CrashLoopBackOff"}}
    plugin = owned(pod("nvidia-device-plugin", node="b"), "DaemonSet", "nvidia-device-plugin")
    api.create_all([node("b", labels={"nvidia.com/gpu.present": "true"}), plugin])
    status = {"phase": "Running", "containerStatuses": [crashing]}
    api.patch_status("Pod", "nvidia-device-plugin", status)

    slow = proxy.inject(Fault("get pods/log", hold=True, status=500))
    with (
        Ui("--kubeconfig", proxy.kubeconfig()) as ui,
        Ui("--kubeconfig", proxy.kubeconfig()) as ended,
    ):
        wait_until(lambda: ui.data("status") and ended.data("status") and len(slow.met) >= 4)
        ended.stop()
        api.create(holder("second", "a", 1))
        ui.wait_data("overview", holds(2000))
        assert ui.data("doctor") is None
        slow.lift()
        report = ui.wait_data("doctor", bool)
        assert report["findings"] and "the log of Pod/default/nvidia-dev" in report["unread"][0]


def test_a_lost_connection_is_told_and_what_was_missed_is_made_up(api, proxy):
    with Ui("--kubeconfig", proxy.kubeconfig()) as ui:
        before = ui.data("overview")
        proxy.wait_open("watch pods")
        outage = proxy.inject(Fault("watch pods", drop=True))
        proxy.cut("watch pods")
        problem = ui.wait_data("status", lambda status: status["problem"])["problem"]
        assert problem["kind"] == "connection" and "cannot watch pods" in problem["message"]

        api.delete("Pod", "first")
        api.create(holder("second", "a", 1, mib=10240))
        assert ui.data("overview") == before

        # The changes can no longer be had, so only a new list shows that the first pod has gone.
        proxy.inject(Fault("watch pods", status=410, times=1))
        outage.lift()
        ui.wait_data("overview", holds(250))
        ui.wait_data("status", lambda status: not status["problem"])

        # As from an API server that has yet to read its roles.
        refusal = proxy.inject(Fault("watch pods", status=403))
        wait_until(lambda: proxy.cut("watch pods") or refusal.met)
        ui.wait_data("status", lambda status: "may not watch pods" in str(status["problem"]))
        api.delete("Pod", "second")
        refusal.lift()
        ui.wait_data("overview", holds(0))
        ui.wait_data("status", lambda status: not status["problem"])
    assert len(proxy.requests("list pods")) == 2


def test_records_stay_right_through_many_changes(cluster, api, tmp_path):
    """More of them than there are records, so that the dead ones are cleared out."""
    api.create_all([pod("large", gpus=4), resource("v1", "ConfigMap", "busy", "default")])
    api.patch_status("Pod", "large", {"conditions": [REFUSED]})
    saved = run_berth("dump", tmp_path / "dump", "--kubeconfig", cluster.kubeconfig)
    with Ui("--kubeconfig", cluster.kubeconfig) as ui:
        answer = ui.data("why", namespace="default", name="large")
        for turn in range(int(saved.stdout.split()[1]) + 60):
            api.patch("ConfigMap", "busy", {"data": {"turn": str(turn)}})
        api.create(holder("second", "a", 1, mib=10240))
        ui.wait_data("overview", holds(1250))
        assert answer["fixes"]
        assert [ui.data("why", namespace="default", name="large")] == afresh(cluster, "why")["pods"]
        findings = afresh(cluster, "doctor")
        ui.wait_data("doctor", lambda report: report == findings)


def test_the_shipped_role_is_enough(cluster, api, tmp_path):
    with Ui("--kubeconfig", reader_account(cluster, tmp_path / "config", "reader")) as ui:
        api.create(holder("second", "a", 1))
        ui.wait_data("overview", holds(2000))
        status = ui.data("status")
        assert (status["problem"], status["unread"]) == (None, [])


def test_an_account_that_lacks_kinds_is_told_which(cluster, api, tmp_path):
    config = account(cluster, tmp_path / "config", "viewer", ["list", "watch"], ["pods", "nodes"])
    with Ui("--kubeconfig", config) as ui, Top("-w", "-ojson", "--kubeconfig", config) as top:
        api.create(holder("second", "a", 1))
        ui.wait_data("overview", holds(2000))
        for report in (ui.data("status"), top.wait_frame(holds(2000))):
            assert report["problem"] is None
            assert report["unread"][0].startswith("berth may not list namespaces, ")
        assert "events" in ui.wait_data("doctor", bool)["unread"][0]


def test_an_account_that_may_not_watch_is_told_that_nothing_moves(cluster, tmp_path):
    config = account(cluster, tmp_path / "config", "lister", ["list"])
    with Top("-w", "-ojson", "--kubeconfig", config) as top:
        frame = top.wait_frame(lambda frame: frame["problem"] and "pods" in str(frame["unread"]))
        assert "may not watch" in frame["problem"]["message"] and holds(1000)(frame)


def test_drafts_stay_over_a_cluster_that_changes(cluster, api, tmp_path):
    path = tmp_path / "draft.json"
    path.write_text(as_json([pod("draft", gpus=2)]))

    def is_stuck(frame):
        return [row["stuck"] for row in frame["waiting"]]

    with Top("-w", "-ojson", "--live", "-f", path, "--kubeconfig", cluster.kubeconfig) as top:
        top.wait_frame(lambda frame: is_stuck(frame) == [True])
        api.delete("Pod", "first")
        top.wait_frame(lambda frame: is_stuck(frame) == [False])
        path.write_text(as_json([pod("draft", gpus=3)]))
        top.wait_frame(lambda frame: is_stuck(frame) == [True])
        api.create(node("b", gpus=3))
        top.wait_frame(lambda frame: is_stuck(frame) == [False])
