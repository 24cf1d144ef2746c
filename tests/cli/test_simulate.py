"""`berth simulate`, on traces small enough to work out on paper."""

import gzip
from pathlib import Path

import pytest

from tests.support import Object, as_json, node, pod, run_berth
from tests.support.berth import ROOT, Result
from tests.support.queues import GPU, queue, queues

HEADER = "arrival,run_time,gpus,queue\n"
ONE_NODE = [node("a", gpus=8)]
TWO_NODES = [*ONE_NODE, node("b", gpus=8)]


class Simulator:
    def __init__(self, directory: Path) -> None:
        self.cluster = directory / "cluster.json"

    def run(self, trace: str | bytes, cluster: list[Object], *flags: str) -> Result:
        self.cluster.write_text(as_json(cluster))
        return run_berth("simulate", "--trace", "-", "-f", self.cluster, *flags, stdin=trace)

    def report(self, trace: str | bytes, cluster: list[Object], *flags: str) -> Object:
        result = self.run(trace, cluster, "-o", "json", "--jobs", *flags)
        report: Object = result.json()
        assert result.returncode == bool(report["neverRan"])
        return report

    def starts(self, trace: str | bytes, cluster: list[Object], *flags: str) -> list[float]:
        return starts(self.report(trace, cluster, *flags))


def starts(report: Object) -> list[float]:
    return [job["start"] for job in report["jobs"]]


@pytest.fixture
def sim(tmp_path: Path) -> Simulator:
    return Simulator(tmp_path)


def test_figures(sim: Simulator) -> None:
    report = sim.report(HEADER + "0,3600,6,x\n1800,3600,4,y\n9000,1800,1,x\n", ONE_NODE)
    assert starts(report) == [0, 3600, 9000]
    assert report["utilisationPercent"] == 50  # 10 GPU-hours of 8 x 2.5
    assert (report["waitingSeconds"], report["idleWhileWaitingPercent"]) == (1800, 25)
    assert (report["windowSeconds"], report["makespanSeconds"]) == (9000, 10800)
    assert report["all"]["waitSeconds"] == {"mean": 600, "median": 0, "p95": 1800, "max": 1800}
    assert [(q["name"], q["jobs"], q["gpuHours"]) for q in report["queues"]] == [
        ("x", 2, 6.5),
        ("y", 1, 4),
    ]
    waits = {size["name"]: size["waitSeconds"]["max"] for size in report["sizes"]}
    assert waits == {"1": 0, "2-4": 1800, "5-8": 0}


def test_jobs_that_arrive_at_once_are_measured_to_the_last_end(sim: Simulator) -> None:
    assert sim.report("5,100,8\n5,100,4\n5,0,8\n", ONE_NODE)["utilisationPercent"] == 75


# The second job needs the node at 1000. The third would outlast that, and the fourth would not.
CONTEST = HEADER + "0,1000,4,x\n10,100,8,x\n100,2000,2,x\n200,500,2,x\n"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], [0, 1000, 1100, 200]),
        (["--reserve=false"], [0, 2100, 100, 200]),
        (["--reserve-after", "150s"], [0, 2100, 100, 200]),
        (["--fifo"], [0, 1000, 1100, 1100]),
        (["--overstate", "none"], [0, 1000, 1100, 1100]),
        (["--overstate", "3"], [0, 1000, 1100, 200]),
    ],
)
def test_policies(sim: Simulator, flags: list[str], expected: list[int]) -> None:
    assert sim.starts(CONTEST, ONE_NODE, *flags) == expected


def test_overstating_lets_a_job_in_that_delays_the_reservation(sim: Simulator) -> None:
    trace = HEADER + "0,1000,4,x\n10,100,8,x\n100,950,2,x\n"
    assert sim.starts(trace, ONE_NODE) == [0, 1000, 1100]
    declared = "arrival,run_time,gpus,time_limit\n0,1000,4,3000\n10,100,8,\n100,950,2,950\n"
    assert sim.starts(declared, ONE_NODE) == [0, 1050, 100]
    assert sim.starts(declared, ONE_NODE, "--overstate", "1") == [0, 1000, 1100]


def test_a_job_ends_at_the_run_time_that_it_declared(sim: Simulator) -> None:
    report = sim.report("arrival,run_time,gpus,declared\n0,100,8,60\n0,10,8,60\n", ONE_NODE)
    assert (starts(report), report["cutShort"]) == ([0, 60], 1)


def test_a_job_larger_than_a_node_is_a_gang(sim: Simulator) -> None:
    """Twelve GPUs are pods of eight and four, so four are left."""
    trace = HEADER + "0,100,6,x\n1,100,12,x\n101,50,4,x\n102,50,1,x\n"
    assert sim.starts(trace, TWO_NODES) == [0, 100, 101, 151]


def test_fractions_share_a_card(sim: Simulator) -> None:
    trace = HEADER + "0,100,0.5,x\n0,200,0.25,x\n0,200,0.25,x\n0,10,0.5,x\n0,10,0,x\n"
    assert sim.starts(trace, [node("a", gpus=1)]) == [0, 0, 0, 100, 0]


def test_cpu_and_memory_count(sim: Simulator) -> None:
    trace = "arrival,run_time,gpus,cpu,memory\n0,10,1,40,\n0,10,1,40,200Gi\n15,10,1,500m,100Gi\n"
    assert sim.starts(trace, ONE_NODE) == [0, 10, 20]


def test_with_no_file_queues_share_fairly(sim: Simulator) -> None:
    trace = HEADER + "0,100,4,Team A\n0,300,4,Team A\n1,100,4,Team A\n2,100,4,équipe.b\n"
    assert sim.starts(trace, ONE_NODE, "--reserve=false") == [0, 0, 200, 100]


def test_a_queue_is_named_by_its_path_or_its_leaf(sim: Simulator) -> None:
    file = queues(queue("lab", queue("vision"), most=4))
    trace = HEADER + "0,10,4,Vision\n1,10,4,lab.vision\n2,10,4,root.lab.vision\n"
    assert sim.starts(trace, [*ONE_NODE, file]) == [0, 10, 20]


def test_each_job_is_an_application_of_its_user(sim: Simulator) -> None:
    limit = {"users": ["sue"], "maxresources": {GPU: 1}}
    file = queues(queue("x", maxapplications=2, limits=[limit]))
    rows = "0,10,1,x,sue\n0,10,1,x,sue\n0,30,1,x,bob\n0,10,1,x,bob\n"
    trace = "arrival,run_time,gpus,queue,user\n" + rows
    assert sim.starts(trace, [*ONE_NODE, file], "--reserve=false") == [0, 10, 0, 20]


def test_an_evicted_gang_starts_over(sim: Simulator) -> None:
    trace = "arrival,run_time,gpus,priority\n0,3600,16,0\n900,100,1,5\n"
    report = sim.report(trace, TWO_NODES)
    assert [(j["start"], j["end"], j["wait"]) for j in report["jobs"]] == [
        (1000, 4600, 100),
        (900, 1000, 0),
    ]
    assert (report["all"]["evictions"], report["all"]["lostGpuHours"]) == (1, 4)
    assert sim.starts(trace, TWO_NODES, "--preemption", "off") == [0, 3600]


def test_a_guarantee_is_reclaimed_after_its_delay(sim: Simulator) -> None:
    file = queues(queue("x"), queue("y", guaranteed=4))
    assert sim.starts(HEADER + "0,1000,8,x\n100,50,4,y\n", [*ONE_NODE, file]) == [180, 130]


@pytest.mark.parametrize("flags", [[], ["--fifo"]])
def test_jobs_that_can_never_run_hold_up_no_other(sim: Simulator, flags: list[str]) -> None:
    file = queues(queue("x"), queue("y", most=2))
    trace = HEADER + "0,10,24,x\n1,10,4,y\n2,10,1,z\n3,10,8,x\n"
    report = sim.report(trace, [*TWO_NODES, file], *flags)
    assert starts(report) == [3]
    reasons = {job["line"]: job["message"] for job in report["neverRan"]}
    assert "needs 3 pods at once" in reasons[2]
    assert "max 2" in reasons[3]
    assert "root.z" in reasons[4]
    assert "line 2 (24 GPUs in x)" in sim.run(trace, [*TWO_NODES, file], *flags).stdout


def owned(obj: Object, kind: str) -> Object:
    owner = {"kind": kind, "name": "owner", "controller": True}
    return obj | {"metadata": obj["metadata"] | {"ownerReferences": [owner]}}


def test_of_the_clusters_pods_only_services_stay(sim: Simulator) -> None:
    cluster = [
        node("a", gpus=8, inventory=False),
        owned(pod("serving", gpus=2, node="a"), "ReplicaSet"),
        owned(pod("training", gpus=4, node="a"), "Job"),
        pod("pending", gpus=1),
    ]
    trace = "0,10,6\n0,10,1\n"
    report = sim.report(trace, cluster)
    assert starts(report) == [0, 10]
    assert report["existingPods"] == {"kept": 1, "gpus": 2, "leftOut": 2, "evicted": 0}
    assert sim.starts(trace, cluster, "--empty") == [0, 0]

    report = sim.report("arrival,run_time,gpus,priority\n0,10,8,1\n", cluster)
    assert (report["existingPods"]["evicted"], report["utilisationPercent"]) == (1, 100)


def test_jobs_ask_for_the_commoner_vendor(sim: Simulator) -> None:
    cluster = [node("a", gpus=2), node("b", gpus=8, vendor="amd")]
    assert sim.report("0,10,1\n", cluster)["gpus"] == 8
    assert sim.report("0,10,1\n", cluster, "--vendor", "nvidia")["gpus"] == 2


PLAIN = HEADER + "0,90.5,8,x\n60,3600,8,y\n"
SAVED = {
    "no header": PLAIN.removeprefix(HEADER),
    "mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "capitals": PLAIN.upper(),
    "CR": PLAIN.replace("\n", "\r"),
    "UTF-16": PLAIN.encode("utf-16"),
    "gzip": gzip.compress(PLAIN.encode()),
    "tabs": PLAIN.replace(",", "\t"),
    "semicolons": PLAIN.replace(",", ";").replace(".", ","),
    "title and gaps": f"Jobs, March\n\n{HEADER},,,\n0, 90.5 ,8,x,\n# later\n\n60,3600,8,y",
    "quotes": 'name,"GPUs",Submit Time,Run time (s),VC\n"a ""b"",\nc",8,0,90.5,"x"\nd,8,60,1h,y',
    "dates, unsorted": "timestamp,duration,num_gpus,cluster\n"
    "2017-10-09T09:02:00+02:00,0-01:00:00,8.0,y\n2017/10/9 7:01,1m30.5s,8,x\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(sim: Simulator, form: str) -> None:
    jobs = sim.report(SAVED[form], ONE_NODE)["jobs"]
    seen = [(job["queue"], job["arrival"], job["end"]) for job in jobs]
    assert seen == [("x", 0, 90.5), ("y", 60, 3690.5)]


@pytest.mark.parametrize(
    ("trace", "complaint"),
    [
        ("", "it has no jobs"),
        (HEADER, "it has no jobs"),
        ("arrival,gpus,queue\n0,1,x\n", "line 1: no column is called run_time"),
        (HEADER + "0,1,1,x\n\n0,-5,1,x\n", "line 4, column 2 (run_time): expected seconds"),
        (HEADER + "0,1,many,x\n", "line 2, column 3 (gpus): expected a number of GPUs"),
        (HEADER + "0,1,1e9,x\n", "line 2, column 3 (gpus)"),
        (HEADER + "0,1\n", "line 2, column 3 (gpus)"),
        (HEADER + "0,1,0,5,x\n", "line 2, column 5: it has no heading"),
        (HEADER + "01/02/2026,1,1,x\n", "a date with the year first"),
        (HEADER + "0,1,1,x\n2026-01-02,1,1,x\n", "line 3, column 1 (arrival): dates and seconds"),
        (HEADER + '0,1,1,"x\n', "line 2, column 4: the quote is never closed"),
        ("arrival,run_time,gpus,memory\n0,1,1,64\n", "(memory): expected an amount with its unit"),
        ("PK\x03\x04\x00", "this is not text"),
    ],
)
def test_bad_traces(sim: Simulator, trace: str, complaint: str) -> None:
    result = sim.run(trace, ONE_NODE)
    assert result.returncode == 2
    assert complaint in result.stderr


def test_bad_usage(sim: Simulator) -> None:
    assert "give --trace" in run_berth("simulate").stderr
    assert "at least 1, or none" in sim.run(PLAIN, ONE_NODE, "--overstate", "0.5").stderr


def test_unused_columns_are_named(sim: Simulator) -> None:
    result = sim.run("arrival,run_time,gpus,prio\n0,1,1,5\n", ONE_NODE)
    assert "not used from the trace: prio" in result.stderr


def test_a_spreadsheets_dates_get_a_note(sim: Simulator) -> None:
    assert "a spreadsheet's days" in sim.run("46083.375,1,1\n46083.5,1,1\n", ONE_NODE).stderr


def test_the_manual_shows_what_the_example_prints() -> None:
    command = "simulate --trace examples/simulate/jobs.csv -f examples/simulate/cluster.yaml"
    result = run_berth(*command.split(), cwd=ROOT)
    manual = (ROOT / "docs" / "simulate.md").read_text()
    assert result.returncode == 0
    assert all(line in manual for line in [command, *result.stdout.splitlines()])
