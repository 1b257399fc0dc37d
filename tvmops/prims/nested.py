"""A contraction of a matrix that is itself computed from contractions, as attention's weights are.

Only passes make it, after every gradient and batch has been taken.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence

from ..ir import dtypes
from ..ir.expr import Expr, Operand, Position, index_value
from ..ir.graph import Graph, Kind, Node, Prim
from ..ir.index import Axis, Index
from .contract import contract

__all__ = ["last_own_axis", "nested"]


class _Nested(Prim):
    kind = Kind.NESTED

    def __call__(self, operands: Sequence[Node], body: Graph, is_running: bool = False) -> Node:
        """The one output of `body`, whose last contraction multiplies weights (rows, keys) by values (keys, columns).

        The weights are pointwise work on the other contractions and on reductions along the keys. Each of those sums
        over one axis. With `is_running` the weights are a softmax, which may round as a running one does.
        The last contraction may be padded with more columns.
        """
        if [x.type for x in operands] != [x.type for x in body.inputs]:
            raise TypeError("the operands do not have the types of the body's inputs")
        return Node(self, tuple(operands), (body, is_running), *body.outputs[0].type)

    def rebuilt(self, node: Node) -> Node:
        return self(node.inputs, *node.attrs)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        body, is_running = node.attrs
        return _Elements(body, is_running, operands).element(body.outputs[0], at)


nested = _Nested("nested")


class _Elements:
    """The expressions of a body's nodes. Each element is made once."""

    def __init__(self, body: Graph, is_running: bool, operands: Sequence[Operand]) -> None:
        self._given, self._is_running = dict(zip(body.inputs, operands)), is_running
        self._outer = next(node for node in reversed(body.nodes) if node.prim is contract)
        self._key = _counter("keys", self._outer)
        self._made: dict[Hashable, Expr] = {}

    def element(self, node: Node, at: Position) -> Expr:
        if (node, at.flat) not in self._made:
            self._made[node, at.flat] = self._given[node].broadcast(at) if node in self._given else self._new(node, at)
        return self._made[node, at.flat]

    def _new(self, node: Node, at: Position) -> Expr:
        operands = [Operand(x.shape, x.dtype, (), functools.partial(self.element, x)) for x in node.inputs]
        if node.prim.kind is Kind.REDUCE:
            point = [self._key if axis in node.attrs else index for axis, index in enumerate(at.coordinates)]
            term = Operand(node.shape, node.dtype, (), lambda _: operands[0][point])
            return node.prim.expression(node, at, term)
        if node.prim is not contract:
            return node.prim.expression(node, at, *operands)
        summed = self._key if node is self._outer else _counter("depth", node)
        point = [summed if axis in node.attrs else index for axis, index in enumerate(at.coordinates)]
        row, column = (last_own_axis(*pair) for pair in (node.inputs, node.inputs[::-1]))
        if node is self._outer and point[column].bounds[1] >= (width := node.shape[column]):
            point[column] = Index.over(Axis("features", width), width)
        wide = dtypes.float32 if node.dtype.is_half else node.dtype
        factors = [x[[0 if extent == 1 else index for index, extent in zip(point, x.shape)]] for x in operands]
        factors = [_cast(factor, wide) for factor in factors]
        if node is not self._outer:
            return _cast(Expr("inner", wide, (*factors, index_value(summed))), node.dtype)
        places = point[row], at.coordinates[column], point[column], summed
        return _cast(Expr("mix", wide, (*factors, *map(index_value, places)), self._is_running), node.dtype)


def last_own_axis(operand: Node, other: Node) -> int:
    """The last axis of a contraction along which only `operand` varies, or -1."""
    return max((axis for axis, extent in enumerate(operand.shape) if extent > other.shape[axis]), default=-1)


def _counter(name: str, contraction: Node) -> Index:
    (axis,) = contraction.attrs
    extent = contraction.inputs[0].shape[axis]
    return Index.over(Axis(name, extent), extent)


def _cast(value: Expr, dtype: dtypes.DType) -> Expr:
    return value if value.dtype is dtype else Expr("cast", dtype, (value,))
