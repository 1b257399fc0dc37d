"""MindSpore's rules for the dtype in which an op on mixed operands computes."""

from __future__ import annotations

import functools
from typing import Any

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType, Scalar
from ..ir.graph import Node
from ..library.checks import Value, require_float
from ..library.operands import F, converted, rounded_to, tensors_among

_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


def common_dtype(first: DType, second: DType) -> DType:
    if first is second:
        return first
    if first.is_complex or second.is_complex:
        return max(dtypes.complex_of(first), dtypes.complex_of(second), key=lambda dtype: dtype.itemsize)
    if _RANKS[first.kind] != _RANKS[second.kind]:
        return max(first, second, key=lambda dtype: _RANKS[dtype.kind])
    if first.kind == second.kind:
        return dtypes.float32 if first.itemsize == second.itemsize else max(first, second, key=lambda t: t.itemsize)
    signed, unsigned = (first, second) if first.kind == "i" else (second, first)
    if unsigned is dtypes.uint64:
        raise TypeError(f"no integer type holds both {first} and {second}. Cast one of them.")
    return dtypes.named(f"int{8 * max(signed.itemsize, 2 * unsigned.itemsize)}")


def _fits(value: Scalar, dtype: DType) -> bool:
    return dtype.is_inexact or dtypes.integer_range(dtype)[0] <= value <= dtypes.integer_range(dtype)[1]


def result_dtype(*operands: Value, wrapping: bool = False) -> DType:
    """A number takes the tensors' dtype within its kind. An int that does not fit widens it, unless `wrapping`."""
    tensors = [operand.dtype for operand in operands if isinstance(operand, Node)]
    dtype = functools.reduce(common_dtype, tensors, dtypes.bool_)
    for number in operands:
        if isinstance(number, Node):
            continue
        if _RANKS[dtypes.of_scalar(number).kind] > _RANKS[dtype.kind]:
            dtype = dtypes.complex_of(dtype) if isinstance(number, complex) else dtypes.of_scalar(number)
        if not _fits(number, dtype) and not wrapping:
            dtype = dtypes.int64 if _fits(number, dtypes.int64) and dtype is not dtypes.uint64 else dtypes.float64
    return dtype


def promoted(*operands: Value, wrapping: bool = False) -> list[Node]:
    """The operands in their common dtype."""
    dtype = result_dtype(*operands, wrapping=wrapping)
    return [converted(operand, dtype) for operand in operands]


def float_dtype(*operands: Value) -> DType:
    dtype = result_dtype(*operands, wrapping=True)
    return dtype if dtype.is_inexact else dtypes.float32


def floats(*operands: Value) -> list[Node]:
    """The operands in their common float or complex dtype, which for integers is float32."""
    dtype = float_dtype(*operands)
    return [converted(operand, dtype) for operand in operands]


def in_float(function: F) -> F:
    """For a float op that takes any tensors: they go straight to the working dtype, so its results are rounded once."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return rounded_to(float_dtype(*tensors_among(args, kwargs)), function, args, kwargs)

    return call  # type: ignore[return-value]


def floats_only(function: F) -> F:
    """`in_float` for an op that refuses integers."""
    converting = in_float(function)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        require_float(*tensors_among(args, kwargs))
        return converting(*args, **kwargs)

    return call  # type: ignore[return-value]


def keeping_dtype(function: F) -> F:
    """`in_float` for an op of one tensor whose result has that tensor's dtype: integers truncate."""
    converting = in_float(function)

    @functools.wraps(function)
    def call(x: Node) -> Node:
        return prims.cast(converting(x), x.dtype)

    return call  # type: ignore[return-value]
