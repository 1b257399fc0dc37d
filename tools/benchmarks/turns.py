"""Times one row on several engines that take turns, so that all meet the same moods of a shared host.

Each engine has a process of its own, which stays idle during the others' turns.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any

from . import suites
from .case import Call, is_ours
from .measure import ROUNDS, checked, failure, median_seconds, peak_memory, reset_peak_memory

_LONGEST_SPIN = 2  # seconds
_PREPARING = min(os.cpu_count() or 1, 4)  # engines at a time
_call: Call  # a worker's


def _prepare(suite: str, row: str, engine: str) -> dict[str, Any]:
    global _call
    _call, found = checked(suites.case(suite, row), engine)
    found["compiled"] = is_ours(engine) and sys.modules["tvmops"].cache.stats().compiled
    _call()
    reset_peak_memory()
    _settle()
    return found


def _turn(seconds: float) -> dict[str, Any]:
    found = {"seconds": median_seconds(_call, seconds), "warm_bytes": peak_memory()}
    _settle()
    return found


def _settle() -> None:
    """Waits until this process's threads have stopped spinning for more work."""
    pause = 0.01
    for _ in range(int(_LONGEST_SPIN / pause)):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 5:
            return


class _Contestant:
    def __init__(self, suite: str, row: str, engine: str) -> None:
        self._start(suite, row, engine)
        if self.result.pop("compiled", 0) and not _uses_torch(engine):  # the compiler must not count as its memory
            self.close()
            self._start(suite, row, engine)
            self.result.pop("compiled", 0)

    def _start(self, suite: str, row: str, engine: str) -> None:
        context = multiprocessing.get_context("forkserver" if _uses_torch(engine) else "spawn")
        self._process = ProcessPoolExecutor(1, context)
        self.result = self._ask(_prepare, suite, row, engine)

    def _ask(self, function: Callable[..., dict[str, Any]], *args: Any) -> dict[str, Any]:
        try:
            return self._process.submit(function, *args).result()
        except Exception as error:  # one engine's gap, or its death, must not cost the others
            return failure(error)

    def take_turn(self, seconds: float) -> None:
        if "first_call" in self.result:
            found = self._ask(_turn, seconds)
            if "seconds" in found:
                found = {**self.result, **found, "seconds": min(found["seconds"], self.result.get("seconds", 1e9))}
            self.result = found

    def close(self) -> None:
        self._process.shutdown()


def _uses_torch(engine: str) -> bool:
    return "torch" in engine


def measure_all(rows: Sequence[tuple[str, str, Sequence[str]]], is_timed: bool) -> Iterator[dict[str, Any]]:
    """For each (suite, row, engines), every engine's result."""
    multiprocessing.set_forkserver_preload([f"{__package__}.networks.modules", "torch._inductor.compile_fx"])
    for suite, row, engines in rows:
        suites.case(suite, row).provide()
        with contextlib.ExitStack() as stack, ThreadPoolExecutor(_PREPARING) as pool:
            slowest_first = sorted(engines, key=lambda engine: not _uses_torch(engine))
            started = {engine: pool.submit(_Contestant, suite, row, engine) for engine in slowest_first}
            contestants = {
                engine: stack.enter_context(contextlib.closing(started[engine].result())) for engine in engines
            }
            for contestant in [*contestants.values()] * ROUNDS * is_timed:
                contestant.take_turn(suites.load()[suite].seconds / ROUNDS)
        yield {engine: contestant.result for engine, contestant in contestants.items()}
