"""A card's context, and the order of our work in it."""

from __future__ import annotations

import collections
import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from ctypes import c_int, c_void_p
from typing import Any

import numpy as np

from ..._host import toolchain_lock
from ...ir import abi
from ...ir.abi import GpuState
from .. import cache
from ..cpu import runnable_isas
from ..loader import load_object
from ..storage import Storage
from . import driver as cu

_CALLED_NATIVELY = {
    GpuState.PUSH_CONTEXT: "cuCtxPushCurrent_v2",
    GpuState.POP_CONTEXT: "cuCtxPopCurrent_v2",
    GpuState.LAUNCH: "cuLaunchKernel",
    GpuState.DOWNLOAD: "cuMemcpyDtoHAsync_v2",
    GpuState.AWAIT_STREAM: "cuStreamSynchronize",
    GpuState.RECORD: "cuEventRecord",
    GpuState.FOLLOW: "cuStreamWaitEvent",
    GpuState.SET_NODE: "cuGraphExecKernelNodeSetParams_v2",
    GpuState.LAUNCH_GRAPH: "cuGraphLaunch",
}


def launcher_binary() -> bytes:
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
    """A card's primary context, which other libraries in the process share.

    Our work runs in the order in which it is queued, on whichever streams. Events see to that, so the host never waits.
    """

    def __init__(self, driver: cu.Driver, ordinal: int) -> None:
        self.driver = driver
        self.card = driver.ask(c_int, "cuDeviceGet", ordinal)
        self._handle = driver.ask(c_void_p, "cuDevicePrimaryCtxRetain", self.card)
        self.state = np.zeros(GpuState.SIZE, np.int64)
        with self.current():
            self.state[[GpuState.CONTEXT, GpuState.ORDINAL, GpuState.EVENT]] = self._handle, ordinal, self._new_event()
        for word, name in _CALLED_NATIVELY.items():
            self.state[word] = driver.address_of(name)
        self._due: collections.deque[tuple[int, Callable[[], object]]] = collections.deque()
        self._settling = threading.Lock()

    @functools.cached_property
    def launcher(self) -> Any:
        """Loaded late, since it may come with an exported model rather than from the cache."""
        return load_object(launcher_binary())

    @functools.cached_property
    def _ends(self) -> list[Callable[[], int]]:
        return [functools.partial(self.launcher[name], self.state.ctypes.data) for name in ("begin", "end")]

    @contextlib.contextmanager
    def current(self) -> Iterator[cu.Driver]:
        """Make this the thread's context for a while, and leave the thread with the one that it had."""
        self.driver.call("cuCtxPushCurrent_v2", self._handle)
        try:
            yield self.driver
        finally:
            self.driver.ask(c_void_p, "cuCtxPopCurrent_v2")

    def _checked(self, stream: int) -> int:
        if stream < 0:
            raise self.driver.error(-stream, "cuStreamWaitEvent")
        return stream

    @contextlib.contextmanager
    def queueing(self) -> Iterator[int]:
        """Yields the stream that this thread's work goes to."""
        with self.current():
            yield self._checked(self._ends[0]())
            self._checked(self._ends[1]())

    def transfer(self, function: str, target: Storage, source: Storage, nbytes: int, wait: bool) -> None:
        if nbytes:
            with self.queueing() as stream:
                self.driver.call(function, target.address, source.address, nbytes, stream)
                if wait:
                    self.driver.call("cuStreamSynchronize", stream)
            self._settle()

    def _new_event(self) -> int:
        return int(self.driver.ask(c_void_p, "cuEventCreate", cu.DISABLE_TIMING))

    def hold_back(self, other: int) -> None:
        """What is queued on that stream from now on runs after our work so far."""
        with self.queueing() as stream:
            if stream != (0 if other == abi.LEGACY_STREAM else other):
                self.driver.call("cuEventRecord", event := self._new_event(), stream)
                self.driver.call("cuStreamWaitEvent", other, event, 0)
                self.driver.call("cuEventDestroy_v2", event)  # the driver keeps it for as long as it is awaited

    def afterwards(self, callback: Callable[[], object]) -> None:
        """Calls it once our work so far is seen to be done: now, or at a later transfer, wait or call of this."""
        with self.queueing() as stream:
            self.driver.call("cuEventRecord", event := self._new_event(), stream)
        self._due.append((event, callback))
        self._settle()

    def _settle(self) -> None:
        # A callback may free something that comes back here, and so may the garbage collector.
        if self._due and self._settling.acquire(blocking=False):
            try:
                with self.current() as driver:
                    while self._due and driver.functions["cuEventQuery"](self._due[0][0]) != cu.NOT_READY:
                        event, callback = self._due.popleft()
                        driver.functions["cuEventDestroy_v2"](event)
                        callback()
            finally:
                self._settling.release()

    def wait(self) -> None:
        """For our own work."""
        with self.queueing() as stream:
            self.driver.call("cuStreamSynchronize", stream)
        self._settle()

    def release(self, function: str, handle: int, waits: bool = True) -> None:
        # A forked child, or a process whose context has failed, has nothing left to give back.
        with contextlib.suppress(cu.CudaError), self.current() as driver:
            if waits:
                driver.call("cuCtxSynchronize")  # queued kernels may still use it
            driver.call(function, handle)
