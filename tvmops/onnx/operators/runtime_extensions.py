"""The ops of ONNX Runtime's own domain that its quantiser writes, and its fused activations and norms."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library import activation, arithmetic, joining, products, shape, slicing
from ...library.checks import require_choice
from ..element_types import CODES
from . import norms, pointwise, sliding
from .products import gemm
from .quantised import centred, dequantize, quantize, rescaled
from .table import Context, op


def _in_floats(function: Callable[..., Node], context: Context, *inputs: Any) -> Node:
    """`inputs` are the codes, scale and zero point of each operand, and then the result's scale and zero point."""
    *operands, scale, zero_point = inputs
    values = (dequantize(context, *operands[start : start + 3]) for start in range(0, len(operands), 3))
    return quantize(function(*values), scale, zero_point, output_dtype=CODES[operands[0].dtype])


def _enter_binary(name: str, function: Callable[[Node, Node], Node]) -> None:
    @op(f"com.microsoft.{name}")
    def binary(
        context: Context,
        a: Node,
        a_scale: Node,
        a_zero: Node | None,
        b: Node,
        b_scale: Node,
        b_zero: Node | None,
        scale: Node,
        zero: Node | None = None,
    ) -> Node:
        return _in_floats(function, context, a, a_scale, a_zero, b, b_scale, b_zero, scale, zero)


def _enter_unary(name: str, function: Callable[..., Node], *attribute_names: str) -> None:
    @op(f"com.microsoft.{name}", shared=attribute_names)
    def unary(
        context: Context,
        x: Node,
        x_scale: Node,
        x_zero: Node | None,
        scale: Node,
        zero: Node | None = None,
        **shared: Any,
    ) -> Node:
        return _in_floats(lambda values: function(values, **shared), context, x, x_scale, x_zero, scale, zero)


def _channels_first(pool: Callable[..., Node]) -> Callable[..., Node]:
    def pooled(x: Node, channels_last: int = 0, **attributes: Any) -> Node:
        if not channels_last:
            return pool(x, **attributes)
        return shape.movedim(pool(shape.movedim(x, -1, 1), **attributes), 1, -1)

    return pooled


def _softmax(x: Node, opset: int, axis: int = -1) -> Node:
    return (pointwise.softmax if opset >= 13 else pointwise.over_trailing_axes(pointwise.softmax))(x, axis=axis)


_enter_binary("QLinearAdd", arithmetic.add)
_enter_binary("QLinearMul", arithmetic.mul)
_enter_unary("QLinearSigmoid", activation.sigmoid)
_enter_unary("QLinearLeakyRelu", pointwise.leaky_relu, "alpha")
_enter_unary("QLinearSoftmax", _softmax, "axis", "opset")
_enter_unary("QLinearGlobalAveragePool", _channels_first(sliding.global_average_pool), "channels_last")
_POOLING = *sliding.SLIDING, "ceil_mode", "count_include_pad", "channels_last"
_enter_unary("QLinearAveragePool", _channels_first(sliding.average_pool), *_POOLING)


@op("com.microsoft.QLinearConcat")
def quantised_concat(context: Context, scale: Node, zero: Node, *inputs: Node, axis: int) -> Node:
    return _in_floats(lambda *pieces: joining.concat(pieces, axis), context, *inputs, scale, zero)


@op("com.microsoft.QGemm")
def quantised_gemm(
    context: Context,
    a: Node,
    a_scale: Node,
    a_zero: Node,
    b: Node,
    b_scale: Node,
    b_zero: Node,
    c: Node | None = None,
    scale: Node | None = None,
    zero: Node | None = None,
    *,
    alpha: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Node:
    left, right = centred(context, a, a_zero, 0), centred(context, b, b_zero, 0 if transB else 1)
    sums = gemm(left, right, c, transA=transA, transB=transB)
    if scale is None or zero is None:
        return prims.cast(sums, dtypes.float32) * (a_scale * alpha * b_scale)
    return rescaled(sums, a_scale * alpha, b_scale, scale, zero_point=zero)


def _unpacked(packed: Node, rows: int, bits: int) -> Node:
    """A row of codes for each of `rows`. A byte's low bits come first."""
    shifts = prims.cast(prims.iota((8 // bits,), 0) * bits, dtypes.uint8)
    return shape.reshape(shape.reshape(packed, (rows, -1, 1)) >> shifts & (1 << bits) - 1, (rows, -1))


@op("com.microsoft.MatMulNBits")
def block_quantised_matmul(
    a: Node,
    b: Node,
    scales: Node,
    zero_points: Node | None = None,
    group_indices: Node | None = None,
    bias: Node | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
) -> Node:
    require_choice("bits", bits, (2, 4, 8))
    if group_indices is not None:
        raise NotImplementedError("tvmops lacks `g_idx`. Quantise without reordering the rows.")
    steps = prims.cast(shape.reshape(_unpacked(b, N, bits), (N, -1, block_size)), scales.dtype)
    if zero_points is None:
        steps -= 1 << bits - 1
    else:
        offsets = _unpacked(zero_points, N, bits) if zero_points.dtype is dtypes.uint8 else zero_points
        offsets = slicing.narrow(shape.reshape(offsets, (N, -1, 1)), 1, 0, steps.shape[1])
        steps -= prims.cast(offsets, steps.dtype)
    weight = shape.reshape(steps * shape.reshape(scales, (N, -1, 1)), (N, -1))
    return products.dense(a, slicing.narrow(weight, 1, 0, K), bias)


@op("com.microsoft.Gelu com.microsoft.BiasGelu")
def biased_gelu(x: Node, bias: Node | None = None) -> Node:
    return activation.gelu(x if bias is None else x + bias)


@op("com.microsoft.FastGelu")
def fast_gelu(x: Node, bias: Node | None = None) -> Node:
    return activation.gelu(x if bias is None else x + bias, "tanh")


@op("com.microsoft.SkipLayerNormalization")
def skip_layer_norm(
    x: Node, skip: Node, scale: Node, shift: Node | None = None, bias: Node | None = None, *, epsilon: float = 1e-12
) -> tuple[Node, ...]:
    total = x + skip if bias is None else x + skip + bias
    return *norms.layer_norm(total, scale, shift, epsilon=epsilon), total
