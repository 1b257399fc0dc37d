"""Convolution with a bias, over any number of spatial axes. Its gradients are in `composites.convolution`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from .. import prims
from ..ir.graph import Node, Shape
from ..prims import Window
from .checks import require_rank, require_shape
from .composites.convolution import Geometry, convolve, convolve_transposed
from .products import for_summing
from .sliding import window_counts


def convolved_shape(x_shape: Shape, weight_shape: Shape, geometry: Geometry) -> Shape:
    """The shape of a convolution's result. It checks that the three fit each other."""
    windows, padding, groups = geometry
    rank = len(windows)
    if len(x_shape) != rank + 2 or len(weight_shape) != rank + 2 or any(size < 0 for size in (*x_shape, *weight_shape)):
        raise ValueError(f"the input has shape {x_shape} and the weight {weight_shape}. Give each {rank + 2} axes.")
    if groups < 1 or weight_shape[0] % groups:
        raise ValueError(f"{weight_shape[0]} filters do not split into {groups} groups. Pass a divisor.")
    if x_shape[1] != weight_shape[1] * groups:
        raise ValueError(
            f"the input has {x_shape[1]} channels, and a weight of shape {weight_shape} in {groups} group(s) takes "
            f"{weight_shape[1] * groups}. Make them equal."
        )
    sizes = tuple(window.size for window in windows)
    if weight_shape[2:] != sizes:
        raise ValueError(f"kernel_size is {sizes}, but the weight has shape {weight_shape}. Make them agree.")
    return x_shape[0], weight_shape[0], *window_counts(windows, x_shape[2:], padding)


def _biased(product: Callable[[Node, Node], Node], x: Node, weight: Node, bias: Node | None) -> Node:
    if bias is None:
        return product(x, weight)
    *factors, bias = for_summing(x, weight, bias)
    y = product(*factors)
    require_shape("bias", bias, y.shape[1:2])
    return prims.cast(y + prims.reshape(bias, (bias.size, *[1] * (y.ndim - 2))), x.dtype)


def convolution(x: Node, weight: Node, bias: Node | None, geometry: Geometry) -> Node:
    """Cross-correlates `x` (N, C, ...) with `weight` (O, C / groups, ...), and adds `bias` (O,)."""
    convolved_shape(x.shape, weight.shape, geometry)
    return _biased(partial(convolve, geometry=geometry), x, weight, bias)


def transposed_length(count: int, window: Window, padding: tuple[int, int]) -> int:
    """The least length over which `count` windows fit. An output padding adds to it."""
    return (count - 1) * window.stride + window.reach - sum(padding)


def transposed_convolution(x: Node, weight: Node, bias: Node | None, geometry: Geometry, lengths: Shape) -> Node:
    """The gradient of `convolution` for an input of `lengths`, plus `bias`. `weight` is (C, O / groups, ...)."""
    require_rank("x", x, len(lengths) + 2)
    require_rank("weight", weight, len(lengths) + 2)
    if x.shape[1] != weight.shape[0]:
        raise ValueError(
            f"the number of input channels is {x.shape[1]}, but the weight is for {weight.shape[0]}. Make them agree."
        )
    convolved_shape((x.shape[0], weight.shape[1] * geometry.groups, *lengths), weight.shape, geometry)
    return _biased(partial(convolve_transposed, geometry=geometry, lengths=lengths), x, weight, bias)
