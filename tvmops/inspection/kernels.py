"""What `explain` knows of each kernel."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

from .._errors import SourceLine, explained
from .._host import toolchain_lock
from .._text import counted, in_bytes, listed, printable
from ..compiler import records
from ..compiler.backend import Scheduled
from ..compiler.naming import nodes_within
from ..compiler.nests import nests_of
from ..compiler.program import HostCall, Unit, chains_of, spans_of
from ..compiler.summary import Summaries, host_summary
from ..ir.graph import Kind, Node
from ..runtime.device import HOST
from .programs import Segment
from .tensor_expression import tensor_expression_of

_LINES_SHOWN = 8
_NEIGHBOURS_SHOWN = 8
_NO_OBSTACLES = "it is a result", "it is read in several places"  # such a stage can still be merged
_MIRRORED = {"producer": "consumer", "sibling": "sibling"}


class Neighbour(NamedTuple):
    """Another kernel, by its `number`, and why the two are not one."""

    number: int
    relation: str  # it is this one's "producer" or "consumer", or a "sibling" that reads the same tensor
    op: str  # its op at the border
    reason: str


class KernelReport:
    """One kernel. docs/inspection.md lists its attributes."""

    def __init__(self, number: int, unit: Unit, segment: Segment, summaries: Summaries) -> None:
        self._unit, self._segment, scheduled = unit, segment, unit.scheduled
        summary = summaries.of(unit.group, unit.lowered, scheduled.schedule.name)
        self.number = number
        self.ops: list[str] = list(summary.ops)
        self.results: list[str] = [*map(str, summary.results)]
        self.layer: str = summary.layer
        nodes = nodes_within(unit.group) or unit.lowered.buffers[:1]
        self.lines: list[SourceLine] = list(dict.fromkeys(node.origin.line for node in nodes))
        self.schedule: str = summary.schedule
        self.parameters: dict[str, int] = dict(scheduled.params)
        self.tuned: bool = scheduled.record is not None
        self.record: str | None = str(records.current().path(scheduled.record_key)) if self.tuned else None
        self.bytes_read, self.bytes_written = summary.bytes_read, summary.bytes_written
        self.bytes_moved: int = self.bytes_read + self.bytes_written
        self.flops: int = summary.flops
        self.neighbours: list[Neighbour] = []
        self.chain: list[int] = []
        self.within: list[str] = []
        self.nest: list[int] = []

    def _written(self, write: Callable[[Scheduled], str]) -> str:
        with toolchain_lock:
            return write(self._unit.scheduled)

    @functools.cached_property
    def source(self) -> str:
        """What is compiled: TIR for a CPU, CUDA C++ for a GPU."""
        return self._written(self._unit.scheduled.backend.source)

    @functools.cached_property
    def tir(self) -> str:
        return self._written(self._unit.scheduled.backend.tir)

    @functools.cached_property
    def assembly(self) -> str:
        """The processor's instructions, or PTX for a GPU."""
        return self._written(self._unit.scheduled.backend.assembly)

    def te(self) -> tuple[list[Any], list[Any]]:
        """`(inputs, outputs)` as `tvm.te.Tensor`s: arguments in the call's order, and results in that of its return."""
        return tensor_expression_of(self._unit.lowered, self._segment)

    def to_dict(self) -> dict[str, Any]:
        """All but the code, in JSON's types."""
        fields = {name: value for name, value in vars(self).items() if name[0] != "_" and name not in CODE_FORMS}
        lines = [{**line._asdict(), "text": line.text} for line in self.lines]
        return {**fields, "lines": lines, "neighbours": [neighbour._asdict() for neighbour in self.neighbours]}

    def _heading(self) -> str:
        record = self._unit.scheduled.record
        tuned = f" (tuned: {records.describe(record.changes)})" if record else ""
        return printable(f"{self.schedule}{tuned}: {listed(self.ops)} -> {listed(self.results)}")

    def _details(self) -> Iterator[str]:
        scheduled = self._unit.scheduled
        if self.layer:
            yield f"in {self.layer}"
        yield from map(_shown, self.lines[:_LINES_SHOWN])
        if len(self.lines) > _LINES_SHOWN:
            yield f"and {counted(len(self.lines) - _LINES_SHOWN, 'more line')}"
        loops = " x ".join(f"{loop.extent}{' (reduced)' * loop.reduced}" for loop in scheduled.kernel.loops)
        yield f"loops {loops or 1}" + (f"; {records.describe(self.parameters)}" if self.parameters else "")
        if record := scheduled.record:
            yield f"{record.default_seconds * 1e6:,.1f} us became {record.tuned_seconds * 1e6:,.1f} us in {self.record}"
        yield f"reads {in_bytes(self.bytes_read)}, writes {in_bytes(self.bytes_written)}"
        yield from (f"within the {region}" for region in self.within)
        if self.nest:
            yield f"kernels {self.nest[0]} to {self.nest[-1]} run as one function, with plain loops"
        if self.chain:
            yield f"kernels {self.chain[0]} to {self.chain[-1]} run as one launch, a slice at a time"
        earlier = [neighbour for neighbour in self.neighbours if neighbour.number < self.number]
        for number, relation, op, reason in earlier[:_NEIGHBOURS_SHOWN]:
            yield f"not merged with {op} ({relation}, kernel {number}): {reason}"
        if len(earlier) > _NEIGHBOURS_SHOWN:
            yield f"and {counted(len(earlier) - _NEIGHBOURS_SHOWN, 'more neighbour')}"

    def __repr__(self) -> str:
        return "\n    ".join([self._heading(), *map(printable, self._details())])


class HostStepReport:
    """NumPy's work between two kernels. docs/inspection.md lists its attributes."""

    def __init__(self, call: HostCall, first_number: int, segment: Segment) -> None:
        self._stage, summary = call.stage, host_summary(call.stage, segment.backend)
        self._label = summary.schedule
        self.op: str = summary.ops[0]
        self.line: SourceLine = call.stage.node.origin.line
        self.results: list[str] = [*map(str, summary.results)]
        self.before: int = first_number + call.before
        self.bytes_moved: int = summary.bytes_read + summary.bytes_written
        self.crosses: bool = segment.backend.device.memory is not HOST

    def te(self) -> NoReturn:
        message = f"{self.op} is a host step, which NumPy runs. Only the report's `kernels` are tensor expressions."
        raise explained(NotImplementedError(message), "te")

    def to_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name[0] != "_"}
        return {**fields, "line": {**self.line._asdict(), "text": self.line.text}}

    def _heading(self) -> str:
        return printable(f"{self._label}: {self.op} -> {listed(self.results)}")

    def _details(self) -> Iterator[str]:
        yield _shown(self.line)
        yield f"NumPy computes it, and reads and writes {in_bytes(self.bytes_moved)}"

    def __repr__(self) -> str:
        return "\n    ".join([self._heading(), *map(printable, self._details())])


def _shown(line: SourceLine) -> str:
    place = line.file if line.file.startswith("<") else os.path.basename(line.file)  # an ONNX node's name has slashes
    return f"{place}:{line.number}  {line.text}".rstrip()


CODE_FORMS = ("source", "tir", "assembly")


def reports_of(segment: Segment, first_number: int) -> list[KernelReport]:
    """A report for each kernel of a program, with its neighbours."""
    program = segment.program
    summaries = Summaries(unit.group for unit in program.units)
    reports = [
        KernelReport(number, unit, segment, summaries) for number, unit in enumerate(program.units, first_number)
    ]
    for chain in chains_of(program):
        for member in chain.members:
            reports[member].chain = [first_number + each for each in chain.members]
    for region, members in spans_of(program):
        for member in members:
            reports[member].within.append(
                f"{'loop' if region.is_loop else 'branch'} at {_shown(region.stage.node.origin.line)}"
            )
    for nest in nests_of(program, segment.backend):
        for member in nest.units:
            reports[member].nest = [first_number + each for each in nest.units]
    stages = {
        stage.node: (stage, report) for report in reports if report._unit.group for stage in report._unit.group.stages
    }
    found: dict[tuple[KernelReport, KernelReport], tuple[str, str, str, str]] = {}
    for (first, second), reason in program.refusals.items():
        if first in stages and second in stages:
            (maker, one), (reader, other) = stages[first], stages[second]
            if any(node is first for node, _ in reader.reads):
                if maker.kind is Kind.MAP and maker.reason not in (reason, *_NO_OBSTACLES):
                    reason += f"; it is not inlined because {maker.reason}"
                found[one, other] = "producer", first.origin.op, second.origin.op, reason
            else:
                found.setdefault((one, other), ("sibling", first.origin.op, second.origin.op, reason))
    for pair, (value, op, reason) in _copies(reports).items():
        found[pair] = "producer", value, op, reason
    for (one, other), (relation, first_op, second_op, reason) in found.items():
        if relation == "producer" or found.get((other, one), ("",))[0] != "producer":
            other.neighbours.append(Neighbour(one.number, relation, first_op, reason))
            one.neighbours.append(Neighbour(other.number, _MIRRORED[relation], second_op, reason))
    for report in reports:
        report.neighbours.sort()
    return reports


def _copies(reports: list[KernelReport]) -> dict[tuple[KernelReport, KernelReport], tuple[str, str, str]]:
    """The edges into and out of copies, which the partition knows nothing of."""
    writers: dict[Node, KernelReport] = {}
    edges = {}
    for report, following in zip(reports, [*reports[1:], None]):
        group, lowered, _ = report._unit
        if group is None:
            source, target = lowered.buffers
            is_assignment = target.prim.kind is Kind.INPUT
            scatter = following._unit.group if following else None
            feeds_scatter = scatter is not None and scatter.kind is Kind.SCATTER and not is_assignment
            reason = "a scatter starts from a copy" if feeds_scatter else "the old value is needed until then"
            if source in writers:
                edges[writers[source], report] = source.origin.op, report.ops[0], reason
            if following and feeds_scatter:
                edges[report, following] = report.ops[0], following.ops[-1], reason
        writers.update({lowered.buffers[store.buffer]: report for store in lowered.kernel.stores})
    return edges
