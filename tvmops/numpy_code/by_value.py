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
from ..ir.graph import building
from ..ir.sizes import Size
from .array import asarray

IS_NUMPY_1 = np.lib.NumpyVersion(np.__version__) < "2.0.0"
_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 2}
Dtype = np.dtype[Any]


def _as_array(value: Any) -> Any:
    """It has the value's dtype, and whether that has axes."""
    if type(value) in (Number, Size):
        return np.zeros((), kind_of(value))
    if isinstance(value, np.dtype | type | str):
        return np.zeros(0, value)
    return asarray(value) if isinstance(value, Foreign | Tensor | list | tuple) else np.asarray(value)


def counted_as(values: Sequence[Any]) -> list[Dtype]:
    """For each, the dtype with which it takes part."""
    arrays = [*map(_as_array, values)]
    whole = [each.dtype for each in arrays if each.ndim]
    ranks = [_RANKS.get(each.dtype.kind, 3) for each in arrays]
    if not whole or len(whole) == len(arrays) or max(ranks) > max(_RANKS.get(each.kind, 3) for each in whole):
        return [each.dtype for each in arrays]
    common = np.result_type(*whole)
    return [
        each.dtype if each.ndim or np.can_cast(each.dtype, common) else _smallest(value, each.dtype, common)
        for value, each in zip(values, arrays)
    ]


def _smallest(value: Any, own: Dtype, common: Dtype) -> Dtype:
    if type(value) in (Number, Size) or isinstance(value, Foreign | Tensor):
        if own.kind in "fc":  # NumPy would widen for one that overflows
            return np.result_type(common, np.complex64) if own.kind == "c" else common
        if _fits(value, common):
            return common
        value = int(value)
    least = np.min_scalar_type(value)
    signed = np.dtype(f"i{least.itemsize}") if least.kind == "u" else least
    return signed if least.kind == "u" and common.kind == "i" and value <= np.iinfo(signed).max else least


def _fits(number: Any, common: Dtype) -> bool:
    """Whether an int that may change leaves that dtype as it is."""
    bits = 4 * np.zeros(0, common).real.itemsize  # a float holds the integers of half its size
    low, high = (
        (np.iinfo(common).min, np.iinfo(common).max) if common.kind in "iu" else (-(2 ** (bits - 1)), 2**bits - 1)
    )
    if type(number) is Number and number.hint is None:
        if not low <= number.bounds[0] <= number.bounds[1] <= high:  # if it does not, the call runs in NumPy
            with numbers.arithmetic():
                building.may_raise(
                    numbers.assumed(number.node, (number.node >= low) & (number.node <= min(high, number.bounds[1])))
                )
        return True
    return bool(low <= number <= high)
