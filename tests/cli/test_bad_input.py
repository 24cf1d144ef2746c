"""Bad input gives exit status 2 and one line that names the cause."""

import gzip
import json

import pytest

from tests.cli.offline import REQUIRED, complaint, pod_term, stored, workload
from tests.support.berth import run_berth
from tests.support.objects import INVENTORY, as_json, as_yaml, container, node, pod

POD = as_yaml([pod("p", gpus=1)])


@pytest.fixture
def complaint_about(tmp_path):
    def run(content):
        (tmp_path / "input").write_bytes(content.encode() if isinstance(content, str) else content)
        return complaint("plan", "-f", "-", "-f", "input", stdin=[node("n")], cwd=tmp_path)

    return run


def asking(resources):
    return pod("p", containers=[container(resources=resources)])


def with_meta(**fields):
    return pod("p") | {"metadata": {"name": "p", **fields}}


def avoiding(term):
    return pod("p", affinity={"podAntiAffinity": {REQUIRED: [term]}})


# The object, the field at fault, and what else must be said.
FAULTS = [
    (pod("p", gpumem="4Gi"), "nvidia.com/gpumem", "4096"),
    (pod("p", limits={"nvidia.com/gpu": "0.5"}), "nvidia.com/gpu", "gpumem-percentage"),
    (pod("p", limits={"amd.com/gpu": "500m"}), "amd.com/gpu", "amd.com/gpucores"),
    (pod("p", gpumem_percentage=101), "nvidia.com/gpumem-percentage", "100"),
    (pod("p", gpumem=-1), "nvidia.com/gpumem", "negative"),
    (pod("p", memory="4GB"), "memory", "4GB"),
    (pod("p", limits={"gpu": 1}), "gpu", "nvidia.com/gpu"),
    (pod("p", limits={"nvidia.com/gpucore": 1}), "nvidia.com/gpucore", "gpucores"),
    (asking({"requests": {"nvidia.com/gpumen": 1}}), "nvidia.com/gpumen", "gpumem"),
    (asking({"limit": {"cpu": 1}}), "limit", "limits"),
    (asking({"nvidia.com/gpu": 1}), "nvidia.com/gpu", "limits"),
    (pod("p", priority="high"), "priority", "high"),
    (pod("p", nodeSelector="a=b"), "nodeSelector", "map"),
    (pod("p", nodeselector={"a": "b"}), "nodeselector", "nodeSelector"),
    (pod("p", toleration=[]), "toleration", "tolerations"),
    (pod("p", priorityClass="high"), "priorityClass", "priorityClassName"),
    (pod("p", nodeAffinity={}), "nodeAffinity", "spec.affinity"),
    (pod("p", containers=[container(tolerations=[])]), "tolerations", "spec"),
    (pod("p") | {"nodeSelector": {"a": "b"}}, "nodeSelector", "spec"),
    (with_meta(nodeSelector={"a": "b"}), "nodeSelector", "spec"),
    (with_meta(annotation={"a": "b"}), "annotation", "annotations"),
    (pod("p", tolerations=[{"key": "a", "operator": "exists"}]), "operator", "Exists"),
    (avoiding(pod_term("web") | {"labelSelector": {"app": "web"}}), "app", "matchLabels"),
    (
        pod("p", volumes=[{"name": "v", "persistentVolumeclaim": {"claimName": "c"}}]),
        "persistentVolumeclaim",
        "persistentVolumeClaim",
    ),
    (
        pod("p", gpus=1, annotations={"nvidia.com/use-gputypes": "T4"}),
        "nvidia.com/use-gputypes",
        "nvidia.com/use-gputype?",
    ),
    (
        pod("p", gpus=1, annotations={"hami.io/gpu-scheduler-policy": "tight"}),
        "hami.io/gpu-scheduler-policy",
        "binpack",
    ),
    (workload("Job", "p", pod("", cpu="lots")), "cpu", "spec.template.spec.containers[0]"),
    (workload("Deployment", "p", replicas=-1), "replicas", "-1"),
    (workload("Deployment", "p", replica=3), "replica", "replicas"),
    (workload("Deployment", "p", nodeSelector={"a": "b"}), "nodeSelector", "spec.template.spec"),
    (node("p", unschedulable="maybe"), "unschedulable", "maybe"),
    (node("p", taint=[]), "taint", "taints"),
    (node("p", taints=[{"key": "a", "effect": "Never"}]), "effect", "NoSchedule"),
    (node("p", annotations={INVENTORY: '[{"vendor": "amd"}]'}), INVENTORY, "uuid"),
]


@pytest.mark.parametrize("form", ["YAML", "JSON"])
@pytest.mark.parametrize(("obj", "field", "hint"), FAULTS, ids=[fault[1] for fault in FAULTS])
def test_file_line_object_and_field_are_named(complaint_about, form, obj, field, hint):
    objects = [node("m"), obj]
    text = as_yaml(objects) if form == "YAML" else json.dumps(objects, indent=1)
    keys = [line.strip(" -").partition(":")[0].strip('"') for line in text.splitlines()]
    line = len(keys) - keys[::-1].index(field)
    title = "Node p" if obj["kind"] == "Node" else f"{obj['kind']} default/p"

    said = complaint_about(text)
    assert said.startswith(f"berth: input:{line}: {title}: ")
    assert field in said and hint in said


NEAR_MISSES = {
    "describe": ("Name:         p\nNamespace:    default\n", "kubectl describe"),
    "table": ("NAME   READY   STATUS\np      0/1     Pending\n", "table"),
    "table of all namespaces": ("NAMESPACE   NAME   READY\ndefault     p      0/1\n", "table"),
    "table in UTF-16": ("\r\nNAME   READY\r\np      0/1\r\n".encode("utf-16"), "table"),
    "kubectl's error": (
        'Error from server (Forbidden): pods is forbidden: User "a"\n',
        "Forbidden",
    ),
    "tab": (POD.replace("  name: p", "\tname: p"), "input:4: a tab"),
    "no-break space": (POD.replace("name: p", "name:\u00a0p"), "break"),
    "Markdown fence": (f"```yaml\n{POD}```\n", "```"),
    "unrendered template": (POD.replace("name: p", "name: {{ .Release.Name }}"), "template"),
    "helm install": (f"NAME: a\nLAST DEPLOYED: today\nMANIFEST:\n---\n{POD}", "helm"),
    "missing separator": (POD + POD, '"---"'),
    "misspelt kind": (POD.replace("Pod", "pod"), "did you mean Pod"),
    "wrong group": (POD.replace("v1", "apps/v1"), "apiVersion"),
    "no kind": ("replicas: 3\n", "kind"),
    "no name": (POD.replace("  name: p\n", ""), "name"),
    "no containers": (as_yaml([pod("p", containers=[])]), "containers"),
    "too many replicas": (as_yaml([workload("Deployment", "w", replicas=2**31 - 1)]), "replicas"),
    "JSON cut short": (as_json([pod("p")])[:-9], "ends"),
    "gzip cut short": (gzip.compress(POD.encode())[:-20], "cut short"),
    "Latin-1": (b"# caf\xe9\n" + POD.encode(), "UTF-8"),
    "zip": (b"PK\3\4", "archive"),
    "undefined alias": (POD + "status: *nothing\n", "nothing"),
}


@pytest.mark.parametrize(("content", "cause"), NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_near_miss(complaint_about, content, cause):
    said = complaint_about(content)
    assert said.startswith("berth: input:") and cause in said


LAUGHS = "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(30))
BOMBS = {
    "deep YAML": POD + "x: " + "[" * 100000,
    "deep JSON": '{"kind": "Pod", "x": ' + "[" * 100000 + "]" * 100000 + "}",
    "aliases that multiply": f"{POD}a0: &a0 x\n{LAUGHS}",
    "an alias inside itself": POD + "x: &x [*x]\n",
}


@pytest.mark.parametrize("content", BOMBS.values(), ids=BOMBS)
def test_input_without_bounds_is_refused(complaint_about, content):
    assert complaint_about(content).startswith("berth: input:")


@pytest.mark.parametrize("command", ["plan", "why"])
def test_a_dump_with_no_nodes(command):
    assert "no nodes" in complaint(command, "-f", "-", stdin=POD)


def test_a_path_with_nothing_to_read(tmp_path):
    assert "absent: cannot open" in complaint("plan", "-f", tmp_path / "absent")
    assert str(tmp_path) in complaint("plan", "-f", tmp_path)


@pytest.mark.parametrize(
    "content", ["", '{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 403}']
)
def test_a_file_that_gives_nothing_is_named(tmp_path, content):
    (tmp_path / "pods.json").write_text(content)
    result = run_berth("plan", "-f", "-", "-f", tmp_path / "pods.json", stdin=[node("n")])
    assert "pods.json" in result.stderr


def test_a_flaw_that_an_api_server_accepted_stops_only_its_pod():
    objects = [node("n", gpus=1), stored(pod("p", gpumem="4Gi")), pod("q", gpus=1)]
    result = run_berth("plan", "-f", "-", "-o", "json", stdin=objects)
    flawed, sound = result.json()["pods"]
    assert (result.returncode, flawed["node"], sound["node"]) == (1, None, "n")
    assert "4096" in flawed["message"]
    assert result.stderr.startswith("berth: note: Pod default/p: ")
