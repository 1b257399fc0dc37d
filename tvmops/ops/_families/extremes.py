"""The largest and smallest elements, and where they are."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...frontend.tensors.tensor import Tensor
from ...ir import dtypes
from .._adapters import extremes as adapters
from .._adapters.extremes import LARGEST, SMALLEST
from .._bind import function, method, methods, primitive
from .._spellings import as_function, or_older

Argmax = primitive("Argmax", LARGEST.index_along, axis=-1, output_type=dtypes.int32)
Argmin = primitive("Argmin", SMALLEST.index_along, axis=-1, output_type=dtypes.int32)
ArgMaxWithValue = primitive("ArgMaxWithValue", LARGEST.index_and_value, axis=0, keep_dims=False)
ArgMinWithValue = primitive("ArgMinWithValue", SMALLEST.index_and_value, axis=0, keep_dims=False)

argmax = or_older(function(LARGEST.index, "argmax"), as_function(Argmax), "output_type")
argmin = or_older(function(SMALLEST.index, "argmin"), as_function(Argmin), "output_type")
max = function(LARGEST.value_and_index, "max")
min = function(SMALLEST.value_and_index, "min")
amax = function(LARGEST.value, "amax")
amin = function(SMALLEST.value, "amin")
aminmax = function(adapters.aminmax)


def _overloaded(value: Callable[..., Any], value_and_index: Callable[..., Any]) -> Callable[..., Any]:
    def extreme(self: Tensor, *args: Any, return_indices: bool | None = None, **kwargs: Any) -> Any:
        """The extreme. Its index comes too for `(dim, keepdim)`, and for `(axis, keepdims)` with `return_indices`."""
        if return_indices is None:
            names_a_dim = "dim" in kwargs or (bool(args) and isinstance(args[0], int))
            return_indices = names_a_dim and kwargs.keys() <= {"dim", "keepdim"}
        return (value_and_index if return_indices else value)(self, *args, **kwargs)

    return extreme


methods(argmax, argmin, amax, amin, aminmax, max=_overloaded(amax, max), min=_overloaded(amin, min))
method(LARGEST.value_and_index_along, "argmax_with_value")
method(SMALLEST.value_and_index_along, "argmin_with_value")
method(adapters.ptp, "ptp")
