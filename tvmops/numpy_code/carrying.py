"""What compiled loops and branches need of NumPy's types."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..frontend.tensors.foreign import Foreign
from ..frontend.tensors.tensor import Tensor
from . import dispatch
from .array import TracedArray, asarray


def traced(tensor: Tensor, is_scalar: bool) -> TracedArray:
    return TracedArray(tensor, is_scalar)


def constant(value: Any) -> TracedArray:
    return TracedArray(asarray(value).tensor, is_scalar=type(value) is not np.ndarray)


def ufunc_call(ufunc: np.ufunc, method: str, inputs: Any, kwargs: Any) -> Any:
    """For a `Number` among the inputs."""
    if any(isinstance(each, Foreign) for each in (*inputs, *kwargs.get("out", ()))):
        return NotImplemented
    return dispatch.call(dispatch.UFUNC_METHODS.get(method), getattr(ufunc, method), inputs, kwargs, ufunc)


def with_complex(function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """Python's complex numbers become NumPy's, which differ in that they widen a complex64 array."""
    with dispatch.as_op("Python's arithmetic"):
        return function(*(each if type(each) is complex else constant(each) for each in (left, right)))
