"""What `berth dump` keeps, and what it leaves out."""

import json
import stat

import pytest

from tests.cli.clinic import incident, write_logs
from tests.cli.offline import complaint, resource, stored, with_metadata, workload
from tests.support import container, node, pod, run_berth
from tests.support.berth import ROOT

SECRET = "hunter2"


def dump(objects, directory, *flags):
    result = run_berth("dump", directory, "-f", "-", *flags, stdin=objects)
    assert result.returncode == 0, result
    return (directory / "cluster.json").read_text()


def leaky_pod():
    leaky = container(
        env=[{"name": "TOKEN", "value": SECRET}],
        command=["sh", "-c", f"device-plugin --password {SECRET}"],
        args=[f"--key={SECRET}"],
        livenessProbe={"httpGet": {"httpHeaders": [{"name": "Authorization", "value": SECRET}]}},
    )
    volume = {"name": "v", "csi": {"driver": "d", "volumeAttributes": {"key": SECRET}}}
    spec = {"containers": [leaky], "initContainers": [leaky | {"name": "init"}]}
    return pod("p", annotations={"note": SECRET}, volumes=[volume], **spec)


def config_map(data, name="c", binary=None):
    binary = {"b": SECRET} | (binary or {})
    return resource("v1", "ConfigMap", name, "default", data=data, binaryData=binary)


APPLIED = {"kubectl.kubernetes.io/last-applied-configuration": SECRET}
SHARING = "sharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 4}]}}"
HOOK = {"name": "h", "clientConfig": {"url": f"https://example.invalid/?key={SECRET}"}}
LEAKS = {
    "pod": leaky_pod(),
    "template": workload("Deployment", "d", leaky_pod()),
    "annotation": with_metadata(node("m"), annotations=APPLIED),
    "secret": resource("v1", "Secret", SECRET, "default", stringData={"key": SECRET}),
    "config map": config_map({"app.yaml": f"password: {SECRET}\nreplicas: 2"}),
    "rest of a needed file": config_map({"any": f"{SHARING}\ntoken: {SECRET}"}),
    "beside the queue file": config_map({"ldap.password": SECRET}, "yunikorn-configs"),
    "queue file of another name": config_map(
        {"queues.yaml": f"partitions: [{{queues: [{{name: root, submitacl: {SECRET}}}]}}]"},
        binary={"queues.yaml.gz": SECRET},
    ),
    "revision": resource("apps/v1", "ControllerRevision", "r", "default", data=leaky_pod()),
    "storage class": resource(
        "storage.k8s.io/v1", "StorageClass", "s", provisioner="p", parameters={"key": SECRET}
    ),
    "webhook": resource(
        "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "w", webhooks=[HOOK]
    ),
    "person": resource(
        "rbac.authorization.k8s.io/v1",
        "ClusterRoleBinding",
        "b",
        subjects=[{"kind": "User", "name": SECRET}],
    ),
    "operator": resource(
        "nvidia.com/v1",
        "ClusterPolicy",
        "p",
        spec={"driver": {"env": [{"name": "HTTPS_PROXY", "value": SECRET}]}},
    ),
    "unknown kind": resource("example.com/v1", "Database", "d", "default", spec={"key": SECRET}),
}


@pytest.mark.parametrize("obj", LEAKS.values(), ids=LEAKS)
def test_what_no_rule_needs_is_left_out(tmp_path, obj):
    assert SECRET not in dump([node("n"), stored(obj)], tmp_path)


def test_what_a_rule_needs_is_kept(tmp_path):
    text = dump([node("n", gpus=1), stored(LEAKS["rest of a needed file"])], tmp_path)
    assert "timeSlicing" in text and "GPU-n-0" in text


@pytest.mark.parametrize("name", ["berth-config", "yunikorn-configs"])
def test_the_queue_file_is_kept_as_written(tmp_path, name):
    data = {"queues.yaml": "# ours\r\n\npartitions:\n- queues: [{name: a, submitacl: sue}]\n"}
    binary = {"queues.yaml.gz": "H4sIAAAAAAACAwMAAAAAAAAAAAA="}
    items = json.loads(dump([node("n"), stored(config_map(data, name, binary))], tmp_path))["items"]
    (kept,) = [item for item in items if item["kind"] == "ConfigMap"]
    assert (kept["data"], kept["binaryData"]) == (data, binary)


def test_the_annotations_that_choose_a_queue_are_kept(tmp_path):
    annotations = {
        "yunikorn.apache.org/user.info": '{"user": "sue", "groups": ["ml"]}',
        "yunikorn.apache.org/allow-preemption": "false",
        "volcano.sh/task-spec": "worker",
        "volcano.sh/queue-name": "a",
    }
    objects = [node("n"), stored(pod("p", annotations=annotations))]
    (kept,) = [item for item in json.loads(dump(objects, tmp_path))["items"] if item["kind"] == "Pod"]
    assert kept["metadata"]["annotations"] == annotations


def test_only_the_logs_that_doctor_reads_are_saved_and_only_for_their_owner(tmp_path):
    case = incident("nvidia-validator-host-driver")
    bystander = case.all("Pod", "coredns")[0]["metadata"]["name"]
    write_logs(tmp_path / "given", case.logs | {f"kube-system/{bystander}/coredns": SECRET})
    dump(case.objects, tmp_path / "saved", "--logs", tmp_path / "given")
    saved = list((tmp_path / "saved").rglob("*"))
    logs = [path.read_text() for path in saved if path.suffix == ".log"]
    assert logs and set(logs) <= set(case.logs.values())
    assert {stat.S_IMODE(path.stat().st_mode) for path in saved} == {0o600, 0o700}


def test_a_dump_of_a_dump_is_the_same(tmp_path):
    first = dump(incident("four-services-one-t4").objects, tmp_path / "first")
    assert run_berth("dump", tmp_path / "second", "-f", tmp_path / "first").returncode == 0
    assert (tmp_path / "second" / "cluster.json").read_text() == first


def test_why_on_a_dump_agrees_with_why_on_its_source(tmp_path):
    source = ROOT / "tests" / "parity" / "core" / "0001.cluster.json.gz"
    assert run_berth("dump", tmp_path, "-f", source).returncode == 0
    answers = [run_berth("why", "-f", path, "-o", "json").json() for path in (source, tmp_path)]
    assert answers[0] == answers[1]


def test_a_directory_in_use_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "is not empty" in complaint("dump", tmp_path, "-f", "-", stdin=[node("n")])
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]


def test_bad_input_leaves_no_directory(tmp_path):
    complaint("dump", tmp_path / "saved", "-f", "-", stdin="{")
    assert not (tmp_path / "saved").exists()


def test_a_dump_in_a_later_format_is_refused(tmp_path):
    header, *objects = json.loads(dump([node("n")], tmp_path))["items"]
    later = header | {"format": 2, "berth": "9.0.0"}
    assert "made by berth 9.0.0" in complaint("doctor", "-f", "-", stdin=[later, *objects])


def test_a_dump_in_format_1_still_opens():
    result = run_berth("doctor", "-f", ROOT / "tests" / "formats" / "dump-1", "-o", "json")
    (finding,) = result.json()["findings"]
    assert finding["cause"] == "validator-failing"
    assert any("error creating symlink" in line for line in finding["evidence"])
