"""Runs the suites, one engine at a time, and gathers the figures."""

from __future__ import annotations

import math
import os
import platform
import sys
import tempfile
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from . import big_graphs, growth, routes, tuning, turns
from .case import CACHE, Case, Suite, is_ours
from .engines import ENGINES
from .limits import machine_limits
from .measure import measure_all, version_of
from .process import isolated

FORMAT_VERSION = 2
Figures = dict[str, Any]
_DIED = {"error": "the process died"}
# Freed memory stays in the process, so a large result costs no page faults.
_TUNED_ALLOCATOR = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_MMAP_THRESHOLD_": str(1 << 32),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 32),
    "MALLOC_ARENA_MAX": "1",
}


def _caches_in(folder: str) -> dict[str, str]:
    """The peers' compile caches."""
    return {
        "TORCHINDUCTOR_CACHE_DIR": os.path.join(folder, "inductor"),
        "JAX_COMPILATION_CACHE_DIR": os.path.join(folder, "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "NUMBA_CACHE_DIR": os.path.join(folder, "numba"),
    }


@contextmanager
def _empty_caches() -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory(prefix="tvmops-bench-") as folder:
        yield {**_caches_in(folder), "TVMOPS_CACHE_DIR": os.path.join(folder, "tvmops"), "TVMOPS_CACHE_ONLY": "0"}


def _available(suites: Mapping[str, Suite], wanted: Container[str] | None, versions: dict[str, str]) -> list[str]:
    """The engines to run, ours first. It notes the peers' versions. Wanting "tvmops" means all of our doors."""
    named = [engine for suite in suites.values() for engine in (*suite.ours, *suite.peers)]
    found = []
    for engine in sorted(dict.fromkeys(named), key=lambda engine: not is_ours(engine)):
        if wanted is not None and engine not in wanted and not (is_ours(engine) and "tvmops" in wanted):
            continue
        if not is_ours(engine):
            if (version := version_of(engine)) is None:
                print(f"{engine} is not installed and is left out. Install tvmops[bench].", file=sys.stderr)
                continue
            versions[engine.partition(".")[0]] = version
        found.append(engine)
    return found


def _runs(engine: str, suite: Suite, case: Case) -> bool:
    has_code = engine in case.setups or (case.formula is not None and engine in ENGINES)
    return has_code and engine in (*suite.ours, *suite.peers)


def run_suites(
    suites: Mapping[str, Suite], engines: Container[str] | None, cold: bool, is_timed: bool = True
) -> Figures:
    """`engines` limits which of them run. With `cold`, suites that ask for it also time a first call on no cache."""
    figures: Figures = {"version": FORMAT_VERSION, "versions": {"Python": platform.python_version()}, "suites": {}}
    for name, suite in suites.items():
        rows = {case.name: {"flops": case.flops, "memory_bound": case.memory_bound} for case in suite.cases}
        described = {key: value for key, value in suite._asdict().items() if key != "cases"}
        figures["suites"][name] = {**described, "rows": rows}
    warm = {**_caches_in(str(CACHE)), "JAX_PLATFORMS": "cpu"}
    warm["TVMOPS_TUNING_DIR"] = os.devnull  # the tables are of the default schedules

    def run(engine: str, rows: Sequence[tuple[str, str]], kind: str, env: Mapping[str, str]) -> None:
        results = (
            isolated(measure_all, engine, rows, is_timed and kind != "cold", env={**warm, **env}) if rows else iter(())
        )
        for suite, row in tqdm(rows, f"{engine} ({kind})", leave=False, disable=None):
            result = next(results, _DIED)
            figures["suites"][suite]["rows"][row].setdefault(kind, {})[engine] = result
        list(results)  # waits for the process to end

    available = _available(suites, engines, figures["versions"])
    together = [
        (name, case.name, entrants)
        for name, suite in suites.items()
        for case in suite.cases
        if suite.in_turns and (entrants := [engine for engine in available if _runs(engine, suite, case)])
    ]
    results = isolated(turns.measure_all, together, is_timed, env=warm) if together else iter(())
    for name, row, entrants in tqdm(together, "in turns", leave=False, disable=None):
        figures["suites"][name]["rows"][row]["times"] = next(results, dict.fromkeys(entrants, _DIED))
    list(results)
    for engine in available:
        rows = [
            (name, case.name)
            for name, suite in suites.items()
            for case in suite.cases
            if not suite.in_turns and _runs(engine, suite, case)
        ]
        run(engine, [row for row in rows if not suites[row[0]].footprint], "times", {})
        for row in (row for row in rows if suites[row[0]].footprint):
            run(engine, [row], "times", {})
            if cold:
                with _empty_caches() as env:
                    run(engine, [row], "cold", env)
        if is_timed and not is_ours(engine):
            tuned = [row for row in rows if suites[row[0]].tuned_allocator_target]
            run(engine, tuned, "tuned_allocator", _TUNED_ALLOCATOR)
    return figures


def machine() -> Figures:
    (limits,) = isolated(machine_limits)
    return limits


def compile_times() -> list[Figures]:
    with _empty_caches() as env:
        return list(isolated(growth.cold_compiles, env=env))


def scaling() -> dict[str, list[Figures]]:
    return {
        name: [result for factor in (1, 10) for result in isolated(probe, size * factor)]
        for name, (probe, size) in growth.SCALING.items()
    }


def first_calls(baseline: str | None = None) -> list[Figures]:
    """Of big networks. With the folder of another checkout for a `baseline`, that one takes turns with this."""

    def warm(kind: str, training: bool, checkout: str | None) -> Figures:
        for blocks in (12, big_graphs.BLOCKS, big_graphs.BLOCKS):  # a short network has nearly all the kernels
            (figures,) = isolated(big_graphs.first_call, kind, training, blocks, checkout)
            if blocks == big_graphs.BLOCKS and not figures["compiled"]:
                return figures
        raise RuntimeError("kernels were compiled on every run. Set TVMOPS_CACHE_DIR to a folder that can be written.")

    return [
        {
            "name": f"{kind}: {'Adam step' if training else 'forward'}",
            **warm(kind, training, None),
            "baseline": baseline and warm(kind, training, baseline),
        }
        for kind in big_graphs.KINDS
        for training in (False, True)
    ]


def tuning_gains() -> list[Figures]:
    with tempfile.TemporaryDirectory(prefix="tvmops-bench-") as folder:
        winners = list(isolated(tuning.tune, env={"TVMOPS_TUNING_DIR": folder}))
        return [{**row, "winner": winner} for row, winner in zip(isolated(tuning.measure_again, folder), winners)]


def both_routes() -> list[Figures]:
    rows = list(isolated(routes.measure_both, env={"TVMOPS_TUNING_DIR": os.devnull}))
    if len(rows) < len(routes.SUITE.cases):
        raise RuntimeError("a kernel row failed on one of the routes; its error is above")
    return rows


def merged(old: Any, new: Any, keep_best: bool = False, depth: int = 0) -> Any:
    """`old` with `new` laid over it. An engine's result for a row is replaced whole; with `keep_best`, if slower."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    if depth == 6:
        return old if keep_best and old.get("seconds", math.inf) < new.get("seconds", 0) else new
    return {**old, **{key: merged(old.get(key), value, keep_best, depth + 1) for key, value in new.items()}}
