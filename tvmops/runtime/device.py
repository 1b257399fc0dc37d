"""The interface between plans and hardware."""

from __future__ import annotations

import ctypes
import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..ir import abi
from .storage import Storage, host_allocator


class Memory:
    """Where tensors live. This class is the host's memory; a device with its own overrides every method."""

    dlpack_device = (1, 0)  # DLPack's code for the kind of device, and its number
    alignment = 1  # of the addresses that kernels take, in bytes

    def allocator(self, nbytes: int) -> Callable[[], Storage]:
        return host_allocator(nbytes)

    def upload(self, host: Storage, target: Storage, nbytes: int) -> None:
        """Copy from the host's memory to this one."""
        self.copy(host, target, nbytes)

    def download(self, source: Storage, host: Storage, nbytes: int) -> None:
        """Copy to the host's memory, once the kernels launched so far have finished."""
        self.copy(source, host, nbytes)

    def copy(self, source: Storage, target: Storage, nbytes: int) -> None:
        ctypes.memmove(target.address, source.address, nbytes)

    def dlpack_stream(self) -> int | None:
        """The stream on which kernels will use this memory, as DLPack numbers it."""
        return None

    def hold_back(self, stream: int | None) -> None:
        """Make another library's stream wait for the kernels launched so far."""

    def afterwards(self, callback: Callable[[], object]) -> None:
        """Call this when those kernels have finished, or some time later."""
        callback()

    def wait(self) -> None:
        """Return when no kernel is using this memory."""


HOST = Memory()


class Step(NamedTuple):
    """One launch."""

    function: Any
    tasks: int
    threads: int
    pointers: Sequence[tuple[int, int]]  # (argument of the launch, byte offset) of each buffer, then of scratch space
    sizes: Sequence[int]  # the bytes behind each pointer
    words: Sequence[int]
    checks: Sequence[tuple[str, int]]  # (op, size) of each range check
    kernel: int  # which of the program's kernels it belongs to


class Jump(NamedTuple):
    """Goes on so many steps `ahead` of this one, or back, `when` the Bool at `flag` is that."""

    flag: tuple[int, int]
    when: bool
    ahead: int


def laid_out(steps: Sequence[Step | Jump], words_of: Callable[[Step], Sequence[int]]) -> list[int]:
    """The steps as a launcher reads them."""
    parts = [[0] * abi.Jump.SIZE if isinstance(step, Jump) else words_of(step) for step in steps]
    starts = [0, *itertools.accumulate(map(len, parts))]
    for number, step in enumerate(steps):
        if isinstance(step, Jump):
            parts[number] = [0, step.when, step.ahead, starts[number + step.ahead] - starts[number], *step.flag]
    return [word for part in parts for word in part]


class Executable(NamedTuple):
    """`launch(handle, workspace, *inputs, *outputs)` takes addresses and runs a plan's steps.

    It returns 0, or a fault code (see `abi.CHECKS_PER_STEP`); `fault_value()` is then the offending index.
    """

    launch: Callable[..., int]
    handle: Any
    fault_value: Callable[[], int]


def raise_interruption(code: int) -> None:
    """If a launch's code says that a signal's handler has raised, as Ctrl-C's does."""
    if code >= abi.EXCEPTION:
        error = ctypes.cast(code - abi.EXCEPTION, ctypes.py_object)
        exception = error.value
        ctypes.pythonapi.Py_DecRef(error)
        raise exception


class Device(ABC):
    """Something that runs kernels."""

    memory: Memory = HOST
    swaps_buffers = False
    machine: Any  # what its schedules need to know

    @abstractmethod
    def load(self, binary: bytes) -> Any:
        """A kernel that stays callable as long as the returned object lives."""

    @abstractmethod
    def prepare(self, steps: Sequence[Step | Jump]) -> Executable:
        """Do once whatever launching `steps` needs."""

    def encoded(self, steps: Sequence[Step | Jump]) -> Any:
        """The part of `prepare` that can be done while the steps have Sizes. `prepare_encoded` does the rest."""
        return steps

    def prepare_encoded(self, encoded: Any) -> Executable:
        return self.prepare(encoded)

    def chained(self, steps: Sequence[Step], slices: int, shifts: Sequence[Sequence[int]]) -> Step:
        """One step that runs `steps` slice by slice (see `abi.Link`). Needed only if a schedule offers `slices`."""
        raise NotImplementedError

    def move(self, cell: tuple[int, int], other: tuple[int, int], is_swap: bool) -> Step:
        """A step that exchanges two cells' addresses, or puts an address into a cell. Only if it `swaps_buffers`."""
        raise NotImplementedError

    def timed(self, executable: Executable, addresses: Sequence[int]) -> tuple[int, float]:
        """Launch, and wait: the fault code, and the seconds that the device took."""
        launch, arguments, clock = executable.launch, (executable.handle, *addresses), time.perf_counter
        start = clock()
        code = launch(*arguments)
        return code, clock() - start

    def synchronize(self) -> None:  # noqa: B027
        """Wait for the kernels launched so far."""
