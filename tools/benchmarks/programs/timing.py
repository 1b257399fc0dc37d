"""Runs each program on each engine, one engine to a process, and prints the table."""

from __future__ import annotations

import argparse
import copy
import re
import statistics
import tempfile
import time
import types
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..process import isolated
from . import Program, load

_PEERS = ("numba", "jax")
_SECONDS = 0.5  # for one program on one engine


def _with_numba(function: Any) -> Any:
    """The same source, with the helpers that it calls compiled too."""
    import numba

    scope = dict(function.__globals__)
    helpers = (name for name in function.__code__.co_names if isinstance(scope.get(name), types.FunctionType))
    scope.update({name: _with_numba(scope[name]) for name in helpers})
    return numba.njit(types.FunctionType(function.__code__, scope, function.__name__))


def _compiled(engine: str, program: Program) -> Callable[..., Any]:
    if engine == "jax":
        from .in_jax import port_of

        return port_of(program.function)
    if engine == "tvmops":
        import tvmops

        return tvmops.jit(program.function)
    return _with_numba(program.function) if engine == "numba" else program.function


def _timed(function: Callable[..., Any], arguments: Sequence[Any]) -> tuple[float, Any]:
    fresh = copy.deepcopy(arguments)  # many programs write to theirs
    start = time.perf_counter()
    result = function(*fresh)
    return time.perf_counter() - start, result


def _agree(found: Any, expected: Any) -> bool:
    pairs = zip(found, expected, strict=True) if isinstance(expected, tuple) else [(found, expected)]
    return all(np.shape(one) == np.shape(other) and np.allclose(one, other, 1e-6, 1e-8) for one, other in pairs)


def _measure(engine: str, names: Sequence[str]) -> Iterator[Mapping[str, float] | str]:
    warnings.filterwarnings("ignore", module="numba")
    for program in map(load().__getitem__, names):
        arguments = program.arguments()
        try:
            first, result = _timed(function := _compiled(engine, program), arguments)
        except Exception as error:
            yield "" if engine in _PEERS else repr(error)
            continue
        if engine != "numpy" and not _agree(result, _timed(program.function, arguments)[1]):
            yield "wrong"
            continue
        times = [_timed(function, arguments)[0] for _ in range(3)]
        while sum(times) < _SECONDS:
            times.append(_timed(function, arguments)[0])
        yield {"first": first, "seconds": statistics.median(times)}


def _summary(engine: str, rows: Sequence[Mapping[str, Any]]) -> str:
    both = [row for row in rows if isinstance(row[engine], dict) and isinstance(row["tvmops"], dict)]
    ratios = [row[engine]["seconds"] / row["tvmops"]["seconds"] for row in both] or [float("nan")]
    figures = f"{statistics.geometric_mean(ratios):.2f}x | {min(ratios):.2f}x | {max(ratios):.0f}x"
    return f"| {engine} | {len(both)} | {figures} |"


def main() -> int:
    """Returns 1 if tvmops fails or is wrong on any program."""
    parser = argparse.ArgumentParser(description="Time scientific programs under jit, beside NumPy, Numba and JAX.")
    parser.add_argument("--rows", metavar="REGEX", default="", help="run only the programs whose names match")
    parser.add_argument("--peers", nargs="*", choices=_PEERS, default=_PEERS, help="those to run besides NumPy")
    options = parser.parse_args()
    names, engines = [name for name in load() if re.search(options.rows, name)], ["tvmops", "numpy", *options.peers]
    if not names:
        parser.error(f"no program matches {options.rows!r}")
    with tempfile.TemporaryDirectory(prefix="tvmops-bench-") as cache:
        columns = [list(isolated(_measure, engine, names, env={"TVMOPS_CACHE_DIR": cache})) for engine in engines]
    rows = [dict(zip(engines, results)) for results in zip(*columns, strict=True)]
    print(f"| Program | First call | {' | '.join(engines)} |\n|---|{'--:|' * (len(engines) + 1)}")
    for name, row in zip(names, rows):
        cells = (f"{each['seconds'] * 1e3:.3g} ms" if isinstance(each, dict) else each for each in row.values())
        first = f"{row['tvmops']['first']:.2f} s" if isinstance(row["tvmops"], dict) else ""
        print(f"| {name} | {first} | {' | '.join(cells)} |")
    print("\n| Peer | Programs | tvmops's speed-up, geometric mean | Lowest | Highest |\n|---|--:|--:|--:|--:|")
    print("\n".join(_summary(engine, rows) for engine in engines[1:]))
    firsts = [row["tvmops"]["first"] for row in rows if isinstance(row["tvmops"], dict)]
    print(
        f"\nFirst calls, from no cache: {statistics.median(firsts):.2f} s at the median, {max(firsts):.2f} s at most."
    )
    return int(len(firsts) < len(rows))
