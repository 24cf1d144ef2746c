"""`berth doctor` finds a pod's queue in YuniKorn's file, however the pod names it."""

import pytest

from tests.cli.causes.workloads import NVIDIA, expect, job, machine, make, scheduler, task, unseen


@pytest.mark.parametrize("label", ["vision", "root.vision", "rootless", "root.rootless"])
def test_queue_is_found_with_or_without_its_root(label):
    name = label.removeprefix("root.")
    queues = (
        "partitions:\n- name: default\n  queues:\n  - name: root\n    queues:\n"
        f"    - name: {name}\n      resources:\n        max:\n          {NVIDIA}: 2\n"
    )
    objects = [
        [machine("gpu-1"), scheduler("yunikorn")],
        job("train", task(4, "yunikorn", labels={"queue": label}), unseen(40)),
        make("v1", "ConfigMap", "yunikorn-configs", "yunikorn", data={"queues.yaml": queues}),
    ]
    culprit = "ConfigMap/yunikorn/yunikorn-configs"
    expect(objects, "quota-exceeded", culprit, "Job/ml/train", f"root.{name}")
