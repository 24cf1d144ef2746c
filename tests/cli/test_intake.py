"""What is said of hand-written objects as they are read."""

import pytest

from tests.cli.offline import complaint, resource
from tests.support.berth import run_berth


def test_notes_on_nodes_are_in_order_of_name():
    nodes = [resource("v1", "Node", name) for name in "cafbed"]
    assert run_berth("plan", "-f", "-", stdin=nodes).stderr.splitlines() == [
        f"berth: note: Node {name} has no status.allocatable.pods, so it takes none"
        for name in "abcdef"
    ]


@pytest.mark.parametrize("scope", ["", None])
def test_an_empty_item_of_a_list_is_called_empty(scope):
    spec = {"hard": {"limits.nvidia.com/gpumem": 1}, "scopes": [scope]}
    quota = resource("v1", "ResourceQuota", "gpus", spec=spec)
    assert complaint("plan", "-f", "-", stdin=[quota]).endswith("spec.scopes[0]: this is empty")
