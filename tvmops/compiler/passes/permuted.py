"""How each primitive is computed on a tensor whose axes lie in another order in memory."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ... import prims
from ...ir.graph import Kind, Node, Shape
from ...prims import Window

InOrder = Callable[[Node, Sequence[int]], Node]  # transposes an operand


class Permuted(NamedTuple):
    """Axis i of `stored` is axis `order[i]` of the tensor."""

    stored: Node
    order: tuple[int, ...]

    def view(self) -> Node:
        return self.in_order(range(len(self.order)))

    def in_order(self, order: Sequence[int]) -> Node:
        return prims.transpose(self.stored, [self.order.index(axis) for axis in order])

    def is_like(self, order: Sequence[int]) -> bool:
        """Whether `order` lays the elements out in the same way."""
        long = {axis for axis, extent in zip(self.order, self.stored.shape) if extent > 1}
        return [axis for axis in order if axis in long] == [axis for axis in self.order if axis in long]


def sunk(node: Node, lead: Permuted, in_order: InOrder) -> Permuted | None:
    """`node` in the order of its operand `lead`, or None if it has no rule."""
    prim, (stored, order) = node.prim, lead
    if not node.size:
        return None
    if prim is prims.transpose:
        return Permuted(stored, tuple(node.attrs.index(axis) for axis in order))
    if prim is prims.reshape:
        return _reshaped(lead, node.inputs[0].shape, node.shape)
    if prim is prims.windows:
        return _windows(lead, node.attrs)
    if node.ndim != len(order):
        return None
    attrs, shape = node.attrs, tuple(node.shape[axis] for axis in order)
    if prim in (prims.pad, prims.strided_slice):
        attrs = tuple(attrs[axis] for axis in order)
    elif prim is prims.concat or prim.kind is Kind.REDUCE:
        attrs = tuple(sorted(map(order.index, attrs)))
    elif prim is prims.gather:
        return _gathered(node, lead, in_order)
    elif not isinstance(prim, prims.Elementwise) and prim is not prims.broadcast:
        return None
    return Permuted(Node(prim, tuple(in_order(x, order) for x in node.inputs), attrs, shape, node.dtype), order)


def _gathered(node: Node, lead: Permuted, in_order: InOrder) -> Permuted | None:
    """As in resizing, the axis that is last in memory has to stay in its place."""
    (x, *indices), order = node.inputs, lead.order
    if x.ndim != node.ndim or node.attrs[order[-1]] != order[-1]:
        return None
    remaining = (in_order(index, order) for index in indices)
    coordinates = [next(remaining) if axis is None else order.index(axis) for axis in node.attrs]
    shape = tuple(node.shape[axis] for axis in order)
    return Permuted(prims.gather(in_order(x, order), [coordinates[axis] for axis in order], shape), order)


def _windows(x: Permuted, windows: Sequence[Window]) -> Permuted:
    lead = len(x.order) - len(windows)
    view = prims.windows(x.stored, [windows[axis - lead] if axis >= lead else Window(1) for axis in x.order])
    order = [new for axis in x.order for new in ((axis,) if axis < lead else (2 * axis - lead, 2 * axis - lead + 1))]
    pairs = zip(x.order, view.shape[::2], view.shape[1::2])
    return Permuted(prims.reshape(view, [n for axis, *pair in pairs for n in pair[axis < lead :]]), tuple(order))


def _reshaped(x: Permuted, old: Shape, new: Shape) -> Permuted | None:
    """Axes that a reshape merges have to be neighbours in memory too."""
    ends = {*itertools.accumulate(old, operator.mul)} & {*itertools.accumulate(new, operator.mul)}

    def runs(shape: Shape) -> dict[int, int]:
        """For each axis longer than 1, the run of axes that it is in, by the size up to that run's end."""
        sizes = {axis: math.prod(shape[: axis + 1]) for axis, extent in enumerate(shape) if extent > 1}
        return {axis: min(end for end in ends if end >= size) for axis, size in sizes.items()}

    before, after = runs(old), runs(new)
    in_memory = [axis for axis in x.order if axis in before]
    met = list(dict.fromkeys(before[axis] for axis in in_memory))
    if in_memory != sorted(in_memory, key=lambda axis: (met.index(before[axis]), axis)):
        return None
    units = [axis for axis in range(len(new)) if axis not in after]
    order = *units, *sorted(after, key=lambda axis: (met.index(after[axis]), axis))
    return Permuted(prims.reshape(x.stored, [new[axis] for axis in order]), order)
