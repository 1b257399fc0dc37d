"""Builds, checks and times one kernel's candidates. This runs in a worker, which a bad candidate may kill."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._host import toolchain_lock
from ..compiler.backend import Backend
from ..compiler.targets import backend_for
from ..ir import dtypes
from ..ir.graph import TensorType
from ..ir.kernel import Kernel
from ..runtime.plan import FIRST_BUFFER, WORKSPACE, Plan
from ..runtime.storage import Storage, as_array, host_allocator
from ..schedules.base import Params

_SAMPLE_SECONDS = 2e-3
_MAX_LAUNCHES = 500  # in one sample
_NOISE_LENGTH = 65521  # a prime, so that no row repeats another
# Candidates may add in another order. Relative to an element plus the largest one; the kernel's coarsest counts.
_TOLERANCES = {"float16": 2e-3, "bfloat16": 2e-2, "float32": 2e-5, "float64": 1e-12}


class Subject(NamedTuple):
    """A kernel, with all that another process needs to run it."""

    target: tuple[str, int, int]  # the arguments of `backend_for`
    kernel: Kernel
    buffers: Sequence[TensorType]
    checks: Sequence[tuple[str, int]]


class WrongResult(Exception):
    pass


def _sample_data(subject: Subject, buffer: int) -> np.ndarray[Any, Any]:
    """Floats that are in the domain of every function, and integers that are valid indices."""
    generator, (shape, dtype) = np.random.default_rng(buffer), subject.buffers[buffer]
    noise: np.ndarray[Any, Any]
    if dtype.is_float:
        noise = generator.uniform(0.05, 0.95, _NOISE_LENGTH)
    else:
        limit = min([size for _, size in subject.checks] or [100])
        noise = generator.integers(max(1, min(limit, dtypes.integer_range(dtype)[1] + 1)), size=_NOISE_LENGTH)
    return np.resize(noise.astype(dtypes.to_numpy(dtype)), math.prod(shape))


def _agree(found: np.ndarray[Any, Any], wanted: np.ndarray[Any, Any], tolerance: float) -> bool:
    if np.array_equal(found.view(np.uint8), wanted.view(np.uint8)):
        return True
    if found.dtype.name not in _TOLERANCES:
        return False
    found, wanted = (array.astype(np.promote_types(f"f{array.itemsize}", "f4")) for array in (found, wanted))
    largest = np.abs(wanted).max(initial=0, where=np.isfinite(wanted))
    return bool(np.allclose(found, wanted, tolerance, tolerance * largest, equal_nan=True))


@functools.lru_cache(256)
def _loaded(backend: Backend, binary: bytes) -> Any:
    return backend.device.load(binary)


_binaries: dict[str, bytes] = {}  # losing candidates do not belong in the kernel cache


class Bench:
    """One kernel's buffers on the device, and the result that its default schedule gives."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self._backend = subject, backend_for(*subject.target)
        self._memory = self._backend.device.memory
        self._written = sorted({store.buffer for store in subject.kernel.stores})
        self._buffers = [self._memory.allocator(kind.nbytes)() for kind in subject.buffers]
        self._initial = {buffer: self._filled(buffer) for buffer in self._written}
        for buffer, kind in enumerate(subject.buffers):
            if buffer not in self._initial:
                self._memory.upload(self._filled(buffer), self._buffers[buffer], kind.nbytes)
        read = {subject.kernel.buffer_of(ref) for ref in subject.kernel.find("load", "record")}
        self._in_place = [buffer for buffer in self._written if buffer in read]
        self._expected = self._results(self._plan({}))

    def _host(self, buffer: int) -> tuple[Storage, np.ndarray[Any, Any]]:
        kind = self.subject.buffers[buffer]
        storage = host_allocator(kind.nbytes)()
        return storage, as_array(storage, (-1,), dtypes.to_numpy(kind.dtype), kind.nbytes)

    def _filled(self, buffer: int) -> Storage:
        storage, array = self._host(buffer)
        array[:] = _sample_data(self.subject, buffer)
        return storage

    def _reset(self, buffers: Sequence[int]) -> None:
        for buffer in buffers:
            self._memory.upload(self._initial[buffer], self._buffers[buffer], self.subject.buffers[buffer].nbytes)

    def _plan(self, changes: Params) -> Plan:
        scheduled = self._backend.schedule(self.subject.kernel, changes)
        pointers = [*((FIRST_BUFFER + buffer, 0) for buffer in range(len(self._buffers))), (WORKSPACE, 0)]
        with toolchain_lock:
            if scheduled.key not in _binaries:
                _binaries[scheduled.key] = self._backend.build(scheduled)
            function, sizes = (
                _loaded(self._backend, _binaries[scheduled.key]),
                [kind.nbytes for kind in self.subject.buffers],
            )
            steps = scheduled.steps(function, pointers, sizes, self.subject.checks, 0)
            return Plan(self._backend.device, self.subject.buffers, [], (), scheduled.launch.scratch_bytes, steps)

    def _results(self, plan: Plan) -> list[np.ndarray[Any, Any]]:
        self._reset(self._written)  # so that an element which a candidate skips is not right by inheritance
        plan.run(self._buffers)
        results = []
        for buffer in self._written:
            storage, array = self._host(buffer)
            self._memory.download(self._buffers[buffer], storage, array.nbytes)
            results.append(array)
        return results

    def _sample(self, plan: Plan, launches: int) -> float:
        self._reset(self._in_place)  # repeated updates would drift to zero or infinity
        for _ in range(2):  # the first lap wakes the threads and fills the caches, which its rival may not have done
            start = time.perf_counter()
            for _ in range(launches):
                plan.run(self._buffers)
            self._backend.device.synchronize()
        return (time.perf_counter() - start) / launches

    def race(self, entrants: Sequence[Params], rounds: int) -> list[list[float]]:
        """Each entrant's seconds in each round. They take turns, so that a disturbance meets them alike."""
        plans = [self._plan(changes) for changes in entrants]
        tolerance = max(_TOLERANCES.get(instr.dtype.name, 0) for instr in self.subject.kernel.body)
        agree = functools.partial(_agree, tolerance=tolerance)
        for changes, plan in zip(entrants, plans):
            if changes and not all(map(agree, self._results(plan), self._expected)):
                raise WrongResult("its result differs from the default schedule's")
        launches = max(1, min(int(_SAMPLE_SECONDS / self._sample(plans[0], 1)), _MAX_LAUNCHES))
        seconds: list[list[float]] = [[] for _ in plans]
        for number in range(rounds):
            for turn in range(number, number + len(plans)):
                seconds[turn % len(plans)].append(self._sample(plans[turn % len(plans)], launches))
        return seconds


_benches: list[Bench] = []  # only the latest, since its buffers may be large


def race(subject: Subject, entrants: Sequence[Params], rounds: int, afresh: bool = False) -> list[list[float]]:
    """`afresh` takes new buffers, since a candidate may owe its lead to where the old ones happen to lie."""
    if afresh or not _benches or _benches[0].subject != subject:
        _benches[:] = [Bench(subject)]
    return _benches[0].race(entrants, rounds)


def warm_up(target: tuple[str, int, int]) -> None:
    """Pay for importing TVM and opening the device before the budget starts."""
    from .. import codegen  # noqa: F401

    backend_for(*target)
