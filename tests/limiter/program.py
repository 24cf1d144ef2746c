"""A CUDA program that does as it is told: a line of JSON names a method, and a line answers.

It runs on the fake driver and on a real one, so it uses only the standard library."""

import ctypes
import json
import os
import random
import re
import struct
import sys
import threading
import time
from ctypes import CDLL, CFUNCTYPE, byref, c_uint, c_uint64, c_void_p
from functools import cache

MIB = 1 << 20
ON_DEVICE, PINNED, FLOAT = 1, 1, 0x20
FREES = {
    "cuArray": "cuArrayDestroy",
    "cuMipmappedArray": "cuMipmappedArrayDestroy",
    "cuMemCreate": "cuMemRelease",
    "cuMemAllocAsync_ptsz": "cuMemFreeAsync_ptsz",
    "cuMemAllocAsync": "cuMemFreeAsync",
    "cuMemAllocFromPoolAsync_ptsz": "cuMemFreeAsync_ptsz",
    "cuMemAllocFromPoolAsync": "cuMemFreeAsync",
    "cuMemAlloc": "cuMemFree_v2",
}


def words(arguments):
    return [c_uint64(each) if isinstance(each, int) else each for each in arguments]


class Program:
    # What the fake wants to see. A real kernel replaces it.
    shape = (1, 2, 3, 4, 5, 6, 7)
    parameters, extra = 8, 9

    def begin(self, route="dlsym", device=0):
        self.route, self.device = route, device
        self.driver = CDLL("libcuda.so.1")
        self.find = cache(self.find)
        self.must("cuInit", 0)
        self.context = self.make("cuDevicePrimaryCtxRetain", device)
        self.must("cuCtxSetCurrent", self.context)

    def find(self, name):
        """By the chosen route, where the fake offers it that way."""
        address = None
        if self.route == "link":
            linked = CDLL("linked.so")
            if hasattr(linked, f"to_{name}"):
                address = c_void_p.in_dll(linked, f"to_{name}").value
        elif self.route != "dlsym":
            base, flags = re.sub("_v2|_ptsz", "", name), 2 * name.endswith("_ptsz")
            address = self.proc_address(base, 12000, flags, self.route)
        return CFUNCTYPE(c_uint)(address) if address else self.driver[name]

    def proc_address(self, name, version, flags=0, through="cuGetProcAddress_v2"):
        """As the runtime does, it first asks for the function that it asks with."""
        found, asker = c_void_p(), self.driver[through]
        asker(b"cuGetProcAddress", byref(found), 12000 if "v2" in through else 11030, None, None)
        asker = CFUNCTYPE(c_uint)(found.value)
        asker(name.encode(), byref(found), version, c_uint64(flags), None)
        return found.value

    def address(self, name, library="libcuda.so.1"):
        function = getattr(CDLL(library), name, None)
        return function and ctypes.cast(function, c_void_p).value

    def call(self, name, *arguments):
        return self.find(name)(*words(arguments))

    def must(self, name, *arguments):
        result = self.call(name, *arguments)
        assert result == 0, f"{name} returned {result}"

    def attempt(self, name, *arguments):
        """For a function whose first parameter is its output."""
        made = c_uint64()
        return self.call(name, byref(made), *arguments), made.value

    def make(self, name, *arguments):
        result, made = self.attempt(name, *arguments)
        assert result == 0, f"{name} returned {result}"
        return made

    def python(self, source):
        return eval(source, globals(), {"self": self})

    def pool(self, place=ON_DEVICE, device=0, kind=PINNED, name="cuMemPoolCreate"):
        if name == "cuMemPoolCreate":
            return self.make(name, struct.pack("IIIi72x", kind, 0, place, device))
        return self.make(name, struct.pack("Ii", place, device), kind)

    def keep_freed_memory(self, pool):
        self.must("cuMemPoolSetAttribute", pool, 4, byref(c_uint64(2**64 - 1)))

    def array(self, width, height, depth, form, channels, flags=0, levels=1):
        shape = struct.pack("NNNIII4x", width, height, depth, form, channels, flags)
        return self.attempt("cuMipmappedArrayCreate", shape, levels)

    def pitched(self, width, height, element_bytes):
        return self.attempt("cuMemAllocPitch_v2", byref(c_uint64()), width, height, element_bytes)

    def allocate(self, mib, name="cuMemAlloc_v2", pool=None, stream=0, place=None):
        """The result, and what to free."""
        size = mib * MIB
        if "Pitch" in name:
            return self.pitched(1000, mib * 1024, 4)
        if "Array" in name:
            shape = struct.pack("NNNIII4x", 1024, 64, mib, FLOAT, 4, 0)
            flat = struct.pack("NNII", 16384, 4 * mib, FLOAT, 4)
            return self.attempt(name, flat if name == "cuArrayCreate_v2" else shape, 1)
        if name == "cuMemCreate":
            properties = struct.pack("IIIi16x", PINNED, 0, *(place or (ON_DEVICE, self.device)))
            return self.attempt(name, size, properties, 0)
        if "FromPool" in name:
            pool = pool or self.make("cuDeviceGetDefaultMemPool", self.device)
            return self.attempt(name, size, pool, stream)
        return self.attempt(name, size, 1 if "Managed" in name else stream)

    def hold(self, mib, name="cuMemAlloc_v2", **how):
        result, made = self.allocate(mib, name, **how)
        assert result == 0, f"{name} of {mib} MiB returned {result}"
        return made

    def free(self, made, name="cuMemAlloc_v2"):
        self.must(next(free for start, free in FREES.items() if name.startswith(start)), made, 0)
        if "Async" in name:
            self.must("cuCtxSynchronize")

    def memory(self):
        """Free and total, in MiB."""
        free, total = c_uint64(), c_uint64()
        self.must("cuMemGetInfo_v2", byref(free), byref(total))
        return free.value / MIB, total.value / MIB

    def room(self):
        return self.memory()[0]

    def race(self, seed, names, rounds, threads):
        """Returns how many requests were granted, and how many refused."""
        results = []

        def work(chance):
            self.must("cuCtxSetCurrent", self.context)
            for _ in range(rounds):
                name = chance.choice(names)
                result, made = self.allocate(32 * chance.randint(4, 16), name)
                os.sched_yield()
                if result == 0:
                    self.free(made, name)
                results.append(result)

        self.in_threads(work, [random.Random(seed * threads + n) for n in range(threads)])
        return results.count(0), results.count(2)

    def in_threads(self, work, inputs):
        threads = [threading.Thread(target=work, args=(each,)) for each in inputs]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def launch(self, work, name="cuLaunchKernel", stream=0):
        if "KernelEx" in name:
            config = struct.pack("7IPPI4x", *self.shape, stream, 0, 0)
            return self.call(name, config, work, self.parameters, self.extra)
        if "MultiDevice" in name:
            return self.call(name, struct.pack("P7IPP", work, *self.shape, stream, 0), 1, 0)
        if "Kernel" in name:
            return self.call(name, work, *self.shape, stream, self.parameters, self.extra)
        if "Grid" in name:
            return self.call(name, work, 1, 2, stream)
        return self.call(name, work, stream)

    def load(self, works, name="cuLaunchKernel", streams=(0,), sync=False, think_s=0, seconds=30):
        """Launches each work on each stream, over and over. Returns how many it launched."""
        self.must("cuCtxSetCurrent", self.context)
        launches, deadline = 0, time.monotonic() + seconds
        while time.monotonic() < deadline:
            for work in works:
                for stream in streams:
                    assert self.launch(work, name, stream) == 0
                    launches += 1
            if sync:
                self.must("cuCtxSynchronize")
            if think_s:
                time.sleep(think_s)
        self.must("cuCtxSynchronize")
        return launches

    def load_in_threads(self, works, streams):
        self.in_threads(lambda stream: self.load(works, streams=[stream]), streams)

    def real_kernel(self, ptx):
        """Its function `spin`, which then launches as one thread with no parameters."""
        self.shape, self.parameters, self.extra = (1, 1, 1, 1, 1, 1, 0), 0, 0
        return self.make(
            "cuModuleGetFunction", self.make("cuModuleLoadData", ptx.encode()), b"spin"
        )

    def in_child(self, *calls):
        """Forks, and returns what the child's last call returned."""
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            answers = [getattr(self, method)(*args) for method, *args in calls]
            os.write(writer, json.dumps(answers[-1]).encode())
            os._exit(0)
        os.close(writer)
        os.waitpid(child, 0)
        return json.loads(os.read(reader, 4096))

    def leave_child(self):
        """Forks a child that lives until the test closes its input."""
        if os.fork() == 0:
            os.read(0, 1)
            os._exit(0)

    def restart(self):
        print("null", flush=True)
        os.execv(sys.executable, [sys.executable, "-S", __file__])


if __name__ == "__main__":
    program = Program()
    for line in sys.stdin:
        method, args, named = json.loads(line)
        print(json.dumps(getattr(program, method)(*args, **named)), flush=True)
