"""The host's processor as a device."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _settings, _system
from .._system import processor, usable_cores
from ..ir import abi
from ..ir.machine import EXTENSIONS, ISAS, Cpu, Isa
from ..ir.sizes import least
from . import cache
from .device import Device, Executable, Jump, Step, laid_out
from .loader import load_object

_USUAL_CACHE_BYTES = 32 << 10, 512 << 10, 16 << 20
_CLAIMS_PER_THREAD = 8  # a thread takes its tasks in this many goes, which leaves others something to take over


def features() -> frozenset[str]:
    return processor().features


def runnable_isas() -> list[Isa]:
    """The instruction sets that this processor has, best first."""
    architecture, present = processor().architecture, features()
    isas = [isa for isa in ISAS.values() if isa.triple == architecture and isa.flags <= present]
    if not isas:
        raise RuntimeError(f"tvmops generates code for x86-64 and AArch64, and this processor is {architecture}.")
    return [isa._replace(extensions=present & EXTENSIONS.get(isa.name, frozenset())) for isa in isas]


def _share_of_cores() -> int:
    """Dask, joblib, Ray and torchrun tell each of their worker processes its share through OpenMP's variable."""
    share = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(share), usable_cores()) if share.isdecimal() and int(share) else usable_cores()


def host_cpu(threads: int = 0) -> Cpu:
    threads = threads or _settings.positive_integer("TVMOPS_NUM_THREADS") or _share_of_cores()
    caches = (processor().cache_bytes.get(level, usual) for level, usual in enumerate(_USUAL_CACHE_BYTES, 1))
    return Cpu(runnable_isas()[0], processor().model, min(threads, abi.MAX_THREADS), *caches)


class _Launcher:
    """The native launcher and its thread pool. Both outlive the interpreter, as the pool's threads do."""

    def __init__(self, binary: bytes) -> None:
        module = load_object(binary)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(module))
        self.binary, self.launch = binary, module["launch"]
        self.chain = _Function(module["chain_address"](), module)
        self.move = _Function(module["move_address"](), module)
        self.pool = _new_pool()

    @functools.cached_property
    def openmp_pool(self) -> int:
        """Runs on the threads of the OpenMP that the process has loaded, if any. Idle ones spin, and would take cores
        from ours. In a forked child, where they are gone, it starts its own."""
        process = ctypes.CDLL(None)
        if not hasattr(process, "GOMP_parallel"):
            return self.pool
        words = (ctypes.c_void_p * abi.Pool.SIZE).from_address(pool := _new_pool())
        words[abi.Pool.OPENMP_PARALLEL] = ctypes.cast(process.GOMP_parallel, ctypes.c_void_p)
        words[abi.Pool.OPENMP_THREAD] = ctypes.cast(process.omp_get_thread_num, ctypes.c_void_p)
        return pool


def _new_pool() -> int:
    calloc = ctypes.CDLL(None).calloc
    calloc.restype, line = ctypes.c_void_p, 8 * abi.LINE_WORDS
    pool: int = -(-calloc(8 * abi.Pool.SIZE + line, 1) // line) * line
    os.register_at_fork(after_in_child=lambda: ctypes.memset(pool, 0, 8 * abi.Pool.SIZE))
    return pool


_launchers: list[_Launcher] = []  # at most one


def _launcher() -> _Launcher:
    isa = runnable_isas()[0]

    def build() -> bytes:
        if _launchers:
            return _launchers[0].binary
        from ..codegen.launcher import write_launcher
        from ..codegen.llvm import LlvmBuilder

        b = LlvmBuilder(isa)
        write_launcher(b)
        return b.object_code()

    # Asked for even when loaded, so that a cache that was cleared or changed gets it too.
    binary = cache.current().support(cache.key_of("launcher", _identity(isa)), build)
    if not _launchers:
        _launchers.append(_Launcher(binary))
    return _launchers[0]


@functools.cache
def _identity(isa: Isa) -> str:
    described = isa.name, sorted(isa.extensions), _system.this, processor().model, sorted(features())
    return cache.key_of(described, cache.generator_identity())


class _Function(NamedTuple):
    address: int
    module: Any


class CpuDevice(Device):
    machine: Cpu
    swaps_buffers = True

    def __init__(self, machine: Cpu, on_openmp: bool = False) -> None:
        self.machine, self._on_openmp = machine, on_openmp

    @property
    def identity(self) -> str:
        return _identity(self.machine.isa)

    def load(self, binary: bytes) -> _Function:
        module = load_object(binary)
        return _Function(module["address"](), module)

    def chained(self, steps: Sequence[Step], slices: int, shifts: Sequence[Sequence[int]]) -> Step:
        words = [len(steps)]
        for step, own_shifts in zip(steps, shifts, strict=True):
            words += step.function.address, step.tasks // slices, len(step.pointers), len(step.words)
            words += *own_shifts, *step.words
        pointers = [pointer for step in steps for pointer in step.pointers]
        sizes = [size for step in steps for size in step.sizes]
        return steps[0]._replace(function=_launcher().chain, tasks=slices, pointers=pointers, sizes=sizes, words=words)

    def move(self, cell: tuple[int, int], other: tuple[int, int], is_swap: bool) -> Step:
        return Step(_launcher().move, 1, 1, [cell, other], [8, 8], [is_swap], (), 0)

    def prepare(self, steps: Sequence[Step | Jump]) -> Executable:
        _launcher()
        return self.prepare_encoded(self.encoded(steps))

    def encoded(self, steps: Sequence[Step | Jump]) -> list[int]:
        return [0, len(steps), 0, *laid_out(steps, _words_of)]

    def prepare_encoded(self, encoded: list[int]) -> Executable:
        launcher, program = _launchers[0] if _launchers else _launcher(), np.array(encoded, np.int64)
        program[abi.Program.POOL] = launcher.openmp_pool if self._on_openmp else launcher.pool
        return Executable(launcher.launch, program.ctypes.data, lambda: int(program[abi.Program.FAULT_VALUE]))


def _words_of(step: Step) -> list[int]:
    threads = least(step.threads, step.tasks)
    grain = -(-step.tasks // (threads * _CLAIMS_PER_THREAD))
    header = step.function.address, step.tasks, grain, threads, len(step.pointers), len(step.words)
    return [*header, *(word for pointer in step.pointers for word in pointer), *step.words]
