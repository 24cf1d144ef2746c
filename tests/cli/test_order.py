"""Which pods are decided, and in what order."""

from tests.cli.offline import created, placed, plan, stored, why
from tests.support.objects import node, pod

ONE_SEAT = node("n", cpu=1)


def test_priority_then_age_then_name():
    pods = [
        created(pod("a", cpu=1), 2),
        created(pod("c", cpu=1), 1),
        created(pod("b", cpu=1), 1),
        created(pod("negative", cpu=1, priority=-1), 0),
        created(pod("urgent", cpu=1, priority=1), 3),
    ]
    result = placed([ONE_SEAT, *pods])
    assert list(result) == ["urgent", "b", "c", "a", "negative"]
    assert list(result.values()) == ["n", None, None, None, None]


def test_a_pod_not_yet_created_queues_last():
    assert placed([ONE_SEAT, pod("a", cpu=1), created(pod("b", cpu=1), 1)]) == {"b": "n", "a": None}


def test_a_pod_that_does_not_fit_blocks_no_other():
    pods = [pod("big", cpu=2, priority=1), pod("small", cpu=1)]
    assert placed([ONE_SEAT, *pods]) == {"big": None, "small": "n"}


def test_one_by_one_goes_by_creation_and_evicts_nobody():
    pods = [created(pod("old", cpu=1), 1), created(pod("urgent", cpu=1, priority=9), 2)]
    result = plan([ONE_SEAT, *pods], "--one-by-one")
    assert [(p["name"], p["node"], p["evicts"]) for p in result.values()] == [
        ("old", "n", []),
        ("urgent", None, []),
    ]


def test_one_by_one_is_blind_to_later_pods():
    nodes = [node("a", gpus=2), node("b", gpus=4)]
    shares = (30, 100, 60, 20, 100, 70, 50, 50)
    pods = [created(pod(f"p{i}", gpumem_percentage=s, gpucores=s), i) for i, s in enumerate(shares)]
    early = plan(nodes + pods[:3], "--one-by-one")
    assert list(plan(nodes + pods, "--one-by-one").values())[:3] == list(early.values())


def test_why_judges_each_pod_alone():
    verdicts = why([ONE_SEAT, pod("a", cpu=1), pod("b", cpu=1)])
    assert [verdict["feasibleNodes"] for verdict in verdicts.values()] == [["n"], ["n"]]


def test_every_schedulers_pods_are_taken():
    unnamed = pod("b")
    del unnamed["spec"]["schedulerName"]
    assert placed([ONE_SEAT, pod("a", schedulerName="other"), unnamed]) == {"a": "n", "b": "n"}


def test_a_namespace_narrows_the_unbound_pods_only():
    cluster = [node("n", cpu=2), pod("resident", cpu=1, node="n", namespace="other")]
    pods = [pod("a", cpu=1, namespace="other"), *(pod(n, cpu=1, namespace="ml") for n in "bc")]
    assert placed(cluster + pods, "-n", "ml") == {"b": "n", "c": None}
    assert list(why(cluster + pods, "-n", "ml")) == ["b", "c"]
    assert len(placed(cluster + pods, "-A")) == 3


def test_a_pod_with_no_namespace_goes_into_the_one_given():
    homeless = pod("p")
    del homeless["metadata"]["namespace"]
    assert plan([ONE_SEAT, homeless])["p"]["namespace"] == "default"
    assert plan([ONE_SEAT, homeless], "-n", "ml")["p"]["namespace"] == "ml"


def test_a_nominated_pod_keeps_its_room_against_an_older_equal():
    nominee = stored(created(pod("nominee", cpu=1), 2)) | {"status": {"nominatedNodeName": "n"}}
    objects = [ONE_SEAT, nominee, stored(created(pod("older", cpu=1), 1))]
    assert placed(objects) == {"older": None, "nominee": "n"}
