"""Collects kernels' times, for a table or a Chrome trace."""

from __future__ import annotations

import contextlib
import html
import json
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._errors import SourceLine, explained
from .._files import replacing
from .._text import counted, in_bytes, listed, shortened, table
from ..runtime import timing
from ..runtime.plan import KernelSummary

_MAX_EVENTS = 1_000_000  # launches kept for the trace; the table counts all of them
_LONGEST_CELL = 48


@dataclass
class KernelProfile:
    """All runs of one kernel from one `line` of the program. `bytes_moved` is for one run, `seconds` for all."""

    ops: list[str]
    schedule: str
    results: list[str]
    bytes_moved: int
    line: SourceLine
    calls: int = 0
    seconds: float = 0.0

    @property
    def bandwidth(self) -> float:
        """In bytes a second."""
        return _bandwidth(self.calls * self.bytes_moved, self.seconds)


def _bandwidth(nbytes: int, seconds: float) -> float:
    return nbytes / seconds if seconds > 0 else 0.0


def _place(line: SourceLine) -> str:
    return f"{os.path.basename(line.file)}:{line.number}"


class Profile:
    """Records within a `with` block, on every thread. Another block adds to it."""

    def __init__(self) -> None:
        self._kernels: dict[tuple[KernelSummary, SourceLine], KernelProfile] = {}
        self._calls: list[timing.TimedCall] = []
        self._launches, self._elapsed, self._entered = 0, 0.0, 0.0
        self._lock = threading.Lock()
        self._block: contextlib.ExitStack | None = None

    def __enter__(self) -> Profile:
        if self._block is not None:
            raise explained(RuntimeError("this one is recording already. Make another to nest them."), "profile")
        self._block = contextlib.ExitStack()
        self._block.enter_context(timing.listening(self._record))
        self._entered = time.perf_counter()
        return self

    def __exit__(self, *exception: object) -> None:
        assert self._block is not None
        self._elapsed += time.perf_counter() - self._entered
        self._block.close()
        self._block = None

    def _record(self, call: timing.TimedCall) -> None:
        with self._lock:
            for kernel, _, seconds in call.timings:
                if (total := self._kernels.get((kernel, call.line))) is None:
                    moved = kernel.bytes_read + kernel.bytes_written
                    total = KernelProfile(list(kernel.ops), kernel.schedule, list(kernel.results), moved, call.line)
                    self._kernels[kernel, call.line] = total
                total.calls += 1
                total.seconds += seconds
            self._launches += len(call.timings)
            if self._launches <= _MAX_EVENTS:
                self._calls.append(call)

    @property
    def kernels(self) -> list[KernelProfile]:
        """Those that took longest come first."""
        with self._lock:
            return sorted(self._kernels.values(), key=lambda kernel: -kernel.seconds)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a Chrome trace, which Perfetto and chrome://tracing open."""
        left_out = self._launches - sum(len(call.timings) for call in self._calls)
        trace = {"traceEvents": list(self._events()), "otherData": {"launches_left_out": left_out}}
        with replacing(Path(path)) as partial:
            partial.write_text(json.dumps(trace))

    def _events(self) -> Iterator[dict[str, Any]]:
        calls = list(self._calls)
        zero = min((call.timings[0].start for call in calls), default=0.0)

        def event(name: str, category: str, thread: int, start: float, seconds: float, **args: Any) -> dict[str, Any]:
            times = {"ts": round((start - zero) * 1e6, 3), "dur": round(seconds * 1e6, 3)}
            return {"name": name, "cat": category, "ph": "X", "pid": os.getpid(), "tid": thread, **times, "args": args}

        for line, thread, timings in calls:
            first, last = timings[0], timings[-1]
            # A little longer than its kernels, or rounding could keep a viewer from nesting them.
            span = last.start + last.seconds - first.start + 1e-8
            yield event(_place(line), "call", thread, first.start, span, line=str(line))
            for kernel, start, seconds in timings:
                rate = round(_bandwidth(kernel.bytes_read + kernel.bytes_written, seconds) / 1e9, 3)
                yield event(
                    listed(kernel.ops), "kernel", thread, start, seconds, **kernel._asdict(), gb_per_second=rate
                )

    def __repr__(self) -> str:
        kernels = self.kernels
        total = sum(kernel.seconds for kernel in kernels)
        rows = [["share", "total us", "calls", "us each", "moved", "GB/s", "schedule", "ops", "results", "called at"]]
        for kernel in kernels:
            times = f"{kernel.seconds * 1e6:,.1f}", f"{kernel.calls:,}", f"{kernel.seconds / kernel.calls * 1e6:,.1f}"
            traffic = in_bytes(kernel.bytes_moved), f"{kernel.bandwidth / 1e9:,.1f}"
            names = (shortened(listed(names), _LONGEST_CELL) for names in (kernel.ops, kernel.results))
            share = f"{kernel.seconds / (total or 1):.1%}"
            rows.append([share, *times, *traffic, kernel.schedule, *names, _place(kernel.line)])
        elapsed = self._elapsed + (time.perf_counter() - self._entered if self._block else 0)
        ending = f"{counted(self._launches, 'kernel run')} took {total * 1e3:,.2f} ms of {elapsed * 1e3:,.2f} ms."
        return f"{table(rows, numeric=range(6))}\n{ending}" if kernels else "No kernel ran."

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"
