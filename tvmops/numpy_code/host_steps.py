"""What the functions of `np.linalg` and `np.fft` share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..frontend.tensors import tree
from .aliasing import Undecided
from .array import TracedArray, asarray, compute
from .dispatch import are_constants, trace


def on_host(function: Callable[..., Any], *args: Any) -> Any:
    """Apply a library function. Of constants, such as `np.eye(n)`, it is computed now rather than on every call."""
    result = compute(function, *args)
    return (
        tree.mapped(lambda each: TracedArray(asarray(each.computed()).tensor), result)
        if are_constants(args)
        else result
    )


def for_lapack(*values: Any) -> list[TracedArray]:
    """Arrays in the dtype of the results. An integer among them makes that one of double precision."""
    arrays = [*map(asarray, values)]
    if any(each.dtype.kind in "fV" and each.itemsize == 2 for each in arrays):
        raise TypeError("NumPy's linalg has no half precision. Cast the arrays to float32.")
    dtype = np.result_type(*(each.dtype if each.dtype.kind in "fc" else np.float64 for each in arrays))
    return [each.astype(dtype, copy=False) for each in arrays]


def named_like(function: Callable[..., Any], *results: Any) -> Any:
    """`results` in the kind of named tuple that `function` returns, which NumPy does not export."""
    return type(function(np.eye(1)))(*results)


def undecided(array: Any, choice: Undecided) -> TracedArray:
    """The examples under `vmap` share one dtype and shape, so there the array keeps its widest form."""
    array.undecided = None if trace().open_maps else choice
    return array
