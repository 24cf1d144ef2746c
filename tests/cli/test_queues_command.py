"""`berth queues`, from files."""

# ruff: noqa: E501 (the table is shown as it is printed)

import pytest

from tests.cli.offline import at, complaint, created, holder, stored, with_metadata
from tests.support import node, pod, run_berth
from tests.support.queues import GPU, YUNIKORN, config, labelled, queue, queued, queues

BAD_FILE = "partitions:\n- name: default\n  queues:\n  - name: root\n    maxapps: 1\n"


def of(application, obj):
    return labelled(obj, {YUNIKORN + "app-id": application})


def site():
    vision = queue("vision", guaranteed=2, most={GPU: 3, "vcore": 8}, maxapplications=5)
    return [
        queues(queue("research", vision, queue("speech"), guaranteed=4), queue("serving", most=0)),
        created(node("a", gpus=8), 30),
        of("train", queued(holder("train-0", "a", 0, 1, cpu="1500m"), "research.vision")),
        of("train", queued(created(pod("train-1", gpus=2), 20), "research.vision")),
        of("tune", queued(created(pod("tune-0", gpus=1), 5), "research.vision")),
        queued(holder("notebook", "a", 2, mib=10240), "research.speech"),
    ]


def show(objects, *words):
    return run_berth("queues", "-f-", *words, stdin=objects)


def report(objects, *words):
    return show(objects, "-ojson", *words).json()


def by_path(objects, *words):
    return {each["path"]: each for each in report(objects, *words)["queues"]}


def test_figures_add_up_the_tree():
    found = by_path(site())
    research = ["root.research", "root.research.speech", "root.research.vision"]
    assert list(found) == ["root", *research, "root.serving"]
    assert [each["held"].get(GPU) for each in found.values()] == [2.25, 2.25, 0.25, 2, None]
    assert found["root"]["max"][GPU] == 8
    assert found["root.serving"]["max"] == {GPU: 0}

    vision = found["root.research.vision"]
    assert (vision.pop("held")["cpu"], vision.pop("asked")[GPU]) == (1.5, 3)
    assert vision == {
        "path": "root.research.vision",
        "parent": "root.research",
        "leaf": True,
        "configured": True,
        "terminating": {},
        "promised": {},
        "guaranteed": {GPU: 2},
        "max": {GPU: 3, "cpu": 8},
        "share": 1,
        "runningApplications": 1,
        "waitingApplications": 1,
        "maxApplications": 5,
        "waitingPods": 2,
        "oldestWaitingPod": "default/tune-0",
        "oldestWaitSeconds": 25 * 60,
    }


def test_text_is_a_tree():
    result = show(site())
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [
        "From ConfigMap kube-system/berth-config.",
        "",
        "QUEUE          RESOURCE         HELD    ASKED   GUARANTEED   MAX   SHARE   APPS   WAITING   OLDEST",
        "root           nvidia.com/gpu   2.25    3       -            8     28%     2      2         25m",
        "├─ research    nvidia.com/gpu   2.25    3       4            -     56%     2      2         25m",
        "│  ├─ speech   nvidia.com/gpu   0.25    0       -            -     3%      1      0         -",
        "│  └─ vision   nvidia.com/gpu   2       3       2            3     100%    1/5    2         25m",
        "│              cpu              1500m   0       -            8",
        "└─ serving     nvidia.com/gpu   0       0       -            0     0%      0      0         -",
    ]  # fmt: skip


@pytest.mark.parametrize("name", ["root.research.vision", "Research.Vision"])
def test_one_queue_with_its_applications(name):
    found = report(site(), name)
    assert [each["path"] for each in found["queues"]] == ["root.research.vision"]
    rows = [(a["name"], a["state"], a["pods"], a["asked"][GPU]) for a in found["applications"]]
    assert rows == [("train", "running", 1, 2), ("tune", "waiting", 0, 1)]
    last = show(site(), name).stdout.splitlines()[-1]
    assert last.split() == ["default/tune", "root.research.vision", "nobody", *"0011", "25m"]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("vision", "did you mean root.research.vision?"),
        ("servnig", "did you mean root.serving?"),
        ("nothing-like-it", "no pod is in one"),
    ],
)
def test_unknown_queue(name, advice):
    assert advice in complaint("queues", "-f-", name, stdin=site())


def test_without_a_file_each_busy_namespace_is_a_queue():
    leaving = with_metadata(holder("old", "a", 0, namespace="one"), deletionTimestamp=at(1))
    gated = pod("gated", gpus=1, namespace="three", schedulingGates=[{"name": "hold"}])
    objects = [node("a", gpus=2), leaving, pod("new", gpus=1, namespace="two"), gated]
    found = by_path(objects)
    assert list(found) == ["root", "root.one", "root.two"]
    assert (found["root.one"]["held"], found["root.one"]["terminating"][GPU]) == ({}, 1)
    assert (found["root.two"]["configured"], found["root.two"]["oldestWaitSeconds"]) == (
        False,
        None,
    )
    text = show(objects).stdout
    assert "There is no queue file" in text and "TERMINATING" in text and "PROMISED" not in text


def test_the_file_alone_with_its_remarks():
    objects = [queues(queue("a", most=2), nodesortpolicy={"type": "fair"})]
    result = show(objects)
    assert result.returncode == 0
    assert "└─ a" in result.stdout and "nodesortpolicy has no effect" in result.stdout
    [remark] = report(objects)["file"]["remarks"]
    assert remark.startswith("line ")


def test_a_stored_bad_file_is_a_finding_and_a_draft_is_bad_input():
    objects = [stored(config(BAD_FILE))]
    result = show(objects, "some.queue")
    assert result.returncode == 1
    assert "ConfigMap kube-system/berth-config is bad: queues.yaml: line 5: " in result.stdout
    assert report(objects)["file"]["fault"].startswith("queues.yaml: line 5: ")
    assert "queues.yaml: line 5: " in complaint("queues", "-f-", stdin=[config(BAD_FILE)])


def test_pods_that_no_queue_takes():
    objects = [
        *site(),
        queued(pod("lost"), "nowhere"),
        queued(pod("high", namespace="b"), "research"),
    ]
    result = show(objects)
    assert result.returncode == 1
    assert "2 pods are in no queue" in result.stdout
    high, lost = report(objects)["rejectedPods"]
    assert "root.research is not a leaf" in high["message"]
    assert "there is no queue root.nowhere" in lost["message"]
    assert report(objects, "-n", "b")["rejectedPods"] == [high]
    assert show(objects, "serving").returncode == 0


def test_another_schedulers_pods_count_only_in_a_migration():
    theirs = [
        holder("runs", "a", 0, schedulerName="yunikorn"),
        pod("waits", schedulerName="yunikorn"),
    ]
    objects = [node("a", gpus=2), *map(stored, theirs)]
    assert list(by_path(objects)) == ["root"]
    assert "2 pods of other schedulers; see --migrating-from yunikorn" in show(objects).stdout
    counted = by_path(objects, "--migrating-from=yunikorn")["root.default"]
    assert (counted["held"][GPU], counted["waitingPods"]) == (1, 1)


def test_names_are_shown_as_text():
    odd = with_metadata(pod("p"), annotations={YUNIKORN + "app-id": "a\x1b[31m\nb"})
    assert "\x1b" not in show([odd], "default").stdout
    assert report([odd])["applications"][0]["name"] == "a\x1b[31m\nb"
