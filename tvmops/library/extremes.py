"""The largest and smallest elements, and where they are. A position is that of the first NaN, or else the first tie."""

from __future__ import annotations

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import axis_in, counting_dtype
from .reduction import Reducer


def _located(reduce: Reducer, x: Node, axis: int) -> tuple[Node, Node]:
    axis = axis_in(axis, x.ndim)
    if not x.ndim:
        return x, prims.constant(0, dtypes.int64)
    size = x.shape[axis]
    best = reduce(x, [axis])
    place = prims.cast(prims.iota(x.shape, axis), counting_dtype(size))
    index = prims.reduce_min(prims.select(prims.equal(x, best) | ~prims.equal(x, x), place, size), [axis])
    best = prims.custom_gradient(best, [x], lambda dy, _: [prims.select(prims.equal(place, index), dy, 0)])
    return best, prims.cast(index, dtypes.int64)


def largest(input: Node, axis: int) -> tuple[Node, Node]:
    """The largest element along `axis`, and its position. Only that one element gets a gradient."""
    return _located(prims.reduce_max, input, axis)


def smallest(input: Node, axis: int) -> tuple[Node, Node]:
    """The smallest element along `axis`, and its position. Only that one element gets a gradient."""
    return _located(prims.reduce_min, input, axis)
