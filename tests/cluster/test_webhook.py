"""The admission webhook, called by a real API server."""

import base64
import gzip
import json
import socket
import ssl
from contextlib import closing
from http.client import HTTPSConnection
from types import SimpleNamespace

import pytest

from tests.cluster.access import scheduler_account
from tests.support import (
    ALLOCATION,
    ControlPlane,
    Scheduler,
    container,
    node,
    pod,
    run_berth,
    wait_until,
    webhook,
)
from tests.support.webhook import CONFIGURATION, denial, dry_run

DEFAULT = "default-scheduler"
GPU, MEMORY, CORES = "nvidia.com/gpu", "nvidia.com/gpumem", "nvidia.com/gpucores"
PERCENT = "nvidia.com/gpumem-percentage"
NOT_ROUTED = "berth.dev/not-routed"
GANG = {"pod-group-name": "train"}
PRIVILEGED = {"securityContext": {"privileged": True}}


def plain(name="work", **fields):
    return pod(name, **{"schedulerName": DEFAULT} | fields)


def limits_of(made, group="containers", index=0):
    resources = made["spec"][group][index]["resources"]
    assert resources["requests"] == resources["limits"]
    return resources["limits"]


def bundle(api):
    client = api.get(CONFIGURATION, "berth")["webhooks"][0]["clientConfig"]
    return base64.b64decode(client.get("caBundle", "")).decode()


def stored(api, key="tls.crt"):
    data = api.get("Secret", "berth-webhook", "kube-system").get("data", {})
    return base64.b64decode(data.get(key, "")).decode()


def address_of(replica):
    return replica.wait_log("serving the webhook")["address"]


def presented(api, replica, name="127.0.0.1"):
    """Its certificate, which must pass as `name` under the caBundle of this moment."""
    host, port = address_of(replica).split(":")
    context = ssl.create_default_context(cadata=bundle(api))
    with (
        socket.create_connection((host, int(port)), timeout=30) as raw,
        context.wrap_socket(raw, server_hostname=name) as secured,
    ):
        return ssl.DER_cert_to_PEM_cert(secured.getpeercert(binary_form=True))


def wait_settled(api, replicas, name="127.0.0.1"):
    def settled():
        try:
            return bundle(api) and {presented(api, r, name) for r in replicas} == {stored(api)}
        except (ssl.SSLError, ConnectionError):
            return False

    wait_until(settled, "every replica to present the stored certificate")


def reviews(replica):
    return {k: v for k, v in replica.metrics().items() if k.startswith("berth_webhook_reviews")}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """One webhook, with the shipped rights, for the tests that change nothing."""
    with ControlPlane() as cluster:
        kubeconfig = scheduler_account(cluster, tmp_path_factory.mktemp("webhook") / "config")
        address = webhook.free_address()
        flags = ["--webhook-listen", address, "--scheduler-name", "berth,hami-scheduler"]
        with Scheduler(kubeconfig, *flags) as replica:
            webhook.install(cluster, address)
            yield SimpleNamespace(cluster=cluster, api=cluster.api, replica=replica)


@pytest.mark.parametrize("named", [DEFAULT, "berth", "hami-scheduler"])
@pytest.mark.parametrize(
    ("asked", "added"),
    [
        ({GPU: "2"}, {}),
        ({GPU: "1", MEMORY: "3k", CORES: "30"}, {}),
        ({MEMORY: "3k"}, {GPU: "1"}),
        ({PERCENT: "50"}, {GPU: "1"}),
        ({CORES: "30"}, {GPU: "1"}),
        ({"amd.com/gpumem": "512"}, {"amd.com/gpu": "1"}),
        ({GPU: "0", MEMORY: "512"}, {}),
    ],
)
def test_gpu_pod_is_routed_and_given_its_count(site, named, asked, added):
    made = dry_run(site.api, plain(limits=asked, schedulerName=named))
    assert made["spec"]["schedulerName"] == ("berth" if named == DEFAULT else named)
    assert limits_of(made) == asked | added


def test_init_containers_count_and_a_pod_needs_no_name(site):
    share = container("warm", limits={CORES: 10}, restartPolicy="Always")
    nameless = plain(initContainers=[container("fetch"), share])
    nameless["metadata"] = {"generateName": "work-"}
    made = dry_run(site.api, nameless)
    assert made["spec"]["schedulerName"] == "berth"
    assert limits_of(made, "initContainers", 1) == {GPU: "1", CORES: "10"}
    assert made["spec"]["containers"][0]["resources"] == {}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"gpumem": "4Gi"}, "did you mean 4096?"),
        ({"gpumem_percentage": 150}, "150 is not between 0 and 100"),
        ({"limits": {GPU: "0.5"}}, "not a whole number of cards"),
        ({"containers": [container(gpumem=100, **PRIVILEGED)]}, "container main is privileged"),
        ({"initContainers": [container("i", gpucores=5, **PRIVILEGED)]}, "i is privileged"),
        ({"gpumem": 100, "node": "a"}, "replace spec.nodeName"),
        ({"gpus": 1, "annotations": {"hami.io/gpu-scheduler-policy": "x"}}, "expected binpack"),
    ],
)
def test_impossible_request_is_refused_with_the_reason(site, fields, reason):
    said = denial(lambda: site.api.create(plain(**fields)))
    assert "pods.berth.dev" in said
    assert reason in said


def test_kubectl_shows_the_reason(site):
    with pytest.raises(AssertionError, match=r"request: spec\.containers\[0\].*did you mean 4096"):
        site.cluster.apply(json.dumps(plain(gpumem="4Gi")))


def test_whole_card_may_be_privileged(site):
    made = dry_run(site.api, plain(containers=[container(gpus=1, **PRIVILEGED)]))
    assert made["spec"]["schedulerName"] == "berth"


@pytest.mark.parametrize("named", ["volcano", "hami-scheduler-2"])
def test_pod_of_another_scheduler_is_neither_changed_nor_refused(site, named):
    made = dry_run(site.api, plain(limits={MEMORY: "4Gi"}, schedulerName=named))
    assert (made["spec"]["schedulerName"], limits_of(made)) == (named, {MEMORY: "4Gi"})
    assert "annotations" not in made["metadata"]


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"node": "a"}, "names its node"),
        ({"annotations": GANG}, "gang scheduling"),
        ({"annotations": {"gpu-fraction": "0.5"}}, "KAI's GPU sharing"),
    ],
)
def test_pod_that_berth_could_not_place_is_left_and_says_why(site, fields, why):
    made = dry_run(site.api, plain(gpus=1, **fields))
    assert made["spec"]["schedulerName"] == DEFAULT
    assert why in made["metadata"]["annotations"][NOT_ROUTED]


def test_saved_pod_loses_its_record_and_keeps_its_other_annotations(site):
    saved = {ALLOCATION: "[]", "hami.io/vgpu-devices-allocated": ";", NOT_ROUTED: "x", "a": "b"}
    made = dry_run(site.api, plain(gpus=1, annotations=saved))
    assert made["metadata"]["annotations"] == {"a": "b"}


def test_webhook_is_not_called_for_other_pods(site):
    unseen = [plain(cpu=1), plain(limits={"nvidia.com/mig-1g.5gb": 1})]
    unseen.append(plain(gpus=1, labels={"app.kubernetes.io/name": "berth-agent"}))
    for owner in ("berth.dev", "hami.io"):
        label, namespace = {f"{owner}/webhook": "ignore"}, owner.replace(".", "-")
        site.api.create_namespace(namespace, label)
        unseen += [plain(gpus=1, labels=label), plain(gpus=1, namespace=namespace)]
    before = reviews(site.replica)
    assert {dry_run(site.api, each)["spec"]["schedulerName"] for each in unseen} == {DEFAULT}
    assert reviews(site.replica) == before
    assert webhook.is_routing(site.api)
    assert reviews(site.replica) != before


def queue_config(text, name="berth-config", namespace="kube-system"):
    metadata = {"name": name, "namespace": namespace}
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": metadata,
        "data": {"queues.yaml": text},
    }


def test_bad_queue_file_is_refused_with_its_line(site):
    good = "partitions:\n- name: default\n  queues:\n  - name: root\n"
    bad = good + "    submitACL: x\n"
    packed = {"queues.yaml.gz": base64.b64encode(gzip.compress(bad.encode())).decode()}

    def change(patch):
        return denial(lambda: site.api.patch("ConfigMap", "berth-config", patch, "kube-system"))

    assert "queues.yaml: line 5: " in denial(lambda: site.api.create(queue_config(bad)))
    site.api.create(queue_config(good))
    assert "queues.yaml: line 5: " in change({"data": {"queues.yaml": bad}})
    assert "queues.yaml.gz: line 5: " in change({"data": None, "binaryData": packed})
    assert change({"data": None}) == ""
    site.api.create(queue_config(bad, namespace="default"))
    site.api.create(queue_config(bad, name="yunikorn-configs"))


def post(site, body, path="/pods", method="POST", headers=None):
    context = ssl.create_default_context(cadata=bundle(site.api))
    with closing(HTTPSConnection(address_of(site.replica), context=context, timeout=30)) as link:
        link.request(method, path, body, headers or {})
        response = link.getresponse()
        return response.status, response.read()


def review(obj, **request):
    request = {"uid": "u", "operation": "CREATE", "kind": {"kind": "Pod"}, "object": obj} | request
    whole = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
    return json.dumps(whole | {"request": request}).encode()


def answer(site, obj, **request):
    status, body = post(site, review(obj, **request))
    assert status == 200
    return json.loads(body)["response"]


def test_pod_with_claims_is_routed_unless_their_form_is_unknown(site):
    """Sent directly, since an API server without DRA drops the field."""
    entry = {"name": "nic", "resourceClaimName": "nic"}
    response = answer(site, plain(gpus=1, resourceClaims=[entry]))
    assert b"/spec/schedulerName" in base64.b64decode(response["patch"])

    response = answer(site, plain(gpus=1, resourceClaims=[{"name": "nic", "source": entry}]))
    patch = json.loads(base64.b64decode(response["patch"]))
    assert [change["path"] for change in patch] == ["/metadata/annotations"]
    assert "spec.resourceClaims" in response["warnings"][0]


def test_only_new_pods_are_judged_and_only_once(site):
    passed = {"uid": "u", "allowed": True}
    mirror = plain(gpumem=100, node="a", annotations={"kubernetes.io/config.mirror": "x"})
    assert answer(site, mirror) == passed
    assert answer(site, plain(gpumem="4Gi"), operation="UPDATE") == passed
    assert answer(site, plain(gpumem="4Gi"), kind={"kind": "Node"}) == passed
    assert answer(site, dry_run(site.api, plain(limits={MEMORY: 100}))) == passed


def test_malformed_reviews_are_refused_and_harm_nothing(site):
    good = review(plain(gpus=1))
    bodies = [b"", b"7", b"[]", b"{}", b"\xff\x00", b"[" * 5000 + b"]" * 5000, good[:-9]]
    bodies += [good.replace(b"io/v1", b"io/v9"), review({}, uid=None), review(None), review([])]
    assert [post(site, body)[0] for body in bodies] == [400] * len(bodies)
    assert post(site, good, path="/other")[0] == 404
    assert post(site, None, method="GET")[0] in (405, 501)
    assert post(site, None, headers={"Content-Length": str(2**30)})[0] == 413

    host, port = address_of(site.replica).split(":")
    with socket.create_connection((host, int(port)), timeout=30) as raw:
        raw.sendall(b"POST /pods HTTP/1.1\r\n\r\n")
    assert webhook.is_routing(site.api)


def spoil(value):
    yield from (None, "x", -1, [], [7], {})
    if isinstance(value, dict):
        yield from (value | {k: bad} for k, v in value.items() for bad in spoil(v))
    elif isinstance(value, list):
        yield from ([bad] for bad in spoil(value[0]))


def test_any_field_of_a_call_for_a_stamp_may_have_the_wrong_type(site):
    def workload(note):
        template = {"metadata": {"annotations": {"note": note}}, "spec": {}}
        return {"spec": {"template": template}}

    whole = {"kind": {"kind": "Deployment"}, "userInfo": {"username": "a", "groups": ["b"]}}
    whole |= {"object": workload("new"), "oldObject": workload("old")}
    bodies = [review(None, **each) for each in spoil(whole) if isinstance(each, dict)]
    assert {post(site, body, "/identity")[0] for body in bodies} == {200, 400}


def test_any_field_of_a_pod_may_have_the_wrong_type(site):
    share = container(limits={MEMORY: 100}, securityContext={"privileged": False})
    share["resources"]["requests"] = {MEMORY: "100"}
    whole = plain(containers=[share], annotations={ALLOCATION: "[]"})
    answers = [answer(site, each) for each in spoil(whole) if isinstance(each, dict)]
    assert {response["allowed"] for response in answers} == {True, False}


@pytest.fixture
def replica(cluster, scheduler, tmp_path):
    """Starts replicas with the shipped rights. They are unready until the webhook is installed."""
    kubeconfig = scheduler_account(cluster, tmp_path / "config")

    def start(*flags, address="127.0.0.1:0"):
        return scheduler("--webhook-listen", address, *flags, kubeconfig=kubeconfig, ready=False)

    return start


def serve(api, replica, *flags):
    address = webhook.free_address()
    webhook.install_webhook(api, address)
    started = replica(*flags, address=address)
    webhook.wait_routing(api)
    return started


def test_defaults_complete_a_share_and_leave_whole_cards_whole(api, replica):
    serve(api, replica, "--default-gpumem=2048", "--default-gpucores=25")
    for asked, added in [
        ({GPU: "1"}, {}),
        ({CORES: "30"}, {GPU: "1", MEMORY: "2048"}),
        ({GPU: "1", MEMORY: "512"}, {CORES: "25"}),
        ({GPU: "1", MEMORY: "512", CORES: "0"}, {}),
        ({GPU: "1", PERCENT: "100", CORES: "30"}, {}),
    ]:
        assert limits_of(dry_run(api, plain(limits=asked))) == asked | added


def test_replicas_that_race_agree_on_one_certificate_for_the_service(api, replica):
    *rights, configuration = webhook.webhook_objects()
    api.create_all(rights)
    replicas = [replica(), replica()]
    for each in replicas:
        wait_until(lambda each=each: "there is no Mutating" in each.get("/readyz")[1])
        assert each.get("/readyz")[0] == 503

    api.create(configuration)  # which sets both off at once
    wait_settled(api, replicas, "berth-webhook.kube-system.svc")
    assert bundle(api) == stored(api, "ca.crt")
    wait_until(lambda: sum(len(each.logs("made a certificate")) for each in replicas) == 1)
    for each in replicas:
        each.wait_ready()
        assert len(each.logs("presenting a certificate")) == 1
    wait_until(lambda: sum(r.metrics()["berth_scheduler_leader"] for r in replicas) == 1)


def test_renewal_leaves_no_gap(api, replica):
    flag = "--webhook-certificate-lifetime=12s"
    replicas = [serve(api, replica, flag), replica(flag)]
    wait_settled(api, replicas)
    seen = [set(), set()]

    def renewed_twice():
        assert webhook.is_routing(api)
        for certificates, each in zip(seen, replicas, strict=True):
            certificates.add(presented(api, each))
        return all(len(certificates) >= 3 for certificates in seen)

    wait_until(renewed_twice, timeout=40)
    assert seen[0] == seen[1]
    assert bundle(api).count("BEGIN CERTIFICATE") == 2


def test_what_is_damaged_or_changed_is_mended(api, replica):
    started = serve(api, replica)

    def point(**client):
        hooks = api.get(CONFIGURATION, "berth")["webhooks"]
        for hook in hooks:
            hook["clientConfig"] |= client
        api.patch(CONFIGURATION, "berth", {"webhooks": hooks})

    first = stored(api)
    point(caBundle=None)
    wait_settled(api, [started])
    assert stored(api) == first

    for data in (None, {"tls.key": base64.b64encode(b"damaged").decode()}):
        before = stored(api)
        api.patch("Secret", "berth-webhook", {"data": data}, "kube-system")
        wait_until(lambda before=before: stored(api) not in ("", before))
        wait_settled(api, [started])

    point(url=f"https://{address_of(started).replace('127.0.0.1', 'localhost')}/pods")
    wait_settled(api, [started], "localhost")


def test_missing_secret_is_made_or_the_right_to_make_it_is_named(api, replica, scheduler):
    webhook.install_webhook(api, webhook.free_address())
    api.delete("Secret", "berth-webhook", "kube-system")
    limited = replica()
    wait_until(lambda: all(w in limited.get("/readyz")[1] for w in ("RBAC rule", "create")))
    wait_settled(api, [limited, scheduler("--webhook-listen", "127.0.0.1:0")])


def test_dead_webhook_fails_open_and_doctor_names_what_slipped(cluster, api, replica):
    def findings():
        report = run_berth("doctor", "--kubeconfig", cluster.kubeconfig, "-o", "json").json()
        return [f for f in report["findings"] if f["cause"] == "webhook-unavailable"]

    api.create(node("a", gpus=8))
    started = serve(api, replica)
    api.create_all([plain("routed", gpumem=100), plain("pinned", gpus=1, node="a")])
    api.create(plain("gang", gpumem=100, annotations=GANG))
    api.create(plain("opted-out", gpus=1, labels={"berth.dev/webhook": "ignore"}))
    assert findings() == []

    certificate = stored(api)
    started.stop()
    made = api.create_all([plain("share", gpumem=100), plain("whole", gpus=1), plain("cpu")])
    assert {each["spec"]["schedulerName"] for each in made} == {DEFAULT}
    api.bind("whole", "a")
    found = findings()
    assert [f["affected"] for f in found] == [["Pod/default/share"], ["Pod/default/whole"]]
    assert all(f"{CONFIGURATION}/berth" in f["culprits"] for f in found)

    replica(address=address_of(started))
    webhook.wait_routing(api)
    assert stored(api) == certificate


def test_doctor_passes_over_a_pod_that_is_older_than_the_webhook():
    def made(obj, day):
        obj["metadata"]["creationTimestamp"] = f"2026-01-0{day}T00:00:00Z"
        return obj

    objects = [node("a", gpus=2, inventory=False), made(webhook.webhook_objects()[-1], 2)]
    objects += [made(plain("old", gpus=1, node="a"), 1), made(plain("new", gpus=1, node="a"), 3)]
    report = run_berth("doctor", "-f", "-", "-o", "json", stdin=objects).json()
    assert [f["affected"] for f in report["findings"]] == [["Pod/default/new"]]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--webhook-listen=127.0.0.1:0", "--dry-run"], "cannot serve --webhook-listen"),
        (["--webhook-listen=127.0.0.1:0", "--default-gpucores=101"], "from 0 to 100"),
        (["--default-gpumem=1"], "need --webhook-listen"),
        (["--webhook-listen=127.0.0.1:x"], "cannot listen on 127.0.0.1:x"),
    ],
)
def test_bad_flags(cluster, flags, complaint):
    result = run_berth("scheduler", "--kubeconfig", cluster.kubeconfig, "--listen=0", *flags)
    assert result.returncode == 2
    assert complaint in result.stderr
