"""Ops on each element. torch's promotion is in the dtype of the result, to which the operands are cast."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library import (
    activation,
    arithmetic,
    classify,
    combining,
    complex_numbers,
    elementary,
    logic,
    piecewise_activations,
    rounding,
    smooth_activations,
    special,
)
from ..nodes import DTYPES, TORCH_DTYPES
from .table import Call, as_node, direct, rule


def _named(module: ModuleType, names: str) -> dict[str, Callable[..., Node]]:
    return {name: getattr(module, name) for name in names.split()}


def _whole_already(function: Callable[[Node], Node]) -> Callable[[Node], Node]:
    return lambda x: function(x) if x.dtype.is_inexact else x


def _sign(x: Node) -> Node:
    """That of NaN is 0."""
    return x if x.dtype is dtypes.bool_ else prims.cast(x > 0, x.dtype) - prims.cast(x < 0, x.dtype)


def _elu(x: Node, alpha: Node, scale: Node, input_scale: Node) -> Node:
    return prims.select(x > 0, x * scale, prims.expm1(x * input_scale) * (alpha * scale))


# Every argument is an operand, or None.
_IN_THE_RESULTS_DTYPE: dict[str, Callable[..., Node]] = {
    **_named(arithmetic, "mul div neg sqrt exp log erf maximum minimum"),
    **_named(elementary, "reciprocal rsqrt hypot exp2 expm1 log2 log10 log1p logaddexp logaddexp2"),
    **_named(elementary, "sin cos tan asin acos atan atan2 sinh cosh asinh acosh atanh"),
    **_named(rounding, "copysign remainder fmod gcd lcm"),
    **_named(special, "erfc erfinv digamma lgamma"),
    **_named(combining, "fmax fmin clamp lerp xlogy"),
    **_named(logic, "logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor"),
    **_named(activation, "relu tanh sigmoid"),
    **_named(smooth_activations, "silu mish"),
    **_named(piecewise_activations, "leaky_relu hardsigmoid hardswish"),
    **{name: _whole_already(function) for name, function in _named(rounding, "floor ceil trunc").items()},
    "round.default": _whole_already(rounding.rint),
    "bitwise_not": logic.invert,
    "bitwise_left_shift __lshift__": logic.bitwise_left_shift,
    "bitwise_right_shift __rshift__": logic.bitwise_right_shift,
    "floor_divide": rounding.floor_div,
    "hardtanh": combining.clamp,
    "ldexp": elementary.ldexp,
    "prims.fma": lambda x, y, z: prims.fma(x, y, z) if x.dtype.is_float else x * y + z,
    "sign": _sign,
    "elu": _elu,
    "_conj_physical conj_physical": prims.conj,
    "threshold_backward": lambda dy, x, threshold: prims.select(x <= threshold, 0, dy),
}
_COMPARISONS: dict[str, Callable[..., Node]] = {
    "eq": arithmetic.equal,
    "ne": arithmetic.not_equal,
    "lt": arithmetic.less,
    "le": arithmetic.less_equal,
    "gt": arithmetic.greater,
    "ge": arithmetic.greater_equal,
}


def _promoted(function: Callable[..., Node], call: Call, *operands: Any) -> Node:
    return function(*(None if operand is None else call.operand(operand) for operand in operands))


def in_common_dtype(*operands: Any) -> list[Node]:
    """Two operands as torch promotes them, where the result's dtype does not tell."""
    stand_ins = (_stand_in(x.dtype, min(x.ndim, 1)) if isinstance(x, Node) else x for x in operands)
    dtype = DTYPES[torch.result_type(*stand_ins)]
    return [as_node(operand, dtype) for operand in operands]


def _stand_in(dtype: dtypes.DType, rank: int) -> torch.Tensor:
    return torch.empty((1,) * rank, dtype=TORCH_DTYPES[dtype], device="cpu")


def _compared(function: Callable[..., Node], call: Call, *operands: Any) -> Node:
    return function(*in_common_dtype(*operands))


for _table, _adapter in (_IN_THE_RESULTS_DTYPE, _promoted), (_COMPARISONS, _compared):
    for _names, _function in _table.items():
        rule(_names)(functools.partial(_adapter, _function))

direct(
    {
        **_named(classify, "isnan isinf signbit"),
        "abs": rounding.absolute,
        "gelu": activation.gelu,
        "complex": complex_numbers.make_complex,
        "polar": complex_numbers.polar,
        "nextafter": lambda x, towards: rounding.nextafter(*in_common_dtype(x, towards)),
        "round.decimals": rounding.round,
    }
)


def scaled(call: Call, x: Any, factor: Any) -> Node:
    return call.operand(x) if factor == 1 else call.operand(x) * call.operand(factor)


@rule("add")
def _add(call: Call, x: Any, y: Any, alpha: Any) -> Node:
    return call.operand(x) + scaled(call, y, alpha)


@rule("sub")
def _sub(call: Call, x: Any, y: Any, alpha: Any) -> Node:
    return call.operand(x) - scaled(call, y, alpha)


@rule("div.Tensor_mode div.Scalar_mode")
def _rounded_div(call: Call, x: Any, y: Any, mode: str | None) -> Node:
    divide = {None: arithmetic.div, "floor": rounding.floor_div, "trunc": rounding.truncate_div}[mode]
    return divide(as_node(x, call.dtype), as_node(y, call.dtype)) if mode else _promoted(divide, call, x, y)


@rule("pow")
def _pow(call: Call, base: Any, exponent: Any) -> Node:
    return elementary.pow(call.operand(base), call.operand(exponent) if isinstance(exponent, Node) else exponent)


@rule("where.self")
def _where(call: Call, condition: Node, x: Node, y: Node) -> Node:
    return prims.select(prims.cast(condition, dtypes.bool_), as_node(x, call.dtype), as_node(y, call.dtype))


@rule("masked_fill")
def _masked_fill(call: Call, x: Node, mask: Node, value: Any) -> Node:
    return prims.select(mask, as_node(value, x.dtype), x)


@rule("angle")
def _angle(call: Call, x: Node) -> Node:
    if x.dtype.is_complex:
        return complex_numbers.angle(x)
    x = call.operand(x)
    return prims.select(classify.isnan(x), x, prims.cast(x < 0, x.dtype) * math.pi)


@rule("polygamma")
def _polygamma(call: Call, order: int, x: Node) -> Node:
    return special.polygamma(order, call.operand(x))
