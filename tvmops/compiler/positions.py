"""Where each node reads its operands. A big graph asks the same few questions over and over, so answers are kept."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable, Sequence

from .. import prims
from ..ir.expr import Expr, Operand, Position
from ..ir.graph import Node, Shape
from ..ir.index import Axis, Index, flatten
from ..ir.sizes import remembered

# The operand's number, a key that is equal for equal elements under equal guards, and the position.
Read = tuple[int, Hashable, Position]


def flat_axis(size: int) -> Axis:
    """The loop over a whole tensor. Stages of one size share it, so their indices can be compared."""
    return Axis("flat", size)


def _flat_index(size: int) -> Index:
    return Index.over(flat_axis(size), size)


flat_index = remembered(_flat_index)


class Positions:
    """Those of one graph. Equal ones are one object, so that they are quick to look up."""

    def __init__(self) -> None:
        self._wholes: dict[Shape, Position] = {}
        self._rows: dict[tuple[Shape, tuple[int, ...]], Index] = {}
        self._positions: dict[Hashable, Position] = {}
        self._elements: dict[Hashable, int] = {}
        self._reads: dict[Hashable, Sequence[Read]] = {}

    def whole(self, shape: Shape) -> Position:
        """The position in a loop over all of a tensor."""
        if shape not in self._wholes:
            self._wholes[shape] = Position(flat_index(math.prod(shape)), shape)
        return self._wholes[shape]

    def row(self, shape: Shape, along: tuple[int, ...]) -> Index:
        """In that loop, the flat index over the axes that are not `along`."""
        if (shape, along) not in self._rows:
            kept, at = [axis for axis in range(len(shape)) if axis not in along], self.whole(shape).coordinates
            self._rows[shape, along] = flatten([at[axis] for axis in kept], [shape[axis] for axis in kept])
        return self._rows[shape, along]

    def read_by(self, node: Node, at: Position) -> Sequence[Read]:
        """What the element of `node` at `at` is computed from."""
        if node.prim in (prims.gather, prims.shifted):  # it goes by what computes its indices, too
            return self._probe(node, at)
        key = node.prim, node.attrs, node.shape, at, *[operand.shape for operand in node.inputs]
        if (reads := self._reads.get(key)) is None:
            reads = self._reads[key] = self._probe(node, at)
        return reads

    def _probe(self, node: Node, at: Position) -> Sequence[Read]:
        reads: list[Read] = []

        def note(number: int, position: Position) -> Expr:
            element = self._elements.setdefault((position.flat, position.guards), len(self._elements))
            position = self._positions.setdefault((element, position.shape, position.given_coordinates), position)
            reads.append((number, element, position))
            return Expr("read", node.inputs[number].dtype)

        operands = (Operand(x.shape, x.dtype, at.guards, functools.partial(note, i)) for i, x in enumerate(node.inputs))
        node.prim.expression(node, at, *operands)
        return reads
