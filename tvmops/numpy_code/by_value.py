"""NumPy 1's promotion, in which a scalar beside an array counts as the smallest type that holds its value.

Without an array, or beside one of a lower kind, it counts with its own dtype: a Python float is then float64.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..frontend.tensors.foreign import Foreign
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing import numbers
from ..frontend.tracing.numbers import Number, kind_of
from ..ir.sizes import Size
from .array import asarray

IS_NUMPY_1 = np.lib.NumpyVersion(np.__version__) < "2.0.0"
_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 2}
# The others take the first of their loops that holds the operands, and there the signed one of each size comes first.
_PROMOTING = {np.add, np.subtract, np.multiply, np.maximum, np.minimum, np.fmax, np.fmin, np.gcd, np.lcm}
Dtype = np.dtype[Any]


def _as_array(value: Any) -> Any:
    """It has the value's dtype, and whether that has axes."""
    if type(value) in (Number, Size):
        return np.zeros((), kind_of(value))
    if isinstance(value, np.dtype | type | str):
        return np.zeros(0, value)
    return asarray(value) if isinstance(value, Foreign | Tensor | list | tuple) else np.asarray(value)


def counted_as(values: Sequence[Any], ufunc: np.ufunc = np.add) -> tuple[list[Any], list[Dtype]]:
    """The values to go on with, and the dtype with which each takes part."""
    arrays = [*map(_as_array, values)]
    whole = [each.dtype for each in arrays if each.ndim]
    ranks = [_RANKS.get(each.dtype.kind, 3) for each in arrays]
    if not whole or len(whole) == len(arrays) or max(ranks) > max(_RANKS.get(each.kind, 3) for each in whole):
        return [*values], [each.dtype for each in arrays]
    common = np.result_type(*whole)
    found = [
        (value, each.dtype)
        if each.ndim or np.can_cast(each.dtype, common)
        else _smallest(value, each.dtype, common, ufunc)
        for value, each in zip(values, arrays)
    ]
    return [value for value, _ in found], [dtype for _, dtype in found]


def _smallest(value: Any, own: Dtype, common: Dtype, ufunc: np.ufunc) -> tuple[Any, Dtype]:
    known = value
    if type(value) in (Number, Size) or isinstance(value, Foreign | Tensor):
        if own.kind in "fc":  # NumPy would widen for one that overflows
            return value, np.result_type(common, np.complex64) if own.kind == "c" else common
        low, high = _held_by(common)
        if type(value) is Number and value.hint is None:
            return _assumed_within(value, low, high), common
        if low <= value <= high:
            return value, common
        known = int(value)
    least = np.min_scalar_type(known)
    signed = np.dtype(f"i{least.itemsize}") if least.kind == "u" else least
    may_be_signed = common.kind == "i" or (ufunc not in _PROMOTING and least.itemsize > common.itemsize)
    return value, signed if least.kind == "u" and may_be_signed and known <= np.iinfo(signed).max else least


def _held_by(dtype: Dtype) -> tuple[int, int]:
    """The range of the ints that leave it as it is. A float takes the types of half its size."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    bits = np.finfo(dtype).bits // 2
    return -(2 ** (bits - 1)), 2**bits - 1


def _assumed_within(counter: Number, low: int, high: int) -> Number:
    """If it is not, the call runs in NumPy."""
    low, high = max(low, counter.bounds[0]), min(high, counter.bounds[1])
    if (low, high) == counter.bounds:
        return counter
    with numbers.arithmetic():
        return Number(numbers.assumed(counter.node, (counter.node >= low) & (counter.node <= high)), (low, high))
