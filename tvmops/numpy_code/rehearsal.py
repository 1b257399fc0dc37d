"""Lets NumPy itself check a call and name its result's dtype, by making that call on tiny arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..frontend.tensors import tree
from ..ir.sizes import hint
from .array import TracedArray

_LONGEST = 3  # sizes that were equal stay equal, and 0, 1 and 2 stay special


def _miniature(value: Any) -> Any:
    if type(value) is not TracedArray:
        return hint(value)
    ones = np.ones([min(size, _LONGEST) for size in value.shape], value.dtype)
    return ones[()] if value.is_scalar else ones


def rehearsed(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """NumPy's result with a few ones in place of each traced array. No other argument may depend on their sizes."""
    args, kwargs = tree.mapped(_miniature, (args, kwargs))
    with np.errstate(all="ignore"):
        return function(*args, **kwargs)


def rehearsed_pointwise(function: Callable[..., Any], *args: Any) -> Any:
    """The same with one element for each. It asks for no size, so `x[mask]` need not be gathered."""

    def element(array: TracedArray) -> Any:
        return array.dtype.type(1) if array.is_scalar else np.ones((1,) * array.ndim, array.dtype)

    return rehearsed(function, *(element(each) if type(each) is TracedArray else each for each in args))


def conformed(result: Any, like: Any) -> Any:
    """`result` in the dtype of a rehearsal's, and as a scalar if that is one."""
    result = result.astype(like.dtype, copy=False)
    is_scalar = isinstance(like, np.generic)
    return result if result.is_scalar == is_scalar else result[()] if is_scalar else np.copy(result)
