"""Which gang a pod is in, for the engine and for the commands that explain."""

import json

import pytest

from tests.cli.offline import placed
from tests.support.berth import run_berth
from tests.support.objects import node, pod
from tests.support.queues import PLUGINS_API, VOLCANO_API, YUNIKORN, member, task_group


@pytest.mark.parametrize("api", [PLUGINS_API, VOLCANO_API])
def test_an_empty_group_name_is_no_gang(api):
    assert placed([node("n", gpus=1), member(pod("p", gpus=1), "", api)]) == {"p": "n"}


@pytest.mark.parametrize(
    ("labels", "annotations", "name"),
    [
        ({}, {}, "autogen"),
        ({YUNIKORN + "app-id": "", "applicationId": "train"}, {}, "train"),
        ({"spark-app-selector": "train"}, {"applicationId": "other"}, "train"),
    ],
    ids=["no application", "an empty one first", "one that only counts as a label"],
)
def test_task_groups_are_explained_under_the_name_that_they_are_scheduled_by(
    labels, annotations, name
):
    declared = json.dumps([task_group("w", 3, gpus=1)])
    marks = {YUNIKORN + "task-group-name": "w", YUNIKORN + "task-groups": declared}
    worker = pod("p", gpus=1, labels=labels, annotations=marks | annotations, schedulerName="other")
    result = run_berth("why", "-f", "-", "-o", "json", stdin=[node("n", gpus=2), worker])
    (verdict,) = result.json()["pods"]
    assert verdict["gang"].startswith(f"The gang {name} needs 3 pods at once, and only 2 fit")
    assert result.returncode == 1
