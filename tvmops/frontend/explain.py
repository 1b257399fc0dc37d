"""Reports what a call compiles to."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._host import toolchain_lock
from ..compiler.pipeline import Program, Unit, program_of
from ..compiler.records import describe
from ..compiler.simplify import simplified
from ..ir.graph import Node
from .compiled import call_argument, traced
from .trace import Trace


class KernelReport:
    """One kernel: the `ops` fused in it, its `schedule`, whether that is `tuned`, and its `source`."""

    def __init__(self, unit: Unit, program: Program) -> None:
        self._scheduled = unit.scheduled
        stages = unit.group.stages if unit.group else []
        nodes = sorted((node for stage in stages for node in stage.nodes), key=lambda node: node.serial)
        self.ops: list[str] = [origin.op for origin in dict.fromkeys(node.origin for node in nodes)] or ["Assign"]
        self.schedule: str = unit.scheduled.schedule.name
        self.tuned: bool = unit.scheduled.record is not None
        self._apart = {
            f"{producer.origin.op}: {reason}"
            for (producer, consumer), reason in program.refusals.items()
            if any(stage.node is consumer for stage in stages)
        }
        self._stored: list[Node] = [stage.node for stage in stages if stage.node in unit.lowered.buffers]

    @property
    def source(self) -> str:
        with toolchain_lock:
            return self._scheduled.backend.source(self._scheduled)

    def __repr__(self) -> str:
        results = ", ".join(f"{node.dtype}{list(node.shape)}" for node in self._stored)
        tuned = f" (tuned: {describe(record.changes)})" if (record := self._scheduled.record) else ""
        lines = [f"{self.schedule}{tuned}: {', '.join(self.ops)}" + (f" -> {results}" if results else "")]
        return "\n    not merged with ".join([*lines, *sorted(self._apart)])


class Report:
    """Print it, or look at its `kernels`, which are in the order they run."""

    def __init__(self, programs: list[Program]) -> None:
        self.kernels = [KernelReport(unit, program) for program in programs for unit in program.units]

    def __repr__(self) -> str:
        count = len(self.kernels)
        lines = (f"  {number}. {kernel}" for number, kernel in enumerate(self.kernels, 1))
        return "\n".join([f"{count} kernel{'s' * (count != 1)}", *lines])


def explain(net: Callable[..., Any], *args: Any, **kwargs: Any) -> Report:
    """What was fused and why not, for a Cell or function as graph mode would run it. No Parameter changes."""
    return Report(programs_of(net, args, kwargs))


def programs_of(net: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Program]:
    """A program for each stretch of a call between reads of tensors' values."""
    trace = Trace()
    trace.stretches = graphs = []
    with traced(trace, net, args, kwargs, call_argument) as (finished, _):
        graphs.append(finished.graph)
    return [program_of(simplified(graph, trace.fuse), trace.backend, trace.fuse) for graph in graphs]
