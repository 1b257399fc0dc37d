"""Makes a plan of a program: fetches or compiles its kernels, and places every buffer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence

from .. import prims
from .._host import toolchain_lock
from ..ir.graph import Node
from ..runtime import cache
from ..runtime.device import Step
from ..runtime.host_steps import HostStep
from ..runtime.plan import FIRST_BUFFER, WORKSPACE, KernelSummary, Plan
from .backend import Backend
from .chains import Chain
from .memory import Temporary, pack
from .program import HostCall, Program, chains_of
from .stages import holder_of, unreshaped
from .summary import Summaries, host_summary, joined

Pointer = tuple[int, int]  # an argument of the launch, and a byte offset


def link(program: Program, backend: Backend) -> Plan:
    graph, units = program.graph, program.units
    places = {node: (slot, 0) for slot, node in enumerate((*graph.inputs, *graph.outputs), FIRST_BUFFER)}
    first_free = FIRST_BUFFER + len(places)
    places.update({holder_of(node): places[node] for node in graph.outputs})
    places.update(_host_result_slots(program, places, first_free))
    chains = {chain.members[-1]: chain for chain in chains_of(program)}
    temporaries, slice_bytes = _temporaries(program, list(chains.values()), places)
    offsets, workspace_bytes = pack(temporaries)
    places.update((key, (WORKSPACE, offset)) for key, offset in offsets.items() if isinstance(key, Node))
    summaries: dict[int, KernelSummary] = {}
    host_steps: defaultdict[int, list[HostStep]] = defaultdict(list)
    for number, call in enumerate(program.host_calls, len(units)):
        host_steps[call.before].append(_host_step(call, places, program.in_place, number))
        summaries[number] = host_summary(call.stage, backend)
    with toolchain_lock:
        scheduled = {unit.scheduled.key: unit.scheduled for unit in units}
        functions = cache.current().kernels(
            list(scheduled), lambda key: backend.build(scheduled[key]), backend.device.load
        )
        steps: list[Step | HostStep] = []
        summarise = Summaries(unit.group for unit in units).of
        for number, (group, lowered, each) in enumerate(units):
            summaries[number] = summarise(group, lowered, each.schedule.name)
            pointers = [*(places[node] for node in lowered.buffers), (WORKSPACE, offsets.get(number, 0))]
            sizes = [node.nbytes for node in lowered.buffers]
            steps += *host_steps[number], *each.steps(functions[each.key], pointers, sizes, lowered.checks, number)
            if chain := chains.get(number):
                linked = (units[member].lowered.buffers for member in chain.members)
                shifts = [[*(slice_bytes.get(node, 0) for node in buffers), 0] for buffers in linked]
                members = [step for step in steps[-len(shifts) :] if isinstance(step, Step)]
                steps[-len(shifts) :] = [backend.device.chained(members, chain.slices, shifts)]
                summaries[steps[-1].kernel] = joined([summaries.pop(member) for member in chain.members])
        steps += host_steps[len(units)]
        written = tuple(places[target][0] - FIRST_BUFFER for target, _ in graph.writes)
        inputs, outputs = ([node.type for node in nodes] for nodes in (graph.inputs, graph.outputs))
        return Plan(backend.device, inputs, outputs, written, workspace_bytes, steps, summaries)


def _uses(program: Program) -> Iterator[tuple[int, Node]]:
    """Each buffer with the kernel that uses it. What a host step reads has to last until the next kernel."""
    for number, unit in enumerate(program.units):
        yield from ((number, node) for node in unit.lowered.buffers)
    for stage, before in program.host_calls:
        yield from ((before, program.in_place.get(node, node)) for node, _ in stage.reads)


def _host_result_slots(program: Program, placed: Container[Node], first_slot: int) -> dict[Node, Pointer]:
    """A host step's results stay where NumPy puts them, and become further arguments. A dead one's slot is reused."""
    last_use = {node: number for number, node in sorted(_uses(program), key=lambda use: use[0])}
    busy_until: list[int] = []
    slots = {}
    for stage, before in program.host_calls:
        for node in (node for node in stage.made if node not in placed):
            free = next((slot for slot, last in enumerate(busy_until) if last < before), len(busy_until))
            busy_until[free : free + 1] = [last_use.get(node, before)]
            slots[node] = first_slot + free, 0
    return slots


def _temporaries(
    program: Program, chains: Sequence[Chain], placed: Container[Node]
) -> tuple[list[Temporary], dict[Node, int]]:
    """Scratch spaces by kernel number, and tensors; also the bytes in one slice of those that never exist whole."""
    together = {number: chain.members.start for chain in chains for number in chain.members}
    lives: dict[Hashable, Temporary] = {}
    for number, unit in enumerate(program.units):
        step = together.get(number, number)
        lives[number] = Temporary(number, unit.scheduled.launch.scratch_bytes, step, step)
    for number, node in _uses(program):
        if node not in placed:
            step, life = together.get(number, number), lives.get(node)
            first, last = (step, step) if life is None else (life.first_step, max(life.last_step, step))
            lives[node] = Temporary(node, node.nbytes, first, last)
    slice_bytes = {}
    for chain in chains:
        for node in chain.shared:
            if node in lives and lives[node].first_step == lives[node].last_step:
                slice_bytes[node] = node.nbytes // chain.slices
                lives[node] = lives[node]._replace(nbytes=slice_bytes[node] * chain.threads)
    return [life for life in lives.values() if life.nbytes], slice_bytes


def _host_step(call: HostCall, places: dict[Node, Pointer], in_place: dict[Node, Node], number: int) -> HostStep:
    node, prim = call.stage.node, call.stage.node.prim
    assert isinstance(prim, prims.HostPrim)
    options, (operand_types, result_types) = node.attrs[0], prim.signature(node)
    stored = (in_place.get(x, x) for x in map(unreshaped, node.inputs))
    pointers = [places[x] if x.size else (WORKSPACE, 0) for x in stored]
    slots = {result.attrs[0]: places[result][0] for result in call.stage.made}
    operands, results = list(zip(pointers, operand_types)), [(slots.get(at), of) for at, of in enumerate(result_types)]
    compute, origin = prim.compute, node.origin
    return HostStep(
        lambda arrays: compute(arrays, *options), operands, results, origin.op, origin.line, prim.cure, number
    )
