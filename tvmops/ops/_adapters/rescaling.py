"""Normalisation over the last axes, by a vector's size or by the neighbouring channels'."""

from __future__ import annotations

from ... import prims
from ...ir.graph import Node
from ...library import normalization
from ...library.checks import Ints, as_tuple, require_choice, require_shape
from ...library.composites.norms import inverse_root
from ...library.normalization import neighbour_sums
from .._promotion import in_float
from .arguments import axes_or_all


def _trailing_axes(name: str, x: Node, shape: tuple[int, ...]) -> range:
    if not shape or x.shape[-len(shape) :] != shape:
        raise ValueError(f"`{name}` gives shape {shape}. Pass the last sizes of the input's shape {x.shape}.")
    return range(x.ndim - len(shape), x.ndim)


def layer_norm(
    input: Node, normalized_shape: Ints, weight: Node | None = None, bias: Node | None = None, eps: float = 1e-5
) -> Node:
    """Normalises to mean 0 and variance 1 over the last axes, which have `normalized_shape`."""
    shape = as_tuple(normalized_shape)
    axes = _trailing_axes("normalized_shape", input, shape)
    for name, given in (("weight", weight), ("bias", bias)):
        if given is not None:
            require_shape(name, given, shape)
    return normalization.layer_norm(input, axes, weight, bias, eps)[0]


def rms_norm(x: Node, gamma: Node, epsilon: float = 1e-6) -> tuple[Node, Node]:
    """`gamma` times `x` over its root mean square along the axes of `gamma`. Also returns one over that root."""
    return normalization.rms_norm(x, _trailing_axes("gamma", x, gamma.shape), gamma, epsilon)


@in_float
def l2_normalize(x: Node, axis: Ints = 0, epsilon: float = 1e-4) -> Node:
    """`x / sqrt(maximum(sum(x * x), epsilon))` along `axis`."""
    return normalization.l2_normalize(x, axes_or_all(axis, x.ndim), epsilon)


@in_float
def l2_normalize_grad(x: Node, y: Node, dout: Node, axis: Ints = 0, epsilon: float = 1e-4) -> Node:
    """L2Normalize's gradient, given its input and its result."""
    require_shape("y", y, x.shape)
    require_shape("dout", dout, x.shape)
    axes = axes_or_all(axis, x.ndim)
    along = prims.select(prims.reduce_sum(x * x, axes) < epsilon, 0, prims.reduce_sum(y * dout, axes))
    return (dout - y * along) * inverse_root(x, axes, 1, least=epsilon)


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
    return normalization.local_response_norm(x, depth_radius, bias, alpha, beta)


@in_float
def lrn_grad(
    grads: Node, x: Node, y: Node, depth_radius: int = 5, bias: float = 1.0, alpha: float = 1.0, beta: float = 0.5
) -> Node:
    """LRN's gradient, given its input and its result."""
    require_shape("grads", grads, x.shape)
    require_shape("y", y, x.shape)
    base = neighbour_sums(x * x, depth_radius) * alpha + bias
    return grads * prims.power(base, -beta) - x * neighbour_sums(grads * y / base, depth_radius) * (2 * alpha * beta)
