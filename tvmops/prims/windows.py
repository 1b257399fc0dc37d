"""Sliding windows, as a view. Convolution contracts it and pooling reduces it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..ir import expr
from ..ir.expr import Expr, Operand, Position, Within
from ..ir.graph import Batch, Kind, Node, Prim, Shape
from ..ir.sizes import greatest, span
from .markers import custom_gradient
from .reduce import reduce_sum
from .views import reshape, strided_slice

__all__ = ["Window", "overlap_add", "windows"]


class Window(NamedTuple):
    """Along one axis: `size` taps that are `dilation` apart, moved by `stride`."""

    size: int
    stride: int = 1
    dilation: int = 1

    @property
    def reach(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def count(self, length: int) -> int:
        """How many fit into `length`."""
        return greatest((length - self.reach) // self.stride + 1, 0)


class _Windows(Prim):
    kind = Kind.VIEW

    def __call__(self, x: Node, windows: Sequence[Window]) -> Node:
        """Each of the last axes of `x` becomes two: the tap, then the window."""
        lead = x.ndim - len(windows)
        pairs = (extent for each, length in zip(windows, x.shape[lead:]) for extent in (each.size, each.count(length)))
        return Node(self, (x,), tuple(windows), (*x.shape[:lead], *pairs), x.dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        lead = node.ndim - 2 * len(node.attrs)
        pairs = zip(node.attrs, at.coordinates[lead::2], at.coordinates[lead + 1 :: 2])
        return operands[0][
            [*at.coordinates[:lead], *(tap * w.dilation + number * w.stride for w, tap, number in pairs)]
        ]

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        return overlap_add(cotangent, node.attrs, node.inputs[0].shape)

    def rebuilt(self, node: Node) -> Node:
        return self(node.inputs[0], node.attrs)

    def batched(self, node: Node, batch: Batch) -> Node:
        return self(batch.stacked(node.inputs[0]), node.attrs)


class _Layers(Prim):
    """Puts windows back where they came from, in as many layers along each axis as can overlap there."""

    def __call__(self, taps: Node, windows: Sequence[Window], shape: Shape) -> Node:
        lead = len(shape) - len(windows)
        layers = (each.size if each.dilation > 1 else -(-each.size // each.stride) for each in windows)
        pairs = (extent for pair in zip(layers, shape[lead:]) for extent in pair)
        return Node(self, (taps,), tuple(windows), (*shape[:lead], *pairs), taps.dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        lead = node.ndim - 2 * len(node.attrs)
        source, on_a_tap = list(at.coordinates[:lead]), []
        for window, layer, place in zip(node.attrs, at.coordinates[lead::2], at.coordinates[lead + 1 :: 2]):
            if window.dilation > 1:
                number, rest = divmod(place - layer * window.dilation, window.stride)
                source += layer, number
                on_a_tap.append(Within(rest, 1))
            else:
                number, rest = divmod(place, window.stride)
                source += layer * window.stride + rest, number - layer
        return operands[0].read_or(source, expr.constant(0, node.dtype), tuple(on_a_tap))

    def rebuilt(self, node: Node) -> Node:
        lead = node.ndim - 2 * len(node.attrs)
        return self(node.inputs[0], node.attrs, (*node.inputs[0].shape[:lead], *node.shape[lead + 1 :: 2]))

    def batched(self, node: Node, batch: Batch) -> Node:
        return node.for_batch(batch.size, map(batch.stacked, node.inputs), node.attrs)


windows, _layers = _Windows("windows"), _Layers("window_layers")


def overlap_add(taps: Node, each: Sequence[Window], shape: Shape) -> Node:
    """The transpose of `windows` for an operand of `shape`: each element is the sum of the taps that lie on it."""
    lead = len(shape) - len(each)
    # Over whole strides, an element's phase is a loop rather than a division.
    whole = (*shape[:lead], *(length + -length % window.stride for window, length in zip(each, shape[lead:])))
    layers = _layers(taps, each, whole)
    total = strided_slice(reshape(reduce_sum(layers, range(lead, layers.ndim, 2)), whole), [*map(span, shape)])
    return custom_gradient(total, [taps], lambda cotangent, _: [windows(cotangent, each)])
