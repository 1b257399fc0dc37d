"""Normalisation by size alone, without centring: by a layer's, a vector's or the neighbouring channels'."""

from __future__ import annotations

import math

from .. import prims
from ..ir.graph import Node
from .checks import Ints, as_tuple, axes_in, require_choice, require_float, require_rank, require_shape
from .composites.norms import inverse_root, over_root_mean_square, standardized
from .operands import working_dtype
from .promotion import in_float


def _trailing_axes(name: str, x: Node, shape: tuple[int, ...]) -> range:
    if not shape or x.shape[-len(shape) :] != shape:
        raise ValueError(f"`{name}` gives shape {shape}. Pass the last sizes of the input's shape {x.shape}.")
    return range(x.ndim - len(shape), x.ndim)


def layer_norm(
    input: Node, normalized_shape: Ints, weight: Node | None = None, bias: Node | None = None, eps: float = 1e-5
) -> Node:
    """Normalises to mean 0 and variance 1 over the last axes, which have `normalized_shape`."""
    require_float(input)
    shape, dtype = as_tuple(normalized_shape), working_dtype(input.dtype)
    values = standardized(prims.cast(input, dtype), _trailing_axes("normalized_shape", input, shape), eps).values
    if weight is not None or bias is not None:
        weight = prims.constant(1, dtype, shape) if weight is None else weight
        bias = prims.constant(0, dtype, shape) if bias is None else bias
        require_shape("weight", weight, shape)
        require_shape("bias", bias, shape)
        values = prims.fma(values, prims.cast(weight, dtype), prims.cast(bias, dtype))
    return prims.cast(values, input.dtype)


def rms_norm(x: Node, gamma: Node, epsilon: float = 1e-6) -> tuple[Node, Node]:
    """`gamma` times `x` over its root mean square along the axes of `gamma`. Also returns one over that root."""
    require_float(x)
    wide = prims.cast(x, working_dtype(x.dtype))
    values, scale = over_root_mean_square(wide, _trailing_axes("gamma", x, gamma.shape), epsilon)
    return prims.cast(values * prims.cast(gamma, wide.dtype), x.dtype), scale


@in_float
def l2_normalize(x: Node, axis: Ints = 0, epsilon: float = 1e-4) -> Node:
    """`x / sqrt(maximum(sum(x * x), epsilon))` along `axis`."""
    return x * inverse_root(x, axes_in(axis, x.ndim) or range(x.ndim), 1, least=epsilon)


@in_float
def l2_normalize_grad(x: Node, y: Node, dout: Node, axis: Ints = 0, epsilon: float = 1e-4) -> Node:
    """L2Normalize's gradient, given its input and its result."""
    require_shape("y", y, x.shape)
    require_shape("dout", dout, x.shape)
    axes = axes_in(axis, x.ndim) or tuple(range(x.ndim))
    along = prims.select(prims.reduce_sum(x * x, axes) < epsilon, 0, prims.reduce_sum(y * dout, axes))
    return (dout - y * along) * inverse_root(x, axes, 1, least=epsilon)


def _neighbour_sums(x: Node, radius: int) -> Node:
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
    return prims.custom_gradient(total, [x], lambda dy, _: [_neighbour_sums(dy, radius)])


@in_float
def lrn(
    x: Node,
    depth_radius: int = 5,
    bias: float = 1.0,
    alpha: float = 1.0,
    beta: float = 0.5,
    norm_region: str = "ACROSS_CHANNELS",
) -> Node:
    """`x / (bias + alpha * s) ** beta`, where s sums the squares of the channels within `depth_radius`."""
    require_choice("norm_region", norm_region, ("ACROSS_CHANNELS",))
    return x * prims.power(_neighbour_sums(x * x, depth_radius) * alpha + bias, -beta)


@in_float
def lrn_grad(
    grads: Node, x: Node, y: Node, depth_radius: int = 5, bias: float = 1.0, alpha: float = 1.0, beta: float = 0.5
) -> Node:
    """LRN's gradient, given its input and its result."""
    require_shape("grads", grads, x.shape)
    require_shape("y", y, x.shape)
    base = _neighbour_sums(x * x, depth_radius) * alpha + bias
    return grads * prims.power(base, -beta) - x * _neighbour_sums(grads * y / base, depth_radius) * (2 * alpha * beta)
