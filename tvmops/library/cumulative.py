"""Running sums, products and extremes along an axis."""

from __future__ import annotations

import math
from collections.abc import Callable

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType, Scalar
from ..ir.graph import Node
from .checks import axis_in, counting_dtype
from .gathering import axis_of
from .promotion import in_float
from .shape import ravel


def _shifted(x: Node, axis: int, steps: int, fill: Scalar) -> Node:
    """`x` moved along `axis` by `steps` of either sign, with `fill` where nothing arrives."""
    before, after = max(steps, 0), max(-steps, 0)
    kept = prims.slice_axis(x, axis, range(after, x.shape[axis] - before))
    return prims.pad(kept, [(before, after, 0) if at == axis else (0, 0, 0) for at in range(x.ndim)], fill)


def _running(x: Node, axis: int, combiner: str, exclusive: bool = False, reverse: bool = False) -> Node:
    axis = axis_of(x, axis)
    if exclusive and x.size:
        x = _shifted(x, axis, -1 if reverse else 1, int(combiner == "mul"))
    return prims.scan(x, axis, combiner, reverse)


def running_sum(input: Node, axis: int, exclusive: bool = False, reverse: bool = False) -> Node:
    """Running sums along `axis`: without each element itself if `exclusive`, and from the end if `reverse`."""
    return _running(
        prims.cast(input, dtypes.int32) if input.dtype is dtypes.bool_ else input, axis, "add", exclusive, reverse
    )


def running_product(x: Node, axis: int, exclusive: bool = False, reverse: bool = False) -> Node:
    """Running products along `axis`: without each element itself if `exclusive`, and from the end if `reverse`."""
    return _running(x, axis, "mul", exclusive, reverse)


def cumsum(x: Node, axis: int, dtype: DType | None = None) -> Node:
    """Running sums along `axis`, in `dtype`."""
    return running_sum(prims.cast(x, dtype or x.dtype), axis)


def cumsum_method(x: Node, axis: int | None = None, dtype: DType | None = None) -> Node:
    """Running sums along `axis`, or of the flattened tensor. By default short integers are summed as int32."""
    is_short = not x.dtype.is_float and x.dtype.itemsize < 4
    source, axis = (ravel(x), 0) if axis is None else (x, axis)
    return cumsum(source, axis, dtype or (dtypes.int32 if is_short else x.dtype))


def cumprod(input: Node, dim: int, dtype: DType | None = None) -> Node:
    """Running products along `dim`, in `dtype`. By default integers are multiplied as int64."""
    return _running(prims.cast(input, dtype or (input.dtype if input.dtype.is_inexact else dtypes.int64)), dim, "mul")


def _extreme(combiner: str, index_dtype: DType) -> Callable[[Node, int], tuple[Node, Node]]:
    def running(input: Node, axis: int) -> tuple[Node, Node]:
        values = _running(input, axis, combiner)
        positions = prims.running_position(input, values, axis_in(axis, input.ndim))
        return values, prims.cast(positions, counting_dtype(input.shape[axis] if input.ndim else 1, index_dtype))

    running.__doc__ = f"The running {combiner} along `axis`, and where it last occurred, as {index_dtype.name}."
    return running


cummax, cummin = _extreme("maximum", dtypes.int64), _extreme("minimum", dtypes.int32)


@in_float
def logcumsumexp(input: Node, axis: int) -> Node:
    """The logarithm of the running sum of exponentials along `axis`, without overflow."""
    axis = axis_of(input, axis)
    # Each step doubles the stretch that an element sums, relative to the running maximum.
    peak = prims.stop_gradient(prims.scan(input, axis, "maximum"))
    level = prims.select(prims.absolute(peak) < math.inf, peak, 0)
    total = prims.exp(input - level)
    for steps in (1 << bit for bit in range(max(input.shape[axis] - 1, 0).bit_length())):
        total = total + _shifted(total, axis, steps, 0) * prims.exp(_shifted(peak, axis, steps, -math.inf) - level)
    return prims.select(peak < math.inf, prims.log(total) + level, peak)
