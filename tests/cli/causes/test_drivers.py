"""A GPU node offers nothing because of its driver, its container runtime or a validator."""

import pytest

from tests.cli.causes.stacks import (
    AMD_PCI,
    AWAITS_DRIVER,
    AWAITS_TOOLKIT,
    GAUDI_PCI,
    GKE_L4,
    GPU,
    NVIDIA_PCI,
    OPERATED,
    VALIDATOR,
    Cluster,
    Operator,
    State,
    name_of,
    taint,
    tolerate,
)
from tests.cli.clinic import ref
from tests.cli.offline import resource
from tests.support.objects import container

HOOK = (
    "failed to create containerd task: failed to create shim task: OCI runtime create failed: "
    "runc create failed: unable to start container process: error during container init: "
    "error running hook #0: exit status 1, stderr: nvidia-container-cli: "
)
NO_STRATEGY = """\
E0302 11:59:00.421956 1 factory.go:112] Incompatible strategy detected auto
E0302 11:59:00.421965 1 factory.go:113] If this is a GPU node, did you configure the NVIDIA \
Container Toolkit?
E0302 11:59:00.442750 1 main.go:173] error starting plugins: invalid device discovery strategy"""
NO_AMDGPU = (
    "F0302 11:59:00.1 1 amdgpu.go:150] amdgpu driver unavailable: "
    "stat /sys/module/amdgpu/drivers/: no such file or directory"
)


@pytest.fixture
def cluster():
    return Cluster()


def on_a_new_node(cluster, vendor, labels, state, **fields):
    gpu = cluster.node("gpu-1", labels)
    plugin = cluster.plugin(vendor, nodeSelector=labels, **fields)
    return [gpu, plugin, cluster.pod(plugin, gpu, state)]


DRIVERLESS = {
    "rocm": ("rocm", AMD_PCI, "amd.com/gpu", State("crashes", log=NO_AMDGPU), "driver unavailable"),
    "gaudi": (
        "gaudi",
        GAUDI_PCI,
        "habana.ai/gaudi",
        State(
            "crashes", log='{"level":"ERROR","msg":"failed to initialize HLML: driver not loaded"}'
        ),
        "HLML",
    ),
    "hook-without-logs": (
        "nvidia",
        NVIDIA_PCI,
        GPU,
        State(
            "crashes",
            message=HOOK + "initialization error: nvml error: driver not loaded: unknown",
            ending="StartError",
        ),
        "driver not loaded",
    ),
    "gke-idles": (
        "gke",
        GKE_L4 | {"cloud.google.com/gke-gpu-driver-version": "disabled"},
        GPU,
        State(
            "runs",
            log="I0302 11:59:55.1 1 nvidia_gpu.go:120] nvidiaGPUManager.CheckDevicePaths() failed: "
            "stat /dev/nvidiactl: no such file or directory",
        ),
        "/dev/nvidiactl",
    ),
}


@pytest.mark.parametrize("case", DRIVERLESS)
def test_a_plugin_without_an_operator_finds_no_driver(cluster, case):
    vendor, labels, name, state, evidence = DRIVERLESS[case]
    culprits = on_a_new_node(cluster, vendor, labels, state)
    cluster.finds("driver-not-ready", culprits, cluster.app({name: 1}), evidence)


@pytest.mark.parametrize(
    ("state", "evidence"),
    [
        (
            State("ImagePullBackOff", message='Back-off pulling image "driver:550-rhcos4.18"'),
            "Pull",
        ),
        (
            State(
                "crashes",
                log="modprobe: ERROR: could not insert 'nvidia': Key was rejected by service\n"
                "Stopping NVIDIA persistence daemon...\nUnloading NVIDIA driver kernel modules...\n"
                "Unmounting NVIDIA driver rootfs...",
            ),
            "Key was rejected",
        ),
        (State("hangs"), "nvidia-driver"),
    ],
    ids=["no-image", "secure-boot", "never-ready"],
)
def test_a_driver_that_fails_on_three_openshift_nodes_is_one_finding(cluster, state, evidence):
    operator = Operator(
        cluster, namespace="nvidia-gpu-operator", driver="nvidia-driver-daemonset-418.94.2025-0"
    )
    nodes = [cluster.node(f"gpu-{i}", OPERATED) for i in range(3)]
    drivers = [operator.start(each, driver=state, **AWAITS_DRIVER)["driver"] for each in nodes]
    finding = cluster.finds("driver-not-ready", drivers, cluster.app({GPU: 1}), evidence)
    assert set(map(ref, nodes)) <= set(finding["affected"] + finding["culprits"])


def test_gkes_installer_crashes_in_the_plugins_own_pod_without_logs(cluster):
    gpu = cluster.node("gpu-1", GKE_L4, taints=[taint(GPU, "present")])
    installer = container("nvidia-driver-installer", image="cos-nvidia-installer:fixed")
    plugin = cluster.plugin("gke", init=[installer], nodeSelector=GKE_L4)
    failing = cluster.pod(plugin, gpu, State("crashes", installer["name"]))
    app = cluster.app({GPU: 1}, kind="Job", tolerations=tolerate(GPU), nodeSelector=GKE_L4)
    cluster.finds("driver-not-ready", [gpu, failing], app, installer["name"])


def test_a_dra_driver_waits_for_the_kernel_driver(cluster):
    log = (
        "/driver-root (/ on host): nvidia-smi: not found, libnvidia-ml.so.1: not found\n"
        "Check failed. Has the NVIDIA GPU driver been set up?"
    )
    check = container("init-container", image="nvcr.io/nvidia/k8s-dra-driver-gpu:v25.8.0")
    state = State("hangs", check["name"], log)
    culprits = on_a_new_node(cluster, "dra", NVIDIA_PCI, state, init=[check])
    cluster.finds("driver-not-ready", culprits, cluster.dra_app())


def test_amds_module_loader_fails_so_no_plugin_is_started(cluster):
    gpu = cluster.node("gpu-1", AMD_PCI)
    spec = {"driver": {"enable": True, "version": "6.3.3"}, "selector": AMD_PCI}
    config = cluster.add(resource("amd.com/v1alpha1", "DeviceConfig", "mi", "amd", spec=spec))
    loaded = {"kmm.node.kubernetes.io/amd.mi.ready": ""}
    cluster.plugin("rocm", namespace="amd", owner=config, nodeSelector=AMD_PCI | loaded)
    modules = cluster.add(resource("kmm.sigs.x-k8s.io/v1beta1", "NodeModulesConfig", "gpu-1"))
    image = "docker.io/rocm/kernel-module-management-worker:v1.3.0"
    log = "modprobe: ERROR: could not insert 'amdgpu': Unknown symbol in module"
    worker = cluster.lone(
        "kmm-worker-gpu-1-mi", modules, gpu, State("crashes", log=log), "amd", "worker", image
    )
    app = cluster.app({"amd.com/gpu": 1})
    cluster.finds("driver-not-ready", [gpu, worker, config], app, "could not insert")


def test_a_missing_host_driver_is_deeper_than_the_validator_that_reports_it(cluster):
    gpu = cluster.node("gpu-1", OPERATED)
    log = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."
    failing = State("crashes", "driver-validation", log)
    pods = Operator(cluster, without=["driver"]).start(
        gpu, toolkit=failing, validator=failing, plugin=AWAITS_TOOLKIT
    )
    app = cluster.app({GPU: 1})
    cluster.finds("driver-not-ready", [gpu, pods["validator"]], app, "couldn't communicate")


RUNTIMELESS = {
    "k3s": ("nvidia", {"node.kubernetes.io/instance-type": "k3s"} | NVIDIA_PCI, "crashes"),
    "hami": ("hami", {"gpu": "on"}, "crashes"),
    "eks-idles": ("nvidia", {"node.kubernetes.io/instance-type": "g5.2xlarge"}, "runs"),
}


@pytest.mark.parametrize("case", RUNTIMELESS)
def test_a_plugin_is_given_no_libraries(cluster, case):
    vendor, labels, how = RUNTIMELESS[case]
    lines = NO_STRATEGY.splitlines()
    if how == "runs":
        lines[-1] = "I0302 11:59:00.5 1 main.go:381] No devices found. Waiting indefinitely."
    culprits = on_a_new_node(cluster, vendor, labels, State(how, log="\n".join(lines)))
    cluster.finds("runtime-not-configured", culprits, cluster.app({GPU: 1}), "factory.go")


def test_a_plugin_on_every_node_of_an_unlabelled_cluster_is_given_no_libraries(cluster):
    other = cluster.node("tower")
    plugin = cluster.plugin("nvidia")
    log = (
        "2026/03/02 11:00:00 Failed to initialize NVML: could not load NVML library.\n"
        "2026/03/02 11:00:00 If this is a GPU node, did you set the docker default runtime to "
        "`nvidia`?"
    )
    pods = [cluster.pod(plugin, on, State("runs", log=log)) for on in (cluster.cpu_node, other)]
    cluster.finds("runtime-not-configured", [other, plugin, *pods], cluster.app({GPU: 1}), "NVML")


@pytest.mark.parametrize(
    "refusal",
    [
        'failed to get sandbox runtime: no runtime for "nvidia" is configured',
        "failed to find runtime handler nvidia from runtime list map[crun:0xc0003 runc:0xc0004]",
        'RuntimeHandler "nvidia" not supported',
    ],
    ids=["talos", "cri-o", "cri-dockerd"],
)
def test_the_runtime_lacks_the_plugins_handler(cluster, refusal):
    cluster.add(resource("node.k8s.io/v1", "RuntimeClass", "nvidia", handler="nvidia"))
    state = State("ContainerCreating")
    culprits = on_a_new_node(cluster, "nvidia", NVIDIA_PCI, state, runtimeClassName="nvidia")
    message = f"Failed to create pod sandbox: rpc error: code = Unknown desc = {refusal}"
    cluster.event(culprits[-1], "FailedCreatePodSandBox", message)
    cluster.finds("runtime-not-configured", culprits, cluster.app({GPU: 1}), refusal)


def test_the_plugins_runtime_class_was_never_made(cluster):
    gpu = cluster.node("gpu-1", NVIDIA_PCI)
    plugin = cluster.plugin("nvidia", nodeSelector=NVIDIA_PCI, runtimeClassName="nvidia")
    plugin["status"] |= {"desiredNumberScheduled": 1, "numberUnavailable": 1}
    refusal = 'is forbidden: pod rejected: RuntimeClass "nvidia" not found'
    cluster.event(plugin, "FailedCreate", f'Error creating: pods "{name_of(plugin)}-" {refusal}')
    cluster.finds("runtime-not-configured", [gpu, plugin], cluster.app({GPU: 1}), "RuntimeClass")


def test_a_workload_cannot_start_on_a_node_that_offers_gpus(cluster):
    gpu = cluster.node("gpu-1", NVIDIA_PCI, {GPU: 2})
    cluster.pod(cluster.plugin("nvidia", nodeSelector=NVIDIA_PCI), gpu)
    message = (
        "failed to generate spec: CDI device injection failed: "
        "unresolvable CDI devices nvidia.com/gpu=GPU-5c1f"
    )
    app = cluster.app({GPU: 1}, [gpu], state=State("CreateContainerError", message=message))
    cluster.finds("runtime-not-configured", [gpu], app, "unresolvable CDI devices")


def test_a_toolkit_that_set_up_the_wrong_containerd_looks_well(cluster):
    gpu = cluster.node("gpu-1", OPERATED | {"microk8s.io/cluster": "true"})
    pods = Operator(cluster).start(
        gpu,
        validator=State("PodInitializing", "driver-validation"),
        plugin=State("PodInitializing", "toolkit-validation"),
    )
    refusal = 'Failed to create pod sandbox: no runtime for "nvidia" is configured'
    for operand in ("validator", "plugin"):
        cluster.event(pods[operand], "FailedCreatePodSandBox", refusal)
    app = cluster.app({GPU: 1})
    cluster.finds("runtime-not-configured", [gpu, pods["toolkit"]], app, "no runtime")


def test_a_toolkit_that_is_off_is_deeper_than_the_validator_that_misses_it(cluster):
    gpu = cluster.node("gpu-1", OPERATED)
    log = 'error="exec: \\"nvidia-smi\\": executable file not found in $PATH"\ntoolkit is not ready'
    operator = Operator(cluster, without=["toolkit"])
    failing = State("crashes", "toolkit-validation", log)
    operator.start(gpu, validator=failing, plugin=AWAITS_TOOLKIT)
    app = cluster.app({GPU: 1})
    cluster.finds("runtime-not-configured", [gpu, operator.policy], app, "nvidia-smi")


@pytest.mark.parametrize(
    "error", ["system not yet initialized", "no CUDA-capable device is detected"]
)
def test_the_cuda_check_fails_in_a_pod_of_its_own(cluster, error):
    gpu = cluster.node("gpu-1", OPERATED, {GPU: 8})
    operator = Operator(cluster)
    polling = 'level=info msg="pod nvidia-cuda-validator-x7k20 is curently in Pending phase"'
    pods = operator.start(gpu, validator=State("crashes", "cuda-validation", polling))
    log = f"Failed to allocate device vector A (error code {error})!"
    check = cluster.lone(
        "nvidia-cuda-validator",
        operator.policy,
        gpu,
        State("crashes", "cuda-validation", log),
        "gpu-operator",
        "nvidia-cuda-validator",
        VALIDATOR,
        initContainers=[container("cuda-validation", image=VALIDATOR)],
    )
    cluster.finds("validator-failing", [check, pods["validator"]], gpu, error)


@pytest.mark.parametrize(
    ("state", "evidence"),
    [
        (State("crashes", "toolkit-validation"), "toolkit-validation"),
        (
            State(
                "crashes",
                "driver-validation",
                'level=info msg="Detected pre-installed driver on the host"\n'
                'level=info msg="Error: error validating driver installation: error creating '
                "symlink creator: failed to load NVIDIA kernel modules: failed to load module "
                'nvidia-modeset: exit status 1"',
            ),
            "symlink",
        ),
        (State("ImagePullBackOff", "driver-validation"), "ImagePullBackOff"),
    ],
    ids=["no-logs", "symlinks", "no-image"],
)
def test_a_validator_holds_back_the_plugin_on_two_nodes(cluster, state, evidence):
    operator = Operator(cluster, without=["driver", "toolkit"] if state.log else [])
    nodes = [cluster.node(f"gpu-{i}", OPERATED | {f"{GPU}.count": "1"}) for i in range(2)]
    if state.how == "ImagePullBackOff":
        validator = operator.sets["validator"]["spec"]["template"]["spec"]
        validator["initContainers"][0] = container(state.container, image="mirror.invalid/check")
    pods = [operator.start(each, validator=state, plugin=AWAITS_TOOLKIT) for each in nodes]
    culprits = [each["validator"] for each in pods]
    cluster.finds("validator-failing", culprits, cluster.app({GPU: 1}), evidence)


def test_a_plugin_that_fails_for_no_visible_reason_is_not_blamed_on_the_driver(cluster):
    gpu = cluster.node("gpu-1", OPERATED)
    pods = Operator(cluster).start(
        gpu,
        validator=State("crashes", "plugin-validation", "GPU resources are not yet discovered"),
        plugin=State("crashes", ending="OOMKilled"),
    )
    cluster.finds("device-plugin-failing", [pods["plugin"]], cluster.app({GPU: 1}), "OOMKilled")


@pytest.mark.parametrize("age", [2, 6])
def test_a_node_that_is_still_building_its_driver_is_healthy(cluster, age):
    gpu = cluster.node("gpu-1", OPERATED, age=age)
    building = State("hangs", log="Compiling NVIDIA driver kernel modules...")
    pods = Operator(cluster).start(gpu, age=age, driver=building, **AWAITS_DRIVER)
    refusal = 'Failed to create pod sandbox: no runtime for "nvidia" is configured'
    cluster.event(pods["plugin"], "FailedCreatePodSandBox", refusal, since=age)
    cluster.app({GPU: 1}, age=age + 2)
    cluster.is_healthy()


@pytest.mark.parametrize(
    ("vendor", "name", "log"),
    [("nvidia", GPU, NO_STRATEGY), ("rocm", "amd.com/gpu", NO_AMDGPU)],
    ids=["nvidia", "rocm"],
)
def test_a_plugin_that_crashes_only_where_there_is_no_gpu_is_healthy(cluster, vendor, name, log):
    gpu = cluster.node("gpu-1", offers={name: 2})
    plugin = cluster.plugin(vendor)
    cluster.pod(plugin, gpu)
    cluster.pod(plugin, cluster.cpu_node, State("crashes", log=log))
    cluster.app({name: 1}, [gpu])
    cluster.is_healthy()


def test_errors_from_before_the_driver_came_up_are_healthy(cluster):
    gpu = cluster.node("gpu-1", NVIDIA_PCI, {GPU: 1})
    plugin = cluster.pod(cluster.plugin("nvidia", nodeSelector=NVIDIA_PCI), gpu, age=30)
    plugin["status"]["containerStatuses"][0]["restartCount"] = 5
    log = f"kube-system/{name_of(plugin)}/nvidia-device-plugin-ctr.previous"
    cluster.logs[log] = "Failed to initialize NVML: Driver Not Loaded\n"
    cluster.app({GPU: 1}, [gpu], age=20)
    cluster.is_healthy()


def test_a_node_whose_cards_are_passed_to_virtual_machines_is_healthy(cluster):
    labels = NVIDIA_PCI | {f"{GPU}.present": "true", f"{GPU}.workload.config": "vm-passthrough"}
    cluster.node("vm-1", labels, {"nvidia.com/GA102GL_A10": 2})
    gpu = cluster.node("gpu-1", OPERATED, {GPU: 2})
    Operator(cluster, sandboxWorkloads={"enabled": True}).start(gpu)
    cluster.app({GPU: 1}, [gpu])
    cluster.is_healthy()
