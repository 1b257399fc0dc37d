"""Normalisation along given axes. A scale and a bias broadcast to the input."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .. import prims
from ..ir.graph import Node
from .checks import require_float, require_rank
from .composites.norms import inverse_root, over_root_mean_square, standardized
from .operands import rounded_once, working_dtype


def layer_norm(
    x: Node, axes: Sequence[int], scale: Node | None, bias: Node | None, epsilon: float
) -> tuple[Node, Node, Node]:
    """Normalises to mean 0 and variance 1 along `axes`. Also returns the mean and the biased variance, in float64."""
    require_float(x)
    dtype = working_dtype(x.dtype)
    wide = prims.cast(x, dtype)
    factor, term = (None if each is None else prims.cast(each, dtype) for each in (scale, bias))
    values, mean, variance = standardized(wide, axes, epsilon)
    if factor is not None or term is not None:
        values = prims.fma(values, 1 if factor is None else factor, 0 if term is None else term)
    return prims.cast(values, x.dtype), mean, variance


def rms_norm(x: Node, axes: Sequence[int], scale: Node | None, epsilon: float) -> tuple[Node, Node]:
    """`x` over its root mean square along `axes`. Also returns one over that root, in the working dtype."""
    require_float(x)
    values, inverse = over_root_mean_square(prims.cast(x, working_dtype(x.dtype)), axes, epsilon)
    return prims.cast(values if scale is None else values * prims.cast(scale, values.dtype), x.dtype), inverse


@rounded_once
def l2_normalize(x: Node, axes: Sequence[int], epsilon: float) -> Node:
    """`x / sqrt(maximum(sum(x * x), epsilon))` along `axes`."""
    return x * inverse_root(x, axes, 1, least=epsilon)


def neighbour_sums(x: Node, radius: int) -> Node:
    """Over the channels within `radius`. This linear map is its own transpose."""
    require_rank("x", x, 4)
    if radius < 0:
        raise ValueError(f"`depth_radius` is {radius}. Pass 0 or more.")
    batch, channels, *plane = x.shape
    radius = min(radius, channels)
    padded = prims.pad(
        prims.reshape(x, (batch, channels, math.prod(plane))), [(0, 0, 0), (radius, radius, 0), (0, 0, 0)]
    )
    taps = prims.windows(padded, [prims.Window(2 * radius + 1), prims.Window(1)])
    total = prims.reshape(prims.reduce_sum(taps, [1]), x.shape)
    return prims.custom_gradient(total, [x], lambda dy, _: [neighbour_sums(dy, radius)])


@rounded_once
def local_response_norm(x: Node, radius: int, bias: float, alpha: float, beta: float) -> Node:
    """`x / (bias + alpha * s) ** beta`, where s sums the squares of the channels within `radius`."""
    return x * prims.power(neighbour_sums(x * x, radius) * alpha + bias, -beta)
