"""The gradients of loops and branches. That of a loop is two or three more loops, whatever its count.

The first runs the steps again and writes to *tapes* what the last one needs, which runs them backwards. Where the
count is not known, or the tapes would be too long, that happens for one segment of the steps at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .. import prims
from ..ir import dtypes
from ..ir.graph import Graph, Kind, Node, ancestors
from ..ir.sizes import greatest, least
from ..ir.walk import between, dependents, substituted

# From results, their seeds and sources, the sources' cotangents.
Cotangents = Callable[[Sequence[Node], Sequence[Node], Sequence[Node]], list[Node]]
_WHOLE_TAPE_BYTES = 1 << 31
_SEGMENT_BYTES = 1 << 26
_SEGMENT_STEPS = 32, 4096  # the fewest and the most


def _zeros(like: Node) -> Node:
    return prims.constant(0, like.dtype, like.shape)


def branch_gradients(
    node: Node, given: Sequence[Node | None], wanted: Sequence[bool], cotangents: Cotangents
) -> list[Node | None]:
    condition, *operands = node.inputs
    moving = [at for at, operand in enumerate(operands) if wanted[at + 1]]
    seeded = {at: seed for at, seed in enumerate(given) if seed is not None}

    def backward(arm: Graph) -> Sequence[Node]:
        sources = list(map(prims.alias, operands))
        outputs = arm.applied(sources)
        return cotangents([outputs[at] for at in seeded], [*seeded.values()], [sources[at] for at in moving])

    found = dict(zip(moving, prims.branch(condition, lambda: backward(node.attrs[0]), lambda: backward(node.attrs[1]))))
    return [None, *map(found.get, range(len(operands)))]


def loop_gradients(
    node: Node, given: Sequence[Node | None], wanted: Sequence[bool], cotangents: Cotangents
) -> list[Node | None]:
    step = _Step(node, given, wanted, cotangents)
    seeds = [_zeros(node.inputs[at]) if at >= len(given) or (seed := given[at]) is None else seed for at in step.moving]
    trips, initial = prims.loop.known_trips(node), node.inputs[1 : len(given)]
    if trips is not None and trips * step.tape_bytes <= _WHOLE_TAPE_BYTES:
        found = step.reversed(prims.constant(0, dtypes.int64), trips, trips, initial, seeds) if trips else seeds
    else:
        found = _by_segments(step, prims.result(node, 0), initial, seeds)
    return [*map(dict(zip(step.moving, found)).get, range(len(node.inputs)))]


class _Step:
    """One step and its gradient, on placeholders. The cotangents of what it captures are summed as it goes."""

    def __init__(
        self, node: Node, given: Sequence[Node | None], wanted: Sequence[bool], cotangents: Cotangents
    ) -> None:
        (body,), ends = node.attrs, len(given)
        self._counter, *self._carried = own = [prims.placeholder(*each.type) for each in body.inputs[:ends]]
        sources = [*own, *map(prims.alias, node.inputs[ends:])]
        outputs = body.applied(sources)
        self._following = outputs[1:]
        self.moving = _moving(body, wanted)
        self._seeds = [prims.placeholder(*sources[at].type) for at in self.moving]
        seeded = [outputs[at] if at < ends else sources[at] for at in self.moving]
        self._passed_back = cotangents(seeded, self._seeds, [sources[at] for at in self.moving])
        self._taped = _worth_taping(self._passed_back, self._counter, self._carried, self._seeds)
        self.tape_bytes = sum(each.nbytes for each in self._taped)

    def _at(self, nodes: Sequence[Node], counter: Node, carried: Sequence[Node]) -> list[Node]:
        return substituted(nodes, {self._counter: counter, **dict(zip(self._carried, carried))})

    def advanced(self, first: Node, count: Node, state: Sequence[Node]) -> Sequence[Node]:
        return prims.loop(count, state, lambda number, *carried: self._at(self._following, first + number, carried))

    def reversed(
        self, first: Node, count: Node | int, most: int, state: Sequence[Node], seeds: Sequence[Node]
    ) -> Sequence[Node]:
        """The cotangents before some steps, of which there are `most` at most, from those after them."""
        ends = len(state)

        def forward(number: Node, *carried: Node) -> Sequence[Node]:
            values = self._at([*self._following, *self._taped], first + number, carried[:ends])
            return *values[:ends], *map(prims.with_row, carried[ends:], [number] * len(self._taped), values[ends:])

        def backward(number: Node, *seeds: Node) -> Sequence[Node]:
            row = count - 1 - number
            read = {node: prims.row_of(tape, row) for node, tape in zip(self._taped, tapes)}
            return substituted(self._passed_back, {self._counter: first + row, **read, **dict(zip(self._seeds, seeds))})

        tapes = prims.loop(count, [*state, *_blank_rows(most, self._taped)], forward)[ends:]
        return prims.loop(count, seeds, backward)


def _blank_rows(count: int, rows: Sequence[Node]) -> list[Node]:
    return [prims.unset(0, each.dtype, (count, *each.shape)) for each in rows]


def _moving(body: Graph, wanted: Sequence[bool]) -> list[int]:
    """The places of the operands that are wanted, and of the carried values that come to depend on those."""
    moving = {at for at, is_wanted in enumerate(wanted) if at and is_wanted and body.inputs[at].dtype.kind != "b"}
    while True:
        reached = dependents([body.inputs[at] for at in moving], body.nodes)
        new = {at for at, output in enumerate(body.outputs) if output in reached and output.dtype.is_inexact}
        if new <= moving:
            return sorted(moving)
        moving |= new


def _worth_taping(results: Sequence[Node], counter: Node, carried: Sequence[Node], seeds: Sequence[Node]) -> list[Node]:
    """Carried values, but rather the few elements read from one, and products, which cost more to compute again."""
    made = between([counter], results)
    forward = dependents(carried, made) - dependents(seeds, made)

    def is_taped(node: Node) -> bool:
        is_pick = (
            node.prim in (prims.gather, prims.shifted, prims.strided_slice) and node.inputs[0].size > 8 * node.size
        )
        return node.prim.kind is Kind.INPUT or node.prim is prims.contract or is_pick

    cut = {node for node in forward if is_taped(node)}
    outside = {node for each in made for node in each.inputs if node.serial < counter.serial}
    return [node for node in ancestors(results, cut | outside) if node in cut]


def _by_segments(step: _Step, trips: Node, initial: Sequence[Node], seeds: Sequence[Node]) -> Sequence[Node]:
    """Memory for two segments' length of states. Past the square of that length, segments are run more than once."""
    nbytes = greatest(1, step.tape_bytes + sum(each.nbytes for each in initial))
    length, ends = least(greatest(_SEGMENT_BYTES // nbytes, _SEGMENT_STEPS[0]), _SEGMENT_STEPS[1]), len(initial)

    def blocks(count: Node, size: Node | int) -> Node:
        return prims.floor_div(count + size - 1, size)

    segments = blocks(trips, length)
    stride = prims.maximum(blocks(segments, length), 1) * length  # the steps between two kept states

    def keep(number: Node, *carried: Node) -> Sequence[Node]:
        first, state = number * stride, carried[:ends]
        kept = [prims.with_row(rows, number, value) for rows, value in zip(carried[ends:], state)]
        return *step.advanced(first, prims.select(first + stride < trips, stride, 0), state), *kept

    def backward(number: Node, *seeds: Node) -> Sequence[Node]:
        first = (segments - 1 - number) * length
        row = prims.floor_div(first, stride)
        state = step.advanced(row * stride, first - row * stride, [prims.row_of(rows, row) for rows in states])
        return step.reversed(first, prims.minimum(trips - first, length), length, state, seeds)

    states = prims.loop(blocks(trips, stride), [*initial, *_blank_rows(length, initial)], keep)[ends:]
    return prims.loop(segments, seeds, backward)
