"""The benchmark's formulas on a GPU, timed by CUDA events with a cold L2 cache. Each engine has its own process."""

from __future__ import annotations

import argparse
import contextlib
import functools
import json
import re
import statistics
import sys
from collections.abc import Iterator, Sequence
from ctypes import c_float, c_void_p
from pathlib import Path
from typing import Any

from . import suites
from .case import Call, Case
from .engines import ENGINES, as_arrays
from .measure import disagreement, version_of
from .process import isolated
from .report import duration, table

FORMAT_VERSION = 1
ENGINES_ON_CARD = ("tvmops", "torch", "torch.compile", "jax")
_SUITES = ("kernels", "sweep")
ENVIRONMENT = {
    "JAX_PLATFORMS": "cuda",
    "JAX_DEFAULT_MATMUL_PRECISION": "highest",  # float32 products, as the other engines make
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "TVMOPS_DEVICE_FALLBACK": "",
}
_SHARE_OF_COPY_TARGET = 0.9


class Stopwatch:
    """Times work on the default stream."""

    def __init__(self) -> None:
        from tvmops.compiler.targets import backend_for

        self._device: Any = backend_for("GPU", 0, 0).device
        self._flush = self.copy(8 * self._device.machine.l2_bytes)
        with self._device.context.current() as driver:
            self._start, self._end = (driver.ask(c_void_p, "cuEventCreate", 0) for _ in range(2))

    def copy(self, bytes_moved: int) -> Call:
        """A copy within the device that reads and writes this many bytes in all."""
        memory, size = self._device.memory, bytes_moved // 2
        return functools.partial(memory.copy, memory.allocator(size)(), memory.allocator(size)(), size)

    def seconds(self, call: Call, repeats: int, blocks: bool = False) -> float:
        """The median. The host queues the call while the cache is being flushed, so its own time does not count.

        A call that `blocks` runs on a stream of its own. It starts after the flush, and the host's time does count.
        """
        samples = []
        with self._device.context.current() as driver:
            for _ in range(repeats):
                self._flush()
                if blocks:
                    self._device.synchronize()
                driver.call("cuEventRecord", self._start, None)
                call()
                driver.call("cuEventRecord", self._end, None)
                self._device.synchronize()
                samples.append(driver.ask(c_float, "cuEventElapsedTime", self._start, self._end) / 1000)
        return statistics.median(samples)


def cases(pattern: str) -> list[Case]:
    found = (case for name in _SUITES for case in suites.load()[name].cases)
    return [case for case in found if case.formula and re.search(pattern, case.name, re.IGNORECASE)]


def _measure(case: Case, engine: str, stopwatch: Stopwatch, repeats: int) -> dict[str, Any]:
    vocabulary: Any = ENGINES[engine]()
    inputs = case.inputs()
    if engine == "tvmops":
        vocabulary.tvmops.set_context(device_target="GPU")
    with vocabulary.torch.device("cuda") if engine.startswith("torch") else contextlib.nullcontext():
        call = vocabulary.prepare(case.formula, inputs)
    results = as_arrays(call())
    if problem := disagreement(case, inputs, results):
        return {"error": problem}
    found = {"seconds": stopwatch.seconds(call, repeats, blocks=engine == "jax")}
    if engine == "tvmops" and case.memory_bound:
        found["copy_seconds"] = stopwatch.seconds(stopwatch.copy(sum(x.nbytes for x in (*inputs, *results))), repeats)
    return found


def measure_all(engine: str, pattern: str, repeats: int) -> Iterator[dict[str, Any]]:
    stopwatch = Stopwatch()
    for case in cases(pattern):
        try:
            yield _measure(case, engine, stopwatch, repeats)
        except Exception as error:  # one engine's gap must not cost the other rows
            yield {"error": f"{type(error).__name__}: {error}".splitlines()[0][:200]}


def markdown(figures: dict[str, Any]) -> str:
    engines, lines, shares, speedups, errors = figures["engines"], [], [], [], []
    for name, row in figures["rows"].items():
        ours, share = row.get("tvmops", {}), ""
        errors += (f"- {engine}, {name}: {row[engine]['error']}" for engine in engines if "error" in row[engine])
        if "copy_seconds" in ours:
            shares.append(ours["copy_seconds"] / ours["seconds"])
            share = f"{shares[-1]:.0%}"
        if "seconds" in ours and "seconds" in row.get("torch.compile", {}):
            speedups.append(row["torch.compile"]["seconds"] / ours["seconds"])
        times = (duration(row[engine]["seconds"]) if "seconds" in row[engine] else "failed" for engine in engines)
        lines.append([name, *times, share])
    parts = [f"## {figures['card']}", table(["Case", *engines, "Share of a copy's speed"], lines)]
    if figures["simulated"]:
        parts.append("These are the simulator's times. They say nothing about a card.")
    if shares:
        reached = sum(share >= _SHARE_OF_COPY_TARGET for share in shares)
        parts.append(
            f"{reached} of {len(shares)} memory-bound rows reach {_SHARE_OF_COPY_TARGET:.0%} of a copy's speed."
        )
    if speedups:
        parts.append(f"Geometric mean of torch.compile's time over ours: {statistics.geometric_mean(speedups):.2f}.")
    if "jax" in engines:
        parts.append("JAX runs on its own stream, so its times include the host's launch and wait. The others' do not.")
    return "\n\n".join([*parts, *["\n".join(errors)] * bool(errors)]) + "\n"


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 1 if tvmops fails or is wrong on any row."""
    from tvmops.compiler.targets import backend_for

    parser = argparse.ArgumentParser(prog="tools/bench_gpu.py", description=__doc__)
    parser.add_argument("--rows", metavar="REGEX", default="", help="run only the rows whose names match")
    parser.add_argument("--engines", nargs="+", choices=ENGINES_ON_CARD, default=ENGINES_ON_CARD, help="run only these")
    parser.add_argument("--repeats", type=int, default=25, help="timed calls for each row (default: 25)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures to FILE")
    options = parser.parse_args(argv)
    try:
        rows: dict[str, Any] = {case.name: {} for case in cases(options.rows)}
        if not rows or options.repeats < 1:
            parser.error(f"no row matches {options.rows!r}" if not rows else "--repeats must be at least 1")
        backend = backend_for("GPU", 0, 0)
    except (re.error, RuntimeError) as error:
        parser.error(str(error))
    engines = []
    for engine in dict.fromkeys(options.engines):
        if engine != "tvmops" and version_of(engine) is None:
            print(f"{engine} is not installed and is left out.", file=sys.stderr)
            continue
        engines.append(engine)
        results = iter(list(isolated(measure_all, engine, options.rows, options.repeats, env=ENVIRONMENT)))
        for row in rows.values():
            row[engine] = next(results, {"error": "the process died"})
    described = {"card": backend.device.machine.model, "simulated": backend.is_simulated, "engines": engines}
    figures = {"version": FORMAT_VERSION, **described, "rows": rows}
    print(markdown(figures), end="")
    if options.json:
        options.json.write_text(json.dumps(figures, indent=1) + "\n")
    return int(any("error" in row.get("tvmops", {}) for row in rows.values()))
