"""What tensor expressions in users' ops are made of. An index is a tensor that counts along an axis of its own."""

from __future__ import annotations

from .. import prims
from ..ir.graph import Node
from .checks import Ints, Value, as_tuple
from .operands import as_node

_REDUCERS = {"sum": prims.reduce_sum, "max": prims.reduce_max, "min": prims.reduce_min, "prod": prims.reduce_prod}


def indices(extents: Ints, inner_axes: int) -> tuple[Node, ...]:
    """One index for each of `extents`. They broadcast with each other, and with `inner_axes` axes after them."""
    sizes = as_tuple(extents)
    if any(size < 0 for size in sizes):
        raise ValueError(f"the extents are {sizes}. Pass sizes from 0.")
    return tuple(prims.iota((size, *[1] * (len(sizes) - 1 - at + inner_axes)), 0) for at, size in enumerate(sizes))


def spread_over(element: Value, extents: Ints, inner_axes: int) -> Node:
    """`element` at every point of `extents`, also along the axes whose index it does not use."""
    node, shape = as_node(element), (*as_tuple(extents), *[1] * inner_axes)
    inner = node.shape[max(node.ndim - inner_axes, 0) :]
    whole = (*as_tuple(extents), *[1] * (inner_axes - len(inner)), *inner)
    if node.ndim > len(shape) or any(size not in (1, full) for size, full in zip(node.shape[::-1], whole[::-1])):
        raise ValueError(f"the body gave shape {node.shape} in place of one element. Index every axis of its tensors.")
    return prims.broadcast(node, whole)


def reduced_over(element: Value, extents: Ints, inner_axes: int, reducer: str) -> Node:
    node, count = spread_over(element, extents, inner_axes), len(as_tuple(extents))
    return prims.reshape(_REDUCERS[reducer](node, range(count)), node.shape[count:])
