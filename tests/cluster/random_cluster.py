"""Small random clusters that crowd rarely used scheduling rules together.

Objects come with the `status` and the `deletionTimestamp` that they should end up with.
"""

import random

from tests.cluster.scenery import (
    DRIVER,
    HOSTNAME,
    SELECTED_NODE,
    claim,
    claim_spec,
    mounts,
    requirement,
    storage_class,
    volume,
)
from tests.support import container, node, pod

NAMESPACES = {"default": {}, "red": {"env": "prod"}, "blue": {"env": "test", "paid": "yes"}}
ZONE, REGION = "topology.kubernetes.io/zone", "topology.kubernetes.io/region"
OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
ZONES = ["z1", "z2", "z3"]
TOPOLOGIES = [HOSTNAME, ZONE, ZONE, "rack"]
POD_LABELS = {"app": ["web", "db", "etl"], "tier": ["front", "back"]}
METERED, EBS = "metered.example.com", "ebs.csi.aws.com"
EBS_ZONE = "topology.ebs.csi.aws.com/zone"
WAITING_CLASSES = ["local", "local", "dynamic", "zonal", "metered"]
FRACTIONS = ("500500u", "1000000000500m")  # of a millicore, and of a byte
DELETING = {"deletionTimestamp": True, "finalizers": ["example.com/keep"]}


def storage_object(kind, name, **fields):
    return {"apiVersion": "storage.k8s.io/v1", "kind": kind, "metadata": {"name": name}, **fields}


class RandomCluster:
    """`portable` leaves out what kube-scheduler has judged differently in some version."""

    def __init__(self, seed, portable=False, pending=100):
        self.random = random.Random(seed)
        self.portable = portable
        self.nodes = [f"n{i}" for i in range(self.random.randint(3, 8))]
        self.objects, self.claims, self.volumes = [], [], []
        for name in self.nodes:
            self.add_node(name)
        self.add_classes()
        for size in self.random.sample(range(1, 16), 8):  # distinct, as ties are broken at random
            self.add_free_volume(f"free-{size}", f"{size * 512}Mi")
        for i in range(28):
            self.add_claim(f"c{i}")
        for i in range(3 * len(self.nodes)):
            self.add_resident(f"resident-{i}")
        for i in range(pending):
            self.add_pending(f"pending-{i}")

    def one(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, options, most=2):
        return self.random.sample(list(options), self.random.randint(1, most))

    def maybe(self, probability, fields):
        """Each of the fields, with this probability."""
        return {name: value for name, value in fields.items() if self.chance(probability)}

    # Nodes

    def add_node(self, name):
        zone = self.one(*ZONES)
        labels = self.one({}, {OLD_ZONE: zone}, *[{ZONE: zone, REGION: self.one("r1", "r2")}] * 6)
        labels |= self.maybe(0.75, {"rack": self.one("a", "b", "c", "")})
        labels |= self.maybe(0.8, {"gen": self.one("1", "5", "10", "007", "x", "5.0")})
        taint = {"key": self.one("gpu", "spot"), "value": self.one("yes", "")}
        taint["effect"] = self.one("NoSchedule", "NoExecute", "PreferNoSchedule")
        extras = {"ephemeral-storage": "10Gi", "hugepages-2Mi": "8Mi", "example.com/dongle": 2}

        drivers = [DRIVER, METERED] + [EBS] * (not self.portable and self.chance(0.8))
        if EBS in drivers:
            labels[EBS_ZONE] = zone
        self.objects.append(
            node(
                name,
                cpu=self.one(3, 4, "3500m", "2.5005", 8),
                memory=self.one("4Gi", "4G", "6.5Gi", "8e9"),
                pods=self.one(4, *[110] * 8),
                allocatable=self.maybe(0.7, extras),
                labels=labels,
                taints=[taint] * self.chance(0.25),
                unschedulable=self.chance(0.07),
            )
        )
        limits = [
            {"name": driver, "nodeID": name}
            | self.maybe(0.8, {"allocatable": {"count": self.one(0, 1, 2, 2, 3, 4)}})
            for driver in drivers
        ]
        csi_node = storage_object("CSINode", name, spec={"drivers": limits})
        csi_node["metadata"]["annotations"] = {
            "storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs"
        }
        self.objects += [csi_node] * self.chance(0.85)

    def node_term(self):
        def name_test():
            operator = self.one("In", "In", "NotIn")
            return requirement("metadata.name", self.one(*self.nodes, "gone"), operator=operator)

        labels = [
            requirement("gen", self.one("1", "5", "7", "010"), operator=self.one("Gt", "Lt")),
            requirement(ZONE, *self.some(ZONES), operator=self.one("In", "NotIn")),
            requirement("rack", self.one("a", ""), operator=self.one("In", "NotIn")),
            requirement("rack", operator=self.one("Exists", "DoesNotExist")),
        ]
        term = self.maybe(0.75, {"matchExpressions": self.some(labels)})
        names = [name_test() for _ in range(self.one(1, 1, 2))]
        return term | self.maybe(0.35, {"matchFields": names})

    # Storage

    def add_classes(self):
        def zones(key=ZONE):
            return {"matchLabelExpressions": [{"key": key, "values": self.some(ZONES)}]}

        self.objects += [
            storage_class("local"),
            storage_class("dynamic", DRIVER),
            storage_class("at-once", DRIVER, "Immediate"),
            storage_class("zonal", DRIVER, allowedTopologies=[zones(), zones(OLD_ZONE)]),
            storage_class("metered", METERED),
            storage_class("in-tree", "kubernetes.io/aws-ebs"),
            storage_object("CSIDriver", METERED, spec={"storageCapacity": self.chance(0.9)}),
        ]
        for i in range(4):
            place = self.one({}, None, *({"matchLabels": {ZONE: zone}} for zone in ZONES))
            capacity = storage_object("CSIStorageCapacity", f"room-{i}", nodeTopology=place)
            capacity["storageClassName"] = self.one("metered", "metered", "metered", "dynamic")
            capacity |= self.maybe(0.85, {"capacity": self.one("0", "2Gi", "10Gi")})
            capacity |= self.maybe(0.3, {"maximumVolumeSize": self.one("1Gi", "4Gi")})
            self.objects.append(capacity)

    def add_volume(self, name, class_name, size="8Gi", **spec):
        made = volume(name, class_name, size, **spec)
        place = self.one(
            requirement(HOSTNAME, *self.some(self.nodes)), requirement(ZONE, *self.some(ZONES))
        )
        if self.chance(0.55):
            terms = [{"matchExpressions": [place]}]
            made["spec"]["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        zones = "__".join(self.some(ZONES))
        made["metadata"]["labels"] = self.maybe(0.15, {ZONE: zones, OLD_ZONE: zones, REGION: "r1"})
        self.objects.append(made)
        return made

    def add_free_volume(self, name, size):
        modes = self.some(["ReadWriteOnce", "ReadWriteMany"])
        made = self.add_volume(name, self.one(*WAITING_CLASSES[:3]), size, accessModes=modes)
        made["spec"] |= self.maybe(0.1, {"volumeMode": "Block"})
        made["metadata"]["labels"] |= self.maybe(0.5, {"speed": self.one("fast", "slow")})
        made["metadata"] |= DELETING if self.chance(0.07) else {}
        made["status"] = {"phase": self.one("Released", "Pending", *["Available"] * 10)}

    def add_claim(self, name, owner=None):
        classes = WAITING_CLASSES * 3 + ["at-once", "gone", ""] + ["in-tree"] * (not self.portable)
        size = f"{self.random.randint(1, 5000)}Mi"
        mode = self.one("ReadWriteMany", "ReadWriteOncePod", *["ReadWriteOnce"] * 4)
        made = claim(name, self.one(*classes), size, accessModes=[mode])
        metadata, spec = made["metadata"], made["spec"]
        reference = {"namespace": "default", "name": name}
        self.objects.append(made)
        if owner:
            metadata["ownerReferences"] = [owner]
        else:
            self.claims.append(name)
        metadata |= DELETING if self.chance(0.03) else {}

        state = self.one(*["bound"] * 10, *["unbound"] * 8, "selected", "reserved", "broken")
        if state == "bound":
            self.bind(made, self.add_volume(f"for-{name}", "dynamic", claimRef=reference))
        elif state == "selected":
            metadata["annotations"] = {SELECTED_NODE: self.one(*self.nodes, "gone")}
        elif state == "reserved":
            reference |= self.maybe(0.2, {"uid": "of-an-earlier-claim"})
            size = self.one("8Gi", "8Gi", "1Gi")
            self.add_volume(f"for-{name}", spec["storageClassName"], size, claimRef=reference)
        elif state == "broken":
            spec["volumeName"] = "gone"
            completed = {"pv.kubernetes.io/bind-completed": "yes"}
            metadata["annotations"] = self.maybe(0.7, completed)
            made["status"] = {"phase": self.one("Lost", "Bound", "Pending")}
        else:
            speed = self.one({"matchLabels": {"speed": "fast"}}, {})
            spec |= self.maybe(0.12, {"selector": speed, "volumeMode": "Block"})

    def bind(self, made, backing):
        name = backing["metadata"]["name"]
        made["spec"]["volumeName"] = name
        made["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
        made["status"] = backing["status"] = {"phase": "Bound"}
        if self.portable:
            return
        if self.chance(0.2):
            del backing["spec"]["csi"]
            backing["spec"]["awsElasticBlockStore"] = {"volumeID": f"vol-{len(self.claims) % 9}"}
        if self.chance(0.3):
            spec = {
                "attacher": DRIVER if "csi" in backing["spec"] else EBS,
                "nodeName": self.one(*self.nodes),
                "source": {"persistentVolumeName": name},
            }
            self.objects.append(storage_object("VolumeAttachment", name, spec=spec))

    # Pods: each `with_` method adds one kind of constraint to a spec.

    def selector(self, labels=POD_LABELS):
        key = self.one(*labels)
        tests = [
            requirement(key, *self.some(labels[key]), operator=self.one("In", "NotIn")),
            requirement(key, operator=self.one("Exists", "DoesNotExist")),
        ]
        exact = {"matchLabels": {key: self.one(*labels[key])}}
        return self.one(None, {}, *[exact] * 5, *({"matchExpressions": [t]} for t in tests))

    def pod_term(self):
        term = {"topologyKey": self.one(*TOPOLOGIES), "labelSelector": self.selector()}
        spaces = self.selector({"env": ["prod", "test"], "paid": ["yes", "no"]})
        # kube-scheduler 1.34, unlike 1.30 and the API's definition, lets a selector that matches
        # an empty set of labels match every namespace. This requirement keeps clear of that.
        if spaces and "matchExpressions" in spaces:
            named = requirement("kubernetes.io/metadata.name", operator="Exists")
            spaces["matchExpressions"].append(named)
        scope = {"namespaces": self.some([*NAMESPACES, "gone"]), "namespaceSelector": spaces}
        term |= self.maybe(0.35, scope)
        if term["labelSelector"] is not None:
            term |= self.maybe(0.2, {"matchLabelKeys": ["rev"], "mismatchLabelKeys": ["team"]})
        return term

    def require(self, made, kind, value):
        affinity = made["spec"].setdefault("affinity", {})
        affinity[kind] = {"requiredDuringSchedulingIgnoredDuringExecution": value}

    def with_affinity(self, made):
        self.require(made, "podAffinity", [self.pod_term() for _ in range(self.one(1, 1, 2))])

    def with_anti_affinity(self, made):
        self.require(made, "podAntiAffinity", [self.pod_term() for _ in range(self.one(1, 1, 2))])

    def with_node_affinity(self, made):
        terms = [self.node_term() for _ in range(self.one(1, 1, 2))]
        self.require(made, "nodeAffinity", {"nodeSelectorTerms": terms})

    def with_spread(self, made):
        made["spec"]["topologySpreadConstraints"] = constraints = []
        for key in self.some([HOSTNAME, ZONE, "rack"]):
            spread = {"topologyKey": key, "maxSkew": self.one(1, 1, 2)}
            spread |= {"labelSelector": self.selector(), "whenUnsatisfiable": "DoNotSchedule"}
            options = {
                "minDomains": self.one(2, 3, 5),
                "nodeAffinityPolicy": self.one("Honor", "Ignore"),
                "nodeTaintsPolicy": self.one("Honor", "Ignore"),
            }
            if spread["labelSelector"] is not None:
                options["matchLabelKeys"] = self.some(["rev", "team"])
            soft = {"whenUnsatisfiable": "ScheduleAnyway"}
            constraints.append(spread | (soft if self.chance(0.1) else self.maybe(0.35, options)))
        if self.chance(0.3):
            self.with_node_affinity(made)

    def with_tolerations(self, made):
        key = self.one("gpu", "spot", "node.kubernetes.io/unschedulable")
        test = self.one({"key": key, "value": "yes"}, {"key": key}, {"operator": "Exists"})
        test = self.one(test, {"key": key, "operator": "Exists"})
        effect = self.maybe(0.4, {"effect": self.one("NoSchedule", "NoExecute")})
        made["spec"]["tolerations"] = [test | effect]

    def with_ports(self, made):
        spec = made["spec"]
        number = self.one(80, 80, 443)
        port = {"containerPort": number, "protocol": self.one("TCP", "TCP", "UDP", "SCTP")}
        port |= self.maybe(0.5, {"hostIP": self.one("0.0.0.0", "192.0.2.1", "192.0.2.2", "::")})
        spec["hostNetwork"] = self.chance(0.25)
        port |= {} if spec["hostNetwork"] else self.maybe(0.9, {"hostPort": number})
        if self.portable or self.chance(0.6):
            spec["containers"][0]["ports"] = [port]
        else:
            helper = container("proxy", ports=[port]) | self.maybe(0.7, {"restartPolicy": "Always"})
            spec.setdefault("initContainers", []).append(helper)

    def requests(self):
        cpu = self.one("0", "100m", "0.5", FRACTIONS[0], "700m", "1e-1")
        memory = self.one("0.5Gi", "700M", FRACTIONS[1], "1e9", "1Mi")
        return self.maybe(0.8, {"cpu": cpu, "memory": memory})

    def with_resources(self, made):
        spec = made["spec"]
        spec["containers"][0]["resources"] = {self.one("requests", "limits"): self.requests()}
        rare = {"ephemeral-storage": "6Gi", "hugepages-2Mi": "6Mi", "example.com/dongle": "1"}
        spec["containers"].append(container("second", limits=self.maybe(0.15, rare)))
        spec["containers"][1]["resources"].setdefault("limits", {})["memory"] = "1Mi"
        for i in range(self.one(0, 1, 2)):
            helper = container(f"init-{i}", resources={"requests": self.requests()})
            helper |= self.maybe(0.5, {"restartPolicy": "Always"})
            spec.setdefault("initContainers", []).append(helper)
        # The API server can default a pod-level request to less than its rounded parts.
        if self.chance(0.4) and not any(fraction in str(spec) for fraction in FRACTIONS):
            whole = {"cpu": self.one("2100m", "2.5", "3"), "memory": self.one("3100M", "4G")}
            spec["resources"] = {self.one("requests", "limits"): self.maybe(0.7, whole)}

    def with_claims(self, made):
        made["metadata"]["namespace"] = "default"
        names = self.some(self.claims, self.one(1, 2, 3)) + ["gone"] * self.chance(0.03)
        made["spec"].setdefault("volumes", []).extend(mounts(*names))

    def with_ephemeral_claim(self, made):
        made["metadata"]["namespace"] = "default"
        name = made["metadata"]["name"]
        source = {"volumeClaimTemplate": {"spec": claim_spec("dynamic")}}
        made["spec"].setdefault("volumes", []).append({"name": "scratch", "ephemeral": source})
        if self.chance(0.9):
            owner = {"apiVersion": "v1", "kind": "Pod", "name": name, "controller": True}
            if self.chance(0.1) and "nodeName" not in made["spec"]:
                owner["uid"] = "an-earlier-pod"
            self.add_claim(f"{name}-scratch", owner)

    def with_inline_disk(self, made):
        name = self.one("0", "0", "1")
        monitors = self.some(["192.0.2.1:6789", "192.0.2.2:6789"])
        iscsi = {"targetPortal": "192.0.2.1", "iqn": f"iqn.2001-04.com.example:{name}"}
        sources = {
            "iscsi": iscsi | {"lun": self.one(0, 1)},
            "rbd": {"monitors": monitors, "image": name} | self.maybe(0.3, {"pool": "other"}),
        }
        if not self.portable:
            sources["gcePersistentDisk"] = {"pdName": name}
            sources["awsElasticBlockStore"] = {"volumeID": f"vol-{name}"}
        kind = self.one(*sources)
        disk = {"name": "disk", kind: sources[kind] | {"readOnly": self.chance(0.5)}}
        made["spec"].setdefault("volumes", []).append(disk)

    def resize_status(self, spec):
        def statuses(containers):
            return [
                {"name": each["name"], "state": {"running": {}}}
                | self.maybe(0.8, {"resources": {"requests": self.requests()}})
                | self.maybe(0.8, {"allocatedResources": self.requests()})
                for each in containers
            ]

        pending = {"type": "PodResizePending", "status": "True"}
        pending["reason"] = self.one("Infeasible", "Deferred")
        return {
            "phase": "Running",
            "containerStatuses": statuses(spec["containers"]),
            "initContainerStatuses": statuses(spec.get("initContainers", [])),
            "conditions": [pending] * self.chance(0.5),
        }

    def add_pod(self, name, **spec):
        labels = {key: self.one(*values) for key, values in POD_LABELS.items()}
        labels = self.maybe(0.8, labels | {"rev": self.one("1", "2"), "team": self.one("x", "y")})
        namespace = self.one("default", "default", *NAMESPACES)
        made = pod(name, namespace=namespace, labels=labels, **spec)
        made["spec"]["schedulerName"] = "default-scheduler"
        self.objects.append(made)
        return made

    def add_resident(self, name):
        made = self.add_pod(name, node=self.one(*self.nodes * 4, "gone"))
        for step, probability in [
            (self.with_resources, 0.5),
            (self.with_ports, 0.35),
            (self.with_anti_affinity, 0.12),
            (self.with_claims, 0.3),
            (self.with_ephemeral_claim, 0.08),
            (self.with_inline_disk, 0.3),
        ]:
            if self.chance(probability):
                step(made)
        if self.chance(0.08):
            made["status"] = {"phase": self.one("Succeeded", "Failed")}
        elif not self.portable and self.chance(0.4):
            made["status"] = self.resize_status(made["spec"])
        made["metadata"] |= DELETING if self.chance(0.12) else {}

    def add_pending(self, name):
        made = self.add_pod(name)
        steps = [getattr(self, step) for step in dir(self) if step.startswith("with_")]
        weighted = steps + [self.with_claims, self.with_spread] * 2
        for step in dict.fromkeys(self.some(weighted, 3)):
            step(made)
        # Only a pod that fits nowhere has a message to compare.
        if self.chance(0.25):
            made["spec"]["nodeSelector"] = {HOSTNAME: self.one(*self.nodes)}
