"""Arithmetic, logic and activations."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from ... import prims
from ...compiler.passes.patterns import Anything, Op, Rounded
from ...ir import dtypes
from ...ir.graph import Node
from ...library import activation, arithmetic, classify, combining, elementary, extremes, logic, rounding
from ...library import piecewise_activations as piecewise
from ...library import smooth_activations as smooth
from ...library.checks import require_float
from ...library.composites import softmax as composite
from ...library.creation import single
from ...library.gathering import axis_of
from ...library.operands import converted, rounded_once
from .table import Context, chosen, op, ops

ops(Add=arithmetic.add, Sub=arithmetic.sub, Mul=arithmetic.mul, Div=arithmetic.div, Neg=arithmetic.neg)
ops(Sqrt=arithmetic.sqrt, Exp=arithmetic.exp, Erf=arithmetic.erf, Where=arithmetic.select)
ops(Expm1=elementary.expm1, Log1p=elementary.log1p, Reciprocal=elementary.reciprocal)
ops(Sin=elementary.sin, Cos=elementary.cos, Tan=elementary.tan, Sinh=elementary.sinh, Cosh=elementary.cosh)
ops(Asin=elementary.asin, Acos=elementary.acos, Atan=elementary.atan)
ops(Asinh=elementary.asinh, Acosh=elementary.acosh, Atanh=elementary.atanh)
ops(Abs=rounding.absolute, Sign=rounding.sign, Floor=rounding.floor, Ceil=rounding.ceil, Round=rounding.rint)
ops(Equal=arithmetic.equal, Less=arithmetic.less, Greater=arithmetic.greater, IsNaN=classify.isnan)
ops(LessOrEqual=arithmetic.less_equal, GreaterOrEqual=arithmetic.greater_equal)
ops(And=logic.logical_and, Or=logic.logical_or, Xor=logic.logical_xor, Not=logic.logical_not)
ops(BitwiseAnd=logic.bitwise_and, BitwiseOr=logic.bitwise_or, BitwiseXor=logic.bitwise_xor, BitwiseNot=logic.invert)
ops(Relu=activation.relu, Tanh=activation.tanh, Sigmoid=activation.sigmoid, Gelu=activation.gelu)
ops(Elu=smooth.elu, Celu=smooth.celu, Mish=smooth.mish, Softplus=smooth.plain_softplus, Softsign=smooth.softsign)
ops(HardSwish=piecewise.hardswish)


_SHIFTED = Op(prims.sub, Anything("x"), Op(prims.reduce_max, Anything("x"), name="largest"), name="shifted")
_SOFTMAX_TOTAL = Rounded(Op(prims.reduce_sum, Rounded(Op(prims.exp, _SHIFTED)), name="total"))


def _over_all(combine: Callable[[Node, Node], Node]) -> Callable[..., Node]:
    return lambda *inputs: functools.reduce(combine, inputs)


ops(Sum=_over_all(arithmetic.add), Max=_over_all(arithmetic.maximum), Min=_over_all(arithmetic.minimum))


@op("Mean")
def mean(*inputs: Node) -> Node:
    return functools.reduce(arithmetic.add, inputs) / len(inputs)


@op("Pow")
def power(context: Context, x: Node, y: Node) -> Node:
    if x.dtype.is_integer and y.dtype.is_float:
        return prims.cast(elementary.pow(prims.cast(x, dtypes.float64), prims.cast(y, dtypes.float64)), x.dtype)
    if y.size == 1 and (exponent := context.known(y)) is not None:  # a square is then a product
        return prims.reshape(elementary.pow(x, exponent.item()), prims.broadcast_shapes(x.shape, y.shape))
    if x.dtype.is_half:
        return prims.cast(elementary.pow(prims.cast(x, dtypes.float32), prims.cast(y, dtypes.float32)), x.dtype)
    return elementary.pow(x, prims.cast(y, x.dtype))


@op("Log")
def log(x: Node) -> Node:
    """A log-softmax that is spelled out, as its definition was before opset 29, is as accurate as the op."""
    for named in _SOFTMAX_TOTAL.matches(x, {}):
        if named["total"].attrs == named["largest"].attrs and named["shifted"].dtype is x.dtype:
            return composite.log_total(named["shifted"], named["total"].attrs)
    return arithmetic.log(x)


@op("Mod")
def mod(x: Node, y: Node, *, fmod: int = 0) -> Node:
    return rounding.fmod(x, y) if fmod else rounding.remainder(x, y)


@op("BitShift")
def bit_shift(x: Node, y: Node, *, direction: str) -> Node:
    return chosen("direction", direction, {"LEFT": logic.bitwise_left_shift, "RIGHT": logic.bitwise_right_shift})(x, y)


@op("IsInf")
def is_inf(x: Node, *, detect_negative: int = 1, detect_positive: int = 1) -> Node:
    return classify.isneginf(x) & bool(detect_negative) | classify.isposinf(x) & bool(detect_positive)


@op("Clip")
def clip(x: Node, min: Node | float | None = None, max: Node | float | None = None) -> Node:
    low, high = (None if bound is None else converted(single("a bound", bound), x.dtype) for bound in (min, max))
    return combining.clamp(x, low, high)


@op("LeakyRelu")
def leaky_relu(x: Node, *, alpha: float = 0.01) -> Node:
    return piecewise.leaky_relu(x, alpha)


@op("PRelu")
def prelu(x: Node, slope: Node) -> Node:
    return prims.select(x < 0, x * slope, x)


@op("Selu")
@rounded_once
def selu(x: Node, *, alpha: float = smooth.SELU_ALPHA, gamma: float = smooth.SELU_SCALE) -> Node:
    return smooth.elu(x, alpha) * gamma


@op("HardSigmoid")
@rounded_once
def hard_sigmoid(x: Node, *, alpha: float = 0.2, beta: float = 0.5) -> Node:
    return combining.clamp(x * alpha + beta, 0, 1)


@op("ThresholdedRelu")
def thresholded_relu(x: Node, *, alpha: float = 1.0) -> Node:
    return piecewise.threshold(x, alpha, 0)


@op("Softmax", since=13)
def softmax(x: Node, *, axis: int = -1) -> Node:
    return activation.softmax(x, [axis_of(x, axis)])


@op("LogSoftmax", since=13)
def log_softmax(x: Node, *, axis: int = -1) -> Node:
    require_float(x)
    return composite.log_softmax(x, [axis_of(x, axis)], keeps_tiny=True)


@op("Hardmax", since=13)
def hardmax(x: Node, *, axis: int = -1) -> Node:
    axis = axis_of(x, axis)
    position = extremes.largest(x, axis)[1]
    return prims.cast(prims.equal(prims.iota(x.shape, axis), prims.cast(position, dtypes.int64)), x.dtype)


def over_trailing_axes(function: Callable[..., Node]) -> Callable[..., Node]:
    """Before opset 13, these took all the axes from `axis` on as one."""

    def flattened(x: Node, *, axis: int = 1) -> Node:
        axis = axis_of(x, axis)
        return prims.reshape(function(prims.reshape(x, (*x.shape[:axis], math.prod(x.shape[axis:])))), x.shape)

    return flattened


ops(Softmax=over_trailing_axes(softmax), LogSoftmax=over_trailing_axes(log_softmax))
ops(Hardmax=over_trailing_axes(hardmax))
