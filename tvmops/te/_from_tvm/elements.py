"""Evaluates terms at all points of a grid at once."""

from __future__ import annotations

import functools
import operator
from collections.abc import Collection, Sequence

from ... import prims
from ...frontend.tensors.active import this_thread
from ...frontend.tensors.tensor import Tensor
from ...ir import dtypes
from ...ir.graph import Node
from .grid import Grid
from .guards import ALWAYS, Guard, guards_of
from .known import known
from .scalars import applied
from .terms import Box, Term, fold, subterms
from .views import View, view_of

_SHORTEST_TABLE = 8
_FINITE_SLOPES = {"add", "sub", "select", "cast", "maximum", "minimum", "abs"}


def is_table(term: Term) -> bool:
    """TVM spells a constant tensor as a chain of selects, one for each element."""
    length = 0
    while term.op == "select" and not term.reads_tensors and term.args[1].op == "constant":
        term, length = term.args[2], length + 1
    return length >= _SHORTEST_TABLE and term.op == "constant"


class Elements:
    """`uses` are the terms that will be asked for, with the guards under which they matter."""

    def __init__(
        self, uses: Sequence[tuple[Term, Guard]], box: Box, tensors: Sequence[Node], reduced: Collection[Term] = ()
    ) -> None:
        roots = [term for term, _ in uses]
        reading = [term for term in subterms(roots, lambda term: term.args * term.reads_tensors) if term.reads_tensors]
        self.grid = Grid(box, reduced, [term for term in reading if term.op == "read"], tensors)
        self.views: dict[Term, View] = {}
        self._tensors, self._guards = tensors, guards_of(uses, reading)
        self._nodes: dict[Term, Node] = {}

    def node_of(self, term: Term) -> Node:
        """The term's values, with an axis for each loop."""
        node = fold(term, self._operands, self._combined, self._nodes)
        return prims.reshape(node, node.shape or (1,) * len(self.grid.shape))

    def _operands(self, term: Term) -> Sequence[Term]:
        if is_table(term) and (values := known(term, self.grid.arrays(term.variables))) is not None:
            assert this_thread.trace is not None
            self._nodes[term] = this_thread.trace.node_of(Tensor(values))
        return () if term.op == "read" or term in self._nodes else term.args

    def _combined(self, term: Term, operands: list[Node]) -> Node:
        if term in self._nodes:
            return self._nodes[term]
        if term.op == "variable":
            return self.grid.node_of(term)
        if term.op == "read":
            return self._read(term)
        if term.reads_tensors and term.dtype.is_float and term.op not in _FINITE_SLOPES:
            operands = [self._shielded(x, term) if arg.reads_tensors else x for x, arg in zip(operands, term.args)]
        return applied(term, operands)

    def _wanted(self, term: Term) -> Node | None:
        """Where the term's value may be used; None for everywhere."""
        conditions = self._guards[term].conditions
        nodes = [self.node_of(each) if holds else ~self.node_of(each) for each, holds in conditions]
        return functools.reduce(operator.and_, nodes) if nodes else None

    def _shielded(self, operand: Node, user: Term) -> Node:
        """The side of a select that is not taken gets a cotangent of 0, which an infinite slope would turn into NaN."""
        wanted = self._wanted(user)
        if wanted is None:
            return operand
        operand = prims.broadcast(operand, prims.broadcast_shapes(operand.shape, wanted.shape))
        return prims.custom_gradient(operand, [operand], lambda cotangent, _: [prims.select(wanted, cotangent, 0)])

    def _read(self, read: Term) -> Node:
        x, place, is_guarded = self._tensors[read.value], self.grid.place_of(read), self._guards[read] != ALWAYS
        if is_guarded and not x.size:
            return prims.constant(0, x.dtype)
        for axis, (index, size) in enumerate(zip(() if is_guarded else place or (), x.shape)):
            if (weights := self.grid.weights_of(index)) is None:
                continue
            low, high = self.grid.bounds_of(index.offset, weights)
            if low < 0 or high >= size:
                raise IndexError(
                    f"reads positions {low} to {high} along axis {axis} of a tensor of shape {x.shape}. "
                    "Guard the read with te.if_then_else, or pad that tensor."
                )
        if place is not None and (view := view_of(x, place, self.grid)) is not None:
            self.views[read] = view
            return view.node
        coordinates = [self._coordinate(read, index, size) for index, size in zip(read.args, x.shape)]
        shapes = (each.shape if isinstance(each, Node) else self.grid.shape_along(each) for each in coordinates)
        return prims.gather(x, coordinates, prims.broadcast_shapes(*shapes))

    def _coordinate(self, read: Term, term: Term, size: int) -> Node | int:
        """An entry for `prims.gather`, which is in range wherever the read is not wanted."""
        index = self.grid.index_of(term)
        if index is not None and index.bounds[0] >= 0 and index.bounds[1] < size:
            weights = self.grid.weights_of(index) or {}
            return next(iter(weights)) if [*weights.values()] == [1] and not index.offset else self.node_of(term)
        if not self._guards[read].is_exact:
            return prims.maximum(prims.minimum(prims.cast(self.node_of(term), dtypes.int64), size - 1), 0)
        wanted = self._wanted(read)
        return self.node_of(term) if wanted is None else prims.select(wanted, self.node_of(term), 0)
