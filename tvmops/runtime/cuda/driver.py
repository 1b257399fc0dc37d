"""The few functions of the CUDA driver that tvmops needs."""

from __future__ import annotations

import ctypes
import functools
from ctypes import c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

LIBRARY = "libcuda.so.1"
# Device attributes, numbered as in cuda.h.
L2_CACHE_SIZE, MULTIPROCESSOR_COUNT, COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = 38, 16, 75, 76
OUT_OF_MEMORY, NOT_INITIALIZED, NO_DEVICE = 2, 3, 100
INVALID_IMAGE, NO_BINARY_FOR_GPU, INVALID_PTX, UNSUPPORTED_PTX_VERSION = 200, 209, 218, 222
INVALID_SOURCE, NOT_READY, NOT_SUPPORTED = 300, 600, 801
REFUSALS = INVALID_IMAGE, NO_BINARY_FOR_GPU, INVALID_PTX, UNSUPPORTED_PTX_VERSION, INVALID_SOURCE  # of a module
DISABLE_TIMING = 2  # of an event
_OLDEST = 12000

SIGNATURES: dict[str, tuple[Any, ...]] = {
    "cuInit": (c_uint,),
    "cuDriverGetVersion": (c_void_p,),
    "cuGetErrorString": (c_int, c_void_p),
    "cuDeviceGetCount": (c_void_p,),
    "cuDeviceGet": (c_void_p, c_int),
    "cuDeviceGetName": (c_char_p, c_int, c_int),
    "cuDeviceGetAttribute": (c_void_p, c_int, c_int),
    "cuDeviceTotalMem_v2": (c_void_p, c_int),
    "cuDevicePrimaryCtxRetain": (c_void_p, c_int),
    "cuCtxPushCurrent_v2": (c_void_p,),
    "cuCtxPopCurrent_v2": (c_void_p,),
    "cuCtxSynchronize": (),
    "cuStreamSynchronize": (c_void_p,),
    "cuMemAlloc_v2": (c_void_p, c_size_t),
    "cuMemFree_v2": (c_uint64,),
    "cuMemcpyHtoDAsync_v2": (c_uint64, c_void_p, c_size_t, c_void_p),
    "cuMemcpyDtoHAsync_v2": (c_void_p, c_uint64, c_size_t, c_void_p),
    "cuMemcpyDtoDAsync_v2": (c_uint64, c_uint64, c_size_t, c_void_p),
    "cuModuleLoadData": (c_void_p, c_char_p),
    "cuModuleGetFunction": (c_void_p, c_void_p, c_char_p),
    "cuModuleUnload": (c_void_p,),
    "cuEventCreate": (c_void_p, c_uint),
    "cuEventRecord": (c_void_p, c_void_p),
    "cuEventQuery": (c_void_p,),
    "cuEventDestroy_v2": (c_void_p,),
    "cuStreamWaitEvent": (c_void_p, c_void_p, c_uint),
    "cuEventElapsedTime": (c_void_p, c_void_p, c_void_p),  # its second version came only with CUDA 12.8
    "cuLaunchKernel": (c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p),
    "cuGraphCreate": (c_void_p, c_uint),
    "cuGraphAddKernelNode_v2": (c_void_p, c_void_p, c_void_p, c_size_t, c_void_p),
    "cuGraphInstantiateWithFlags": (c_void_p, c_void_p, c_uint64),
    "cuGraphExecKernelNodeSetParams_v2": (c_void_p, c_void_p, c_void_p),
    "cuGraphLaunch": (c_void_p, c_void_p),
    "cuGraphExecDestroy": (c_void_p,),
    "cuGraphDestroy": (c_void_p,),
}
_OLD_DRIVER = "The driver may be older than the compiler. Update it, or install an NVRTC that is no newer than it."
_CURES = {
    NOT_INITIALIZED: "CUDA does not survive a fork. Start child processes with multiprocessing's 'spawn' method.",
    NO_DEVICE: "Check that nvidia-smi lists a card, and that CUDA_VISIBLE_DEVICES does not hide it.",
    **dict.fromkeys(REFUSALS, _OLD_DRIVER),
}


class CudaError(RuntimeError):
    """A call to the driver failed with `status`."""

    status = 0


def _lacking() -> Any:
    return ctypes.CFUNCTYPE(c_int)(lambda: NOT_SUPPORTED)


class Driver:
    """`library` has `SIGNATURES` under their names with `prefix` before them. One that it lacks fails when called."""

    def __init__(self, library: ctypes.CDLL, prefix: str = "") -> None:
        self.library = library
        self.functions = {name: getattr(library, prefix + name, None) or _lacking() for name in SIGNATURES}
        for name, function in self.functions.items():
            function.argtypes, function.restype = SIGNATURES[name], c_int
        self.call("cuInit", 0)
        self.version: int = self.ask(c_int, "cuDriverGetVersion")  # 12080 is CUDA 12.8
        if self.version < _OLDEST:
            raise RuntimeError(
                f"NVIDIA's driver is for CUDA {self.version // 1000}. Update it to release 525 or later."
            )

    def call(self, name: str, *args: object) -> None:
        if status := self.functions[name](*args):
            raise self.error(status, name)

    def ask(self, kind: Any, name: str, *args: object) -> Any:
        """Call a function that returns a `kind` through its first parameter."""
        answer = kind()
        self.call(name, ctypes.byref(answer), *args)
        return answer.value

    def address_of(self, name: str) -> int:
        return ctypes.cast(self.functions[name], c_void_p).value or 0

    def error(self, status: int, name: str) -> CudaError:
        text = c_char_p()
        self.functions["cuGetErrorString"](status, ctypes.byref(text))
        reason = (text.value or b"unknown error").decode()
        error = CudaError(f"{name} failed with CUDA error {status}: {reason}. {_CURES.get(status, '')}".strip())
        error.status = status
        return error


@functools.cache
def installed_driver() -> Driver:
    try:
        library = ctypes.CDLL(LIBRARY)
    except OSError as error:
        raise RuntimeError(
            f"NVIDIA's driver did not load ({error}). Install it, or set TVMOPS_CUDASIM=1 to check GPU kernels "
            "without a card."
        ) from None
    return Driver(library)
