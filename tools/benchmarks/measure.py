"""Checks and times cases on one engine. It runs in a process of its own, which loads no other engine."""

from __future__ import annotations

import contextlib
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

ROUNDS = 5
_SHORTEST_SAMPLE = 2e-4  # seconds; quicker calls are timed in batches, so that reading the clock does not count
_TOLERANCES = {"float16": 2e-2, "float32": 1e-4, "float64": 1e-10, "complex64": 1e-4}


def _sample(call: Call, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def median_seconds(call: Call, seconds: float, batch: int = 1) -> float:
    """One round."""
    end, samples = time.perf_counter() + seconds, [_sample(call, batch)]
    while time.perf_counter() < end:
        samples.append(_sample(call, batch))
    return statistics.median(samples)


def seconds_per_call(call: Call, seconds: float) -> float:
    """The median of the best of several rounds: a disturbance spoils a round, and luck does not make one."""
    batch = max(1, int(_SHORTEST_SAMPLE / min(_sample(call, 1), _sample(call, 1))))
    return min(median_seconds(call, seconds / ROUNDS, batch) for _ in range(ROUNDS))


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


def reset_peak_memory() -> None:
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


@functools.cache
def _engine(name: str) -> Vocabulary:
    return ENGINES[name]()


def checked(case: Case, engine: str) -> tuple[Call, dict[str, Any]]:
    """The call to time, and the figures of its first run or what is wrong with it."""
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
    problem = disagreement(case, inputs, results)
    del results
    gc.collect()
    return call, {"wrong": problem} if problem else found


def measure(case: Case, engine: str, seconds: float) -> dict[str, Any]:
    call, found = checked(case, engine)
    return {**found, "seconds": seconds_per_call(call, seconds)} if seconds and "wrong" not in found else found


def failure(error: Exception) -> dict[str, Any]:
    return {"error": f"{type(error).__name__}: {error}".splitlines()[0][:200]}


def measure_all(engine: str, rows: Sequence[tuple[str, str]], timed: bool) -> Iterator[dict[str, Any]]:
    """A result for each (suite, case), in order."""
    for suite, name in rows:
        try:
            yield measure(suites.case(suite, name), engine, suites.load()[suite].seconds if timed else 0)
        except Exception as error:  # one engine's gap must not cost the other rows
            yield failure(error)


def version_of(engine: str) -> str | None:
    """None if the engine is not installed."""
    try:
        return importlib.metadata.version(engine.partition(".")[0])
    except importlib.metadata.PackageNotFoundError:
        return None
