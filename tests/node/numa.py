"""A kubelet that is shown two NUMA nodes, and what is published of it."""

import os
from unittest import SkipTest

import yaml

from tests.node.site import NVIDIA, Site
from tests.node.witness import witness, witness_pod
from tests.support import wait_until
from tests.support.control_plane import run
from tests.support.data import data_path

KIND = "NodeResourceTopology"
NODES = "sys/devices/system/node"
ZONE_KIB = 4 << 20
SOURCE = "github.com/k8stopologyawareschedwg/noderesourcetopology-api"


def definition():
    path = data_path("hardware/crds/topology.node.k8s.io_noderesourcetopologies.yaml", SOURCE)
    return yaml.safe_load(path.read_text())


def configure(worker, **settings):
    path = worker.dir / "kubelet.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | settings))


def split_in_two(worker, **settings):
    """The last CPU is node 1's. The others are reserved, so only there can a pod have one."""
    last = os.cpu_count() - 1
    if last < 1 or len(os.sched_getaffinity(0)) <= last:
        raise SkipTest("two NUMA nodes need two CPUs, and the use of all that the machine has")
    for name in ("online", "possible", "has_cpu", "has_memory"):
        worker.host.write(f"{NODES}/{name}", "0-1")
    for zone, cpus in enumerate([range(last), range(last, last + 1)]):
        where = f"{NODES}/node{zone}"
        worker.host.write(f"{where}/cpulist", f"{cpus[0]}-{cpus[-1]}")
        worker.host.write(f"{where}/meminfo", f"Node {zone} MemTotal:       {ZONE_KIB} kB")
        worker.host.write(f"{where}/distance", "21 10" if zone else "10 21")
        (worker.host / f"{where}/hugepages").mkdir()
        for cpu in cpus:
            worker.host.link(f"{where}/cpu{cpu}", f"../../cpu/cpu{cpu}")
    gate = "KubeletPodResourcesListUseActivePods"
    if gate in run(worker.dir / "bin" / "kubelet", "--help"):
        configure(worker, featureGates={gate: False})
    configure(worker, cpuManagerPolicy="static", reservedSystemCPUs=f"0-{last - 1}", **settings)


def guaranteed(name="main", cpu=1, memory="64Mi", **asked):
    return witness(name, limits={"cpu": cpu, "memory": memory}, **asked)


def dormant(name, *containers, **spec):
    """A pod that the kubelet admits and never starts, which saves the time that starting takes."""
    mount = {"volumeMounts": [{"name": "absent", "mountPath": "/absent"}]}
    volumes = [{"name": "absent", "configMap": {"name": "absent"}}]
    return witness_pod(name, containers[0] | mount, *containers[1:], volumes=volumes, **spec)


class NumaSite(Site):
    def topology(self):
        return self.api.find(KIND, self.worker.name) or {}

    def attribute(self, name):
        return {a["name"]: a["value"] for a in self.topology().get("attributes", [])}.get(name)

    def amounts(self, resource=NVIDIA, field="available"):
        """For each zone that lists the resource."""
        zones = self.topology().get("zones", [])
        listed = [each for zone in zones for each in zone.get("resources", [])]
        return [int(each[field]) for each in listed if each["name"] == resource]

    def wait_amounts(self, wanted, resource=NVIDIA, field="available"):
        wait_until(lambda: self.amounts(resource, field) == wanted, f"{field} to be {wanted}")
