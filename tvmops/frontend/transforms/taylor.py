"""Linear approximations and higher derivatives, from `vjp` and `jvp`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from ..._errors import explained
from ...ir import dtypes
from ...library.joining import stack
from ..calls.eager import op
from ..tensors import tree
from ..tensors.tensor import Tensor
from .jacobian import jvp, vjp

_stacked = op(stack, "jet")


def linearize(fn: Callable[..., Any], inputs: Any) -> tuple[Any, Callable[..., Any]]:
    """`fn(*inputs)`, and the function from a direction, which is like `inputs`, to the derivative along it."""
    args = tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)
    value, pull_back = vjp(fn, *args)
    seeds = tree.mapped(lambda result: result * 0, value if isinstance(value, tuple) else (value,))
    push_forward = vjp(pull_back, *seeds)[1]  # the transpose of the transpose, so `fn` does not run again
    return value, lambda *direction: tree.refilled(value, Tensor, push_forward(*tree.leaves(direction)))


def _differentiated(curve: Callable[[Tensor], Any], time: Tensor) -> Any:
    """From the derivatives of a curve up to some order, also the next."""
    values, slopes = jvp(curve, time, 1)
    return *values, slopes[-1]


def jet(fn: Callable[..., Any], primals: Any, series: Any) -> tuple[Any, Any]:
    """`fn(*primals)`, and its derivatives along a curve whose own, from the first on, are the rows of `series`."""
    starts, rates = (tree.leaves(each, Tensor) for each in (primals, series))
    starts = [x if x.dtype.is_inexact else x.astype(dtypes.float32) for x in starts]

    def curve(time: Tensor) -> Any:
        moves: Any = (
            sum(row * time ** (k + 1) / math.factorial(k + 1) for k, row in enumerate(rows)) for rows in rates
        )
        return (fn(*(start + move.astype(start.dtype) for start, move in zip(starts, moves, strict=True))),)

    derivatives: Callable[[Tensor], Any] = curve
    for _ in range(len(rates[0])):
        derivatives = functools.partial(_differentiated, derivatives)
    value, *found = derivatives(Tensor(0, starts[0].dtype))
    return value, tree.refilled(value, Tensor, map(_stacked, zip(*map(tree.leaves, found))))


def derivative(fn: Callable[..., Any], primals: Any, order: int) -> tuple[Any, Any]:
    """`fn(*primals)`, and its derivative of that `order` as every element of `primals` grows at rate 1."""
    if type(order) is not int or order < 1:
        raise explained(ValueError(f"`order` is {order!r}. Pass an int from 1."), "derivative")
    series = tree.mapped(lambda x: _stacked([x * 0 + (k == 0) for k in range(order)]), primals)
    value, found = jet(fn, primals, series)
    return value, tree.mapped(lambda rows: rows[-1], found)
