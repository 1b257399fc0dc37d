"""Quantisation, and products of quantised tensors, which are summed exactly in int32."""

from __future__ import annotations

from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...ir.sizes import span
from ...library import combining, convolution, gathering, products, repeating
from ...library.checks import require_shape
from ...library.gathering import axis_of
from ...library.operands import working_dtype
from ..element_types import CODES, dtype_for, element_type
from .conversion import rounded_to_narrow_float
from .sliding import SLIDING, Sliding, geometry_of
from .table import Context, op


def along(parameter: Node, x: Node, axis: int, block_size: int = 0) -> Node:
    """A scale or a zero point, for the whole of `x`, each index of `axis` or each block, shaped to broadcast."""
    if parameter.size == 1 and not block_size:
        return prims.reshape(parameter, ())
    axis = axis_of(x, axis)
    if not block_size:
        require_shape("the scale or zero point", parameter, x.shape[axis : axis + 1])
        return gathering.padded(parameter, x.ndim - 1 - axis)
    blocks = (*x.shape[:axis], -(-x.shape[axis] // block_size), *x.shape[axis + 1 :])
    require_shape("the scale or zero point", parameter, blocks)
    return prims.slice_axis(repeating.repeat_elements(parameter, block_size, axis), axis, span(x.shape[axis]))


def _offset(context: Context, zero_point: Node | None) -> Node | None:
    """None if it is known to be 0 throughout, as it is for most weights."""
    known = None if zero_point is None else context.known(zero_point)
    return None if known is not None and not known.any() else zero_point


def centred(context: Context, x: Node, zero_point: Node | None, axis: int) -> Node:
    """The codes less their zero point, in int32."""
    wide, offset = prims.cast(x, dtypes.int32), _offset(context, zero_point)
    if offset is None:
        return wide
    return wide - prims.cast(offset if offset.ndim > 1 else along(offset, x, axis), dtypes.int32)


def requantised(values: Node, zero_point: Node | None, code: int, saturate: bool = True) -> Node:
    """Values in units of the scale, as codes of the element type `code`."""
    element = element_type(code)
    shift = 0 if zero_point is None else prims.cast(zero_point, values.dtype)
    if element.dtype.is_float:
        return rounded_to_narrow_float(values + shift, element, saturate)
    codes = combining.clamp(prims.rint(values) + shift, int(element.limits.min), int(element.limits.max))
    return prims.cast(codes, element.dtype)


@op("QuantizeLinear com.microsoft.QuantizeLinear")
def quantize(
    x: Node,
    scale: Node,
    zero_point: Node | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Node:
    dtype = dtype_for(precision) if precision else scale.dtype
    steps = prims.cast(x, dtype) / prims.cast(along(scale, x, axis, block_size), dtype)
    code = output_dtype or CODES[dtypes.uint8 if zero_point is None else zero_point.dtype]
    shift = None if zero_point is None else along(zero_point, x, axis, block_size * (zero_point.size > 1))
    return requantised(prims.cast(steps, working_dtype(dtype)), shift, code, bool(saturate))


@op("DequantizeLinear com.microsoft.DequantizeLinear")
def dequantize(
    context: Context,
    x: Node,
    scale: Node,
    zero_point: Node | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Node:
    steps = prims.cast(x, dtypes.float32)
    if (offset := _offset(context, zero_point)) is not None:
        steps -= prims.cast(along(offset, x, axis, block_size * (offset.size > 1)), steps.dtype)
    y = steps * prims.cast(along(scale, x, axis, block_size), steps.dtype)
    return prims.cast(y, dtype_for(output_dtype) if output_dtype else scale.dtype)


@op("DynamicQuantizeLinear")
def dynamic_quantize(x: Node) -> tuple[Node, Node, Node]:
    low, high = (prims.reshape(reduce(x, range(x.ndim)), ()) for reduce in (prims.reduce_min, prims.reduce_max))
    low, high = prims.minimum(low, 0), prims.maximum(high, 0)
    scale = prims.select(high > low, (high - low) / 255, 1)
    zero_point = requantised(-low / scale, None, CODES[dtypes.uint8])
    return quantize(x, scale, zero_point), scale, zero_point


@op("MatMulInteger")
def integer_matmul(context: Context, a: Node, b: Node, a_zero: Node | None = None, b_zero: Node | None = None) -> Node:
    return products.matmul(centred(context, a, a_zero, -2), centred(context, b, b_zero, -1))


@op("ConvInteger", shared=SLIDING)
def integer_conv(
    context: Context,
    x: Node,
    w: Node,
    x_zero: Node | None = None,
    w_zero: Node | None = None,
    *,
    group: int = 1,
    **shared: Any,
) -> Node:
    geometry = geometry_of(x, w, group, Sliding(**shared))
    return convolution.convolution(centred(context, x, x_zero, 1), centred(context, w, w_zero, 0), None, geometry)


def rescaled(sums: Node, *scales: Node, zero_point: Node) -> Node:
    """`scales` are those of the two factors and of the result."""
    first, second, result = (prims.cast(each, dtypes.float32) for each in scales)
    steps = prims.cast(sums, dtypes.float32) * (first * second / result)
    return requantised(steps, zero_point, CODES[zero_point.dtype])


@op("QLinearMatMul")
def quantised_matmul(
    context: Context,
    a: Node,
    a_scale: Node,
    a_zero: Node,
    b: Node,
    b_scale: Node,
    b_zero: Node,
    scale: Node,
    zero: Node,
) -> Node:
    a_scale = a_scale if a_scale.ndim > 1 else along(a_scale, a, -2)
    return rescaled(integer_matmul(context, a, b, a_zero, b_zero), a_scale, b_scale, scale, zero_point=zero)


@op("QLinearConv", shared=SLIDING)
def quantised_conv(
    context: Context,
    x: Node,
    x_scale: Node,
    x_zero: Node,
    w: Node,
    w_scale: Node,
    w_zero: Node,
    scale: Node,
    zero: Node,
    bias: Node | None = None,
    *,
    group: int = 1,
    **shared: Any,
) -> Node:
    sums = integer_conv(context, x, w, x_zero, w_zero, group=group, **shared)
    sums = sums if bias is None else sums + along(bias, sums, 1)
    return rescaled(sums, x_scale, along(w_scale, sums, 1), scale, zero_point=zero)
