"""One node as a user meets it: its agent, its pods, and what the API says of it."""

import json
import re
import socket
from contextlib import contextmanager

from tests.support import INVENTORY, pod, wait_until
from tests.support.berth import Agent, Scheduler
from tests.support.worker import BASE_IMAGE, condition

NVIDIA, AMD = "nvidia.com/gpu", "amd.com/gpu"
CHECKPOINT = "var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"
COMMON_NODES = {"nvidiactl", "nvidia-uvm", "nvidia-uvm-tools"}
QUICK = ["--interval=100ms", "--recovery-time=500ms", "--driver-timeout=5s", "--closing-time=50ms"]


def gpu_pod(name, count=1, resource=NVIDIA, **spec):
    """For kube-scheduler."""
    spec = {"schedulerName": "default-scheduler", "terminationGracePeriodSeconds": 1} | spec
    new = pod(name, limits={resource: count}, **spec)
    new["spec"]["containers"][0] |= {"image": BASE_IMAGE, "imagePullPolicy": "Never"}
    return new


class Site:
    def __init__(self, worker, kubeconfig, stack):
        self.worker, self.host, self.api = worker, worker.host, worker.cluster.api
        self.kubeconfig, self._stack = kubeconfig, stack

    def agent(self, *flags, ready=True):
        where = ["--host-root", self.host.root, "--node-name", self.worker.name]
        agent = Agent(self.kubeconfig, *where, *QUICK, *flags)
        self._stack.callback(lambda: print(f"--- log of agent\n{agent.log_text()[-20_000:]}"))
        self._stack.callback(agent.close)
        if ready:
            agent.wait_ready()
        return agent

    def scheduler(self, *flags):
        scheduler = Scheduler(self.worker.cluster.kubeconfig, "--leader-elect=false", *flags)
        self._stack.callback(scheduler.close)
        scheduler.wait_ready()
        return scheduler

    @contextmanager
    def rival(self, path):
        """Another plugin's socket, under the kubelet's directory. The file stays afterwards."""
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self.host / f"var/lib/kubelet/{path}"))
            listener.listen(4096)
            yield

    def reconfigure_runtime(self, old, new):
        settings = self.worker.dir / "containerd.toml"
        with self.worker.without("containerd"):
            settings.write_text(settings.read_text().replace(old, new))

    def inventory(self):
        return json.loads(self.worker.node()["metadata"]["annotations"].get(INVENTORY, "[]"))

    def holders(self):
        """The names of the pods in the agent's books."""
        books = json.loads((self.host / "var/lib/berth/grants.json").read_text())
        return sorted(each["name"] for each in books["pods"])

    def labels(self):
        return self.worker.node()["metadata"]["labels"]

    def annotate(self, key, value):
        self.worker.patch({"metadata": {"annotations": {key: value}}})

    def label(self, key, value):
        self.worker.patch({"metadata": {"labels": {key: value}}})

    def wait_offer(self, allocatable, capacity=None, resource=NVIDIA):
        def look():
            status = self.worker.node()["status"]
            found = [int(status[field].get(resource, 0)) for field in ("allocatable", "capacity")]
            return found == [allocatable, allocatable if capacity is None else capacity]

        wait_until(look, f"{allocatable} {resource} to be allocatable, of {capacity}")

    def wait_condition(self, status, reason, *words):
        seen = []

        def look():
            seen[:] = [found := condition(self.worker.node(), "GPUReady")]
            is_so = (found.get("status"), found.get("reason")) == (str(status), reason)
            return is_so and all(word in found["message"] for word in words)

        try:
            wait_until(look)
        except AssertionError:
            raise AssertionError(f"GPUReady is not {status}, {reason}, {words}: {seen}") from None
        return seen[0]

    def events(self, name, reason):
        found = self.api.list(
            "Event", "default", fieldSelector=f"involvedObject.name={name},reason={reason}"
        )
        return sorted(found, key=lambda event: event["metadata"]["name"])

    def wait_event(self, name, reason):
        return wait_until(lambda: self.events(name, reason), f"{reason} on {name}")[-1]

    def wait_running(self, name):
        def look():
            status = self.api.get("Pod", name)["status"]
            assert status["phase"] != "Failed", status
            return condition({"status": status}, "Ready").get("status") == "True"

        wait_until(look, f"{name} to run", 60)

    def start(self, name, count=1, resource=NVIDIA, **spec):
        """Runs a pod, and returns the GPUs' device nodes that it sees."""
        self.api.create(gpu_pod(name, count, resource, **spec))
        self.wait_running(name)
        return self.nodes_in(name)

    def shell(self, name, script):
        return self.worker.cluster.kubectl("exec", name, "--", "sh", "-c", script)

    def container_id(self, name):
        (status,) = self.api.get("Pod", name)["status"]["containerStatuses"]
        return status["containerID"].split("/")[-1]

    def crash(self, name):
        self.worker.ctr("tasks", "kill", "--signal", "KILL", self.container_id(name))

    def nodes_in(self, name):
        found = self.shell(name, "find /dev -type c")
        return set(re.findall(r"^/dev/((?:nvidia|kfd|dri/)\S*)$", found, re.MULTILINE))


def samples(agent, name):
    """The labels and the value of each sample of a metric."""
    return [
        (dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', series)), value)
        for series, value in agent.metrics().items()
        if series.partition("{")[0] == name
    ]


def states(agent):
    """Each card's state, in order."""
    return [labels["state"] for labels, value in samples(agent, "berth_gpu_state") if value]
