"""The library is loaded into every program in the container, and must harm none."""

import os
import re
import shutil

import pytest

from tests.support.control_plane import run
from tests.support.cuda import CC, LIMITER, OUT_OF_MEMORY, fake_driver, fetched, functions

NOT_FOUND = 500


def build(output, source, *flags):
    run(*CC, "-xc", "-", "-xnone", *flags, "-o", output, stdin=source)
    return output


def test_it_exports_only_what_it_wraps():
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIMITER).split()
    assert set(exported) == {*functions(), "dlsym", "__asan_default_options"}


def test_it_needs_only_glibc_2_17():
    headers = run("objdump", "--private-headers", LIMITER)
    needed = {name for name in re.findall(r"NEEDED\s+(\S+)", headers) if "ld-linux" not in name}
    assert needed == {"libc.so.6", "libdl.so.2", "libpthread.so.0"}
    versions = re.findall(r"GLIBC_(\S+)", headers)
    assert max(tuple(map(int, version.split("."))) for version in versions) <= (2, 17)
    assert "RUNPATH" not in headers and "RPATH" not in headers


def test_it_loads_and_limits_on_glibc_2_17_itself(container):
    loader = fetched("glibc-2.17/*/sysroot/lib64/ld-linux-*")
    old = loader.parent
    against_old = [f"--sysroot={old.parent}", f"-B{old.parent}/usr/lib64", f"-L{old}"]
    driver = """unsigned cuDeviceGetCount(int *count) { *count = 1; return 0; }
        unsigned cuDeviceTotalMem_v2(long *bytes, int n) { *bytes = 1L << 40; return n; }"""
    source = """void *dlopen(const char *, int), *dlsym(void *, const char *);
        int printf(const char *, ...);
        int main(void) {
            long bytes = 0;
            void *driver = dlopen("libcuda.so.1", 1);
            unsigned (*total)(long *, int) = dlsym(driver, "cuDeviceTotalMem_v2");
            total(&bytes, 0), printf("%ld", bytes >> 20);
        }"""
    build(container.dir / "libcuda.so.1", driver, *against_old, "-shared", "-fPIC")
    program = build(container.dir / "old", source, *against_old, "-l:libdl.so.2")
    env = {"LD_PRELOAD": str(LIMITER), "CUDA_DEVICE_MEMORY_LIMIT": "300m"}
    assert run(loader, "--library-path", f"{old}:{container.dir}", program, env=env) == "300"


def test_a_program_that_never_uses_cuda_is_left_alone(container):
    program = container.spawn(CUDA_DEVICE_SM_LIMIT="nonsense")
    assert program.address("getpid", None)
    assert program.address("cuMemAlloc_v2", None) is None
    assert program.address("nvmlDeviceGetMemoryInfo", None) is None
    maps = program.python("open('/proc/self/maps').read()")
    assert str(LIMITER) in maps
    assert "libcuda" not in maps and "libnvidia" not in maps
    assert len(program.python("os.listdir('/proc/self/task')")) == 1
    assert not container.ledger.exists()
    assert program.stderr() == ""


def test_a_wrapper_with_no_driver_behind_it_returns_an_error(container):
    source = """#include <stdio.h>
        unsigned cuMemAlloc_v2(void *, size_t), cuLaunch(void *);
        int main(void) { void *p = 0; printf("%u %u", cuMemAlloc_v2(&p, 1), cuLaunch(p)); }"""
    caller = build(container.dir / "caller", source, LIMITER)
    assert run(caller, env={"CUDA_DEVICE_SM_LIMIT": "30"}) == f"{NOT_FOUND} {NOT_FOUND}"


LINK = """#include <dlfcn.h>
    unsigned NAME(void *a, unsigned long b) {
        unsigned (*next)(void *, unsigned long) = dlsym(RTLD_NEXT, "NAME");
        return (next ? next(a, b) : 0) * 10 + DIGIT;
    }"""


def interposer(directory, name, digit):
    source = LINK.replace("NAME", name).replace("DIGIT", str(digit))
    return build(directory / f"{digit}.so", source, "-shared", "-fPIC")


def test_rtld_next_still_starts_from_the_caller(container):
    one, two, three = (interposer(container.dir, "chained", digit) for digit in (1, 2, 3))
    program = container.spawn(LD_PRELOAD=f"{one} {LIMITER} {two} {three}")
    assert program.python("CDLL(None).chained(None, None)") == 321


def test_other_interposers_of_cuda_lead_to_the_limiter_from_either_side(container):
    one, two, three = (interposer(container.dir, "cuMemAlloc_v2", digit) for digit in (1, 2, 3))
    program = container.start(LD_PRELOAD=f"{one} {two} {LIMITER} {three} libcuda.so.1")
    too_much = "cuMemAlloc_v2(byref(c_uint64()), c_uint64(2048 * MIB))"
    assert program.python(f"CDLL(None).{too_much}") == OUT_OF_MEMORY * 100 + 21
    assert program.python(f"CDLL('{three}').{too_much}") == OUT_OF_MEMORY * 10 + 3


def test_dlerror_tells_of_the_programs_own_lookups_only(container):
    source = """#include <dlfcn.h>
        #include <stdio.h>
        int main(void) {
            void *driver = dlopen("libcuda.so.1", RTLD_NOW);
            const char *names[] = {"cuMemAlloc_v2", "nvmlDeviceGetMemoryInfo", "cuNothing"};
            for (int i = 0; i < 3; i++) {
                int found = dlsym(driver, names[i]) != 0;
                printf("%d%d ", found, dlerror() != 0);
            }
        }"""
    env = {"LD_PRELOAD": str(LIMITER), "LD_LIBRARY_PATH": str(fake_driver())}
    assert run(build(container.dir / "prober", source), env=env) == "10 01 01 "


def test_a_program_built_with_addresssanitizer_still_starts(tmp_path):
    source = '#include <stdio.h>\nint main(void) { printf("ran"); }'
    program = build(tmp_path / "sanitized", source, "-fsanitize=address")
    assert run(program, env={"LD_PRELOAD": str(LIMITER)}) == "ran"


def test_get_proc_address_gives_the_form_that_was_asked_for(container):
    program = container.start()
    for name, version, flags, expected in [
        ("cuLaunchKernel", 12000, 0, "cuLaunchKernel"),
        ("cuLaunchKernel", 12000, 2, "cuLaunchKernel_ptsz"),
        ("cuMemAlloc", 12000, 2, "cuMemAlloc_v2"),
        ("cuGetProcAddress", 11030, 0, "cuGetProcAddress"),
        ("cuGetProcAddress", 12000, 0, "cuGetProcAddress_v2"),
        ("cuLaunchKernel", 6000, 2, "cuLaunchKernel_ptsz"),  # the driver's word counts
    ]:
        assert program.proc_address(name, version, flags) == program.address(expected, str(LIMITER))
    assert program.proc_address("cuNothing", 12000) is None


def test_a_form_newer_than_the_limiter_is_passed_on_with_a_warning(container):
    program = container.start()
    assert program.proc_address("cuMemAlloc", 99000) == program.address("cuMemAlloc_v3")
    assert "cuMemAlloc_v3 is newer than this limiter" in program.stderr()


def test_an_address_that_the_driver_does_not_export_is_limited_too(container):
    program = container.start("cuGetProcAddress_v2", FAKE_CUDA_INNER_ADDRESSES=1)
    assert program.allocate(1025)[0] == OUT_OF_MEMORY


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, for chroot")
def test_ld_so_preload_limits_a_program_with_no_environment_at_all(container):
    source = """#include <stdio.h>
        unsigned cuInit(unsigned), cuDeviceTotalMem_v2(size_t *, int);
        int putenv(char *);
        int main(void) {
            size_t bytes = 0;
            putenv("FAKE_CUDA_STATE=/cards"), cuInit(0), cuDeviceTotalMem_v2(&bytes, 0);
            printf("%zu", bytes >> 20);
        }"""
    root, driver = container.dir, fake_driver() / "libcuda.so.1"
    program = build(root / "program", source, driver, f"-Wl,-rpath,{driver.parent}")
    for path in {*re.findall(r"(/\S+) \(", run("ldd", program, LIMITER)), str(LIMITER)}:
        os.makedirs(f"{root}{os.path.dirname(path)}", exist_ok=True)
        shutil.copy(path, f"{root}{path}")
    (root / "etc").mkdir()
    (root / "etc/ld.so.preload").write_text(f"{LIMITER}\n")
    with open(f"{root}{LIMITER}.conf", "w") as file:
        file.write("CUDA_DEVICE_MEMORY_LIMIT=300m")
    assert run(shutil.which("chroot"), root, "/program", env={}) == "300"
