"""The pooling ops: MindSpore's arguments, checked and turned into a `Pool`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library.checks import Ints, require_rank, require_shape
from ...library.composites.pooling import Pool
from .sliding import DataFormat, Sliding


def _pool(x: Node, sliding: Sliding, ceil_mode: bool = False) -> Pool:
    return Pool(x.shape, sliding.windows, sliding.padding_for(x.shape[-len(sliding.windows) :]), ceil_mode)


def max_pooling(
    rank: int,
    x: Node,
    kernel_size: Ints,
    stride: Ints | None,
    pad_mode: str,
    padding: Ints = 0,
    dilation: Ints = 1,
    return_indices: bool = False,
    ceil_mode: bool = False,
    data_format: str | None = None,
) -> Node | tuple[Node, Node]:
    layout = DataFormat(data_format, rank)
    sliding = Sliding.of(rank, kernel_size, kernel_size if stride is None else stride, pad_mode, padding, dilation)
    x = layout.channels_first(x)
    pool = _pool(x, sliding, ceil_mode)
    largest = layout.restored(pool.max(x))
    return (largest, layout.restored(prims.cast(pool.argmax(x), dtypes.int64))) if return_indices else largest


def average_pooling(
    rank: int,
    x: Node,
    kernel_size: Ints,
    stride: Ints,
    pad_mode: str,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = False,
    divisor_override: int | None = 0,
    data_format: str | None = None,
) -> Node:
    if (divisor_override or 0) < 0:
        raise ValueError(f"divisor_override is {divisor_override}. Pass a positive divisor, or 0 for none.")
    layout = DataFormat(data_format, rank)
    x = layout.channels_first(x)
    pool = _pool(x, Sliding.of(rank, kernel_size, stride, pad_mode, padding), ceil_mode)
    return layout.restored(pool.average(x, count_include_pad, divisor_override or 0))


def max_pool2d(
    x: Node,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    return_indices: bool = False,
    ceil_mode: bool = False,
) -> Node | tuple[Node, Node]:
    """Each window's largest element, and with `return_indices` its row-major position within its channel."""
    return max_pooling(2, x, kernel_size, stride, "pad", padding, dilation, return_indices, ceil_mode)


def max_pool3d(
    x: Node,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Node | tuple[Node, Node]:
    """Each window's largest element, and with `return_indices` its row-major position within its channel."""
    return max_pooling(3, x, kernel_size, stride, "pad", padding, dilation, return_indices, ceil_mode)


def _average_function(rank: int) -> Callable[..., Node]:
    def avg_pool(
        input_x: Node,
        kernel_size: Ints = 1,
        stride: Ints = 1,
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = 0,
    ) -> Node:
        """Each window's mean, or its sum over `divisor_override`."""
        counting = ceil_mode, count_include_pad, divisor_override
        return average_pooling(rank, input_x, kernel_size, stride, "pad", padding, *counting)

    avg_pool.__name__ = f"avg_pool{rank}d"
    return avg_pool


avg_pool1d, avg_pool2d, avg_pool3d = map(_average_function, (1, 2, 3))


def check_attributes(rank: int, given: dict[str, Any]) -> None:
    """Those of any pooling primitive."""
    DataFormat(given["data_format"], rank)
    padding = given.get("pad", given.get("pad_list", 0))
    Sliding.of(rank, given["kernel_size"], given["strides"], given["pad_mode"], padding)


def _planar(
    x: Node, kernel_size: Ints, strides: Ints, pad_mode: str, data_format: str
) -> tuple[Node, Pool, DataFormat]:
    require_rank("x", x, 4)
    layout = DataFormat(data_format, 2)
    x = layout.channels_first(x)
    return x, _pool(x, Sliding.of(2, kernel_size, strides, pad_mode)), layout


def max_pool(x: Node, kernel_size: Ints, strides: Ints, pad_mode: str, data_format: str) -> Node:
    """Each window's largest element."""
    x, pool, layout = _planar(x, kernel_size, strides, pad_mode, data_format)
    return layout.restored(pool.max(x))


def avg_pool(x: Node, kernel_size: Ints, strides: Ints, pad_mode: str, data_format: str) -> Node:
    """Each window's mean. Padding does not count."""
    x, pool, layout = _planar(x, kernel_size, strides, pad_mode, data_format)
    return layout.restored(pool.average(x))


def _channel_starts(x: Node, dtype: dtypes.DType) -> Node:
    return prims.cast(prims.iota((x.shape[1], 1, 1), 0), dtype) * math.prod(x.shape[2:])


def max_pool_with_argmax(
    x: Node, kernel_size: Ints, strides: Ints, pad_mode: str, data_format: str
) -> tuple[Node, Node]:
    """Each window's largest element, and as int32 its position within its sample, counted as (C, H, W)."""
    x, pool, layout = _planar(x, kernel_size, strides, pad_mode, data_format)
    if math.prod(x.shape[1:]) >= 1 << 31:
        raise ValueError(f"positions within shape {x.shape[1:]} do not fit int32. Use `ops.max_pool2d`.")
    return layout.restored(pool.max(x)), layout.restored(pool.argmax(x) + _channel_starts(x, dtypes.int32))


def max_pool_grad(
    x: Node, out: Node, dout: Node, kernel_size: Ints, strides: Ints, pad_mode: str, data_format: str
) -> Node:
    """The gradient of MaxPool, which goes to the first of equal elements."""
    require_shape("out", out, dout.shape)
    x, pool, layout = _planar(x, kernel_size, strides, pad_mode, data_format)
    return layout.restored(pool.unpool(layout.channels_first(dout), pool.argmax(x)))


def max_pool_grad_with_argmax(
    x: Node, dout: Node, argmax: Node, kernel_size: Ints, strides: Ints, pad_mode: str, data_format: str
) -> Node:
    """The gradient of MaxPoolWithArgmax. A position outside its own window gets nothing."""
    require_shape("argmax", argmax, dout.shape)
    if not argmax.dtype.is_integer:
        raise TypeError(f"`argmax` is {argmax.dtype}. Pass the integers that MaxPoolWithArgmax gave.")
    x, pool, layout = _planar(x, kernel_size, strides, pad_mode, data_format)
    dout, argmax = map(layout.channels_first, (dout, argmax))
    require_shape("dout", dout, pool.result_shape)
    wide = dtypes.int32 if argmax.dtype is dtypes.int32 else dtypes.int64
    return layout.restored(pool.unpool(dout, prims.cast(argmax, wide) - _channel_starts(x, wide)))


def avg_pool_grad(
    x: Node, out: Node, dout: Node, kernel_size: Ints, strides: Ints, pad_mode: str, data_format: str
) -> Node:
    """The gradient of AvgPool."""
    require_shape("out", out, dout.shape)
    _, pool, layout = _planar(x, kernel_size, strides, pad_mode, data_format)
    return layout.restored(pool.average_gradient(layout.channels_first(dout)))


def max_pool_3d(
    x: Node, kernel_size: Ints, strides: Ints, pad_mode: str, pad_list: Ints, ceil_mode: bool | None, data_format: str
) -> Node | tuple[Node, Node]:
    """Each window's largest element."""
    require_rank("x", x, 5)
    return max_pooling(3, x, kernel_size, strides, pad_mode, pad_list, 1, False, bool(ceil_mode), data_format)


def avg_pool_3d(
    x: Node,
    kernel_size: Ints,
    strides: Ints,
    pad_mode: str,
    pad: Ints,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
    data_format: str,
) -> Node:
    """Each window's mean, or its sum over `divisor_override`."""
    require_rank("x", x, 5)
    counting = ceil_mode, count_include_pad, divisor_override
    return average_pooling(3, x, kernel_size, strides, pad_mode, pad, *counting, data_format)
