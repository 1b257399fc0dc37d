"""Running sums, products and extremes along an axis."""

from __future__ import annotations

import math

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import Scalar
from ..ir.graph import Node
from ..ir.sizes import span
from .checks import axis_in
from .gathering import axis_of
from .operands import rounded_once


def _shifted(x: Node, axis: int, steps: int, fill: Scalar) -> Node:
    """`x` moved along `axis` by `steps` of either sign, with `fill` where nothing arrives."""
    before, after = max(steps, 0), max(-steps, 0)
    kept = prims.slice_axis(x, axis, span(after, x.shape[axis] - before))
    return prims.pad(kept, [(before, after, 0) if at == axis else (0, 0, 0) for at in range(x.ndim)], fill)


def _running(x: Node, axis: int, combiner: str, exclusive: bool = False, reverse: bool = False) -> Node:
    axis = axis_of(x, axis)
    if exclusive and x.size:
        x = _shifted(x, axis, -1 if reverse else 1, int(combiner == "mul"))
    return prims.scan(x, axis, combiner, reverse)


def cumsum(input: Node, axis: int, exclusive: bool = False, reverse: bool = False) -> Node:
    """Running sums along `axis`: without each element itself if `exclusive`, and from the end if `reverse`."""
    return _running(input, axis, "add", exclusive, reverse)


def cumprod(input: Node, axis: int, exclusive: bool = False, reverse: bool = False) -> Node:
    """Running products along `axis`: without each element itself if `exclusive`, and from the end if `reverse`."""
    return _running(input, axis, "mul", exclusive, reverse)


def running_extreme(input: Node, axis: int, combiner: str) -> tuple[Node, Node]:
    """The running "maximum" or "minimum" along `axis`, and where it last occurred."""
    values = _running(input, axis, combiner)
    return values, prims.cast(prims.running_position(input, values, axis_in(axis, input.ndim)), dtypes.int64)


@rounded_once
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
