"""Makes a plan of a program: fetches or compiles its kernels, and places every buffer."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .. import prims
from .._host import toolchain_lock
from ..ir import abi
from ..ir.graph import Node, TensorType
from ..ir.sizes import is_same
from ..runtime import cache
from ..runtime.device import Jump, Step
from ..runtime.host_steps import HostStep
from ..runtime.parts import AnyStep
from ..runtime.plan import FIRST_BUFFER, WORKSPACE, KernelSummary, Plan
from .backend import Backend
from .chains import Chain
from .memory import Temporary, pack
from .nests import Nest, builders_of, nests_of
from .program import Border, HostCall, Program, chains_of
from .stages import holder_of, unreshaped
from .summary import Summaries, host_summary, joined, nest_summary
from .swaps import swaps_of

_CELLS = "cells"
Pointer = tuple[int, int]  # an argument of the launch, and a byte offset


def link(program: Program, backend: Backend) -> Plan:
    with toolchain_lock:
        return Plan(backend.device, *linked(program, backend))


class Linked(NamedTuple):
    """What a `Plan` is made of."""

    inputs: Sequence[TensorType]
    outputs: Sequence[TensorType]
    written: Sequence[int]
    workspace_bytes: int
    steps: Sequence[AnyStep]
    kernels: Mapping[int, KernelSummary]


def linked(program: Program, backend: Backend) -> Linked:
    graph, linker = program.graph, _Linker(program, backend)
    linker.run()
    written = tuple(linker.places[target][0] - FIRST_BUFFER for target, _ in graph.writes)
    inputs, outputs = ([node.type for node in nodes] for nodes in (graph.inputs, graph.outputs))
    return Linked(inputs, outputs, written, linker.workspace_bytes, linker.steps, linker.summaries)


class _Linker:
    def __init__(self, program: Program, backend: Backend) -> None:
        self._program, self._backend, graph = program, backend, program.graph
        self.places = places = {x: (slot, 0) for slot, x in enumerate((*graph.inputs, *graph.outputs), FIRST_BUFFER)}
        first_free = FIRST_BUFFER + len(places)
        places.update({holder_of(node): places[node] for node in graph.outputs})
        places.update(_host_result_slots(program, places, first_free))
        self._nests = nests_of(program, backend)
        nested = {number for nest in self._nests for number in nest.units}
        self._chains = {chain.members[-1]: chain for chain in chains_of(program) if chain.members[0] not in nested}
        chained = {number for chain in self._chains.values() for number in chain.members}
        self._swaps = swaps_of(program, places, nested | chained) if backend.device.swaps_buffers else {}
        temporaries, self._slice_bytes = _temporaries(program, list(self._chains.values()), self._nests, places)
        swapped = list(dict.fromkeys(node for pair in self._swaps.values() for node in pair))
        self._offsets, self.workspace_bytes = pack(_with_swapped(temporaries, swapped))
        places.update((key, (WORKSPACE, offset)) for key, offset in self._offsets.items() if isinstance(key, Node))
        # Each of those is found through a cell, which starts with its own place.
        self._cells = {node: (WORKSPACE, self._offsets[_CELLS] + 8 * at) for at, node in enumerate(swapped)}
        self._first_places = {node: places[node] for node in swapped}
        places.update((node, (abi.THROUGH_CELL, offset)) for node, (_, offset) in self._cells.items())
        self._summarise = Summaries(unit.group for unit in program.units).of
        self.summaries: dict[int, KernelSummary] = {}
        self.steps: list[AnyStep] = []
        self._openings: list[int] = []
        self._functions: Mapping[str, Any] = {}

    def run(self) -> None:
        units, builders = self._program.units, builders_of(self._program, self._nests)
        self._functions = cache.current().kernels(
            list(builders), lambda key: builders[key](), self._backend.device.load
        )
        for node, place in self._first_places.items():
            self._add_move(self._cells[node], place, is_swap=False)
        nests, done, skipped = {nest.interludes.start: nest for nest in self._nests}, 0, range(0)
        for number, interlude in enumerate(self._program.interludes):
            if number in skipped:
                continue
            self._add_kernels(range(done, done := interlude.before))
            if nest := nests.get(number):
                self._add_nest(nest)
                done, skipped = nest.units.stop, nest.interludes
            elif isinstance(interlude, Border):
                self._add_jump(interlude)
            else:
                self.steps.append(_host_step(interlude, self.places, self._program.in_place, len(units) + number))
                self.summaries[len(units) + number] = host_summary(interlude.stage, self._backend)
        self._add_kernels(range(done, len(units)))

    def _summary(self, number: int) -> KernelSummary:
        group, lowered, scheduled = self._program.units[number]
        return self._summarise(group, lowered, scheduled.schedule.name)

    def _add_kernels(self, numbers: range) -> None:
        for number in numbers:
            if pair := self._swaps.get(number):
                self._add_move(*map(self._cells.__getitem__, pair), is_swap=True)
                continue
            _, lowered, each = self._program.units[number]
            self.summaries[number] = self._summary(number)
            pointers = [*(self.places[node] for node in lowered.buffers), (WORKSPACE, self._offsets.get(number, 0))]
            sizes = [node.nbytes for node in lowered.buffers]
            self.steps += each.steps(self._functions[each.key], pointers, sizes, lowered.checks, number)
            if chain := self._chains.get(number):
                self._join(chain)

    def _add_move(self, cell: Pointer, other: Pointer, *, is_swap: bool) -> None:
        self.steps.append(self._backend.device.move(cell, other, is_swap)._replace(kernel=-1))
        self.summaries[-1] = KernelSummary(("exchange of buffers",), "", (), 0, 0)

    def _join(self, chain: Chain) -> None:
        linked = (self._program.units[member].lowered.buffers for member in chain.members)
        shifts = [[*(self._slice_bytes.get(node, 0) for node in buffers), 0] for buffers in linked]
        members = [step for step in self.steps[-len(shifts) :] if isinstance(step, Step)]
        self.steps[-len(shifts) :] = [chained := self._backend.device.chained(members, chain.slices, shifts)]
        self.summaries[chained.kernel] = joined([self.summaries.pop(member) for member in chain.members])

    def _add_nest(self, nest: Nest) -> None:
        pointers, sizes = [self.places[node] for node in nest.passed], [node.nbytes for node in nest.passed]
        self.steps.append(
            Step(self._functions[nest.key], 1, 1, pointers, sizes, nest.words, nest.checks, nest.units[0])
        )
        self.summaries[nest.units[0]] = nest_summary(nest.region.stage, [*map(self._summary, nest.units)])

    def _add_jump(self, border: Border) -> None:
        flag, steps = self.places[border.region.flag], self.steps
        if border.opens:
            self._openings.append(len(steps))
            steps.append(Jump(flag, False, 0))
            return
        opening = self._openings.pop()
        steps += [Jump(flag, True, opening + 1 - len(steps))] * border.region.is_loop
        steps[opening] = Jump(flag, False, len(steps) - opening)


def _with_swapped(temporaries: list[Temporary], swapped: Sequence[Node]) -> list[Temporary]:
    """Any of those may come to lie in another's place, so they all last for the whole plan."""
    if not swapped:
        return temporaries
    end = max(each.last_step for each in temporaries)
    lasting = [Temporary(node, node.nbytes, 0, end) for node in swapped]
    return [*(x for x in temporaries if x.key not in swapped), *lasting, Temporary(_CELLS, 8 * len(swapped), 0, end)]


def _uses(program: Program) -> Iterator[tuple[int, Node]]:
    """Each buffer with the kernel that uses it. What a host step or a region uses has to last until the next kernel."""
    for number, unit in enumerate(program.units):
        yield from ((number, node) for node in unit.lowered.buffers)
    for each in program.interludes:
        read = each.region.buffers if isinstance(each, Border) else (node for node, _ in each.stage.reads)
        yield from ((each.before, program.in_place.get(node, node)) for node in read)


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
    program: Program, chains: Sequence[Chain], nests: Sequence[Nest], placed: Container[Node]
) -> tuple[list[Temporary], dict[Node, int]]:
    """Scratch spaces by kernel number, and tensors; also the bytes in one slice of those that never exist whole."""
    together = {number: chain.members.start for chain in chains for number in chain.members}
    together |= {number: nest.units.start for nest in nests for number in nest.units}
    lives: dict[Hashable, Temporary] = {}
    for number, unit in enumerate(program.units):
        step = together.get(number, number)
        lives[number] = Temporary(number, unit.scheduled.launch.scratch_bytes, step, step)
    for number, node in _uses(program):
        if node not in placed:
            step, life = together.get(number, number), lives.get(node)
            first, last = (step, step) if life is None else (min(life.first_step, step), max(life.last_step, step))
            lives[node] = Temporary(node, node.nbytes, first, last)
    slice_bytes = {}
    for chain in chains:
        for node in chain.shared:
            if node in lives and lives[node].first_step == lives[node].last_step:
                slice_bytes[node] = node.nbytes // chain.slices
                lives[node] = lives[node]._replace(nbytes=slice_bytes[node] * chain.threads)
    return [life for life in lives.values() if not is_same(life.nbytes, 0)], slice_bytes


def _host_step(call: HostCall, places: dict[Node, Pointer], in_place: dict[Node, Node], number: int) -> HostStep:
    node, prim = call.stage.node, call.stage.node.prim
    assert isinstance(prim, prims.HostPrim)
    options, (operand_types, result_types) = node.attrs[0], prim.signature(node)
    stored = (in_place.get(x, x) for x in map(unreshaped, node.inputs))
    pointers = [places[x] if x.size else (WORKSPACE, 0) for x in stored]
    slots = {result.attrs[0]: places[result][0] for result in call.stage.made}
    operands, results = list(zip(pointers, operand_types)), [(slots.get(at), of) for at, of in enumerate(result_types)]
    origin = node.origin
    return HostStep(prim.compute, options, operands, results, origin.op, origin.line, prim.cure, number)
