"""Normalisation by mean and variance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from .. import prims
from ..ir import dtypes
from ..ir.graph import Kind, Node
from .checks import axis_in, require_float, require_shape
from .operands import working_dtype
from .reduction import wide_mean


class Standardized(NamedTuple):
    """`values` has mean 0 and variance 1. The statistics keep their axes, and are float64."""

    values: Node
    mean: Node
    variance: Node


def moments(x: Node, axes: Sequence[int]) -> tuple[Node, Node]:
    """The mean and the biased variance in float64, taken so that a large mean does not cancel."""
    mean, count = wide_mean(x, axes), math.prod(x.shape[axis] for axis in axes)
    origin = mean
    if x.dtype is not dtypes.float64 and x.size and _is_in_memory(x):
        # One pass instead of two. Any element is within sqrt(count) deviations of the mean, so measuring from it
        # loses at most log2(count) bits, which float64 can spare.
        first = [range(1 if axis in axes else extent) for axis, extent in enumerate(x.shape)]
        origin = prims.stop_gradient(prims.cast(prims.strided_slice(x, first), dtypes.float64))
    deviation = prims.cast(x, dtypes.float64) - origin
    spread = prims.reduce_sum(deviation * deviation, axes) / count
    return mean, spread if origin is mean else spread - (mean - origin) * (mean - origin)


def _is_in_memory(x: Node) -> bool:
    """If so, reading some of its elements a second time splits no kernel."""
    while x.prim in (prims.cast, prims.reshape):
        (x,) = x.inputs
    return x.prim.kind in (Kind.INPUT, Kind.CONTRACT)


def standardized(x: Node, axes: Sequence[int], epsilon: float) -> Standardized:
    """`x` is float32 or float64."""
    mean, variance = moments(x, axes)
    scale = prims.cast(1 / prims.sqrt(variance + epsilon), x.dtype)
    rounded = prims.cast(mean, x.dtype)
    deviation = x - rounded
    if x.dtype is not dtypes.float64:  # what rounding took from the mean matters when the mean is large
        deviation -= prims.cast(mean - prims.cast(rounded, dtypes.float64), x.dtype)
    values = deviation * scale
    values = prims.custom_gradient(values, [x], lambda dy, y: [standardized_grad(dy, y, scale, axes)])
    return Standardized(values, mean, variance)


def standardized_grad(dy: Node, values: Node, scale: Node, axes: Sequence[int]) -> Node:
    """The gradient of `values = (x - mean) * scale` with respect to x."""
    share = 1 / max(1, math.prod(dy.shape[axis] for axis in axes))
    drift, stretch = prims.reduce_sum(dy, axes) * share, prims.reduce_sum(dy * values, axes) * share
    return (dy - drift - values * stretch) * scale


def layer_norm(
    input_x: Node, gamma: Node, beta: Node, begin_norm_axis: int = 1, begin_params_axis: int = 1, epsilon: float = 1e-7
) -> tuple[Node, Node, Node]:
    """Normalises over the axes from `begin_norm_axis` on. Returns the result, the mean and the biased variance."""
    require_float(input_x)
    axes = range(axis_in(begin_norm_axis, input_x.ndim), input_x.ndim)
    for name, weight in (("gamma", gamma), ("beta", beta)):
        require_shape(name, weight, input_x.shape[axis_in(begin_params_axis, input_x.ndim) :])
    x, gamma, beta = (prims.cast(each, working_dtype(input_x.dtype)) for each in (input_x, gamma, beta))
    values, mean, variance = standardized(x, axes, epsilon)
    result = prims.cast(prims.fma(values, gamma, beta), input_x.dtype)
    return result, prims.cast(mean, x.dtype), prims.cast(variance, x.dtype)
