"""Tensor methods that overwrite the tensor with an elementwise result."""

from __future__ import annotations

from collections.abc import Callable

from ...ir.graph import Node
from ...library import activation, arithmetic, combining, rounding, special
from ...library.checks import Value
from ...library.promotion import converted
from .._bind import methods
from .._spellings import in_place


def _replaced(input: Node, value: Value) -> Node:
    return converted(value, input.dtype)


def _zeroed(input: Node) -> Node:
    return _replaced(input, 0)


_COMPUTED_BY: dict[str, Callable[..., Node]] = {
    "copy_": _replaced,
    "fill_": _replaced,
    "zero_": _zeroed,
    "add_": arithmetic.add,
    "sub_": arithmetic.sub,
    "mul_": arithmetic.mul,
    "div_": arithmetic.div,
    "exp_": arithmetic.exp,
    "log_": arithmetic.log,
    "floor_": rounding.floor,
    "floor_divide_": rounding.floor_div,
    "remainder_": rounding.remainder,
    "sign_": rounding.sign,
    "clamp_": combining.clamp,
    "masked_fill_": combining.masked_fill,
    "erfinv_": special.erfinv,
    "sigmoid_": activation.sigmoid,
    "tanh_": activation.tanh,
}
methods(**{name: in_place(compute, name) for name, compute in _COMPUTED_BY.items()})
