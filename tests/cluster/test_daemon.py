"""`berth scheduler` as a process: credentials, pages, logs and signals."""

import json
import re
import shlex
import shutil
import signal
import subprocess

import pytest
import yaml

from tests.support import Scheduler, node, node_of, pod, run_berth, wait_until
from tests.support.live import ACCOUNT, assert_sound, grant, settle, wait_bound_count
from tests.support.proxy import Fault

BIND = "create pods/binding"
SAMPLE = re.compile(r'((\w+)(?:{(?:\w+="[^"]*",?)+})?) (\S+)')


# Credentials


def test_client_certificate(cluster, api, scheduler, tmp_path):
    api.create(node("a"))
    inline = cluster.write_kubeconfig(tmp_path / "config")
    for name, kubeconfig in (("inline", inline), ("files", cluster.dir / "certificate.kubeconfig")):
        running = scheduler(kubeconfig=None, env={"KUBECONFIG": kubeconfig})
        api.create(pod(name))
        api.wait_bound(name)
        running.stop()


def test_server_that_the_ca_does_not_vouch_for_gets_no_request(cluster, proxy, scheduler):
    path = proxy.kubeconfig()
    config = yaml.safe_load(path.read_text())
    server = config["clusters"][0]["cluster"]
    del server["certificate-authority-data"]
    server["certificate-authority"] = str(cluster.dir / "admin.crt")
    path.write_text(yaml.safe_dump(config))

    running = scheduler("--leader-elect=false", kubeconfig=path, ready=False)
    assert "certificate" in running.wait_log("cannot read a resource")["error"]
    assert running.get("/readyz")[0] == 503
    assert not proxy.requests()


def replace(path, text):
    draft = path.with_suffix(".new")
    draft.write_text(text)
    draft.replace(path)


def check_token_file_is_reread(api, proxy, running, path):
    """The file holds a token that the server rejects."""
    api.create_all([node("a"), pod("p")])
    wait_until(lambda: any(request.status == 401 for request in proxy.requests()))
    assert running.get("/readyz")[0] == 503
    first = grant(api)
    replace(path, first + "\n")
    api.wait_bound("p")

    # The kubelet replaces a token while the old one is still good.
    second = api.token(ACCOUNT, "kube-system", seconds=7200)
    replace(path, second)
    wait_until(lambda: proxy.requests()[-1].token == second)
    assert not any(token in running.log_text() for token in ("stale-secret", first, second))


def test_token_file(api, proxy, scheduler, tmp_path):
    path = tmp_path / "token"
    path.write_text("stale-secret")
    kubeconfig = proxy.kubeconfig(tokenFile=str(path))
    running = scheduler("--log-level=debug", kubeconfig=kubeconfig, ready=False)
    check_token_file_is_reread(api, proxy, running, path)


def test_in_cluster_credentials(cluster, api, proxy, tmp_path):
    parent = "/var/run/secrets/kubernetes.io"
    script = f"""set -e
        mount -t tmpfs tmpfs /var/run
        mkdir -p {parent}
        ln -s "$0" {parent}/serviceaccount
        exec "$@"
    """
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    probe = subprocess.run([*wrapper, "true"], capture_output=True, text=True)
    if probe.returncode:
        pytest.skip(f"needs a private mount namespace: {probe.stderr.strip()}")

    shutil.copy(cluster.ca, tmp_path / "ca.crt")
    (tmp_path / "namespace").write_text("kube-system")
    (tmp_path / "token").write_text("stale-secret")
    env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": proxy.server_port}
    with Scheduler(None, env=env, wrapper=wrapper) as running:
        check_token_file_is_reread(api, proxy, running, tmp_path / "token")


# Pages


def test_pages(api, scheduler):
    api.create_all([node("a", gpus=4), pod("whole", gpus=1), pod("big", gpus=8)])
    api.create(pod("half", gpumem_percentage=50, gpucores=50))
    running = scheduler()
    wait_bound_count(api, 2)
    settle(api)
    assert running.get("/healthz") == running.get("/readyz") == (200, "ok\n")
    assert running.get("/nothing")[0] == 404

    expected = {
        "berth_scheduler_leader": 1,
        'berth_scheduler_binds_total{result="bound"}': 2,
        'berth_scheduler_pending_pods{stage="blocked"}': 1,
        'berth_scheduler_pending_pods{stage="binding"}': 0,
        "berth_scheduler_binds_in_flight": 0,
        'berth_gpu_cards{vendor="nvidia"}': 4,
        'berth_gpu_allocated_cards{vendor="nvidia"}': 1.5,
    }
    wait_until(lambda: not expected.items() - running.metrics().items())


def test_metrics_are_in_prometheus_format(api, scheduler):
    running = scheduler()
    settle(api)
    types, samples = {}, {}
    for line in running.get("/metrics")[1].splitlines():
        if declared := re.fullmatch(r"# TYPE (\w+) (counter|gauge|histogram)", line):
            assert declared[1] not in types
            assert declared[1].endswith("_total") == (declared[2] == "counter")
            types[declared[1]] = declared[2]
        elif not line.startswith("# HELP "):
            series, name, value = SAMPLE.fullmatch(line).groups()
            assert re.sub("_(bucket|sum|count)$", "", name) in types
            assert series not in samples
            samples[series] = float(value)

    buckets = [n for series, n in samples.items() if "decision_seconds_bucket" in series]
    assert buckets == sorted(buckets)
    assert buckets[-1] == samples["berth_scheduler_decision_seconds_count"] > 0


def test_port_in_use_is_bad_input(cluster, scheduler):
    address = scheduler().address
    result = run_berth("scheduler", "--kubeconfig", cluster.kubeconfig, "--listen", address)
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert address in line


# Logs


def parse_pairs(line):
    return dict(word.split("=", 1) for word in shlex.split(line))


@pytest.mark.parametrize(("form", "parse"), [("json", json.loads), ("text", parse_pairs)])
def test_log_is_a_record_to_a_line(cluster, api, scheduler, form, parse):
    awkward = {"hami.io/node-scheduler-policy": 'two\nlines, "quotes" and é'}
    api.create_all([node("a"), pod("p"), pod("awkward", annotations=awkward)])
    running = scheduler(f"--log-format={form}", "--log-level=debug", ready=False)
    api.wait_bound("p")
    settle(api)
    running.stop()

    records = [parse(line) for line in running.log_text().splitlines()]
    assert all({"time", "level", "msg"} <= record.keys() for record in records)
    assert {record["level"] for record in records} == {"debug", "info", "warn"}
    [bound] = [record for record in records if record["msg"] == "bound"]
    assert (bound["pod"], bound["node"]) == ("default/p", "a")
    assert cluster.token not in running.log_text()


# Signals


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["TERM", "INT"])
def test_signal_in_mid_burst(api, proxy, scheduler, number):
    api.create_all(node(f"n{i}", gpus=4) for i in range(10))
    api.create_all(pod(f"p{i}", gpus=1) for i in range(50))
    held = proxy.inject(Fault(BIND, hold=True))
    running = scheduler("--leader-elect-lease-duration=60m", kubeconfig=proxy.kubeconfig())
    held.wait_met(16)
    running.signal(number)
    running.wait_log("stopping")
    held.lift()
    assert running.wait() == 0
    assert sum(bool(node_of(p)) for p in api.list("Pod")) == len(proxy.requests(BIND)) == 16

    scheduler()
    wait_bound_count(api, 40)
    settle(api)
    assert_sound(api)


@pytest.mark.parametrize("what", ["get leases", "create leases", "list pods"])
def test_sigterm_while_starting(proxy, scheduler, what):
    held = proxy.inject(Fault(what, hold=True))
    running = scheduler(kubeconfig=proxy.kubeconfig(), ready=False)
    held.wait_met()
    running.stop()


def test_sigterm_while_the_server_hangs(api, proxy, scheduler):
    """It must end within the 30 s that a pod has by default, however long the lease."""
    api.create(node("a"))
    running = scheduler("--leader-elect-lease-duration=5m", kubeconfig=proxy.kubeconfig())
    proxy.inject(Fault("update leases", hold=True))
    running.stop()


def test_second_sigterm_ends_the_drain(api, proxy, scheduler):
    api.create_all([node("a"), pod("p")])
    held = proxy.inject(Fault(BIND, hold=True))
    running = scheduler("--leader-elect-lease-duration=60m", kubeconfig=proxy.kubeconfig())
    held.wait_met()
    running.signal(signal.SIGTERM)
    running.wait_log("stopping")
    running.stop()
    assert api.get("Lease", "berth-scheduler", "kube-system")["spec"]["holderIdentity"]


def test_sigterm_with_the_api_server_down(cluster, scheduler):
    leader, standby = scheduler(), scheduler()
    cluster.stop_apiserver()
    try:
        late = scheduler(ready=False)
        late.wait_log("cannot read or write the lease")
        assert (late.get("/healthz")[0], late.get("/readyz")[0]) == (200, 503)
        for running in (leader, standby, late):
            running.stop()
    finally:
        cluster.start_apiserver()
