"""Steps as the native launcher reads them, and their CUDA graphs."""

from __future__ import annotations

import contextlib
import itertools
import threading
import weakref
from collections.abc import Iterator, Sequence
from ctypes import byref, c_void_p
from typing import Any

import numpy as np

from ... import _settings
from ...ir import abi
from ...ir.abi import GpuNode, GpuProgram, GpuStep
from ..device import Jump, Memory, Step, laid_out
from ..storage import borrowed
from . import driver as cu
from .context import Context

_LAUNCHES_BEFORE_GRAPH = 2  # making one costs several launches, which sizes that do not repeat never earn back
_FEWEST_IN_GRAPH = 3


def _runs(steps: Sequence[Step | Jump], is_awaited: Sequence[bool]) -> Iterator[range]:
    """Of the steps that always follow each other, with nothing for the host to decide between them."""
    cuts = {0, len(steps), *(at + 1 for at, flag in enumerate(is_awaited) if flag)}
    for at, step in enumerate(steps):
        if isinstance(step, Jump):
            cuts |= {at, at + 1, at + step.ahead}
    return (run for run in itertools.starmap(range, itertools.pairwise(sorted(cuts))) if len(run) >= _FEWEST_IN_GRAPH)


def _words_of(step: Step, faults_address: int) -> list[int]:
    if (count := len(step.pointers) + 1 + len(step.words)) > abi.MAX_GPU_WORDS:
        raise ValueError(
            f"a fused kernel needs {count} parameters, and CUDA allows {abi.MAX_GPU_WORDS}. "
            "Run this call with enable_graph_kernel=False."
        )
    header = [step.function.address, step.tasks, step.threads, 0, len(step.pointers), 1 + len(step.words)]
    header += [0] * (GpuStep.POINTERS - len(header))
    words = faults_address, *step.words, *step.sizes, 8 * (1 + len(step.checks)) * bool(faults_address)
    return [*header, *(word for pointer in step.pointers for word in pointer), *words, *[-1] * len(step.pointers)]


class Queue:
    """Steps that one native call launches."""

    def __init__(self, context: Context, steps: Sequence[Step | Jump], faults_address: int = 0) -> None:
        own = {id(step): _words_of(step, faults_address) for step in steps if isinstance(step, Step)}
        program = np.array([context.state.ctypes.data, 0, *laid_out(steps, lambda step: own[id(step)])], np.int64)
        program[GpuProgram.LENGTH] = len(program)
        lengths = (len(own[id(step)]) if isinstance(step, Step) else abi.Jump.SIZE for step in steps)
        parts = [program[start:] for start in itertools.accumulate(lengths, initial=GpuProgram.FIRST_STEP)]
        last_launches = {step.kernel: step for step in steps if isinstance(step, Step)}
        is_awaited = [isinstance(x, Step) and bool(x.checks) and x is last_launches[x.kernel] for x in steps]
        for part in itertools.compress(parts, is_awaited):
            part[GpuStep.IS_CHECKED] = 1
        self._runs = [parts[run.start : run.stop] for run in _runs(steps, is_awaited)]
        self._context, self._program, self._launches = context, program, itertools.count()
        self._launch, self._address = context.launcher["launch"], program.ctypes.data

    def launch(self, handle: Any, *addresses: int) -> int:
        if next(self._launches) == _LAUNCHES_BEFORE_GRAPH and not _settings.flag("TVMOPS_NO_CUDA_GRAPHS"):
            self._make_graphs()
        if (status := self._launch(self._address, *addresses)) > 0:
            raise self._context.driver.error(status, "a launch")
        return -status

    def _make_graphs(self) -> None:
        """A run for which the driver makes none goes on kernel by kernel."""
        with contextlib.suppress(cu.CudaError), self._context.current() as driver:
            for run in self._runs:
                graph, node = self._owned(driver.ask(c_void_p, "cuGraphCreate", 0), "cuGraphDestroy"), None
                for step in run:
                    # The launcher gives it its tensors' addresses, since none of those is -1.
                    first = GpuStep.POINTERS + 2 * (count := step[GpuStep.POINTER_COUNT])
                    blank, words = np.zeros(1, np.int64), first + np.arange(step[GpuStep.WORD_COUNT] + 1)
                    parameters = np.array([*[blank.ctypes.data] * count, *(step.ctypes.data + 8 * words)], np.int64)
                    described = np.zeros(GpuNode.SIZE, np.int64)
                    described[[GpuNode.FUNCTION, GpuNode.PARAMETERS]] = step[GpuStep.FUNCTION], parameters.ctypes.data
                    described[GpuNode.GRID :].view(np.uint32)[:6] = (
                        step[GpuStep.BLOCKS],
                        1,
                        1,
                        step[GpuStep.THREADS],
                        1,
                        1,
                    )
                    before = (byref(c_void_p(node)), 1) if node else (None, 0)
                    node = driver.ask(c_void_p, "cuGraphAddKernelNode_v2", graph, *before, described.ctypes.data)
                    step[GpuStep.NODE] = node
                ready = self._owned(driver.ask(c_void_p, "cuGraphInstantiateWithFlags", graph, 0), "cuGraphExecDestroy")
                run[-1][GpuStep.ENDS_RUN], run[0][GpuStep.GRAPH] = 1, ready

    def _owned(self, handle: int, destroy: str) -> int:
        weakref.finalize(self, self._context.release, destroy, handle, waits=False).atexit = False
        return handle


class CheckedQueue:
    """Steps with range checks, which share one place for their faults."""

    def __init__(self, context: Context, memory: Memory, steps: Sequence[Step | Jump]) -> None:
        self._memory, self._lock, self._offender = memory, threading.Lock(), threading.local()
        # Word 0 is the number of a failed check plus one, and the word with that number holds the offending index.
        self._words = np.zeros(1 + max(len(step.checks) for step in steps if isinstance(step, Step)), np.int64)
        self._host = borrowed(self._words.ctypes.data, self._words)
        self._faults = memory.allocator(self._words.nbytes)()
        self._is_clean = False
        self._queue = Queue(context, steps, self._faults.address)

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
