"""Cuts a rewritten graph into scheduled kernels and host steps."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from .. import prims
from ..ir.graph import Graph, Kind, Node
from .backend import Backend, Scheduled
from .chains import Chain, chains_in
from .lower import Lowered, Lowerer, copy_kernel
from .order import run_order
from .partition import Group, partition
from .stages import Stage, form_stages


class Unit(NamedTuple):
    """One kernel of a program."""

    group: Group | None  # None for a copy
    lowered: Lowered
    scheduled: Scheduled


class HostCall(NamedTuple):
    stage: Stage
    before: int  # the number of the kernel that runs next


class Program(NamedTuple):
    graph: Graph
    units: list[Unit]
    host_calls: list[HostCall]
    in_place: dict[Node, Node]
    refusals: dict[tuple[Node, Node], str]


def scheduled_program(graph: Graph, backend: Backend, fuse: bool) -> Program:
    fused = partition(form_stages(graph, fuse), fuse, backend.places_pieces)
    order, in_place = run_order(graph, fused)
    for group in order:  # as cycles, these would keep the whole program until a garbage collection
        group.producers.clear()
        group.consumers.clear()
    stored = set(graph.results)
    for group in order:
        stored.update(
            node for stage in group.stages for node, _ in stage.reads if fused.group_of.get(node) is not group
        )
    lowerer, host_calls = Lowerer(stored, in_place), []
    kernels: list[tuple[Group | None, Lowered]] = []
    for group in order:
        first = group.stages[0]
        if first.base is not None:
            start, scatter = (in_place.get(node, node) for node in (first.base, first.node))
            if start is not scatter:
                kernels.append((None, copy_kernel(start, scatter)))
        if group.kind is Kind.HOST:
            host_calls.append(HostCall(first, len(kernels)))
        elif first.node.prim is not prims.unset:
            kernels.append((group, lowerer.lower(group)))
    kernels += [
        (None, copy_kernel(value, target)) for target, value in graph.writes if value.size and value not in in_place
    ]
    program = Program(graph, _scheduled(kernels, backend), host_calls, in_place, fused.refusals)
    _keep_chains_in_cache(program, backend)
    return program


def _scheduled(kernels: Sequence[tuple[Group | None, Lowered]], backend: Backend) -> list[Unit]:
    distinct = {id(lowered.kernel): lowered.kernel for _, lowered in kernels}
    schedules = {kernel: backend.schedule(kernel) for kernel in dict.fromkeys(distinct.values())}
    by_id = {key: schedules[kernel] for key, kernel in distinct.items()}  # hashing a kernel takes a while
    return [Unit(group, lowered, by_id[id(lowered.kernel)]) for group, lowered in kernels]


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
    """No chain reaches across a host step."""
    members = [(unit.scheduled, unit.lowered.buffers) for unit in program.units]
    borders = 0, *(call.before for call in program.host_calls), len(members)
    return [chain for ends in itertools.pairwise(borders) for chain in chains_in(members, range(*ends), may_reschedule)]
