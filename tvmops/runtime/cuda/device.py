"""An NVIDIA GPU as a device."""

from __future__ import annotations

import ctypes
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from ctypes import c_float, c_int, c_size_t, c_uint64, c_void_p

from ...ir import abi
from ...ir.abi import GpuState
from ...ir.machine import Gpu
from .. import cache
from ..device import Device, Executable, Jump, Memory, Step
from ..storage import Block, BlockPool, Storage, size_class
from . import driver as cu
from .context import Context, launcher_binary
from .queues import CheckedQueue, Queue

_OLDEST_SM = 70


class GpuMemory(Memory):
    """Every block is aligned to 256 bytes."""

    alignment = 16  # for the schedules' vector loads

    def __init__(self, context: Context) -> None:
        self._context = context
        self.dlpack_device = 2, int(context.state[GpuState.ORDINAL])
        self.total_bytes: int = context.driver.ask(c_size_t, "cuDeviceTotalMem_v2", context.card)
        # No finalizer may free a block: the garbage collector would run it even as the block returns to the pool.
        self.pool = BlockPool(self._obtain, self.total_bytes // 2, self._free)

    def _free(self, block: Block, is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_exiting():  # by then the modules that this needs may be gone, and the driver frees everything
            self._context.release("cuMemFree_v2", block[0])

    def _obtain(self, size: int) -> Block:
        try:
            with self._context.current() as driver:
                # Any size beyond the card's fails alike, and a larger number could overflow a size_t.
                address = driver.ask(c_uint64, "cuMemAlloc_v2", min(size, 1 << 62))
        except cu.CudaError as error:
            if error.status != cu.OUT_OF_MEMORY:
                raise
            raise MemoryError(
                f"cannot allocate {size / 2**30:,.2f} GiB on the GPU, which has {self.total_bytes / 2**30:,.2f} GiB, "
                f"{self.pool.live_bytes / 2**30:,.2f} of them in tensors. Use smaller tensors or free some."
            ) from None
        return address, None

    def allocator(self, nbytes: int) -> Callable[[], Storage]:
        return self.pool.allocator(size_class(nbytes))

    def upload(self, host: Storage, target: Storage, nbytes: int) -> None:
        # Waits, since the caller may free or change the host's memory next.
        self._context.transfer("cuMemcpyHtoDAsync_v2", target, host, nbytes, wait=True)

    def download(self, source: Storage, host: Storage, nbytes: int) -> None:
        self._context.transfer("cuMemcpyDtoHAsync_v2", host, source, nbytes, wait=True)

    def copy(self, source: Storage, target: Storage, nbytes: int) -> None:
        self._context.transfer("cuMemcpyDtoDAsync_v2", target, source, nbytes, wait=False)

    def dlpack_stream(self) -> int:
        # torch refuses the per-thread stream, which CUDA keeps in order with the legacy one.
        with self._context.queueing() as stream:
            return stream if stream > abi.PER_THREAD_STREAM else abi.LEGACY_STREAM

    def hold_back(self, stream: int | None) -> None:
        self._context.hold_back(stream or abi.LEGACY_STREAM)

    def afterwards(self, callback: Callable[[], object]) -> None:
        self._context.afterwards(callback)

    def wait(self) -> None:
        self._context.wait()


class _Function:
    def __init__(self, context: Context, binary: bytes) -> None:
        with context.current() as driver:
            try:
                module = driver.ask(c_void_p, "cuModuleLoadData", binary)
            except cu.CudaError as error:
                raise cache.Refused(*error.args) if error.status in cu.REFUSALS else error from None
            weakref.finalize(self, context.release, "cuModuleUnload", module).atexit = False
            self.address: int = driver.ask(c_void_p, "cuModuleGetFunction", module, b"kernel")


class CudaDevice(Device):
    machine: Gpu
    memory: GpuMemory

    def __init__(self, driver: cu.Driver, ordinal: int) -> None:
        count = driver.ask(c_int, "cuDeviceGetCount")
        if not 0 <= ordinal < count:
            raise RuntimeError(f"device_id is {ordinal}, but CUDA sees {count} device(s). Pass an id below {count}.")
        self.context = Context(driver, ordinal)
        self.machine = _describe(driver, self.context.card)
        if self.machine.sm < _OLDEST_SM:
            raise RuntimeError(
                f"{self.machine.model} is sm_{self.machine.sm}, and tvmops needs sm_{_OLDEST_SM} (Volta) or later."
            )
        self.memory = GpuMemory(self.context)
        self._events: list[int] = []
        self._timing_lock = threading.Lock()

    def load(self, binary: bytes) -> _Function:
        return _Function(self.context, binary)

    def prepare(self, steps: Sequence[Step | Jump]) -> Executable:
        launcher_binary()  # asked for even when loaded, so that a cache that was cleared or changed gets it too
        if any(isinstance(step, Step) and step.checks for step in steps):
            checked = CheckedQueue(self.context, self.memory, steps)
            return Executable(checked.launch, None, checked.fault_value)
        return Executable(Queue(self.context, steps).launch, None, int)

    def timed(self, executable: Executable, addresses: Sequence[int]) -> tuple[int, float]:
        with self._timing_lock, self.context.queueing() as stream:
            driver = self.context.driver
            start, end = self._events = self._events or [driver.ask(c_void_p, "cuEventCreate", 0) for _ in range(2)]
            driver.call("cuEventRecord", start, stream)
            code = executable.launch(executable.handle, *addresses)
            driver.call("cuEventRecord", end, stream)
            driver.call("cuStreamSynchronize", stream)
            return code, driver.ask(c_float, "cuEventElapsedTime", start, end) / 1000

    def synchronize(self) -> None:
        with self.context.current() as driver:
            driver.call("cuCtxSynchronize")


def _describe(driver: cu.Driver, card: int) -> Gpu:
    name = ctypes.create_string_buffer(256)
    driver.call("cuDeviceGetName", name, len(name), card)
    major, minor, multiprocessors, l2_bytes = (
        driver.ask(c_int, "cuDeviceGetAttribute", attribute, card)
        for attribute in (
            cu.COMPUTE_CAPABILITY_MAJOR,
            cu.COMPUTE_CAPABILITY_MINOR,
            cu.MULTIPROCESSOR_COUNT,
            cu.L2_CACHE_SIZE,
        )
    )
    return Gpu(name.value.decode(), 10 * major + minor, multiprocessors, l2_bytes)
