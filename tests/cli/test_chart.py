"""What the chart renders, with no cluster."""

import copy
import re
import sys

import pytest
import yaml

from tests.support import node, run_berth
from tests.support.berth import ROOT
from tests.support.control_plane import run
from tests.support.helm import CHART, MANIFEST, HelmError, render
from tests.support.prometheus import ALERTS, DASHBOARD, alerts


def of_kind(objects, kind):
    return [obj for obj in objects if obj["kind"] == kind]


def pod_specs(objects):
    workloads = of_kind(objects, "Deployment") + of_kind(objects, "Job")
    return {obj["metadata"]["name"]: obj["spec"]["template"]["spec"] for obj in workloads}


def test_generated_files_are_fresh():
    schema = run(sys.executable, ROOT / "scripts/chart_schema.py")
    assert (CHART / "values.schema.json").read_text() == schema, "run `make manifest`"
    assert MANIFEST.read_text() == run(ROOT / "scripts/manifest"), "run `make manifest`"


def test_the_default_image_has_the_version_of_the_program():
    image = pod_specs(render())["berth-scheduler"]["containers"][0]["image"]
    assert image.split(":")[-1] in run_berth("--version").stdout.split()


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("scheduler.replicas", 0),
        ("scheduler.names", []),
        ("scheduler.names", ["a,b"]),
        ("webhook.failurePolicy", "Maybe"),
        ("webhook.allNamespaces", "false"),
        ("webhook.allnamespaces", True),
        ("queues.trustedControllers", ["system:serviceaccount:spark:*"]),
        ("queues.configNamespaces", ["a,b"]),
        ("queues.migratingFrom", "yunikorn"),
        ("queues.rest.listen", "localhost"),
        ("image.tag", 1.10),
        ("platform", "k8s"),
        ("fleet.kubeletDir", "relative"),
        ("fleet.sharing.slot", 4),
        ("fleet.upgradePolicy.maxUnavailable", 0),
        ("fleet.exporter.upgradePolicy.upgradeStrategy", "Recreate"),
        ("monitoring.serviceMonitor.interval", "often"),
        ("monitoring.rules.disable", ["BerthSchedulerDwon"]),
        ("monitoring.dashboard.namespace", "a b"),
    ],
)
def test_the_schema_refuses_and_names_a_bad_value(path, value):
    with pytest.raises(HelmError, match=f"(?s)schema.*{path.split('.')[-1]}"):
        render({path: value})


def test_device_configs_need_the_operator():
    with pytest.raises(HelmError, match=re.escape("needs operator.enabled")):
        render({"deviceConfigs.enabled": True, "operator.enabled": False})


def test_the_image_and_its_secrets_reach_every_pod_and_the_fleet():
    secrets = [{"name": "true"}]
    image = {"image.repository": "example.invalid:5000/berth", "image.tag": "1.10"}
    objects = render(image | {"image.pullPolicy": "Always", "imagePullSecrets": secrets})
    specs = pod_specs(objects)
    assert set(specs) == {"berth-scheduler", "berth-operator", "berth-remove-fleets"}
    for spec in specs.values():
        (container,) = spec["containers"]
        assert container["image"] == "example.invalid:5000/berth:1.10"
        assert (container["imagePullPolicy"], spec["imagePullSecrets"]) == ("Always", secrets)
    arguments = specs["berth-operator"]["containers"][0]["args"]
    assert "--agent-image=example.invalid:5000/berth:1.10" in arguments
    assert of_kind(objects, "GPUFleet")[0]["spec"] == {
        "image": "example.invalid:5000/berth:1.10",
        "imagePullPolicy": "Always",
        "imagePullSecrets": secrets,
        "sharing": {"enabled": False},
        "topology": {"enabled": False},
    }


def test_text_stays_text():
    texts = ["no", "007", "a: b # c", "\"'\n{{ .Values }}"]
    objects = render({f"{name}.extraArgs": texts for name in ("scheduler", "operator", "fleet")})
    for name in ("berth-scheduler", "berth-operator"):
        assert pod_specs(objects)[name]["containers"][0]["args"][-len(texts) :] == texts
    assert of_kind(objects, "GPUFleet")[0]["spec"]["extraArgs"] == texts


def test_the_queue_file_is_given_as_text_or_as_a_map():
    def file_of(config):
        (made,) = of_kind(render({"queues.config": config}, "gpus"), "ConfigMap")
        assert made["metadata"] == {"name": "berth-config", "namespace": "gpus"}
        return made["data"]["queues.yaml"]

    text = "# {{ mine }}\npartitions: [{name: default}]\n"
    queue = {"name": "007", "submitacl": "*", "resources": {"max": {"memory": 64_000_000_000}}}
    tree = {"partitions": [{"name": "default", "queues": [queue]}]}
    assert file_of(text) == text
    assert yaml.safe_load(file_of(tree)) == tree
    assert "memory: 64000000000\n" in file_of(tree)
    assert not of_kind(render(), "ConfigMap")


def test_nothing_is_stamped_unless_asked():
    def kinds(values):
        return {obj["kind"] for obj in render(values) if "identity" in obj["metadata"]["name"]}

    policy = {"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"}
    assert kinds({}) == set()
    assert kinds({"queues.identity": True, "webhook.enabled": False}) == policy
    assert kinds({"queues.identity": True}) == policy | {"MutatingWebhookConfiguration"}


@pytest.mark.parametrize(
    ("values", "added"),
    [
        ({"queues.identity": True}, {"--trust-identity"}),
        ({"queues.identity": True, "policy.enabled": False}, set()),
        ({"queues.configNamespaces": ["yk", "gpus"]}, {"--config-namespace=gpus,yk"}),
        ({"queues.migratingFrom": ["yunikorn", "volcano"]}, {"--migrating-from=yunikorn,volcano"}),
        ({"queues.enqueuePodGroups": False}, {"--enqueue-podgroups=false"}),
        ({"queues.rest.listen": "[::1]:9080"}, {"--rest-listen=[::1]:9080"}),
    ],
)
def test_the_values_of_queues_reach_the_scheduler(values, added):
    def flags(given):
        return set(pod_specs(render(given, "gpus"))["berth-scheduler"]["containers"][0]["args"])

    assert "--config-namespace=gpus" in flags({})
    assert flags(values) - flags({}) == added


def test_a_namespace_may_look_like_a_number():
    objects = render(namespace="123")
    places = [each for obj in objects for each in (obj["metadata"], *obj.get("subjects", []))]
    assert {place.get("namespace") for place in places} == {"123", None}


def test_a_platform_gives_paths_and_the_fleet_has_the_last_word():
    (fleet,) = of_kind(render({"platform": "k0s", "fleet.runtimeSocket": "/mine"}), "GPUFleet")
    assert fleet["spec"]["kubeletDir"] == "/var/lib/k0s/kubelet"
    assert fleet["spec"]["runtimeSocket"] == "/mine"


def test_openshift_gets_an_scc_for_agents_alone_and_picks_the_user():
    objects = render({"platform": "openshift", "deviceConfigs.enabled": True}, "gpus")
    (constraints,) = of_kind(objects, "SecurityContextConstraints")
    assert constraints["users"] == [
        f"system:serviceaccount:{namespace}:berth-agent" for namespace in ("gpus", "kube-amd-gpu")
    ]
    assert not any("runAsUser" in spec["securityContext"] for spec in pod_specs(objects).values())


PROMETHEUS_KINDS = [
    f"monitoring.coreos.com/v1/{kind}"
    for kind in ("ServiceMonitor", "PodMonitor", "PrometheusRule")
]
MONITORED = {
    f"monitoring.{part}.enabled": True for part in ("serviceMonitor", "rules", "dashboard")
}


def monitoring(values):
    """What the values add, where the Prometheus Operator is installed."""
    usual = render({}, "gpus")
    return [obj for obj in render(values, "gpus", *PROMETHEUS_KINDS) if obj not in usual]


def test_monitoring_is_off_unless_asked():
    assert monitoring({}) == monitoring({"monitoring": None}) == []


@pytest.mark.parametrize("absent", PROMETHEUS_KINDS)
def test_a_missing_crd_is_named(absent):
    with pytest.raises(HelmError, match=f"enabled needs .* CRD {absent.split('/')[-1]}.*{absent}"):
        render(MONITORED, "gpus", *(kind for kind in PROMETHEUS_KINDS if kind != absent))


def test_the_monitors_reach_every_pod_and_keep_its_labels():
    values = {"monitoring.serviceMonitor.labels": {"release": "1"}, "deviceConfigs.enabled": True}
    added = monitoring(MONITORED | values | {"monitoring.serviceMonitor.interval": "1m30s"})
    (services,), (pods,) = of_kind(added, "ServiceMonitor"), of_kind(added, "PodMonitor")
    endpoint = {"port": "metrics", "honorLabels": True, "interval": "1m30s"}
    assert services["spec"]["endpoints"] == pods["spec"]["podMetricsEndpoints"] == [endpoint]
    assert services["metadata"]["labels"] == pods["metadata"]["labels"] == {"release": "1"}
    assert pods["spec"]["namespaceSelector"]["matchNames"] == ["gpus", "kube-amd-gpu"]

    (wanted,) = services["spec"]["selector"]["matchExpressions"]
    for deployment in of_kind(render(), "Deployment"):
        template = deployment["spec"]["template"]
        (service,) = [
            each
            for each in of_kind(added, "Service")
            if each["spec"]["selector"] == template["metadata"]["labels"]
        ]
        (port,) = service["spec"]["ports"]
        assert service["metadata"]["labels"][wanted["key"]] in wanted["values"]
        assert port["name"] == endpoint["port"]
        served = {"name": port["targetPort"], "containerPort": port["port"]}
        assert served in template["spec"]["containers"][0]["ports"]


def test_the_rules_and_the_dashboard_are_the_plain_files():
    added = monitoring(MONITORED | {"monitoring.dashboard.namespace": "123"})
    assert of_kind(added, "PrometheusRule")[0]["spec"] == yaml.safe_load(ALERTS.read_text())
    (dashboard,) = of_kind(added, "ConfigMap")
    assert dashboard["data"] == {"berth.json": DASHBOARD.read_text()}
    assert dashboard["metadata"]["namespace"] == "123"
    assert dashboard["metadata"]["labels"] == {"grafana_dashboard": "1"}
    assert of_kind(render({"monitoring.dashboard.enabled": True}), "ConfigMap")  # with no CRD


def test_what_is_not_installed_or_not_wanted_raises_no_alert():
    values = {"operator.enabled": False, "monitoring.rules.disable": ["BerthFleetStuck"]}
    added = monitoring(MONITORED | values)
    groups = of_kind(added, "PrometheusRule")[0]["spec"]["groups"]
    kept = {rule["alert"] for group in groups for rule in group["rules"]}
    assert set(alerts()) - kept == {"BerthOperatorDown", "BerthFleetStuck"}
    assert all(group["rules"] for group in groups) and not of_kind(added, "PodMonitor")
    assert [each["metadata"]["name"] for each in of_kind(added, "Service")] == ["berth-scheduler"]


def rights(rules):
    return {
        (group, resource, name, verb)
        for rule in rules
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for name in rule.get("resourceNames", [None])
        for verb in rule["verbs"]
    }


def scheduler_role(objects):
    roles = of_kind(objects, "ClusterRole")
    return next(role for role in roles if role["metadata"]["name"] == "berth-scheduler")


def test_the_schedulers_role_is_exactly_what_its_code_uses():
    used = run_berth("scheduler", "--print-rights").json()
    assert rights(scheduler_role(render())["rules"]) == rights(used)


@pytest.mark.parametrize("disabled", [[], ["storage"]])
def test_doctor_names_the_rule_that_the_schedulers_role_lacks(disabled):
    objects = copy.deepcopy(render({"scheduler.disable": disabled}))
    for rule in scheduler_role(objects)["rules"]:
        rule["resources"] = [name for name in rule["resources"] if name != "csinodes"]
    report = run_berth("doctor", "-f", "-", "-o", "json", stdin=[*objects, node("n")]).json()
    fixes = [f["fix"] for f in report["findings"] if f["cause"] == "scheduler-rbac"]
    rule = '{apiGroups: ["storage.k8s.io"], resources: ["csinodes"], verbs: ["list", "watch"]}'
    assert [rule in fix for fix in fixes] == ([] if disabled else [True])


def test_an_unknown_feature_is_refused_with_those_that_there_are():
    result = run_berth("scheduler", "--disable", "dra,gpu")
    assert result.returncode == 2
    assert 'no feature "gpu"; there are dra, numa' in result.stderr
