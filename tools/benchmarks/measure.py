"""Checks and times cases on one engine. It runs in a process of its own, which loads no other engine."""

from __future__ import annotations

import functools
import gc
import importlib.metadata
import statistics
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import suites
from .case import Call, Case
from .engines import ENGINES, Vocabulary, as_arrays

_ROUNDS = 5
_SHORTEST_SAMPLE = 2e-4  # seconds; quicker calls are timed in batches, so that reading the clock does not count
_TOLERANCES = {"float16": 2e-2, "float32": 1e-4, "float64": 1e-10, "complex64": 1e-4}


def seconds_per_call(call: Call, seconds: float) -> float:
    """The median of the best of several rounds: a disturbance spoils a round, and luck does not make one."""

    def sample(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return (time.perf_counter() - start) / calls

    batch, medians = max(1, int(_SHORTEST_SAMPLE / min(sample(1), sample(1)))), []
    for _ in range(_ROUNDS):
        end, samples = time.perf_counter() + seconds / _ROUNDS, [sample(batch)]
        while time.perf_counter() < end:
            samples.append(sample(batch))
        medians.append(statistics.median(samples))
    return min(medians)


def disagreement(case: Case, inputs: Sequence[np.ndarray], results: Sequence[np.ndarray]) -> str:
    """How `results` differ from NumPy's in float64; empty if they do not."""
    wide = [
        array.astype(np.result_type(array, np.float64) if array.dtype.kind in "fc" else array.dtype) for array in inputs
    ]
    expected = as_arrays(case.reference(*wide) if case.reference else case.formula(Vocabulary(), *wide))
    if [result.shape for result in results] != [wanted.shape for wanted in expected]:
        return f"shapes {[result.shape for result in results]}, not {[wanted.shape for wanted in expected]}"
    for number, (result, wanted) in enumerate(zip(results, expected)):
        tolerance = case.tolerance or _TOLERANCES.get(result.dtype.name, 0)
        typical = np.abs(wanted[np.isfinite(wanted)]).mean() if tolerance else 0
        close = np.isclose(result, wanted, tolerance, tolerance * typical, equal_nan=True)
        if not close.all():
            return f"{close.size - close.sum()} elements of result {number} are wrong"
    return ""


def peak_memory() -> int:
    """This process's peak resident bytes, or 0 without Linux. getrusage would count its parent's too."""
    status = Path("/proc/self/status")
    return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 if status.exists() else 0


@functools.cache
def _engine(name: str) -> Vocabulary:
    return ENGINES[name]()


def measure(case: Case, engine: str, seconds: float) -> dict[str, Any]:
    inputs = case.inputs()
    call = case.setups[engine](*inputs) if engine in case.setups else _engine(engine).prepare(case.formula, inputs)
    start = time.perf_counter()
    results = as_arrays(call())
    found: dict[str, Any] = {"first_call": time.perf_counter() - start, "peak_bytes": peak_memory()}
    found["bytes"] = sum(array.nbytes for array in (*inputs, *results))
    if engine in case.setups:
        inputs = case.inputs()  # the call may have changed them
    else:
        results = as_arrays(call())  # a formula has no state, so check the warm path, which is the one timed
    if problem := disagreement(case, inputs, results):
        return {"wrong": problem}
    del results
    gc.collect()
    return {**found, "seconds": seconds_per_call(call, seconds)} if seconds else found


def measure_all(engine: str, rows: Sequence[tuple[str, str]], timed: bool) -> Iterator[dict[str, Any]]:
    """A result for each (suite, case), in order."""
    for suite_name, name in rows:
        suite = suites.load()[suite_name]
        case = next(case for case in suite.cases if case.name == name)
        try:
            yield measure(case, engine, suite.seconds if timed else 0)
        except Exception as error:  # one engine's gap must not cost the other rows
            yield {"error": f"{type(error).__name__}: {error}".splitlines()[0][:200]}


def version_of(engine: str) -> str | None:
    """None if the engine is not installed."""
    try:
        return importlib.metadata.version(engine.partition(".")[0])
    except importlib.metadata.PackageNotFoundError:
        return None
