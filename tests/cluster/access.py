"""Identities with limited rights, and the API server's own record of what they did."""

import json
from contextlib import closing
from pathlib import Path

import yaml

from tests.support import Api, ApiError, wait_until
from tests.support.berth import ROOT
from tests.support.helm import shipped

RBAC = "rbac.authorization.k8s.io"


def _kubeconfig(cluster, path, account, namespace, rules, within=None):
    """Returns once the authorizer, which has a cache, knows the account and all of `rules`."""
    token = cluster.api.token(account, namespace)

    def allowed(api, rule):
        resource, _, subresource = rule["resources"][0].partition("/")
        wanted = {
            "namespace": within or namespace,
            "group": rule["apiGroups"][0],
            "resource": resource,
            "subresource": subresource,
            "name": rule.get("resourceNames", [""])[0],
            "verb": rule["verbs"][0],
        }
        reviews = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        try:
            review = api.request("POST", reviews, {"spec": {"resourceAttributes": wanted}})
        except ApiError as error:
            if error.status != 401:
                raise
            return False
        return review["status"]["allowed"]

    with closing(Api(cluster.server, cluster.ca, token)) as api:
        wait_until(lambda: all(allowed(api, rule) for rule in rules), f"the rights of {account}")
    return cluster.write_kubeconfig(path, token)


def _shipped_account(cluster, path, template, name, values=None):
    objects = shipped(template, values)
    for obj in objects:
        cluster.api.create(obj)
    rules = [rule for obj in objects for rule in obj.get("rules", [])]
    return _kubeconfig(cluster, path, name, "kube-system", rules)


def scheduler_account(cluster, path):
    """Writes a kubeconfig for the service account that berth ships."""
    return _shipped_account(cluster, path, "scheduler-rbac.yaml", "berth-scheduler")


def agent_account(cluster, path):
    return _shipped_account(cluster, path, "agent-rbac.yaml", "berth-agent")


def operator_account(cluster, path):
    """With the rights for DeviceConfigs in kube-system."""
    values = {"deviceConfigs.enabled": True, "deviceConfigs.namespaces": ["kube-system"]}
    return _shipped_account(cluster, path, "operator-rbac.yaml", "berth-operator", values)


def reader_account(cluster, path, name, namespace=None):
    """The same for default/`name` with the role that berth ships for reading, in one namespace or
    in all."""
    (role,) = yaml.safe_load_all((ROOT / "deploy/reader-rbac.yaml").read_text())
    binding = {
        "apiVersion": f"{RBAC}/v1",
        "kind": "RoleBinding" if namespace else "ClusterRoleBinding",
        "metadata": {"name": name} | ({"namespace": namespace} if namespace else {}),
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role["metadata"]["name"]},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "default"}],
    }
    cluster.api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})
    cluster.api.create_all([role, binding])
    return _kubeconfig(cluster, path, name, "default", role["rules"], within=namespace)


def account(cluster, path, name, verbs, resources=("*",)):
    """Writes a kubeconfig for a new service account, default/`name`, with only these rights."""
    rules = [{"apiGroups": ["*"], "resources": list(resources), "verbs": list(verbs)}]
    named = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": name}}
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "default"}],
    }
    cluster.api.create(named | {"apiVersion": "v1", "kind": "ServiceAccount"})
    cluster.api.create(named | {"kind": "ClusterRole", "rules": rules})
    cluster.api.create(named | {"kind": "ClusterRoleBinding"} | binding)
    return _kubeconfig(cluster, path, name, "default", rules)


class AuditLog:
    """Every request of one namespace's accounts, noted before it is served or refused."""

    def __init__(self, directory: Path, namespace="default"):
        rule = {"level": "Metadata", "userGroups": [f"system:serviceaccounts:{namespace}"]}
        policy = directory / "audit-policy.json"
        policy.write_text(
            json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]})
        )
        self._path, self._namespace = directory / "audit.log", namespace
        self.flags = [f"--audit-policy-file={policy}", f"--audit-log-path={self._path}"]

    def records(self, name):
        """Those that berth has made as this account."""
        return [
            record
            for record in map(json.loads, self._path.read_text().split("\n")[:-1])
            if record["user"]["username"] == f"system:serviceaccount:{self._namespace}:{name}"
            and record["stage"] == "RequestReceived"
            and record.get("userAgent") != "berth-tests"
        ]

    def requests(self, name):
        return {(r["verb"], r.get("objectRef", {}).get("resource")) for r in self.records(name)}

    def verbs(self, name):
        return {verb for verb, _ in self.requests(name)}
