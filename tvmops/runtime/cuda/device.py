"""An NVIDIA GPU as a device."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_float, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

import numpy as np

from ..._host import toolchain_lock
from ...ir import abi
from ...ir.abi import GpuProgram, GpuState
from ...ir.machine import Gpu
from .. import cache
from ..cpu import runnable_isas
from ..device import Device, Executable, Jump, Memory, Step, laid_out
from ..loader import load_object
from ..storage import Block, BlockPool, Storage, borrowed, size_class
from . import driver as cu

_OLDEST_SM = 70
_DLPACK_DEFAULT_STREAM = 1
_CALLED_NATIVELY = {
    GpuState.PUSH_CONTEXT: "cuCtxPushCurrent_v2",
    GpuState.POP_CONTEXT: "cuCtxPopCurrent_v2",
    GpuState.SYNCHRONIZE: "cuCtxSynchronize",
    GpuState.LAUNCH: "cuLaunchKernel",
    GpuState.DOWNLOAD: "cuMemcpyDtoHAsync_v2",
    GpuState.AWAIT_STREAM: "cuStreamSynchronize",
}


def _launcher_binary() -> bytes:
    isa = runnable_isas()[-1]

    def build() -> bytes:
        from ...codegen.cuda.launcher import write_launcher
        from ...codegen.llvm import LlvmBuilder

        b = LlvmBuilder(isa)
        write_launcher(b)
        return b.object_code()

    with toolchain_lock:
        return cache.current().support(cache.key_of("cuda launcher", isa.name, cache.generator_identity()), build)


class Context:
    """A card's primary context, which other libraries in the process share, and the order of our work in it."""

    def __init__(self, driver: cu.Driver, ordinal: int) -> None:
        self.driver = driver
        self.card = driver.ask(c_int, "cuDeviceGet", ordinal)
        self._handle = driver.ask(c_void_p, "cuDevicePrimaryCtxRetain", self.card)
        self.state = np.zeros(GpuState.SIZE, np.int64)
        self.state[[GpuState.CONTEXT, GpuState.ORDINAL]] = self._handle, ordinal
        for word, name in _CALLED_NATIVELY.items():
            self.state[word] = driver.address_of(name)

    @functools.cached_property
    def launcher(self) -> Any:
        """Loaded late, since it may come with an exported model rather than from the cache."""
        return load_object(_launcher_binary())

    @functools.cached_property
    def _stream(self) -> Callable[[], int]:
        return functools.partial(self.launcher["stream"], self.state.ctypes.data)

    @contextlib.contextmanager
    def current(self) -> Iterator[cu.Driver]:
        """Make this the thread's context for a while, and leave the thread with the one that it had."""
        self.driver.call("cuCtxPushCurrent_v2", self._handle)
        try:
            yield self.driver
        finally:
            self.driver.ask(c_void_p, "cuCtxPopCurrent_v2")

    def stream(self) -> int:
        """The stream that this thread's work goes to."""
        with self.current():
            return self._stream()

    def transfer(self, function: str, target: Storage, source: Storage, nbytes: int, wait: bool) -> None:
        if nbytes:
            with self.current() as driver:
                stream = self._stream()
                driver.call(function, target.address, source.address, nbytes, stream)
                if wait:
                    driver.call("cuStreamSynchronize", stream)
                self._stream()

    def release(self, function: str, handle: int) -> None:
        # A forked child, or a process whose context has failed, has nothing left to give back.
        with contextlib.suppress(cu.CudaError), self.current() as driver:
            driver.call("cuCtxSynchronize")  # queued kernels may still use it
            driver.call(function, handle)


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
        return self._context.stream() or _DLPACK_DEFAULT_STREAM

    def wait(self) -> None:
        with self._context.current() as driver:
            driver.call("cuCtxSynchronize")


class _Function:
    def __init__(self, context: Context, binary: bytes) -> None:
        with context.current() as driver:
            module = driver.ask(c_void_p, "cuModuleLoadData", binary)
            weakref.finalize(self, context.release, "cuModuleUnload", module).atexit = False
            self.address: int = driver.ask(c_void_p, "cuModuleGetFunction", module, b"kernel")


class _Queue:
    """Steps that one native call launches."""

    def __init__(self, context: Context, steps: Sequence[Step | Jump], faults_address: int = 0) -> None:
        last_launches = {step.kernel: step for step in steps if isinstance(step, Step)}

        def words_of(step: Step) -> list[int]:
            count = len(step.pointers) + 1 + len(step.words)
            if count > abi.MAX_GPU_WORDS:
                raise ValueError(
                    f"a fused kernel needs {count} parameters, and CUDA allows {abi.MAX_GPU_WORDS}. "
                    "Run this call with enable_graph_kernel=False."
                )
            is_checked = bool(step.checks) and step is last_launches[step.kernel]
            header = (
                step.function.address,
                step.tasks,
                step.threads,
                is_checked,
                len(step.pointers),
                1 + len(step.words),
            )
            words = faults_address, *step.words, *step.sizes, 8 * (1 + len(step.checks)) * bool(faults_address)
            return [*header, *(word for pointer in step.pointers for word in pointer), *words]

        words = [context.state.ctypes.data, 0, *laid_out(steps, words_of)]
        words[GpuProgram.LENGTH] = len(words)
        self._context, self._program = context, np.array(words, np.int64)
        self._launch, self._address = context.launcher["launch"], self._program.ctypes.data

    def launch(self, handle: Any, *addresses: int) -> int:
        if (status := self._launch(self._address, *addresses)) > 0:
            raise self._context.driver.error(status, "cuLaunchKernel")
        return -status


class _CheckedQueue:
    """Steps with range checks, which share one place for their faults."""

    def __init__(self, context: Context, memory: GpuMemory, steps: Sequence[Step | Jump]) -> None:
        self._memory, self._lock, self._offender = memory, threading.Lock(), threading.local()
        # Word 0 is the number of a failed check plus one, and the word with that number holds the offending index.
        self._words = np.zeros(1 + max(len(step.checks) for step in steps if isinstance(step, Step)), np.int64)
        self._host = borrowed(self._words.ctypes.data, self._words)
        self._faults = memory.allocator(self._words.nbytes)()
        self._is_clean = False
        self._queue = _Queue(context, steps, self._faults.address)

    def launch(self, handle: Any, *addresses: int) -> int:
        with self._lock:
            if not self._is_clean:
                self._words.fill(0)
                self._memory.upload(self._host, self._faults, self._words.nbytes)
            self._is_clean = False
            if code := self._queue.launch(handle, *addresses):
                self._memory.download(self._faults, self._host, self._words.nbytes)
                self._offender.value = int(self._words[self._words[0]])
            self._is_clean = not code
            return code

    def fault_value(self) -> int:
        return int(self._offender.value)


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
        _launcher_binary()  # asked for even when loaded, so that a cache that was cleared or changed gets it too
        if any(isinstance(step, Step) and step.checks for step in steps):
            checked = _CheckedQueue(self.context, self.memory, steps)
            return Executable(checked.launch, None, checked.fault_value)
        return Executable(_Queue(self.context, steps).launch, None, int)

    def timed(self, executable: Executable, addresses: Sequence[int]) -> tuple[int, float]:
        with self._timing_lock, self.context.current() as driver:
            self._events = self._events or [driver.ask(c_void_p, "cuEventCreate", 0) for _ in range(2)]
            (start, end), stream = self._events, self.context.stream()
            driver.call("cuEventRecord", start, stream)
            code = executable.launch(executable.handle, *addresses)
            driver.call("cuEventRecord", end, stream)
            driver.call("cuStreamSynchronize", stream)
            return code, driver.ask(c_float, "cuEventElapsedTime", start, end) / 1000

    def synchronize(self) -> None:
        self.memory.wait()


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
