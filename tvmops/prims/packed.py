"""Views of operands that were laid out for a contraction. They mean what plain views do, and tell a schedule more."""

from __future__ import annotations

from ..ir.expr import Expr, Operand, Position
from ..ir.graph import Batch, Kind, Node, Prim
from ..ir.index import Digit, Index
from .views import Pad, pad, reshape, transpose

__all__ = ["bordered", "in_panels", "panels", "with_winograd_form"]


def in_panels(matrices: Node, width: int, group: int = 1) -> Node:
    """(batch, depth, columns) as (batch, panels, depth, width), with zeros after the last column.

    A `group` of steps along the depth lies together in each column, which moves that factor to the last axis.
    """
    batch, depth, columns = matrices.shape
    filled = pad(matrices, [(0, 0, 0), (0, 0, 0), (0, -columns % width, 0)])
    count, steps = filled.shape[2] // width, depth // group
    turned = transpose(reshape(filled, (batch, steps, group, count, width)), (0, 3, 1, 4, 2))
    return reshape(turned, (batch, count, steps, width * group))


class _Panels(Prim):
    kind = Kind.VIEW

    def __call__(self, packed: Node, columns: int, group: int = 1) -> Node:
        """The matrices that `in_panels` was given."""
        batch, _, steps, _ = packed.shape
        return Node(self, (packed,), (columns, group), (batch, steps * group, columns), packed.dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        (batch, step, column), (_, count, steps, pitch), group = at.coordinates, operands[0].shape, node.attrs[1]
        width = pitch // group
        # Dividing would cut the columns into two loops, but only where they fill their last panel.
        place = Index([(Digit(column, width, count), steps * pitch), (Digit(column, 1, width), group)])
        element = operands[0].flat(place + (batch * (count * steps) + step // group) * pitch + step % group)
        return Expr("panel", node.dtype, (element,), width)

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        return in_panels(cotangent, node.inputs[0].shape[3] // node.attrs[1], node.attrs[1])

    def batched(self, node: Node, batch: Batch) -> Node:
        (packed,) = node.inputs
        merged = reshape(batch.stacked(packed), (batch.size * packed.shape[0], *packed.shape[1:]))
        return reshape(self(merged, *node.attrs), (batch.size, *node.shape))


class _WithWinogradForm(Prim):
    kind = Kind.VIEW

    def __call__(self, weights: Node, transformed: Node) -> Node:
        """`weights`. The other operand broadcasts to them, and views the first plane of their Winograd form."""
        return Node(self, (weights, transformed), (), weights.shape, weights.dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        return Expr("winograd", node.dtype, tuple(operand.broadcast(at) for operand in operands))

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        return None if operand else cotangent

    def batched(self, node: Node, batch: Batch) -> Node:
        return batch.stacked(node.inputs[0])


class _Bordered(Pad):
    """Padding that is never stored: each reader tests where it is."""

    kind = Kind.VIEW


panels, with_winograd_form, bordered = _Panels("panels"), _WithWinogradForm("with_winograd_form"), _Bordered("bordered")
