"""Where a view's elements lie in the memory of the tensor that it views."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import prims
from ...ir.graph import MAX_RANK, Graph, Kind, Node, Shape
from .spec import Spec


class Placement(NamedTuple):
    """Strides and offset count elements."""

    shape: Shape
    strides: tuple[int, ...]
    offset: int


def row_major(shape: Shape) -> tuple[int, ...]:
    return tuple([math.prod(shape[axis + 1 :]) for axis in range(len(shape))])


def placement_of(spec: Spec) -> Placement:
    strides, start = spec.strided[:2] if spec.strided else (row_major(spec.shape), 0)
    return Placement(tuple(spec.shape), strides, start)


def placements_of_outputs(graph: Graph) -> list[Placement] | None:
    """None unless the graph does nothing but view its one input."""
    if len(graph.inputs) != 1 or graph.writes:
        return None
    (source,) = graph.inputs
    placements = {source: Placement(source.shape, row_major(source.shape), 0)}
    for node in graph.nodes:
        placement = _viewed(node, placements[node.inputs[0]]) if len(node.inputs) == 1 else None
        if placement is None:
            return None
        placements[node] = placement
    return [placements[output] for output in graph.outputs]


def _viewed(node: Node, operand: Placement) -> Placement | None:
    prim, (shape, strides, offset) = node.prim, operand
    if prim.kind is Kind.MARKER:
        return operand
    if prim is prims.as_strided:
        return Placement(node.shape, *node.attrs)
    if prim is prims.transpose:
        return Placement(node.shape, tuple(strides[axis] for axis in node.attrs), offset)
    if prim is prims.strided_slice:
        offset += sum(start * stride for (start, _), stride in zip(node.attrs, strides))
        return Placement(node.shape, tuple(step * stride for (_, step), stride in zip(node.attrs, strides)), offset)
    if prim is prims.broadcast:
        kept = (stride * (size != 1) for size, stride in zip(shape, strides))
        return Placement(node.shape, (*[0] * (node.ndim - len(shape)), *kept), offset)
    return _reshaped(operand, node.shape) if prim is prims.reshape else None


def _reshaped(operand: Placement, shape: Shape) -> Placement | None:
    """None if a new axis would run across old ones that do not follow each other in memory."""
    if not math.prod(shape):
        return Placement(shape, row_major(shape), 0)
    old = [(size, stride) for size, stride in zip(operand.shape, operand.strides) if size != 1]
    strides, left, step = [], 1, 1  # of the run of evenly spaced elements that is being cut into axes
    for size in reversed(shape):
        while left % size:
            outer_size, outer_stride = old.pop()
            if left == 1:
                step = outer_stride
            elif outer_stride != left * step:
                return None
            left *= outer_size
        strides.append(step)
        left, step = left // size, step * size
    return Placement(shape, tuple(reversed(strides)), operand.offset)


def indexed(whole: Placement, items: Sequence[Any]) -> Placement | None:
    """What a key of ints, slices, None and `...` picks. Any other key gives None, and so does a wrong one."""
    sizes, steps, offset = whole
    shape: list[int] = []
    strides: list[int] = []
    axis = 0
    try:
        for number, item in enumerate(items):
            if type(item) is slice:
                picked = range(sizes[axis])[item]
                shape.append(len(picked))
                strides.append(picked.step * steps[axis])
                offset, axis = offset + picked.start * steps[axis], axis + 1
            elif type(item) is int or isinstance(item, np.integer):
                offset, axis = offset + range(sizes[axis])[item] * steps[axis], axis + 1
            elif item is None:
                shape.append(1)
                strides.append(0)
            elif item is ...:
                rest = [later for later in items[number + 1 :] if later is not None]
                if (end := len(sizes) - len(rest)) < axis or any(later is ... for later in rest):
                    return None
                shape += sizes[axis:end]
                strides += steps[axis:end]
                axis = end
            else:
                return None
    except (IndexError, TypeError, ValueError):
        return None
    shape += sizes[axis:]
    return Placement(tuple(shape), (*strides, *steps[axis:]), offset) if len(shape) <= MAX_RANK else None
