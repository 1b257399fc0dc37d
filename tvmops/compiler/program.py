"""Cuts a rewritten graph into scheduled kernels, host steps and regions."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .. import prims
from ..ir.graph import Graph, Kind, Node
from ..ir.kernel import Kernel
from .backend import Backend, Scheduled
from .chains import Chain, chains_in
from .lower import Lowered, Lowerer, copy_kernel
from .order import run_order, starts_of
from .partition import Group, partition
from .passes import simplified
from .stages import Stage, form_stages, unreshaped


class Unit(NamedTuple):
    """One kernel of a program."""

    group: Group | None  # None for a copy
    lowered: Lowered
    scheduled: Scheduled


class HostCall(NamedTuple):
    stage: Stage
    before: int  # the number of the kernel that runs next


class Region(NamedTuple):
    """The kernels of a `repeat`'s body. They run if the flag is true, and in a loop again while it stays so."""

    stage: Stage
    body: Graph
    flag: Node
    is_loop: bool
    buffers: tuple[Node, ...]  # those from outside


class Border(NamedTuple):
    """Where a region opens or closes."""

    region: Region
    opens: bool
    before: int


class Program(NamedTuple):
    """Bodies lie in line, and their kernels use the buffers of the graph around them."""

    graph: Graph
    units: list[Unit]
    interludes: list[HostCall | Border]  # all that happens between kernels, in order
    in_place: dict[Node, Node]
    refusals: dict[tuple[Node, Node], str]
    fuses: bool

    @property
    def host_calls(self) -> list[HostCall]:
        return [each for each in self.interludes if isinstance(each, HostCall)]


def scheduled_program(graph: Graph, backend: Backend, fuse: bool) -> Program:
    lines = Lines(graph, backend, fuse)
    return lines.program([backend.schedule(kernel) for kernel in lines.distinct_kernels])


class Lines:
    """A program's kernels before they are scheduled, and what lies between them."""

    def __init__(self, graph: Graph, backend: Backend, fuse: bool) -> None:
        self._graph, self._backend, self._fuse = graph, backend, fuse
        self.kernels: list[tuple[Group | None, Lowered]] = []
        self.interludes: list[HostCall | Border] = []
        self.in_place: dict[Node, Node] = {}
        self.refusals: dict[tuple[Node, Node], str] = {}
        self.add(graph, {})
        objects = {id(lowered.kernel): lowered.kernel for _, lowered in self.kernels}  # hashing one takes a while
        numbers: dict[Kernel, int] = {}
        self._numbers = {key: numbers.setdefault(kernel, len(numbers)) for key, kernel in objects.items()}
        self.distinct_kernels = list(numbers)

    def program(self, scheduled: Sequence[Scheduled]) -> Program:
        """With one of `scheduled` for each distinct kernel."""
        units = [Unit(group, lowered, scheduled[self._numbers[id(lowered.kernel)]]) for group, lowered in self.kernels]
        program = Program(self._graph, units, self.interludes, self.in_place, self.refusals, self._fuse)
        _keep_chains_in_cache(program, self._backend)
        return program

    def add(self, graph: Graph, outer: Mapping[Node, Node]) -> None:
        """For a body, `outer` has the buffer of each input."""
        fused = partition(form_stages(graph, self._fuse, bool(outer)), self._fuse, self._backend.places_pieces)
        order, in_place = run_order(graph, fused, bool(outer))
        self.in_place |= {**outer, **{node: outer.get(home, home) for node, home in in_place.items()}}
        self.refusals |= fused.refusals
        for group in order:  # as cycles, these would keep the whole program until a garbage collection
            group.producers.clear()
            group.consumers.clear()
        stored = set(graph.results)
        for group in order:
            stored.update(
                node for stage in group.stages for node, _ in stage.reads if fused.group_of.get(node) is not group
            )
        lowerer = Lowerer(stored, in_place)
        for group in order:
            first = group.stages[0]
            for made, base in starts_of(first):
                if base.prim is not prims.unset:
                    self._copy(base, made)
            if group.kind is Kind.HOST:
                self.interludes.append(HostCall(first, len(self.kernels)))
            elif group.kind is Kind.CONTROL:
                self._add_region(first)
            elif first.node.prim is not prims.unset:
                lowered = lowerer.lower(group)
                buffers = tuple([outer.get(node, node) for node in lowered.buffers]) if outer else lowered.buffers
                self.kernels.append((group, lowered._replace(buffers=buffers)))
        for target, value in graph.writes:
            if value.prim is not prims.unset:
                self._copy(value, target)

    def _buffer(self, node: Node) -> Node:
        return self.in_place.get(node, node)

    def _copy(self, source: Node, target: Node) -> None:
        if source.size and self._buffer(source) is not self._buffer(target):
            self.kernels.append((None, copy_kernel(self._buffer(source), self._buffer(target))))

    def _add_region(self, stage: Stage) -> None:
        (traced,) = stage.node.attrs
        assigned = prims.repeat.assigned(traced)
        holders = dict(enumerate(map(unreshaped, stage.node.inputs))) | dict(zip(assigned, stage.made))
        buffers = tuple(map(self._buffer, holders.values()))
        body = simplified(traced, self._backend.options(self._fuse))
        region = Region(stage, body, buffers[0], 0 in assigned, tuple([each for each in buffers if each.size]))
        self.interludes.append(Border(region, True, len(self.kernels)))
        self.add(body, dict(zip(body.inputs, buffers)))
        self.interludes.append(Border(region, False, len(self.kernels)))


def _keep_chains_in_cache(program: Program, backend: Backend) -> None:
    """Streaming stores would send a slice to memory just before the next kernel reads it."""
    for chain in chains_of(program, may_reschedule=True):
        for number in chain.members:
            _, lowered, scheduled = unit = program.units[number]
            changes = {"stream": 0} if scheduled.params.get("stream") else {}
            if scheduled.schedule.slices(scheduled.kernel, scheduled.launch) % chain.slices:
                changes["slices"] = chain.slices
            if changes:
                program.units[number] = unit._replace(
                    scheduled=backend.schedule(lowered.kernel, {**scheduled.params, **changes})
                )


def chains_of(program: Program, may_reschedule: bool = False) -> list[Chain]:
    """No chain reaches across a host step or the border of a region."""
    members = [(unit.scheduled, unit.lowered.buffers) for unit in program.units]
    borders = 0, *(each.before for each in program.interludes), len(members)
    return [chain for ends in itertools.pairwise(borders) for chain in chains_in(members, range(*ends), may_reschedule)]


def spans_of(program: Program) -> list[tuple[Region, range]]:
    """Each region with the numbers of its kernels, outer ones first."""
    borders = [each for each in program.interludes if isinstance(each, Border)]
    ends = {id(border.region): border.before for border in borders if not border.opens}
    return [(x.region, range(x.before, ends[id(x.region)])) for x in borders if x.opens]
