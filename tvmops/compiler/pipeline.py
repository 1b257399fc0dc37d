"""Runs the compiler's phases."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Container, Hashable, Sequence
from typing import NamedTuple

from .. import prims
from .._host import toolchain_lock
from ..ir.graph import Graph, Node, Origin, ancestors
from ..runtime import cache
from ..runtime.plan import FIRST_BUFFER, WORKSPACE, Plan, Step, TensorType
from .backend import Backend, Scheduled
from .chains import Chain, chains_in
from .complex_expansion import in_real_terms
from .lower import Lowered, copy_kernel, lower
from .memory import Temporary, pack
from .order import run_order
from .partition import Group, partition
from .simplify import simplified
from .stages import form_stages
from .summary import joined, summary_of

_PLANS_KEPT = 256
_plans: OrderedDict[Hashable, Plan] = OrderedDict()
cache.on_clear.append(_plans.clear)


class Unit(NamedTuple):
    """One kernel of a program."""

    group: Group | None  # None for a copy
    lowered: Lowered
    scheduled: Scheduled


class Program(NamedTuple):
    """A graph cut into scheduled kernels. Making one needs no TVM."""

    graph: Graph
    units: list[Unit]
    in_place: dict[Node, Node]
    refusals: dict[tuple[Node, Node], str]


def plan_for(graph: Graph, backend: Backend, fuse: bool) -> Plan:
    """The plan that runs `graph`. Graphs of one structure share a plan."""
    graph = simplified(graph, fuse)
    key = backend, cache.current(), _structure(graph, fuse)
    plan = _plans.pop(key, None) or link(program_of(graph, backend, fuse), backend)
    _plans[key] = plan
    if len(_plans) > _PLANS_KEPT:
        _plans.popitem(last=False)
    return plan


def _structure(graph: Graph, fuse: bool) -> Hashable:
    nodes = ancestors((*graph.inputs, *graph.results))
    number = {node: position for position, node in enumerate(nodes)}.__getitem__
    ops: dict[Origin, int] = {}
    described = tuple(
        (
            node.prim,
            *map(number, node.inputs),
            node.attrs,
            node.shape,
            node.dtype,
            node.origin.op,
            fuse or ops.setdefault(node.origin, len(ops)),
        )
        for node in nodes
    )
    return (
        fuse,
        described,
        tuple(map(number, graph.outputs)),
        tuple(tuple(map(number, write)) for write in graph.writes),
    )


def program_of(graph: Graph, backend: Backend, fuse: bool) -> Program:
    """Partition, lower and schedule a simplified graph."""
    graph = in_real_terms(graph, fuse)
    fused = partition(form_stages(graph, fuse), fuse)
    order, in_place = run_order(graph, fused)
    stored = set(graph.results)
    for group in order:
        stored.update(
            node for stage in group.stages for node, _ in stage.reads if fused.group_of.get(node) is not group
        )
    kernels: list[tuple[Group | None, Lowered]] = []
    for group in order:
        if group.stages[0].node.prim is prims.unset:
            continue
        if group.stages[0].base is not None:
            start, scatter = (in_place.get(node, node) for node in (group.stages[0].base, group.stages[0].node))
            if start is not scatter:
                kernels.append((None, copy_kernel(start, scatter)))
        kernels.append((group, lower(group, stored, in_place)))
    kernels += [
        (None, copy_kernel(value, target)) for target, value in graph.writes if value.size and value not in in_place
    ]
    units = [Unit(group, lowered, backend.schedule(lowered.kernel)) for group, lowered in kernels]
    for number in (number for chain in chains_of(units) for number in chain.members):
        if (scheduled := units[number].scheduled).params.get("stream"):  # the next kernel finds its input in the cache
            params = {**scheduled.params, "stream": 0}
            units[number] = units[number]._replace(scheduled=backend.schedule(units[number].lowered.kernel, params))
    return Program(graph, units, in_place, fused.refusals)


def chains_of(units: Sequence[Unit]) -> list[Chain]:
    return chains_in([(unit.scheduled, unit.lowered.buffers) for unit in units])


def _temporaries(
    units: Sequence[Unit], chains: Sequence[Chain], homes: Container[Node]
) -> tuple[list[Temporary], dict[Node, int]]:
    """Scratch spaces by kernel number, and tensors; also the bytes in one slice of those that never exist whole."""
    together = {number: chain.members.start for chain in chains for number in chain.members}
    lives: dict[Hashable, Temporary] = {}
    for number, unit in enumerate(units):
        step = together.get(number, number)
        lives[number] = Temporary(number, unit.scheduled.launch.scratch_bytes, step, step)
        for node in unit.lowered.buffers:
            if node not in homes:
                lives[node] = lives.get(node, Temporary(node, node.nbytes, step, step))._replace(last_step=step)
    slice_bytes = {}
    for chain in chains:
        for node in chain.shared:
            if node in lives and lives[node].first_step == lives[node].last_step:
                slice_bytes[node] = node.nbytes // chain.slices
                lives[node] = lives[node]._replace(nbytes=slice_bytes[node] * chain.threads)
    return [life for life in lives.values() if life.nbytes], slice_bytes


def link(program: Program, backend: Backend) -> Plan:
    """Fetch or compile the kernels, and place every buffer."""
    graph, units = program.graph, program.units
    homes = {node: (slot, 0) for slot, node in enumerate((*graph.inputs, *graph.outputs), FIRST_BUFFER)}
    chains = {chain.members[-1]: chain for chain in chains_of(units)}
    temporaries, slice_bytes = _temporaries(units, list(chains.values()), homes)
    offsets, workspace_bytes = pack(temporaries)
    with toolchain_lock:
        scheduled = {unit.scheduled.key: unit.scheduled for unit in units}
        functions = cache.current().kernels(
            list(scheduled), lambda key: backend.build(scheduled[key]), backend.device.load
        )
        steps: list[Step] = []
        summaries = {}
        for number, (group, lowered, each) in enumerate(units):
            summaries[number] = summary_of(group, lowered, each.schedule.name)
            pointers = [homes.get(node) or (WORKSPACE, offsets[node]) for node in lowered.buffers]
            pointers.append((WORKSPACE, offsets.get(number, 0)))
            sizes = [node.nbytes for node in lowered.buffers]
            steps += each.steps(functions[each.key], pointers, sizes, lowered.checks, number)
            if chain := chains.get(number):
                linked = (units[member].lowered.buffers for member in chain.members)
                shifts = [[*(slice_bytes.get(node, 0) for node in buffers), 0] for buffers in linked]
                steps[-len(shifts) :] = [backend.device.chained(steps[-len(shifts) :], chain.slices, shifts)]
                summaries[steps[-1].kernel] = joined([summaries.pop(member) for member in chain.members])
        written = tuple(homes[target][0] - FIRST_BUFFER for target, _ in graph.writes)
        inputs, outputs = ([TensorType(node.shape, node.dtype) for node in nodes] for nodes in graph[:2])
        return Plan(backend.device, inputs, outputs, written, workspace_bytes, steps, summaries)
