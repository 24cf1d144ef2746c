"""What a running scheduler tells of its queues: /ws/v1, metrics, /readyz and the log."""

import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import quote

import pytest
import yaml

from tests.support import node, pod, run_berth, wait_until
from tests.support.live import settle
from tests.support.proxy import Fault
from tests.support.queues import GPU, YUNIKORN, annotated, config, queue, queue_file, queued

SERVING, USING = "serving the REST API", "using a queue file"
PARTITION = "/partition/default"
BAD_FILE = "partitions:\n- name: default\n  queues:\n  - name: root\n    maxapps: 1\n"
FILE = queue_file(
    queue("team", queue("a/b", guaranteed=1, most={GPU: 2, "vcore": 8}), queue("idle")),
    queue("default"),
    placementrules=[{"name": "provided"}],
)
LEAF = "root.team.a/b"


def call(running, path, body=None, headers=None):
    """The status, and the body as JSON."""
    with closing(HTTPConnection(running.wait_log(SERVING)["address"], timeout=30)) as connection:
        connection.request("GET" if body is None else "POST", "/ws/v1" + path, body, headers or {})
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def get(running, path, **options):
    status, answer = call(running, path, **options)
    assert status == 200, answer
    return answer


def in_leaf(application, obj):
    return annotated(obj, {YUNIKORN + "queue": LEAF, YUNIKORN + "app-id": application})


def store(api, text):
    api.patch("ConfigMap", "berth-config", {"data": {"queues.yaml": text}}, "kube-system")


def wait_metrics(running, expected):
    wait_until(lambda: not expected.items() - running.metrics().items(), f"{expected}")


@pytest.fixture
def start(api, scheduler):
    """Stores a queue file, and starts a scheduler."""

    def start(text=FILE, *flags):
        api.create(config(text))
        return scheduler("--rest-listen=127.0.0.1:0", *flags)

    yield start
    api.delete("ConfigMap", "berth-config", "kube-system")


@pytest.fixture
def busy(api, start):
    """One application holds a card and a half, and another waits at the queue's max."""
    foreign = pod("foreign", node="a", cpu=2, schedulerName="other")
    api.create_all([node("a", gpus=4, labels={"rack": "1"}), foreign])
    running = start()
    api.create(in_leaf("train é", pod("whole", gpus=1, cpu="1500m")))
    api.create(in_leaf("train é", pod("half", gpumem_percentage=50)))
    api.wait_bound("whole")
    api.wait_bound("half")
    api.create(in_leaf("late", pod("late", gpus=1)))
    api.wait_refused("late")
    settle(api)
    return running


def test_queues(busy):
    root = get(busy, f"{PARTITION}/queues")
    assert (root["queuename"], root["maxResource"][GPU]) == ("root", 4)
    assert root["childNames"] == ["root.default", "root.team"]

    leaf = get(busy, f"{PARTITION}/queue/{quote(LEAF.upper(), safe='')}")
    assert leaf == root["children"][1]["children"][0]
    expected = {
        "queuename": LEAF,
        "parent": "root.team",
        "isLeaf": True,
        "isManaged": True,
        "maxResource": {GPU: 2, "vcore": 8000},
        "guaranteedResource": {GPU: 1},
        "absUsedCapacity": {GPU: 75, "vcore": 18},
        "runningApps": 1,
        "currentPriority": 0,
        "preemptionDelay": "30s",
    }
    assert {key: leaf[key] for key in expected} == expected
    amounts = [leaf[key] for key in ("allocatedResource", "pendingResource", "headroom")]
    assert [(a[GPU], a.get("vcore")) for a in amounts] == [(2, 1500), (1, None), (0, 6500)]

    assert "children" not in get(busy, f"{PARTITION}/queue/root.team")
    assert get(busy, f"{PARTITION}/queue/root.team?subtree") == root["children"][1]


def test_applications(api, busy):
    def ids(path):
        return [each["applicationID"] for each in get(busy, path)]

    leaf = f"{PARTITION}/queue/{quote(LEAF, safe='')}"
    assert ids(f"{leaf}/applications") == ids(f"{leaf}/applications/Active") == ["late", "train é"]
    assert ids(f"{leaf}/applications/active?status=running") == ["train é"]
    assert ids(f"{PARTITION}/applications/active?status=Accepted") == ["late"]
    assert ids(f"{PARTITION}/queue/root.team.idle/applications") == []
    assert ids(f"{PARTITION}/applications/completed") == []

    train = get(busy, f"{leaf}/application/{quote('train é')}")
    assert train == get(busy, f"{PARTITION}/application/{quote('default/train é', safe='')}")
    assert (train["applicationState"], train["usedResource"]["vcore"]) == ("Running", 1500)
    uids = [api.get("Pod", name)["metadata"]["uid"] for name in ("half", "whole")]
    assert [(a["allocationKey"], a["nodeId"]) for a in train["allocations"]] == [
        (u, "a") for u in uids
    ]

    def request():
        return get(busy, f"{PARTITION}/application/late")["requests"][0]

    assert request()["resource"][GPU] == 1
    assert LEAF in wait_until(lambda: request().get("allocationLog"))[0]["message"]


def test_rejected_application(api, start):
    api.create_all([node("a"), queued(pod("lost"), "nowhere")])
    running = start(queue_file(queue("only")))
    [lost] = get(running, f"{PARTITION}/applications/rejected")
    assert lost["applicationID"] == "yunikorn-default-autogen"
    assert "there is no queue root.nowhere" in lost["rejectedMessage"]
    assert running.metrics()["berth_queue_rejected_pods"] == 1


def test_nodes_and_partition(busy):
    [only] = get(busy, f"{PARTITION}/nodes")
    assert only == get(busy, f"{PARTITION}/node/a")
    assert (only["attributes"]["rack"], only["schedulable"]) == ("1", True)
    assert [only[key][GPU] for key in ("capacity", "allocated", "available")] == [4, 2, 2]
    assert (only["occupied"]["vcore"], only["available"]["vcore"]) == (2000, 60500)
    [foreign] = only["foreignAllocations"]
    assert foreign["allocationTags"]["kubernetes.io/meta/podName"] == "foreign"

    [partition] = get(busy, "/partitions")
    assert (partition["name"], partition["totalNodes"]) == ("default", 1)
    assert partition["capacity"]["utilization"][GPU] == 37
    assert (partition["applications"]["Accepted"], partition["state"]) == (1, "Active")
    assert get(busy, "/clusters")[0]["partition"] == "default"


def test_metrics_and_the_command_agree(cluster, busy):
    cards = f'{{queue="{LEAF}",resource="{GPU}"}}'
    expected = {
        f"berth_queue_held{cards}": 1.5,
        f"berth_queue_asked{cards}": 1,
        f"berth_queue_guaranteed{cards}": 1,
        f"berth_queue_max{cards}": 2,
        f'berth_queue_share_ratio{{queue="{LEAF}"}}': 1.5,
        f'berth_queue_applications{{queue="{LEAF}",state="waiting"}}': 1,
        'berth_queue_waiting_pods{queue="root.team"}': 1,
        "berth_queue_omitted_queues": 0,
    }
    wait_metrics(busy, expected)
    assert busy.metrics()[f'berth_queue_oldest_wait_seconds{{queue="{LEAF}"}}'] > 0

    [leaf] = run_berth("queues", LEAF, "-ojson", "--kubeconfig", cluster.kubeconfig).json()[
        "queues"
    ]
    assert (leaf["held"][GPU], leaf["asked"][GPU], leaf["share"]) == (1.5, 1, 1.5)


def test_a_promise_is_not_a_running_application(api, start):
    api.create_all([node("a", gpus=2), queued(pod("first", gpus=1), "default")])
    running = start(FILE, "--reserve-after=1s")
    api.wait_bound("first")
    api.create(in_leaf("big", pod("big", gpus=2)))
    expected = {
        f'berth_queue_promised{{queue="{LEAF}",resource="{GPU}"}}': 2,
        f'berth_queue_applications{{queue="{LEAF}",state="running"}}': 0,
        f'berth_queue_applications{{queue="{LEAF}",state="waiting"}}': 1,
    }
    wait_metrics(running, expected)
    big = get(running, f"{PARTITION}/application/big")
    assert (big["applicationState"], big["hasReserved"]) == ("Accepted", True)
    assert get(running, f"{PARTITION}/node/a")["reservations"] == big["reservations"]


def test_metrics_are_bounded(start):
    running = start(queue_file(*(queue(f"q{i}") for i in range(600))))
    metrics = running.metrics()
    assert sum(series.startswith("berth_queue_waiting_pods") for series in metrics) == 500
    assert metrics["berth_queue_omitted_queues"] == 101


def test_errors(start):
    running = start()
    for path, status, message in [
        ("/partition/other/queues", 404, "Partition not found"),
        (f"{PARTITION}/queue/root.none", 404, "Queue not found"),
        (f"{PARTITION}/queue/root.a%20b", 400, "Invalid queue name"),
        (f"{PARTITION}/node/none", 404, "Node not found"),
        (f"{PARTITION}/node/a%00", 400, "Invalid escape"),
        (f"{PARTITION}/application/none", 404, "Application not found"),
        (f"{PARTITION}/applications/odd", 400, "active, rejected, completed"),
        (f"{PARTITION}/applications/active?status=odd", 400, "active statuses"),
        (f"{PARTITION}/queue/root/applications/rejected", 400, "allowed: active"),
        ("/history/apps", 404, "does not serve"),
        ("/validate-conf", 405, "Method not allowed"),
    ]:
        code, answer = call(running, path)
        assert code == answer["status_code"] == status, path
        assert message in answer["message"]
    assert call(running, "/config", FILE)[0] == 405


def test_config_and_its_validation(start):
    running = start()
    assert get(running, "/config") == yaml.safe_load(FILE)
    [root] = get(running, "/config", headers={"Accept": "application/json"})["Partitions"][0][
        "Queues"
    ]
    assert root["Queues"][0]["Queues"][0]["Resources"]["Max"] == {GPU: "2", "vcore": "8"}

    assert get(running, "/validate-conf", body=FILE) == {"allowed": True}
    remarked = get(running, "/validate-conf", body=queue_file(nodesortpolicy={"type": "fair"}))
    assert remarked["allowed"] and "no effect" in remarked["remarks"][0]
    bad = get(running, "/validate-conf", body=BAD_FILE)
    assert not bad["allowed"] and bad["reason"].startswith("line 5: ")
    assert not get(running, "/validate-conf", body=FILE + "\0")["allowed"]

    with closing(HTTPConnection(running.wait_log(SERVING)["address"], timeout=30)) as connection:
        headers = {"Content-Length": str(5 << 20), "Expect": "100-continue"}
        connection.request("POST", "/ws/v1/validate-conf", headers=headers)
        assert connection.getresponse().status == 413


def test_a_bad_file_is_told_of_until_it_is_mended(api, start):
    running = start()
    running.wait_log(USING, object="kube-system/berth-config")
    store(api, BAD_FILE)
    record = running.wait_log("cannot decode an object")
    assert "line 5" in record["error"] and "last good queue file stays" in record["effect"]
    status, text = running.get("/readyz")
    assert status == 200 and "bad queue file: kube-system/berth-config: queues.yaml: line 5" in text
    assert running.metrics()['berth_queue_file_bad{effect="refused"}'] == 1
    assert not get(running, "/scheduler/healthcheck")["Healthy"]
    assert get(running, "/config") == yaml.safe_load(FILE)

    store(api, "# The same again.\n" + FILE)
    wait_metrics(running, {'berth_queue_file_bad{effect="refused"}': 0})
    assert running.get("/readyz") == (200, "ok\n")
    assert get(running, "/scheduler/healthcheck")["Healthy"]
    assert len(running.logs(USING)) == 1

    store(api, queue_file(queue("new"), nodesortpolicy={"type": "fair"}))
    assert "nodesortpolicy" in running.wait_log("part of the queue file has no effect")["remark"]
    assert len(running.logs(USING)) == 2


def test_a_bad_file_at_the_start(start):
    running = start(BAD_FILE)
    assert "no pod is placed" in running.wait_log("cannot decode an object")["effect"]
    assert "no pod is placed" in running.get("/readyz")[1]
    assert running.metrics()['berth_queue_file_bad{effect="blocking"}'] == 1


def test_a_standby_and_a_leader_that_is_loading(proxy, scheduler):
    held = proxy.inject(Fault("list pods", hold=True))
    leader = scheduler("--rest-listen=0", kubeconfig=proxy.kubeconfig(), ready=False)
    held.wait_met()
    standby = scheduler("--rest-listen=0")
    for running, words in ((leader, "has not read the cluster"), (standby, "standing by")):
        status, answer = call(running, f"{PARTITION}/queues")
        assert status == 503 and words in answer["message"]
        assert get(running, "/validate-conf", body=FILE)["allowed"]
        assert get(running, "/scheduler/healthcheck")["Healthy"] == (running is standby)


def test_where_it_listens(cluster, scheduler):
    first, second = (scheduler().wait_log(SERVING)["address"] for _ in range(2))
    assert first != second and first.startswith("127.0.0.1:") and second.startswith("127.0.0.1:")
    assert not scheduler("--rest-listen=off").logs(SERVING)

    flags = ["--kubeconfig", cluster.kubeconfig, "--listen=0", "--rest-listen", first]
    result = run_berth("scheduler", *flags)
    assert result.returncode == 2 and f"cannot listen on {first}" in result.stderr
