"""Installs the chart's webhook, for all namespaces, and its policies, at their strictest.

address = free_address()
scheduler = Scheduler(kubeconfig, "--webhook-listen", address)  # unready until installed
install(cluster, address)
"""

import socket
from collections.abc import Callable

from .api import Api, ApiError
from .control_plane import ControlPlane
from .helm import shipped
from .objects import ALLOCATION, INVENTORY, Object, Objects, container, pod
from .wait import wait_until

CONFIGURATION = "MutatingWebhookConfiguration"


def free_address() -> str:
    """A loopback HOST:PORT, for a webhook that must come back where it was."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def webhook_objects() -> Objects:
    """The configuration comes last."""
    return shipped("webhook.yaml", {"webhook.allNamespaces": True})


def dry_run(api: Api, obj: Object) -> Object:
    """What the API server would store."""
    path = api.resource(obj["kind"]).path(obj["metadata"].get("namespace", "default"))
    return api.request("POST", f"{path}?dryRun=All", obj)


def denial(attempt: Callable[[], object]) -> str:
    """What the API server said against it; empty if it worked."""
    try:
        attempt()
    except ApiError as error:
        return str(error)
    return ""


def install_webhook(api: Api, address: str, objects: Objects | None = None) -> None:
    """Reached at `address` in place of its Service. Does not wait."""
    for obj in objects or webhook_objects():
        for hook in obj.get("webhooks", []):
            path = hook["clientConfig"]["service"]["path"]
            hook["clientConfig"] = {"url": f"https://{address}{path}"}
        api.create(obj)


def is_routing(api: Api) -> bool:
    probe = pod("webhook-probe", gpus=1, schedulerName="default-scheduler")
    return bool(dry_run(api, probe)["spec"]["schedulerName"] != "default-scheduler")


def wait_routing(api: Api) -> None:
    wait_until(lambda: is_routing(api), "the webhook to route a GPU pod")


def install_policy(api: Api) -> None:
    """Returns once it is in force. No node can then be made with an inventory, and an agent needs
    a token from `agent_token`."""
    # The API server loads all policies together, so the last ones made speak for the rest.
    probes: dict[str, Object] = {
        "berth-allocation": pod("policy-probe", annotations={ALLOCATION: "[]"}),
        "berth-inventory": {
            "kind": "Node",
            "metadata": {"name": "policy-probe", "annotations": {INVENTORY: "[]"}},
        },
    }
    policies = shipped("policy.yaml", {"policy.hamiAccounts": []})
    for obj in sorted(policies, key=lambda obj: obj["metadata"]["name"] in probes):
        api.create(obj)

    def refuses(name: str) -> bool:
        return f"'{name}'" in denial(lambda: dry_run(api, probes[name]))

    wait_until(lambda: all(map(refuses, probes)), "the admission policies to be in force")


def install(cluster: ControlPlane, address: str) -> None:
    """Both, in force on return. A scheduler must be running with `--webhook-listen address`."""
    install_webhook(cluster.api, address)
    install_policy(cluster.api)
    wait_routing(cluster.api)


def agent_token(api: Api, node: str) -> str:
    """A token of kube-system/berth-agent that names `node`, as a kubelet would give the agent.

    It is bound to a pod that never starts, kube-system/berth-agent-NODE, and ends with it.
    """
    name = f"berth-agent-{node}"
    api.create(
        pod(
            name,
            namespace="kube-system",
            node=node,
            serviceAccountName="berth-agent",
            automountServiceAccountToken=False,
            containers=[container(imagePullPolicy="Never")],
        )
    )
    path = api.resource("ServiceAccount").path("kube-system", "berth-agent", "token")
    bound = {"apiVersion": "v1", "kind": "Pod", "name": name}
    return str(api.request("POST", path, {"spec": {"boundObjectRef": bound}})["status"]["token"])
