"""tvmops on its own: what a cold compile costs, and how time and memory grow with the elements and the ops."""

from __future__ import annotations

import gc
import time
import tracemalloc
from collections.abc import Iterator
from typing import Any

from .case import normal
from .engines import Tvmops
from .measure import peak_memory, seconds_per_call
from .suites import kernels


def cold_compiles() -> Iterator[dict[str, Any]]:
    """The first call of each kernel row. The cache must be empty."""
    engine = Tvmops()
    start = time.perf_counter()
    engine.prepare(lambda xp, x: -x, normal((8,))())()
    yield {"name": "importing TVM, the launcher and a first kernel", "seconds": time.perf_counter() - start}
    for case in kernels.SUITE.cases:
        call, before = engine.prepare(case.formula, case.inputs()), engine.tvmops.cache.stats().compiled
        start = time.perf_counter()
        call()
        seconds = time.perf_counter() - start - seconds_per_call(call, 0)
        if compiled := engine.tvmops.cache.stats().compiled - before:
            yield {"name": case.name, "seconds": seconds, "kernels": compiled}


def _layers(count: int) -> Any:
    def formula(xp: Any, x: Any, y: Any) -> Any:
        for _ in range(count):
            x = xp.softmax(xp.relu(x * y) + x, -1)
        return x

    return formula


def with_elements(rows: int) -> Iterator[dict[str, float]]:
    """A warm call, and the memory that its inputs and results take."""
    engine = Tvmops()
    engine.prepare(_layers(1), normal((4096, 1024), (1024,))())()
    inputs, before = normal((rows, 1024), (1024,))(), peak_memory()
    seconds = seconds_per_call(engine.prepare(_layers(1), inputs), 0.2)
    yield {"seconds": seconds, "bytes": peak_memory() - before + inputs[0].nbytes}


def with_ops(ops: int) -> Iterator[dict[str, float]]:
    """From tracing to the first result, with the kernels in the cache."""
    engine, inputs = Tvmops(), normal((64, 256), (256,))()
    layers = ops // 4
    engine.prepare(_layers(layers + 2), inputs)()
    start = time.perf_counter()
    engine.prepare(_layers(layers), inputs)()
    seconds = time.perf_counter() - start
    gc.collect()
    tracemalloc.start()
    engine.prepare(_layers(layers + 1), inputs)()
    yield {"seconds": seconds, "bytes": tracemalloc.get_traced_memory()[1]}


SCALING = {
    "a warm call on 8,192 and 81,920 rows of 1,024": (with_elements, 8192),
    "tracing and planning 200 and 2,000 ops": (with_ops, 200),
}
