"""Files as people really have them. Each gives the clean file's result."""

import gzip
import json
import random

import pytest
import yaml

from tests.cli.offline import placed, resource, stored, workload
from tests.support.berth import ROOT, run_berth
from tests.support.objects import as_json, as_yaml, node, pod

NODES = [node("a", cpu=2, unschedulable=True), node("b", cpu=2)]
PODS = [pod(name, cpu="1500m", memory=1000000000) for name in "pq"]
OBJECTS = NODES + PODS
YAML, JSON = as_yaml(OBJECTS), as_json(OBJECTS)


def plan_of(*paths, stdin=""):
    files = [word for path in paths or ["-"] for word in ("-f", path)]
    return run_berth("plan", *files, stdin=stdin)


@pytest.fixture(scope="module")
def clean():
    assert placed(OBJECTS) == {"p": "b", "q": None}
    return plan_of(stdin=OBJECTS)


def typed_list(objects):
    items = [{k: v for k, v in o.items() if k not in ("kind", "apiVersion")} for o in objects]
    return {"kind": f"{objects[0]['kind']}List", "apiVersion": "v1", "items": items}


TYPED = [typed_list(NODES), typed_list(PODS)]
NULLS = dict.fromkeys(["affinity", "tolerations", "nodeSelector", "nodeName", "initContainers"])
STRANGERS = [
    resource("v1", "ConfigMap", "c", data={"kind": "Pod"}),
    resource("example.com/v1", "Node", "c", spec=5),
    resource("example.com/v1", "AllowList", "c", spec={"items": ["x"]}),
]
ANCHORS = """
apiVersion: v1
kind: List
items:
- &pod
  apiVersion: v1
  kind: Pod
  metadata: {name: p}
  spec:
    containers:
    - name: main
      resources:
        limits: &large {cpu: 9, memory: 1G}
        requests:
          cpu: 1.5
          <<: [*large]
- <<: *pod
  metadata: {name: q}
"""
FORMS = {
    "YAML documents": YAML,
    "YAML list": yaml.safe_dump(json.loads(JSON)),
    "YAML in flow style": yaml.safe_dump_all(OBJECTS, default_flow_style=True),
    "indented JSON": json.dumps(json.loads(JSON), indent=4, sort_keys=True),
    "concatenated JSON": "".join(map(json.dumps, OBJECTS)),
    "JSON lines": "\n".join(map(json.dumps, OBJECTS)),
    "JSON documents": "\n---\n".join(map(json.dumps, OBJECTS)),
    "JSON array": json.dumps(OBJECTS),
    "typed lists": "".join(map(json.dumps, TYPED)),
    "typed lists, kind last": "".join(json.dumps(each, sort_keys=True) for each in TYPED),
    "typed lists in YAML": yaml.safe_dump_all(TYPED),
    "nested lists": as_json(TYPED),
    "empty lists": JSON + as_json([]) + '{"kind": "PodList", "apiVersion": "v1", "items": null}',
    "helm template": f"---\n# Source: a.yaml\n---\n\n---\n# Source: b.yaml\n{YAML}...\n---\n",
    "CRLF": YAML.replace("\n", "\r\n"),
    "BOM": YAML.encode("utf-8-sig"),
    "BOM in JSON": JSON.encode("utf-8-sig"),
    "two BOMs": f"\ufeff{as_yaml(NODES)}---\n\ufeff{as_yaml(PODS)}",
    "UTF-16": f"# \U0001f600\n{YAML}".replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 JSON": JSON.encode("utf-16"),
    "UTF-16 big-endian": f"\ufeff{YAML}".encode("utf-16-be"),
    "gzip": gzip.compress(YAML.encode()),
    "anchors and merge keys": f"{as_yaml(NODES)}---{ANCHORS}",
    "True": YAML.replace("unschedulable: true", "unschedulable: True"),
    "yes": YAML.replace("unschedulable: true", "unschedulable: yes"),
    "unquoted numbers": YAML.replace("'", "").replace("1500m", "1.5"),
    "numbers in JSON": JSON.replace('"1500m"', "1.5").replace('"1000000000"', "1e9"),
    "null fields": as_yaml(NODES + [p | {"spec": p["spec"] | NULLS, "status": None} for p in PODS]),
    "unknown kinds": as_yaml(STRANGERS + OBJECTS),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_form(clean, content):
    assert plan_of(stdin=content) == clean


def large(tmp_path, text):
    """Such a file is parsed on a thread of its own."""
    path = tmp_path / "large"
    path.write_bytes(text.encode() + b"\n" * (1 << 20))
    return path


@pytest.mark.parametrize("form", [name for name in FORMS if isinstance(FORMS[name], str)])
def test_form_in_a_large_file(clean, tmp_path, form):
    assert plan_of(large(tmp_path, FORMS[form])) == clean


@pytest.mark.parametrize("bad", ['{"kind": "Pood", "apiVersion": "v1"}', '{"kind": Pod}'])
def test_a_large_file_s_first_fault_is_told_with_its_line(tmp_path, bad):
    lines = [json.dumps(node(f"n{i}")) for i in range(500)]
    path = large(tmp_path, "\n".join([*lines, bad, '{"later": fault}', *lines]))
    result = plan_of(path)
    assert result.returncode == 2 and f"{path}:501: " in result.stderr


def test_a_large_file_gets_the_hint_that_a_small_one_does(tmp_path):
    result = plan_of(large(tmp_path, "kind:\u00a0Pod\n"))
    assert "not a Kubernetes object" in result.stderr and "no-break spaces" in result.stderr


def test_what_is_given_twice_counts_once(clean):
    result = plan_of(stdin=JSON + JSON)
    assert result.stdout == clean.stdout
    assert "Pod default/p is given twice" in result.stderr


def test_a_directory_tree(clean, tmp_path):
    files = {
        "nodes.json.gz": gzip.compress(json.dumps(TYPED[0]).encode()),
        "namespaces/default/core/pods.yaml": yaml.safe_dump(TYPED[1]).encode(),
        "namespaces/default/pods/p/p.yml": as_yaml(PODS[:1]).encode(),
        "namespaces/default/pods/p/logs.txt": b"\0{",
        "namespaces/default/empty.yaml": b"",
        "values.yaml": b"replicas: 3\n",
        ".git/broken.yaml": b"{",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (tmp_path / "namespaces" / "loop").symlink_to(tmp_path)
    assert plan_of(tmp_path).stdout == clean.stdout


def test_cluster_info_dump_to_standard_output(clean):
    title = "logs for container main of pod default/p"
    logs = f"\n==== START {title} ====\nlistening {{\n==== END {title} ====\n"
    result = plan_of(stdin=logs.join(map(json.dumps, TYPED)))
    assert result == clean or (result.returncode == 2 and "--output-directory" in result.stderr)


def test_the_order_of_files_does_not_matter(clean, tmp_path):
    path = tmp_path / "nodes"
    path.write_text(as_yaml(NODES))
    assert plan_of(path, "-", stdin=PODS) == plan_of("-", path, stdin=PODS) == clean


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_objects_does_not_matter(seed):
    dump = sorted((ROOT / "tests" / "parity" / "core").glob("*.gz"))[seed]
    objects = json.loads(gzip.decompress(dump.read_bytes()))["items"]
    objects += [node("x", gpus=2), node("y", gpus=2)]
    objects += [workload(kind, "w", pod("", gpumem=30000)) for kind in ("Deployment", "Job")]
    shuffled = random.Random(seed).sample(objects, len(objects))
    assert plan_of(stdin=shuffled) == plan_of(stdin=objects)


def test_the_newest_version_of_an_object_counts():
    versions = [stored(node("n", unschedulable=True), 9), stored(node("n"), 10)]
    assert placed([*versions, pod("p")]) == placed([pod("p"), *reversed(versions)]) == {"p": "n"}


def test_a_hand_written_object_stands_over_a_dumped_one():
    versions = [stored(node("n", unschedulable=True)), node("n")]
    assert placed([*versions, pod("p")]) == placed([pod("p"), *reversed(versions)]) == {"p": "n"}
