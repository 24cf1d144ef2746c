"""The limiter against NVIDIA's own headers, stub library and Python client.

The fake is built on the limiter's declarations, so without these the two could share a mistake."""

import json
import re
import sys

from tests.support.control_plane import run
from tests.support.cuda import API, fetched, functions
from tests.support.nvidia import MIB

TYPES = {
    "cu_uuid": "CUuuid",
    "cu_array_shape": "CUDA_ARRAY_DESCRIPTOR",
    "cu_array3d_shape": "CUDA_ARRAY3D_DESCRIPTOR",
    "cu_location": "CUmemLocation",
    "cu_memory_properties": "CUmemAllocationProp",
    "cu_pool_properties": "CUmemPoolProps",
    "cu_launch_config": "CUlaunchConfig",
    "cu_device_launch": "CUDA_LAUNCH_PARAMS",
    "ml_memory": "nvmlMemory_t",
    "ml_memory_v2": "nvmlMemory_v2_t",
}
PREFIXES = {"CUR": "CUDA", "CUK": "CU", "ML": "NVML"}

# Whatever sounds as if it could take memory or start work.
SUSPECT = re.compile(r"Alloc|Create|Launch|Load|Upload|Import|Instantiate|Retain|Map|Prefetch")
EXEMPT = {
    "has 32-bit pointers, and cannot be used from a 64-bit context": """
        cuMemAlloc cuMemAllocPitch cuArrayCreate cuArray3DCreate""",
    "host memory or host code": """
        cuMemAllocHost cuMemAllocHost_v2 cuMemHostAlloc cuLaunchHostFunc cuLaunchHostFunc_ptsz
        cuLaunchHostFunc_v2 cuLaunchHostFunc_v2_ptsz cuLinkCreate cuLinkCreate_v2""",
    "only asks": """
        cuFuncIsLoaded cuModuleGetLoadingMode cuMemGetAllocationGranularity
        cuMemGetAllocationPropertiesFromHandle cuGraphMemAllocNodeGetParams""",
    "memory that was charged to whoever allocated it": """
        cuImportExternalMemory cuExternalMemoryGetMappedBuffer
        cuExternalMemoryGetMappedMipmappedArray cuMemImportFromShareableHandle
        cuMemPoolImportFromShareableHandle cuMemPoolImportPointer cuMemMapArrayAsync
        cuMemMapArrayAsync_ptsz cuMulticastCreate cuMemPrefetchAsync cuMemPrefetchAsync_ptsz
        cuMemPrefetchAsync_v2 cuMemPrefetchAsync_v2_ptsz cuMemPrefetchBatchAsync
        cuMemPrefetchBatchAsync_ptsz cuMemDiscardAndPrefetchBatchAsync
        cuMemDiscardAndPrefetchBatchAsync_ptsz""",
    "memory that belongs to a graphics API": """
        cuGLMapBufferObject cuGLMapBufferObject_v2 cuGLMapBufferObject_v2_ptds
        cuGLMapBufferObjectAsync cuGLMapBufferObjectAsync_v2 cuGLMapBufferObjectAsync_v2_ptsz
        cuGLSetBufferObjectMapFlags cuGraphicsMapResources cuGraphicsMapResources_ptsz
        cuGraphicsResourceGetMappedEglFrame cuGraphicsResourceGetMappedMipmappedArray
        cuGraphicsResourceGetMappedPointer cuGraphicsResourceGetMappedPointer_v2
        cuGraphicsResourceSetMapFlags cuGraphicsResourceSetMapFlags_v2
        cuGraphicsSubResourceGetMappedArray""",
    "a graph's memory is charged once the graph has run": """
        cuGraphAddMemAllocNode cuGraphUpload cuGraphUpload_ptsz cuGraphInstantiate
        cuGraphInstantiate_v2 cuGraphInstantiateWithFlags cuGraphInstantiateWithParams
        cuGraphInstantiateWithParams_ptsz""",
    "contexts and code, whose size the driver does not tell": """
        cuCtxCreate cuCtxCreate_v2 cuCtxCreate_v3 cuCtxCreate_v4 cuGLCtxCreate cuGLCtxCreate_v2
        cuVDPAUCtxCreate cuVDPAUCtxCreate_v2 cuGreenCtxCreate cuDevicePrimaryCtxRetain cuFuncLoad
        cuLibraryLoadData cuLibraryLoadFromFile cuModuleLoad cuModuleLoadData cuModuleLoadDataEx
        cuModuleLoadFatBinary""",
    "a small object or a description": """
        cuEventCreate cuStreamCreate cuStreamCreateWithPriority cuGreenCtxStreamCreate
        cuGraphCreate cuGraphConditionalHandleCreate cuGraphRetainUserObject cuUserObjectCreate
        cuUserObjectRetain cuImportExternalSemaphore cuSurfObjectCreate cuTexObjectCreate
        cuTexRefCreate cuTensorMapEncodeIm2col cuTensorMapEncodeIm2colWide cuTensorMapEncodeTiled
        cuTensorMapReplaceAddress""",
}


def stub():
    return fetched("cuda/targets/*/lib/stubs/libcuda.so")


def test_whatever_allocates_or_launches_is_wrapped_or_exempt_by_name():
    offered = set(run("nm", "-D", "--defined-only", "--format=just-symbols", stub()).split())
    wrapped = set(functions("CUDA_WRAPPED_FUNCTIONS"))
    exempt = {name for names in EXEMPT.values() for name in names.split()}
    assert set(filter(SUSPECT.search, offered)) - wrapped == exempt
    assert wrapped <= offered

    def base(name):
        return re.sub(r"_v\d+|_pt[sd][sz]", "", name)

    other_forms = {name for name in offered if base(name) in set(map(base, wrapped))} - wrapped
    assert other_forms - exempt == {"cuMemFree", "cuMemGetInfo", "cuDeviceTotalMem"}  # 32-bit too


def claims(header):
    for prefix, rest in re.findall(r"^\s+(CUR|CUK|ML)(_\w+) =", header, re.MULTILINE):
        yield f"(long long){prefix}{rest} == (long long){PREFIXES[prefix]}{rest}"
    for body, ours in re.findall(r"typedef struct \{(.*?)\} (\w+);", header, re.DOTALL):
        theirs = TYPES[ours]
        yield f"sizeof({ours}) == sizeof({theirs})"
        for field in re.findall(r"(\w+)(?:\[\w+\])?[,;]", body):
            yield f"offsetof({ours}, {field}) == offsetof({theirs}, {field})"
            yield f"sizeof((({ours} *)0)->{field}) == sizeof((({theirs} *)0)->{field})"


def their_type(name, since):
    """For CUDA, the name of the type holds the version, so that is checked too."""
    if name.startswith("nvml"):
        return f"__typeof__(&{name})"
    return f"PFN_{re.sub('_v2|_ptsz', '', name)}_v{since}{'_ptsz' * name.endswith('_ptsz')}"


def test_our_declarations_match_nvidias_headers(tmp_path):
    facts = list(claims(API.read_text()))
    assert len(facts) > 130
    rows = functions() | functions("CALLED_FUNCTIONS")
    lines = [
        "#define __CUDA_API_VERSION_INTERNAL",  # declares the older forms too
        "#include <cudaTypedefs.h>",
        f'#include "{fetched("nvml/targets/*/include/nvml.h")}"',
        f'#include "{API}"',
        *(f'_Static_assert({fact}, "{fact}");' for fact in facts),
        *(f"#define {ours} {theirs}" for ours, theirs in TYPES.items()),
        *(f"typedef {their_type(name, since)} their_{name};" for name, since in rows.items()),
        "#define SAME(name, since, ...) _Static_assert(__builtin_types_compatible_p("
        "their_##name, unsigned (*)(__VA_ARGS__)), #name);",
        "WRAPPED_FUNCTIONS(SAME) CALLED_FUNCTIONS(SAME)",
    ]
    (tmp_path / "check.c").write_text("\n".join(lines))
    include = fetched("cuda/targets/*/include/cuda.h").parent
    run("cc", "-fsyntax-only", "-w", f"-I{include}", tmp_path / "check.c")


def test_the_refusals_of_nvidias_stub_reach_the_program(container):
    (container.dir / "libcuda.so.1").symlink_to(stub())
    program = container.spawn(LD_LIBRARY_PATH=container.dir, CUDA_DEVICE_SM_LIMIT=30)
    program.python("setattr(self, 'find', CDLL('libcuda.so.1').__getitem__)")
    stub_library = 34
    assert program.allocate(1)[0] == program.launch(1) == stub_library


CLIENT = """
import json
from pynvml import *
nvmlInit()
cards = [nvmlDeviceGetHandleByIndex(index) for index in (0, 1)]
answers = [nvmlDeviceGetMemoryInfo(card, v) for card in cards for v in (None, nvmlMemory_v2)]
print(json.dumps([[each.total, each.used, each.free] for each in answers]))
"""


def test_nvidias_client_sees_the_share_and_what_other_processes_hold(container):
    container.start().hold(600)
    env = container.env | {"PYTHONPATH": fetched("nvml/**/pynvml.py").parent}
    seen = json.loads(run(sys.executable, "-c", CLIENT, env={k: str(v) for k, v in env.items()}))
    share, whole = [1024, 600, 424], [81559, 79, 81000]
    assert [[size / MIB for size in each] for each in seen] == [share, share, whole, whole]
