"""Tensor methods that overwrite the tensor with an elementwise result."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ...frontend.op import op
from ...frontend.tensor import Tensor
from ...ir.graph import Node
from ...library import activation, arithmetic, combining, rounding, special, state
from .._bind import methods


def _in_place(name: str, compute: Callable[..., Node]) -> Callable[..., Tensor]:
    @functools.wraps(compute)  # the arguments are checked against its signature
    def overwrite(x: Node, *args: Any, **kwargs: Any) -> None:
        result = compute(x, *args, **kwargs)
        if result.dtype.is_float and not x.dtype.is_float:
            raise TypeError(f"a {result.dtype} result does not fit a {x.dtype} tensor. Cast it to a float type first.")
        state.write(x, result)

    run = op(overwrite, name)

    def method(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        run(self, *args, **kwargs)
        return self

    method.__name__, method.__doc__ = name, f"`{name[:-1]}` in place. Returns this tensor."
    return method


_COMPUTED_BY: dict[str, Callable[..., Node]] = {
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
methods(**{name: _in_place(name, compute) for name, compute in _COMPUTED_BY.items()})
