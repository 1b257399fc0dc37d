"""Normalisation. Ops pass tensors in float32 or float64. Statistics keep their axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ... import prims
from ...ir import dtypes
from ...ir.graph import Kind, Node
from ...ir.sizes import greatest, span
from ..reduction import wide_mean


class Standardized(NamedTuple):
    """`values` has mean 0 and variance 1. The statistics are float64."""

    values: Node
    mean: Node
    variance: Node


def biased_variance(x: Node, axes: Sequence[int]) -> Node:
    """In float64, and taken so that a large mean does not cancel."""
    return VARIANCE([x], tuple(axes), _suits_one_pass(x))


@prims.composite("variance")
def VARIANCE(operands: Sequence[Node], axes: tuple[int, ...], in_one_pass: bool) -> Node:
    return _moments(operands[0], axes, in_one_pass)[1]


def _suits_one_pass(x: Node) -> bool:
    """That reads some elements a second time, which splits no kernel if they lie in memory."""
    source = x
    while source.prim in (prims.cast, prims.reshape):
        (source,) = source.inputs
    return x.dtype is not dtypes.float64 and x.size > 0 and source.prim.kind in (Kind.INPUT, Kind.CONTRACT)


def _moments(x: Node, axes: Sequence[int], in_one_pass: bool) -> tuple[Node, Node]:
    mean, count = wide_mean(x, axes), math.prod(x.shape[axis] for axis in axes)
    origin = mean
    if in_one_pass:
        # Any element is within sqrt(count) deviations of the mean, so measuring from it loses at most log2(count)
        # bits, which float64 can spare.
        first = [span(1 if axis in axes else extent) for axis, extent in enumerate(x.shape)]
        origin = prims.stop_gradient(prims.cast(prims.strided_slice(x, first), dtypes.float64))
    deviation = prims.cast(x, dtypes.float64) - origin
    spread = prims.reduce_sum(deviation * deviation, axes) / count
    return mean, spread if origin is mean else spread - (mean - origin) * (mean - origin)


def standardized(x: Node, axes: Sequence[int], epsilon: float) -> Standardized:
    """The core of layer, group and instance normalisation, and of batch normalisation in training."""
    return Standardized(*MEAN_VARIANCE_NORM([x], tuple(axes), epsilon, _suits_one_pass(x)))


@prims.composite("mean_variance_norm")
def MEAN_VARIANCE_NORM(
    operands: Sequence[Node], axes: tuple[int, ...], epsilon: float, in_one_pass: bool
) -> tuple[Node, Node, Node]:
    (x,) = operands
    mean, variance = _moments(x, axes, in_one_pass)
    scale = prims.cast(1 / prims.sqrt(variance + epsilon), x.dtype)
    rounded = prims.cast(mean, x.dtype)
    deviation = x - rounded
    if x.dtype is not dtypes.float64:  # what rounding took from the mean matters when the mean is large
        deviation -= prims.cast(mean - prims.cast(rounded, dtypes.float64), x.dtype)
    values = prims.custom_gradient(deviation * scale, [x], lambda dy, y: [standardized_grad(dy, y, scale, axes)])
    return values, mean, variance


def standardized_grad(dy: Node, values: Node, scale: Node, axes: Sequence[int]) -> Node:
    """The gradient of `values = (x - mean) * scale` with respect to x."""
    share = 1 / greatest(1, math.prod(dy.shape[axis] for axis in axes))
    drift, stretch = prims.reduce_sum(dy, axes) * share, prims.reduce_sum(dy * values, axes) * share
    return (dy - drift - values * stretch) * scale


def standardized_by(x: Node, mean: Node, variance: Node, epsilon: float) -> Node:
    """Batch normalisation by given statistics, which broadcast to `x`."""
    return BATCH_NORM([x, mean, variance], epsilon)


@prims.composite("batch_norm")
def BATCH_NORM(operands: Sequence[Node], epsilon: float) -> Node:
    x, mean, variance = operands
    return (x - mean) * (1 / prims.sqrt(variance + epsilon))


def inverse_root(x: Node, axes: Sequence[int], count: int, offset: float = 0, least: float = 0) -> Node:
    """`1 / sqrt(maximum(sum(x * x) / count + offset, least))`, without overflow on the way."""
    wide = prims.cast(x, dtypes.float64)
    unit = prims.constant(1, wide.dtype)
    if x.dtype is dtypes.float64 and x.size:
        largest = prims.stop_gradient(prims.reduce_max(prims.absolute(x), axes))
        unit = prims.select(largest > 2.0**400, prims.constant(2.0**-600, x.dtype), 1)
        wide = wide * unit
    squares = prims.reduce_sum(wide * wide, axes) / count + unit * unit * offset
    return prims.cast(unit / prims.sqrt(prims.maximum(squares, unit * unit * least)), x.dtype)


def over_root_mean_square(x: Node, axes: Sequence[int], epsilon: float) -> tuple[Node, Node]:
    """`x` over its root mean square, and one over that root."""
    return RMS_NORM([x], tuple(axes), epsilon)


@prims.composite("rms_norm")
def RMS_NORM(operands: Sequence[Node], axes: tuple[int, ...], epsilon: float) -> tuple[Node, Node]:
    (x,) = operands
    scale = inverse_root(x, axes, math.prod(x.shape[axis] for axis in axes), epsilon)
    return x * scale, scale
