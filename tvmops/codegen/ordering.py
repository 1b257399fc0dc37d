"""Unsigned keys that order as values sort."""

from __future__ import annotations

from ..ir import dtypes
from ..ir.dtypes import DType
from .values import Val, bits_of


def key_type(dtype: DType) -> str:
    return "uint64" if dtype.itemsize == 8 else "uint32"


def sort_key(value: Val, dtype: DType, descending: bool) -> Val:
    """A key that is smaller for a value that comes earlier. NaN is the largest value, and the two zeros are equal."""
    b, unsigned = value.builder, key_type(dtype)
    if dtype.is_float:
        middle = 1 << bits_of(unsigned) - 1
        bits = value.view(unsigned)
        key = b.select(value.is_nan(), 2 * middle - 1, b.select(value < 0, -bits, bits | middle))
    elif dtype is dtypes.bool_:
        key = b.select(value, b.const(1, unsigned), 0)
    else:
        key = b.wrapping("add", value.to(unsigned), -dtypes.integer_range(dtype)[0])
    return ~key if descending else key
