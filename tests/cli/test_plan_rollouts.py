"""`berth plan` on a new template for a Deployment that is running."""

import copy

import pytest

from tests.cli.offline import REQUIRED, pod_term, running, workload
from tests.support import as_yaml, container, node, pod, run_berth

PORT = {"containers": [container(ports=[{"containerPort": 80, "hostPort": 8080}])]}
APART = {"affinity": {"podAntiAffinity": {REQUIRED: [pod_term("web")]}}}


def web(replicas=1, strategy=None, **fields):
    spec = {"replicas": replicas} | ({"strategy": strategy} if strategy else {})
    return workload("Deployment", "web", pod("", **fields), **spec)


def rolling(surge, unavailable):
    return {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def bumped(deployment):
    changed = copy.deepcopy(deployment)
    changed["spec"]["template"]["spec"]["containers"][0]["image"] = "example.invalid/work:2"
    return changed


def gpu_nodes(count, gpus=1):
    return [node(f"n{i}", gpus=gpus, inventory=False) for i in range(count)]


def play(nodes, old, new=None):
    """One old pod runs on each of the first nodes."""
    places = [each["metadata"]["name"] for each in nodes[: old["spec"]["replicas"]]]
    objects = [*nodes, *running(old, places), new or bumped(old)]
    result = run_berth("plan", "-f", "-", "-o", "json", stdin=objects)
    (rollout,) = result.json()["rollouts"]
    assert result.returncode == (0 if rollout["outcome"] == "completes" else 1)
    return rollout


@pytest.mark.parametrize(
    ("fields", "obstacle"),
    [
        ({"gpus": 1}, "nvidia.com/gpu: asked 1, free 0 of 1"),
        (PORT, "host port 8080"),
        (APART, "anti-affinity"),
    ],
    ids=["the only GPU", "a host port", "anti-affinity"],
)
def test_a_jam_is_foreseen_and_its_fix_ends_it(fields, obstacle):
    rollout = play(gpu_nodes(1), web(**fields))
    assert rollout["outcome"] == "jams"
    assert obstacle in rollout["message"] and "old pod web-r1-0" in rollout["message"]
    assert '{"maxSurge":0,"maxUnavailable":1}' in rollout["fix"]
    mended = bumped(web(strategy=rolling(0, 1), **fields))
    assert play(gpu_nodes(1), web(**fields), mended)["outcome"] == "completes"


@pytest.mark.parametrize(
    ("replicas", "spare", "strategy", "outcome"),
    [
        (3, 0, None, "jams"),  # 25% of 3 rounds down to none unavailable
        (4, 0, None, "completes"),
        (3, 1, None, "completes"),
        (4, 0, rolling(1, 0), "jams"),
        (4, 0, rolling("50%", "24%"), "jams"),
        (4, 0, rolling(0, "10%"), "completes"),  # both round to 0, so one may be unavailable
        (2, 0, {"type": "Recreate"}, "completes"),
    ],
)
def test_surge_and_unavailable_are_counted_as_the_controller_does(
    replicas, spare, strategy, outcome
):
    assert play(gpu_nodes(replicas + spare), web(replicas, strategy, gpus=1))["outcome"] == outcome


def test_anti_affinity_within_one_revision_does_not_jam():
    term = pod_term("web", matchLabelKeys=["pod-template-hash"])
    new = bumped(web(affinity={"podAntiAffinity": {REQUIRED: [term]}}))
    assert play(gpu_nodes(1), web(), new)["outcome"] == "completes"


def test_a_new_pod_that_could_never_fit_is_no_jam():
    assert play(gpu_nodes(2), web(gpus=1), web(gpus=2))["outcome"] == "does-not-fit"


def test_an_unchanged_template_is_no_rollout():
    objects = [*gpu_nodes(1), *running(web(gpus=1), ["n0"]), web(gpus=1)]
    result = run_berth("plan", "-f", "-", "-o", "json", stdin=objects)
    assert result.json() == {"pods": [], "rollouts": []}


@pytest.mark.parametrize("saved", [False, True], ids=["manifest", "edited copy"])
def test_the_warning_as_text(tmp_path, saved):
    objects = running(web(gpus=1), ["n0"])
    (tmp_path / "cluster.yaml").write_text(as_yaml([*gpu_nodes(1), *objects]))
    (tmp_path / "new.yaml").write_text(as_yaml([bumped(objects[0] if saved else web(gpus=1))]))
    result = run_berth("plan", "-f", "cluster.yaml", "-f", "new.yaml", cwd=tmp_path)
    assert result.returncode == 1
    assert "The rollout of Deployment default/web would jam at 0 of 1 new pod." in result.stdout
