"""Reading at positions that come from tensors."""

from __future__ import annotations

from collections.abc import Sequence

from ..ir import expr
from ..ir.expr import Expr, Operand, Position
from ..ir.graph import Node, Prim, Shape


class _Gather(Prim):
    def __call__(self, x: Node, coordinates: Sequence[Node | int], shape: Shape) -> Node:
        """A tensor of `shape` read from `x`, with one entry in `coordinates` for each axis of `x`.

        An entry is an integer tensor that broadcasts to `shape`, or the axis of the result whose coordinate to use.
        """
        indices = tuple(entry for entry in coordinates if isinstance(entry, Node))
        for index in indices:
            if not index.dtype.is_integer:
                raise TypeError(f"indices are {index.dtype}. Cast them to an integer type.")
        node = Node(
            self,
            (x, *indices),
            tuple(None if isinstance(entry, Node) else entry for entry in coordinates),
            shape,
            x.dtype,
        )
        if node.size and not x.size:
            raise IndexError(f"no index is valid in a tensor of shape {x.shape}. Pass a tensor with elements.")
        return node

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        x, indices = operands[0], iter(operands[1:])
        return x[
            [
                expr.checked_index(next(indices).broadcast(at), extent, at, node.origin.op)
                if axis is None
                else at.coordinates[axis]
                for axis, extent in zip(node.attrs, x.shape)
            ]
        ]


gather = _Gather("gather")
