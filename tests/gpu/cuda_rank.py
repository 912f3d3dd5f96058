"""A rank that talks to NVIDIA's driver itself, and so needs no toolkit. Its arguments are steps."""

import ctypes
import json
import os
import sys
import time
import uuid
from ctypes import byref, c_int, c_size_t, c_void_p

NO_DEVICE = 100
ENDLESS_KERNEL = b"""
.version 6.0
.target sm_50
.address_size 64
.global .u32 never;
.visible .entry spin() {
    .reg .u32 value;
    .reg .pred unset;
again:
    ld.volatile.global.u32 value, [never];
    setp.eq.u32 unset, value, 0;
    @unset bra again;
    ret;
}
"""

cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    if status := getattr(cuda, name)(*arguments):
        sys.exit(f"{name} has failed with {status}")


def uuid_of(device):
    raw = ctypes.create_string_buffer(16)
    call("cuDeviceGetUuid", raw, device)
    return f"GPU-{uuid.UUID(bytes=raw.raw)}"


def look():
    """Prints the devices that CUDA shows, and those that brood names."""
    count = c_int()
    if cuda.cuInit(0) != NO_DEVICE:
        call("cuDeviceGetCount", byref(count))
    seen = [uuid_of(device) for device in range(count.value)]
    print(json.dumps({"seen": seen, "named": os.environ.get("BROOD_GPUS")}), flush=True)


def use():
    context = c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", byref(context), 0)
    call("cuCtxSetCurrent", context)


def fill():
    """Takes more than half of the memory, and so fails while another rank has done the same."""
    use()
    total = c_size_t()
    call("cuDeviceTotalMem_v2", byref(total), 0)
    call("cuMemAlloc_v2", byref(c_void_p()), c_size_t(total.value * 6 // 10))
    print("filled", flush=True)


def spin():
    """Waits inside CUDA for a kernel that never ends."""
    module, kernel = c_void_p(), c_void_p()
    call("cuModuleLoadData", byref(module), ENDLESS_KERNEL)
    call("cuModuleGetFunction", byref(kernel), module, b"spin")
    call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
    print("spinning", flush=True)
    call("cuCtxSynchronize")


def pause():
    time.sleep(1)


for step in sys.argv[1:]:
    globals()[step]()
