"""Reverse mode: one sweep from the results back to the sources, which asks each primitive for its gradient."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from .. import prims
from .._errors import explained
from .._host import collection_paused
from ..ir.graph import Graph, Kind, Node, Origin, TupleNode, as_origin, building
from ..ir.walk import between
from .control_gradients import branch_gradients, loop_gradients

_SMALL_SHARE = 5  # fewer slices than this are better added in one fused pass
_REAL_SLOPES = (prims.add, prims.sub, prims.neg, prims.select, prims.cast, prims.copy, prims.make_complex)


def cotangents(results: Sequence[Node], seeds: Sequence[Node], sources: Sequence[Node]) -> list[Node]:
    """The gradient of the sum of each result times its seed, for each source."""
    sweep, nodes = _Sweep(sources), between(sources, results)
    with collection_paused():
        sweep.activate(nodes)
        sweep.run(nodes, zip(results, seeds, strict=True))
    totals = sweep.totals
    return [totals[source] if source in totals else prims.constant(0, source.dtype, source.shape) for source in sources]


class _Sweep:
    def __init__(self, sources: Sequence[Node]) -> None:
        self.totals: dict[Node, Node] = {}
        self._totals_by_result: defaultdict[Node, dict[int, Node]] = defaultdict(dict)  # for nodes that have several
        self._active = set(sources)  # the nodes through which a gradient reaches a source
        self._backward: dict[Origin, Origin] = {}

    def activate(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            if any(_differentiable(node, self._active)):
                self._active.add(node)

    def run(self, nodes: Sequence[Node], seeded: Iterable[tuple[Node, Node | None]]) -> None:
        for result, seed in seeded:
            if seed is not None and result in self._active:
                _accumulate(self.totals, result, seed)
        for node in reversed(nodes):
            if node not in self.totals and node not in self._totals_by_result:
                continue
            if any(wanted := _differentiable(node, self._active)):
                if node.origin not in self._backward:
                    self._backward[node.origin] = node.origin.gradient()
                with as_origin(self._backward[node.origin]):
                    self._pass_on(node, wanted)

    def _pass_on(self, node: Node, wanted: Sequence[bool]) -> None:
        if node.prim is prims.result:
            totals, (number,) = self._totals_by_result[node.inputs[0]], node.attrs
            totals[number] = totals[number] + self.totals[node] if number in totals else self.totals[node]
            return
        if isinstance(node, TupleNode):
            given = [*map(self._totals_by_result[node].get, range(len(node.types)))]
        else:
            given = [self.totals[node]]
        if isinstance(node.prim, prims.Composite):
            # These nodes are made again when the compiler expands the composite, and the two copies are merged.
            body = Graph(node.inputs, tuple(prims.results(node.prim.decomposed(node))))
            self.activate(body.nodes)
            self.run(body.nodes, zip(body.outputs, given))
            return
        found: Sequence[Node | None]
        try:
            if node.prim.kind is Kind.CONTROL:
                found = (loop_gradients if node.prim is prims.loop else branch_gradients)(
                    node, given, wanted, cotangents
                )
            elif isinstance(node, TupleNode):
                found = node.prim.gradients_of_several(node, given, wanted)
            else:
                found = _gradients(node, self.totals[node], wanted)
        except (TypeError, ValueError) as error:
            raise explained(error, building.origin.op, node.origin.line) from None
        for operand, is_wanted, part in zip(node.inputs, wanted, found):
            if is_wanted and part is not None:
                _accumulate(self.totals, operand, fitted(part, operand))


def _gradients(node: Node, cotangent: Node, wanted: Sequence[bool]) -> Sequence[Node | None]:
    """A rule multiplies by the slope, and a complex cotangent needs the slope's conjugate."""
    if not node.dtype.is_complex or not _has_complex_slope(node):
        return node.prim.gradients(node, cotangent, wanted)
    found = node.prim.gradients(node, prims.conj(cotangent), wanted)
    return [None if part is None else prims.conj(part) for part in found]


def _has_complex_slope(node: Node) -> bool:
    if isinstance(node.prim, prims.Elementwise):
        return node.prim not in _REAL_SLOPES
    return node.prim in (prims.contract, prims.reduce_prod) or (node.prim is prims.scan and node.attrs[1] == "mul")


def _differentiable(node: Node, active: set[Node]) -> list[bool]:
    """For each operand, whether a gradient passes from `node` to it. Integers carry one only from integer sources."""
    if isinstance(node, TupleNode):
        return [x in active for x in node.inputs]
    if node.prim is prims.stop_gradient or node.dtype.kind == "b":
        return [False] * len(node.inputs)
    if node.prim is prims.result and node.inputs[0].prim is prims.loop and not node.attrs[0]:
        return [False]
    if node.prim is prims.custom_gradient:  # the rule decides, whatever the dtypes
        return [False, *(x in active for x in node.inputs[1:])]
    return [x in active and (x.dtype.is_integer or not node.dtype.is_integer) for x in node.inputs]


def fitted(part: Node, operand: Node) -> Node:
    """A rule may leave its result with the broadcast shape, or smaller than the operand where it does not vary."""
    if part.shape == operand.shape:
        return part
    return prims.sum_to_shape(prims.broadcast(part, prims.broadcast_shapes(part.shape, operand.shape)), operand.shape)


def _accumulate(totals: dict[Node, Node], node: Node, part: Node) -> None:
    """Adds at once rather than at the end, so that the parts of a much-used tensor need not be kept."""
    if node in totals:
        origin = building.origin
        with as_origin(origin if totals[node].origin is origin else Origin("AddN", origin.line, origin.layer)):
            part = _sum(totals[node], part)
    totals[node] = part


def _sum(total: Node, part: Node) -> Node:
    """The gradient of a small slice is added in place. Otherwise n slices of a tensor would cost n passes over it."""
    for first, second in ((total, part), (part, total)):
        if second.prim is prims.scatter and second.attrs[1] == "add" and prims.known_number(second.inputs[0]) == 0:
            return second.with_inputs((first, *second.inputs[1:]))
    if part.prim is not prims.pad or part.inputs[1].attrs != (0,) or part.inputs[0].size * _SMALL_SHARE > part.size:
        return total + part
    return prims.scatter(total, range(total.ndim), part.inputs[0], "add", window=prims.pad.window(part))


def tangents(results: Sequence[Node], sources: Sequence[Node], directions: Sequence[Node]) -> list[Node]:
    """Forward mode. The reverse sweep is linear in its seeds, so a sweep over it gives its transpose."""
    seeds = [prims.alias(prims.constant(0, result.dtype, result.shape)) for result in results]
    return cotangents(cotangents(results, seeds, sources), directions, seeds)
