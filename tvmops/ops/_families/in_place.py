"""Tensor methods that overwrite the tensor with an elementwise result."""

from __future__ import annotations

from collections.abc import Callable

from ...ir.graph import Node
from ...library import activation, arithmetic, rounding, special
from ...library.checks import Value
from ...library.operands import converted
from .._adapters.activation import tanh
from .._adapters.arithmetic import add, div, mul, sub
from .._adapters.combining import clamp, masked_fill
from .._adapting import floating, promoting
from .._bind import methods
from .._promotion import in_float
from .._spellings import in_place


def _replaced(input: Node, value: Value) -> Node:
    return converted(value, input.dtype)


def _zeroed(input: Node) -> Node:
    return _replaced(input, 0)


_COMPUTED_BY: dict[str, Callable[..., Node]] = {
    "copy_": _replaced,
    "fill_": _replaced,
    "zero_": _zeroed,
    "add_": add,
    "sub_": sub,
    "mul_": mul,
    "div_": div,
    "exp_": floating(arithmetic.exp),
    "log_": floating(arithmetic.log),
    "floor_": promoting(rounding.floor),
    "floor_divide_": promoting(rounding.floor_div),
    "remainder_": promoting(rounding.remainder),
    "sign_": rounding.sign,
    "clamp_": clamp,
    "masked_fill_": masked_fill,
    "erfinv_": in_float(special.erfinv),
    "sigmoid_": in_float(activation.sigmoid),
    "tanh_": tanh,
}
methods(**{name: in_place(compute, name) for name, compute in _COMPUTED_BY.items()})
