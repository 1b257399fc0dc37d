"""Primitives that only rearrange elements. Their arguments are already checked and their axes non-negative."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from ..ir import expr
from ..ir.dtypes import Scalar
from ..ir.expr import Expr, Operand, Position, Within
from ..ir.graph import Batch, Kind, Node, Prim, Shape
from ..ir.index import ZERO
from ..ir.sizes import are_same, greatest, is_same, length, span
from .composite import Composite
from .elementwise import broadcast_shapes
from .sources import constant

__all__ = [
    "as_strided",
    "broadcast",
    "concat",
    "pad",
    "piecewise",
    "reshape",
    "slice_axis",
    "strided_slice",
    "transpose",
    "unslice",
]


class _Reshape(Prim):
    kind = Kind.VIEW

    def __call__(self, x: Node, shape: Sequence[int]) -> Node:
        return x if are_same(shape, x.shape) else Node(self, (x,), (), tuple(shape), x.dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        return operands[0].reshaped(at)

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        return self(cotangent, node.inputs[0].shape)

    def rebuilt(self, node: Node) -> Node:
        (x,) = node.inputs
        return self(x, node.shape) if x.size == node.size else x

    def batched(self, node: Node, batch: Batch) -> Node:
        return self(batch.stacked(node.inputs[0]), (batch.size, *node.shape))


class _Broadcast(Prim):
    kind = Kind.VIEW

    def __call__(self, x: Node, shape: Sequence[int]) -> Node:
        return x if are_same(shape, x.shape) else Node(self, (x,), (), tuple(shape), x.dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        return operands[0].broadcast(at)

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        return cotangent

    def rebuilt(self, node: Node) -> Node:
        return self(node.inputs[0], broadcast_shapes(node.inputs[0].shape, node.shape))

    def batched(self, node: Node, batch: Batch) -> Node:
        return self(batch.aligned(node.inputs[0], node.ndim), (batch.size, *node.shape))


class _Transpose(Prim):
    kind = Kind.VIEW

    def __call__(self, x: Node, order: Sequence[int]) -> Node:
        """Axis i of the result is axis `order[i]` of `x`."""
        if list(order) == list(range(x.ndim)):
            return x
        return Node(self, (x,), tuple(order), tuple(x.shape[axis] for axis in order), x.dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        return operands[0][[at.coordinates[node.attrs.index(axis)] for axis in range(node.ndim)]]

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        return self(cotangent, [node.attrs.index(axis) for axis in range(node.ndim)])

    def rebuilt(self, node: Node) -> Node:
        (x,) = node.inputs
        if sorted(node.attrs) != list(range(x.ndim)):
            raise ValueError(f"{node.attrs} is no order of {x.ndim} axes")
        return self(x, node.attrs)

    def batched(self, node: Node, batch: Batch) -> Node:
        return self(batch.stacked(node.inputs[0]), (0, *(axis + 1 for axis in node.attrs)))


def _is_whole(picked: range, extent: int) -> bool:
    return is_same(length(picked), extent) and picked == span(extent)


class _Slice(Prim):
    kind = Kind.VIEW

    def __call__(self, x: Node, ranges: Sequence[range]) -> Node:
        """The elements at `ranges`, one for each axis, each within its axis."""
        if all(_is_whole(picked, extent) for picked, extent in zip(ranges, x.shape, strict=True)):
            return x
        attrs = tuple((picked.start, picked.step if length(picked) > 1 else 1) for picked in ranges)
        return Node(self, (x,), attrs, tuple(map(length, ranges)), x.dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        return operands[0][[index * step + start for index, (start, step) in zip(at.coordinates, node.attrs)]]

    def ranges(self, node: Node) -> list[range]:
        return [span(start, start + step * count, step) for (start, step), count in zip(node.attrs, node.shape)]

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        return unslice(cotangent, self.ranges(node), node.inputs[0].shape) if node.size else None

    def rebuilt(self, node: Node) -> Node:
        (x,), ranges = node.inputs, self.ranges(node)
        ends = ((picked[end], extent) for picked, extent in zip(ranges, x.shape) if picked for end in (0, -1))
        return self(x, ranges) if all(0 <= place < extent for place, extent in ends) else x

    def batched(self, node: Node, batch: Batch) -> Node:
        return self(batch.stacked(node.inputs[0]), [span(batch.size), *self.ranges(node)])


class _AsStrided(Prim):
    """Reads an input that is a view of another tensor. It lies before every source of a gradient."""

    kind = Kind.VIEW

    def __call__(self, memory: Node, shape: Sequence[int], strides: Sequence[int], start: int) -> Node:
        """The first element is `memory[start]`, and `strides` count elements."""
        return Node(self, (memory,), (tuple(strides), start), tuple(shape), memory.dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        strides, start = node.attrs
        return operands[0].flat(sum((index * stride for index, stride in zip(at.coordinates, strides)), ZERO) + start)

    def rebuilt(self, node: Node) -> Node:
        return self(node.inputs[0], node.shape, *node.attrs)

    def batched(self, node: Node, batch: Batch) -> Node:
        (memory,), (strides, start) = node.inputs, node.attrs
        return self(batch.stacked(memory), (batch.size, *node.shape), (memory.size, *strides), start)


class Pad(Prim):
    def __call__(self, x: Node, widths: Sequence[tuple[int, int, int]], value: Scalar = 0) -> Node:
        """For each axis, put `value` (before, after, between) the elements. The counts are not negative."""
        if all(is_same(count, 0) for counts in widths for count in counts):
            return x
        shape = tuple(
            before + after + extent + between * greatest(extent - 1, 0)
            for extent, (before, after, between) in zip(x.shape, widths, strict=True)
        )
        if not x.size:
            return constant(value, x.dtype, shape)
        return Node(self, (x, constant(value, x.dtype)), tuple(widths), shape, x.dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        steps = [divmod(index - before, between + 1) for index, (before, _, between) in zip(at.coordinates, node.attrs)]
        on_an_element = tuple(Within(rest, 1) for _, rest in steps)
        return operands[0].read_or([index for index, _ in steps], operands[1][()], on_an_element)

    def window(self, node: Node) -> list[range]:
        """Where the operand's elements lie in the result."""
        return [
            span(before, size - after, between + 1) for size, (before, after, between) in zip(node.shape, node.attrs)
        ]

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        return strided_slice(cotangent, self.window(node)) if operand == 0 else None

    def rebuilt(self, node: Node) -> Node:
        return self(node.inputs[0], node.attrs)

    def batched(self, node: Node, batch: Batch) -> Node:
        x, value = node.inputs
        return node.for_batch(batch.size, (batch.stacked(x), value), ((0, 0, 0), *node.attrs))


def _joined(prim: Prim, pieces: Sequence[Node], axis: int) -> Node:
    pieces = [piece for piece in pieces if piece.shape[axis]] or pieces[:1]
    first = pieces[0]
    shape = (*first.shape[:axis], sum(piece.shape[axis] for piece in pieces), *first.shape[axis + 1 :])
    return first if len(pieces) == 1 else Node(prim, tuple(pieces), (axis,), shape, first.dtype)


def _rejoined(node: Node) -> Node:
    (axis,) = node.attrs
    if len({(piece.dtype, with_units(piece.shape, [axis])) for piece in node.inputs}) > 1:
        raise ValueError(f"the pieces differ in more than their lengths along axis {axis}")
    return _joined(node.prim, node.inputs, axis)


class _Concat(Composite):
    def __call__(self, pieces: Sequence[Node], axis: int) -> Node:  # type: ignore[override]
        """The pieces end to end along `axis`. A pass chooses between `piecewise` and copying each to its place."""
        return _joined(self, pieces, axis)

    def rebuilt(self, node: Node) -> Node:
        return _rejoined(node)


class _Piecewise(Prim):
    """A concatenation as one expression, in which each element tests which piece it is from."""

    def __call__(self, pieces: Sequence[Node], axis: int) -> Node:
        return _joined(self, pieces, axis)

    def rebuilt(self, node: Node) -> Node:
        return _rejoined(node)

    def batched(self, node: Node, batch: Batch) -> Node:
        return concat([batch.stacked(piece) for piece in node.inputs], node.attrs[0] + 1)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        (axis,), result, start = node.attrs, expr.constant(0, node.dtype), 0
        for piece in operands:
            result = piece.read_or([index - start * (i == axis) for i, index in enumerate(at.coordinates)], result)
            start += piece.shape[axis]
        return result

    def gradients(self, node: Node, cotangent: Node, wanted: Sequence[bool]) -> Sequence[Node | None]:
        (axis,) = node.attrs
        edges = itertools.pairwise(itertools.accumulate((piece.shape[axis] for piece in node.inputs), initial=0))
        return [slice_axis(cotangent, axis, span(*ends)) if want else None for ends, want in zip(edges, wanted)]


reshape, broadcast, transpose = _Reshape("reshape"), _Broadcast("broadcast"), _Transpose("transpose")
strided_slice, pad, piecewise = _Slice("slice"), Pad("pad"), _Piecewise("piecewise")
as_strided = _AsStrided("as_strided")
concat: _Concat = _Concat("concatenate", piecewise)


def slice_axis(x: Node, axis: int, picked: range) -> Node:
    return strided_slice(x, [picked if i == axis else span(extent) for i, extent in enumerate(x.shape)])


def unslice(values: Node, ranges: Sequence[range], shape: Shape) -> Node:
    """Zeros of `shape` with `values` at `ranges`."""
    if not values.size:
        return constant(0, values.dtype, shape)
    order, widths = [], []
    for picked, extent in zip(ranges, shape, strict=True):
        low, high = (picked[0], picked[-1])[:: 1 if picked.step > 0 else -1]
        order.append(span(length(picked))[:: 1 if picked.step > 0 else -1])
        widths.append((low, extent - 1 - high, abs(picked.step) - 1 if length(picked) > 1 else 0))
    return pad(strided_slice(values, order), widths)


def with_units(shape: Shape, axes: Sequence[int]) -> Shape:
    """`shape` with size 1 along `axes`."""
    return tuple(1 if axis in axes else extent for axis, extent in enumerate(shape))
