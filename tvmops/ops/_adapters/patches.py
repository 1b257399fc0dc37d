"""Folding, unfolding and unpooling, and the Lp and fractional pools."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node
from ...library import elementary
from ...library import patches as library
from ...library.checks import Ints, as_tuple, require_choice, require_rank, require_shape
from ...library.joining import unstack
from ...library.operands import rounded_once
from ...library.shape import replace_axes
from .pooling import average_pooling, max_pooling
from .sliding import DataFormat, Sliding, per_axis

Pooled = Node | tuple[Node, Node]


def im2col(x: Node, ksizes: Ints, strides: Ints = 1, dilations: Ints = 1, pads: Ints = 0) -> Node:
    """The windows of images, as (N, C, taps, windows)."""
    require_rank("input", x, 3, 4)
    windows, _, padding = Sliding.of(2, ksizes, strides, "pad", pads, dilations)
    taps = library.unfold(x, windows, padding)
    return replace_axes(taps, taps.ndim - 2, taps.ndim, (math.prod(taps.shape[-2:]),))


def unfold(input: Node, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1) -> Node:
    """The windows of images, as (N, C * taps, windows)."""
    columns = im2col(input, kernel_size, stride, dilation, padding)
    return replace_axes(columns, columns.ndim - 3, columns.ndim - 1, (math.prod(columns.shape[-3:-1]),))


def col2im(x: Node, output_size: Ints, kernel_size: Ints, dilation: Ints, padding: Ints, stride: Ints) -> Node:
    """Adds windows (N, C, taps, windows) up into images of `output_size`."""
    require_rank("input", x, 3, 4)
    windows, _, widths = Sliding.of(2, kernel_size, stride, "pad", padding, dilation)
    return library.fold(x, per_axis("output_size", output_size, 2), windows, widths)


def fold(
    input: Node, output_size: Ints, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1
) -> Node:
    """Adds windows (N, C * taps, windows) up into images of `output_size`."""
    require_rank("input", input, 2, 3)
    if input.shape[-2] % (taps := math.prod(per_axis("kernel_size", kernel_size, 2))):
        raise ValueError(f"the input has shape {input.shape}. Pass {taps} rows for each channel.")
    columns = replace_axes(input, input.ndim - 2, input.ndim - 1, (input.shape[-2] // taps, taps))
    return col2im(columns, output_size, kernel_size, dilation, padding, stride)


def image_patches(input_x: Node, ksizes: Ints, strides: Ints, rates: Ints, padding: str) -> Node:
    """The windows of images, as (N, taps * C, rows, columns). The sizes are given as (1, 1, rows, columns)."""
    require_rank("input_x", input_x, 4)
    sliding = Sliding.of(2, ksizes, strides, padding, 0, rates)
    taps = library.unfold(input_x, sliding.windows, sliding.padding_for(input_x.shape[2:]))
    return replace_axes(prims.transpose(taps, (0, 2, 1, 3, 4)), 1, 3, (math.prod(taps.shape[1:3]),))


def _named(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    function.__name__ = name
    return function


def unpooling(rank: int) -> Callable[..., Node]:
    def max_unpool(
        x: Node,
        indices: Node,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        output_size: Ints | None = None,
    ) -> Node:
        """Zeros in the shape that was pooled, with each of `x` where its index says."""
        require_rank("x", x, rank + 1, rank + 2)
        stride = stride if stride is not None and any(as_tuple(stride)) else kernel_size
        windows, _, widths = Sliding.of(rank, kernel_size, stride, "pad", padding)
        usual = tuple((n - 1) * w.stride + w.size - sum(pads) for n, w, pads in zip(x.shape[-rank:], windows, widths))
        lengths = as_tuple(output_size)[-rank:] if output_size else usual
        if len(lengths) < rank or any(abs(n - m) > w.stride for n, m, w in zip(lengths, usual, windows)):
            raise ValueError(f"`output_size` is {output_size}. Pass sizes within a stride of {usual}.")
        return library.unpool(x, indices, lengths)

    return _named(max_unpool, f"max_unpool{rank}d")


def unpooling_in_format(rank: int) -> Callable[..., Node]:
    def max_unpool(
        x: Node, argmax: Node, ksize: Ints, strides: Ints, pads: Ints, output_shape: Ints, data_format: str
    ) -> Node:
        """Zeros in the shape that was pooled, with each of `x` where its `argmax` says."""
        layout = DataFormat(data_format, rank)
        shape = layout.shape_channels_first(as_tuple(output_shape)) if output_shape else None
        return layout.restored(unpooling(rank)(*map(layout.channels_first, (x, argmax)), ksize, strides, pads, shape))

    return max_unpool


def pooling_with_argmax(rank: int) -> Callable[..., Any]:
    def max_pool(
        x: Node,
        kernel_size: Ints,
        strides: Ints | None,
        pads: Ints,
        dilation: Ints,
        ceil_mode: bool,
        argmax_type: DType,
    ) -> Any:
        """Each window's largest element, and its row-major position within its channel."""
        found: Any = max_pooling(rank, x, kernel_size, strides, "pad", pads, dilation, True, ceil_mode)
        return found[0], prims.cast(found[1], argmax_type)

    return max_pool


def max_pool_3d_with_argmax(x: Node, ksize: Ints, data_format: str, **settings: Any) -> Any:
    """Each window's largest element, and its row-major position within its channel."""
    require_choice("data_format", data_format, ("NCDHW",))
    return pooling_with_argmax(3)(x, ksize, **settings)


def lp_pooling(rank: int) -> Callable[..., Node]:
    def lp_pool(
        x: Node, norm_type: float, kernel_size: Ints, stride: Ints | None = None, ceil_mode: bool = False
    ) -> Node:
        """The root of the sum of each window's powers."""
        if not norm_type:
            raise ValueError("`norm_type` is 0. Pass another power.")
        powers = elementary.pow(x, norm_type)
        means = average_pooling(rank, powers, kernel_size, stride or kernel_size, "pad", 0, ceil_mode)
        sums = means * math.prod(per_axis("kernel_size", kernel_size, rank))
        is_zero = prims.equal(sums, 0)  # where the root's slope is infinite
        return prims.select(is_zero, 0, elementary.pow(prims.select(is_zero, 1, sums), 1 / norm_type))

    return rounded_once(_named(lp_pool, f"lp_pool{rank}d"))


def fractional_pool(
    x: Node, random_samples: Node, ksize: Ints, output_shape: Ints, data_format: str = "NCHW"
) -> tuple[Node, Node]:
    """The largest elements of unevenly spaced windows, and their positions. Each channel has a sample for each axis."""
    layout = DataFormat(data_format, rank := len(data_format) - 2)
    require_rank("input", x, rank + 1, rank + 2)
    x = layout.channels_first(x)
    samples = prims.reshape(random_samples, random_samples.shape[rank - x.ndim - 1 :])
    require_shape("random_samples", samples, (*x.shape[:-rank], rank))
    shifts = unstack(samples, -1)[:: -1 if rank == 2 else 1]  # for images, the width's comes first
    sizes, counts = per_axis("kernel_size", ksize, rank), per_axis("output_size", output_shape, rank)
    values, positions = library.fractional_max_pool(x, sizes, counts, shifts)
    return layout.restored(values), layout.restored(prims.cast(positions, dtypes.int64))


def fractional_sizes(lengths: Sequence[int], output_size: Any, output_ratio: Any) -> Any:
    if output_size is not None:
        return output_size
    ratios = output_ratio if isinstance(output_ratio, tuple | list) else [output_ratio] * len(lengths)
    if len(ratios) != len(lengths) or not all(isinstance(ratio, float) and 0 < ratio < 1 for ratio in ratios):
        raise ValueError(f"`output_ratio` is {output_ratio}. Pass fractions between 0 and 1, or an `output_size`.")
    return tuple(int(length * ratio) for length, ratio in zip(lengths, ratios))
