"""Collects kernels' times, for a table or a Chrome trace."""

from __future__ import annotations

import contextlib
import html
import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._errors import SourceLine, explained
from .._files import replacing
from .._text import counted, in_bytes, listed, shortened, table
from ..frontend.cells.cell import Cell
from ..ir.graph import Shape
from ..ir.machine import Cpu
from ..runtime import timing
from ..runtime.plan import KernelSummary
from .limits import Limits, limits_of

_MAX_EVENTS = 1_000_000  # launches kept for the trace; the table counts all of them
_LONGEST_CELL = 48
_NUMERIC_COLUMNS = 7
_NOWHERE = SourceLine("<unknown>", 0)


@dataclass
class KernelProfile:
    """All runs of one kernel, called from one `line`. `bytes_moved` and `flops` are for one run, `seconds` for all.

    `layer`, `own_line` and `operands` are those of the op that it mostly works for.
    """

    ops: list[str]
    schedule: str
    results: list[str]
    bytes_moved: int
    line: SourceLine
    calls: int = 0
    seconds: float = 0.0
    flops: int = 0
    layer: str = ""
    own_line: SourceLine = _NOWHERE
    operands: tuple[Shape, ...] = ()

    @property
    def bandwidth(self) -> float:
        """In bytes a second."""
        return _rate(self.calls * self.bytes_moved, self.seconds)

    @property
    def flop_rate(self) -> float:
        """In operations a second."""
        return _rate(self.calls * self.flops, self.seconds)


def _rate(amount: int, seconds: float) -> float:
    return amount / seconds if seconds > 0 else 0.0


def _place(line: SourceLine) -> str:
    return f"{os.path.basename(line.file)}:{line.number}"


def _described(kernel: KernelSummary, call: timing.TimedCall, outer_layer: str) -> KernelProfile:
    moved, layer = kernel.bytes_read + kernel.bytes_written, ".".join(filter(None, (outer_layer, kernel.layer)))
    place: dict[str, Any] = {"layer": layer, "own_line": kernel.line or call.line, "operands": kernel.operands}
    return KernelProfile(
        list(kernel.ops), kernel.schedule, [*map(str, kernel.results)], moved, call.line, flops=kernel.flops, **place
    )


def _cells(kernel: KernelProfile, total: float, limits: Limits | None) -> dict[str, str]:
    def beside(rate: float, limit: float | None) -> str:
        return f"{rate / 1e9:,.1f}" + (f" {rate / limit:4.0%}" if limit else "")

    is_source = not kernel.own_line.file.startswith("<")  # an ONNX node has none, and its layer says the same
    return {
        "share": f"{kernel.seconds / (total or 1):.1%}",
        "total us": f"{kernel.seconds * 1e6:,.1f}",
        "calls": f"{kernel.calls:,}",
        "us each": f"{kernel.seconds / kernel.calls * 1e6:,.1f}",
        "GFLOP/s": beside(kernel.flop_rate, limits and limits.flops),
        "GB/s": beside(kernel.bandwidth, limits and limits.bandwidth),
        "moved": in_bytes(kernel.bytes_moved),
        "layer": kernel.layer if len(kernel.layer) <= _LONGEST_CELL else f"...{kernel.layer[3 - _LONGEST_CELL :]}",
        "ops": shortened(listed(kernel.ops), _LONGEST_CELL),
        "operands": shortened(" ".join(str(list(shape)) for shape in kernel.operands), _LONGEST_CELL),
        "results": shortened(listed(kernel.results), _LONGEST_CELL),
        "schedule": kernel.schedule,
        "line": _place(kernel.own_line if is_source else kernel.line),
    }


class Profile:
    """Records within a `with` block, on every thread. Another block adds to it."""

    def __init__(self) -> None:
        self._kernels: dict[tuple[KernelSummary, SourceLine, str], KernelProfile] = {}
        self._calls: list[tuple[timing.TimedCall, str]] = []  # each with the layer that made it
        self._machines: set[object] = set()
        self._layers: dict[int, tuple[Cell, dict[int, str]]] = {}  # within each outermost Cell, until the block ends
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
        self._layers.clear()

    def _running_layer(self) -> str:
        """In PyNative mode no kernel knows its Cell, but the Cells that led to it are on the stack."""
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()) if frame.f_code is Cell.__call__.__code__)
        cells = [frame.f_locals["self"] for frame in frames]
        if len(cells) < 2:
            return ""
        if id(root := cells[-1]) not in self._layers:
            self._layers[id(root)] = root, root._layers()
        _, paths = self._layers[id(root)]
        return next(paths[id(cell)] for cell in cells if id(cell) in paths)

    def _record(self, call: timing.TimedCall) -> None:
        with self._lock:
            layer = self._running_layer()
            for kernel, _, seconds in call.timings:
                if (total := self._kernels.get(key := (kernel, call.line, layer))) is None:
                    total = self._kernels[key] = _described(kernel, call, layer)
                total.calls += 1
                total.seconds += seconds
            self._machines.add(call.device.machine)
            self._launches += len(call.timings)
            if self._launches <= _MAX_EVENTS:
                self._calls.append((call, layer))

    @property
    def limits(self) -> Limits | None:
        """The `flops` and `bandwidth` of the CPU's threads that ran all the kernels, measured when first asked for."""
        with self._lock:
            machines = list(self._machines)
        if len(machines) == 1 and isinstance(machines[0], Cpu):
            with contextlib.suppress(RuntimeError, MemoryError):  # as when TVMOPS_CACHE_ONLY forbids their loops
                return limits_of(machines[0])
        return None

    @property
    def kernels(self) -> list[KernelProfile]:
        """Those that took longest come first."""
        with self._lock:
            return sorted(self._kernels.values(), key=lambda kernel: -kernel.seconds)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a Chrome trace, which Perfetto and chrome://tracing open."""
        left_out = self._launches - sum(len(call.timings) for call, _ in self._calls)
        trace = {"traceEvents": list(self._events()), "otherData": {"launches_left_out": left_out}}
        with replacing(Path(path)) as partial:
            partial.write_text(json.dumps(trace))

    def _events(self) -> Iterator[dict[str, Any]]:
        calls = list(self._calls)
        zero = min((call.timings[0].start for call, _ in calls), default=0.0)

        def event(name: str, category: str, thread: int, start: float, seconds: float, **args: Any) -> dict[str, Any]:
            times = {"ts": round((start - zero) * 1e6, 3), "dur": round(seconds * 1e6, 3)}
            return {"name": name, "cat": category, "ph": "X", "pid": os.getpid(), "tid": thread, **times, "args": args}

        for (line, thread, _, timings), layer in calls:
            first, last = timings[0], timings[-1]
            # A little longer than its kernels, or rounding could keep a viewer from nesting them.
            span = last.start + last.seconds - first.start + 1e-8
            yield event(_place(line), "call", thread, first.start, span, line=str(line))
            for kernel, start, seconds in timings:
                about = self._kernels[kernel, line, layer]
                rates = {"gb_per_second": about.bytes_moved, "gflop_per_second": about.flops}
                rounded = {name: round(_rate(amount, seconds) / 1e9, 3) for name, amount in rates.items()}
                place = {"layer": about.layer, "line": str(about.own_line)}
                args = {**kernel._asdict(), "results": about.results, **place, **rounded}
                yield event(listed(kernel.ops), "kernel", thread, start, seconds, **args)

    def __repr__(self) -> str:
        if not (kernels := self.kernels):
            return "No kernel ran."
        elapsed = self._elapsed + (time.perf_counter() - self._entered if self._block else 0)
        total, limits = sum(kernel.seconds for kernel in kernels), self.limits
        rows = [_cells(kernel, total, limits) for kernel in kernels]
        titles = [title for title in rows[0] if any(row[title] for row in rows)]
        lines = [table([titles, *([row[title] for title in titles] for row in rows)], numeric=range(_NUMERIC_COLUMNS))]
        if limits:
            arithmetic, memory = f"{limits.flops / 1e9:,.0f} GFLOP/s", f"{limits.bandwidth / 1e9:,.1f} GB/s"
            lines.append(f"Percentages are of this machine's limits: {arithmetic} in float32, {memory} from memory.")
        lines.append(f"{counted(self._launches, 'kernel run')} took {total * 1e3:,.2f} ms of {elapsed * 1e3:,.2f} ms.")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"
