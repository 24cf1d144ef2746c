"""The server of `berth ui`, on files: its routes, its guards, and files that change."""

import json
import re
import stat
from pathlib import Path

import pytest

from tests.cli.offline import complaint, holder, resource, stored, workload
from tests.support import as_json, node, pod, run_berth, wait_until
from tests.support.berth import ROOT
from tests.support.queues import queue, queued, queues
from tests.support.ui import Ui

NAUGHTY = '<img src=x onerror="alert(1)"> & \x1b[2J'
ROUTES = ["status", "overview", "queues", "doctor", "node", "find", "why", "unknown"]


def rolling(kind, name, status, template=None, **spec):
    made = stored(workload(kind, name, template or pod("", gpus=1), **spec))
    return made | {"status": {"observedGeneration": 2} | status}


def progress(reason, message=""):
    return {"conditions": [{"type": "Progressing", "reason": reason, "message": message}]}


def fleet(reason):
    part = {"reason": reason, "message": "n1: crashing", "desired": 9, "updated": 1, "ready": 8}
    status = {"components": {"devicePlugin": part, "labeller": part}}
    return resource("berth.dev/v1alpha1", "GPUFleet", reason.lower(), status=status)


OBJECTS = [
    node("a", gpus=3, unhealthy=[2]),
    node("b", gpus=1, inventory=False, unschedulable=True, labels={"nvidia.com/gpu.product": "T4"}),
    queues(queue("research"), queue("web")),
    queued(holder("train", "a", 0), "research"),
    queued(holder(NAUGHTY, "a", 1, mib=10240), "web"),
    queued(pod("large", gpus=8), "research"),
]


def write(path, objects):
    path.write_text(as_json(objects))
    return path


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write(tmp_path_factory.mktemp("ui") / "cluster.json", OBJECTS)


@pytest.fixture(scope="module")
def ui(path):
    with Ui("-f", path) as started:
        yield started


def command(path, name):
    return run_berth(name, "-f", path, "-o", "json").json()


def test_the_page_is_the_files_of_web(ui):
    types = {
        ".html": "text/html",
        ".css": "text/css",
        ".js": "text/javascript",
        ".svg": "image/svg",
    }
    for file in (ROOT / "web").iterdir():
        reply = ui.request(f"/{file.name}", {"Authorization": ""})
        if file.suffix in types:
            assert (reply.status, reply.body) == (200, file.read_bytes()), file
            assert reply.headers["Content-Type"].startswith(types[file.suffix])
        else:
            assert reply.status == 404, file
    page = ui.request("/")
    assert page.body == (ROOT / "web/index.html").read_bytes()
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    assert ui.request("/../CMakeLists.txt").status == 404


def test_the_overview_is_that_of_top_in_short(ui, path):
    overview, top = ui.data("overview"), command(path, "top")
    assert overview["nodes"] == [
        {
            "name": "a",
            "mode": "inventory",
            "model": "NVIDIA A100-SXM4-40GB",
            "cards": [["full", 0, 1000], ["spare", 1, 250], ["out"]],
        },
        {"name": "b", "mode": "counted", "model": "T4", "out": "cordoned", "cards": [["out"]]},
    ]
    assert [team["name"] for team in overview["teams"]] == ["root.research", "root.web"]
    assert (overview["totals"], overview["teams"]) == (top["totals"], top["teams"])
    assert overview["waiting"] == [row | {"team": 0} for row in top["waiting"]] != []
    assert [ui.data("node", name=name) for name in "ab"] == top["nodes"]


def test_why_doctor_and_queues_are_those_of_the_commands(ui, path):
    ui.wait_data("doctor", lambda report: report["findings"])
    for _ in range(2):  # none leaves anything behind for the next
        assert [ui.data("why", namespace="default", name="large")] == command(path, "why")["pods"]
        assert ui.data("doctor") == command(path, "doctor")
        assert ui.data("queues") == command(path, "queues") | {"applications": []}


def test_holders_and_waiting_pods_are_found_by_name(ui):
    assert ui.data("find", text=NAUGHTY) == {"nodes": ["a"], "waiting": [], "moreWaiting": 0}
    waiting = [{"namespace": "default", "name": "large"}]
    assert ui.data("find", text="t/lar") == {"nodes": [], "waiting": waiting, "moreWaiting": 0}


@pytest.mark.parametrize(
    ("target", "status"),
    [
        ("/api/why?namespace=default&name=train", 404),
        ("/api/why?namespace=default&name=absent", 404),
        ("/api/why?name=large", 400),
        ("/api/node?name=absent", 404),
        ("/api/node?name=%00", 400),
        ("/api/node?name=%ff", 404),
        ("/api/find", 400),
        ("/api/", 404),
    ],
)
def test_a_bad_question_gets_an_error(ui, target, status):
    reply = ui.request(target)
    assert (reply.status, list(json.loads(reply.body))) == (status, ["error"])


def test_no_data_is_given_without_the_token(ui):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/#token=[0-9a-f]{32}", ui.url)
    near = ui.token[:-1] + ("1" if ui.token[-1] == "0" else "0")
    wrong = ["", "Bearer", ui.token, *(f"Bearer {t}" for t in (near, ui.token[:-1], ui.token * 2))]
    for route in ROUTES:
        for given in wrong:
            target = f"/api/{route}?token={ui.token}&name=a"
            assert ui.request(target, {"Authorization": given}).status == 401, (route, given)


@pytest.mark.parametrize("target", ["/", "/api/status"])
def test_host_and_origin_must_be_its_own(ui, target):
    port = ui.address.rpartition(":")[2]
    for host in (ui.address, f"localhost:{port}", "LOCALHOST:8000", "[::1]:8000", "localhost"):
        for origin in ("", f"http://{host}"):
            assert ui.request(target, {"Host": host, "Origin": origin}).status == 200
    foreign = [
        "rebound.example",
        "localhost.example",
        "127.0.0.1.example",
        "localhost:x",
        "127.0.0",
    ]
    for host in ["", *foreign, *(f"{name}:{port}" for name in foreign)]:
        assert ui.request(target, {"Host": host, "Origin": ""}).status == 403, host
    for origin in ("null", "http://site.example", "http://127.0.0.1:1", f"https://{ui.address}"):
        reply = ui.request(target, {"Origin": origin})
        assert reply.status == 403, origin
        assert not [name for name in reply.headers if name.startswith("Access-Control")]


def test_it_only_reads(ui):
    assert ui.request("/api/status", {"Content-Length": "0"}, "POST").status == 405
    assert ui.request("/api/status", method="DELETE").status in (405, 501)
    head = ui.request("/api/status", method="HEAD")
    assert (head.status, head.body) == (200, b"")


@pytest.mark.parametrize("address", [":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0"])
def test_it_listens_only_on_loopback(tmp_path, address):
    assert "not on loopback" in complaint("ui", "-f", tmp_path / "absent", "--listen", address)


def test_a_bad_start_is_an_error(ui, path, tmp_path):
    assert "already in use" in complaint("ui", "-f", path, "--listen", ui.address)
    assert "expected HOST:PORT" in complaint("ui", "-f", path, "--listen", "here")
    assert "absent" in complaint("ui", "-f", tmp_path / "absent", "--listen", "0")


def test_the_browser_is_not_given_the_token_as_an_argument(ui, path, tmp_path):
    browser, told = tmp_path / "browser", tmp_path / "told"
    browser.write_text(f'#!/bin/sh\necho "$@" >> {told}\n')
    browser.chmod(0o755)
    env = {"BROWSER": browser, "XDG_RUNTIME_DIR": tmp_path, "DISPLAY": ":99"}
    with Ui("-f", path, env=env) as unasked:
        unasked.data("status")
        assert not list(tmp_path.glob("*.html"))
    with Ui("-f", path, "--open", env=env) as opened:
        (argument,) = wait_until(lambda: told.exists() and told.read_text().split())
        page = Path(argument)
        assert opened.url in page.read_text() and opened.token not in argument
        assert stat.S_IMODE(page.stat().st_mode) == 0o600
        assert opened.token != ui.token
    assert not page.exists()


def test_files_are_followed_and_the_last_good_state_is_kept(tmp_path):
    path = write(tmp_path / "cluster.json", OBJECTS)
    with Ui("-f", path) as ui:
        first = ui.wait_data("status", lambda status: status["versions"]["doctor"])
        assert first["source"] == {"live": False, "name": str(path), "namespace": None}
        assert (first["problem"], first["unread"]) == (None, [])
        good = ui.data("overview")

        for damage, words in ((lambda: path.write_text("{"), ":1:"), (path.unlink, "No such file")):
            damage()
            status = ui.wait_data("status", lambda s: words in str(s["problem"]))  # noqa: B023
            assert (status["problem"]["kind"], status["versions"]) == ("files", first["versions"])
            assert ui.data("overview") == good
            assert ui.data("why", namespace="default", name="large")["message"]

        write(path, OBJECTS)
        same = ui.wait_data("status", lambda status: status["versions"]["cluster"] == 2)
        assert (same["problem"], same["versions"]["overview"]) == (None, 1)

        write(tmp_path / "next", OBJECTS[:-1]).rename(path)
        ui.wait_data("overview", lambda overview: not overview["waiting"])
        ui.wait_data("doctor", lambda report: "large" not in str(report))
        assert ui.data("status")["versions"]["overview"] == 2


def test_the_doctor_gets_the_logs_that_it_asks_for():
    incident = ROOT / "tests/incidents/rke2-operator-install"
    report = command(incident, "doctor")
    assert "log of" in str(report["findings"])
    with Ui("-f", incident) as ui:
        assert ui.wait_data("doctor", bool) == report


def test_rollouts_under_way_are_listed(tmp_path):
    half = {"replicas": 5, "updatedReplicas": 2, "readyReplicas": 3}
    done = {"replicas": 4, "updatedReplicas": 4, "readyReplicas": 3}
    daemons = {"desiredNumberScheduled": 6, "updatedNumberScheduled": 1, "numberReady": 6}
    sets = half | {"currentRevision": "r1", "updateRevision": "r2"}
    driver = pod("")
    driver["spec"]["containers"][0]["image"] = "nvcr.io/nvidia/driver:570"
    late = progress("ProgressDeadlineExceeded", "too slow")
    objects = [
        node("a", gpus=1),
        fleet("Stalled"),
        fleet("Running"),
        rolling("Deployment", "moving", half, replicas=4),
        rolling("Deployment", "late", half | late, replicas=4),
        rolling("Deployment", "held", half, replicas=4, paused=True),
        rolling("Deployment", "done", done | progress("NewReplicaSetAvailable"), replicas=4),
        rolling("Deployment", "no-gpu", half, pod("", cpu=1), replicas=4),
        rolling("DaemonSet", "nvidia-driver", daemons, driver, updateStrategy={"type": "OnDelete"}),
        rolling("DaemonSet", "logs", daemons, pod("", cpu=1)),
        rolling("StatefulSet", "serving", sets, replicas=4),
        rolling("StatefulSet", "settled", sets | {"currentRevision": "r2"}, replicas=4),
    ]
    with Ui("-f", write(tmp_path / "cluster.json", objects)) as ui:
        rollouts = ui.data("overview")["rollouts"]
    fields = ("kind", "name", "state", "updated", "desired", "message")
    assert [tuple(each[field] for field in fields) for each in rollouts] == [
        ("GPUFleet", "stalled", "stalled", 1, 9, "n1: crashing"),
        ("DaemonSet", "nvidia-driver", "awaiting deletion", 1, 6, ""),
        ("Deployment", "held", "paused", 2, 4, ""),
        ("Deployment", "late", "stalled", 2, 4, "too slow"),
        ("Deployment", "moving", "progressing", 2, 4, ""),
        ("StatefulSet", "serving", "progressing", 2, 4, ""),
    ]
