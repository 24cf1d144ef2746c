"""A fifth of Alibaba's GPU trace on a real API server. bench.trace binds and audits all of it."""

from tests.support import alibaba, audit
from tests.support.workload import bind_workload


def test_trace_is_bound_soundly_across_a_kill(private_cluster):
    nodes, pods = alibaba.nodes()[::5], alibaba.pods()[::5]
    outcome = bind_workload(private_cluster(), nodes, pods, kill_midway=True)

    assert (len(outcome.nodes), len(outcome.pods)) == (243, 1631)
    assert audit.violations(outcome.nodes, outcome.pods) == []
    assert audit.still_fitting(outcome.nodes, outcome.pods) == {}
    assert len(outcome.bound) > 0.9 * len(pods), "only the last few percent may be left out"
