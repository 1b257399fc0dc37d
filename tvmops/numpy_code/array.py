"""The stand-in for an ndarray, and the protocols through which NumPy hands its calls over."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..frontend.tensors.active import this_thread
from . import dispatch, masks
from .dispatch import run
from .methods import Methods
from .operators import Operators


class TracedArray(Operators, Methods):
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Code that asks `isinstance(x, np.ndarray)` takes the path that it would take without jit."""
        return self.dtype.type if self.is_scalar else np.ndarray

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        self._require_trace()
        if any(getattr(type(each), "is_ragged", False) for each in (*inputs, *kwargs.get("out", ()))):
            return NotImplemented
        inputs = self._left_undecided(ufunc, inputs)
        return dispatch.call(dispatch.UFUNC_METHODS.get(method), getattr(ufunc, method), inputs, kwargs, ufunc)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        self._require_trace()
        if any(getattr(kind, "is_ragged", False) for kind in types):
            return NotImplemented
        args = self._left_undecided(function, args)
        if function is np.ndim:
            return self.ndim
        result = masks.reduced(function, *args, **kwargs) if self._picked else None
        return dispatch.call(dispatch.FUNCTIONS.get(function), function, args, kwargs) if result is None else result

    def _moving_view(self, key: Any) -> Any:
        return dispatch.MOVING["view"](self, key) if dispatch.trace().has_numbers or dispatch.trace().journals else None

    def _wrote_moving(self, key: Any, value: Any) -> bool:
        return bool(dispatch.trace().has_numbers or dispatch.trace().journals) and dispatch.MOVING["write"](
            self, key, value
        )

    def _left_undecided(self, function: Any, args: Any) -> Any:
        if self.undecided is None or function not in self.undecided.indifferent:
            return args
        return tuple(self.widest() if each is self else each for each in args)

    def _require_trace(self) -> None:
        if this_thread.trace is None:
            self._base_tensor.asnumpy()  # which says that it has escaped


def asarray(value: Any, dtype: Any = None) -> Any:
    """`value` as a traced array: itself, if it is one of that dtype."""
    if getattr(type(value), "is_ragged", False):
        value = value.fixed()
    if type(value) is not TracedArray:
        value = TracedArray(dispatch.operand(value, dtype, keep_numbers=False), is_scalar=False)
    return value if dtype is None else value.astype(dtype, copy=False)


def compute(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Apply a library function to traced arrays."""
    result = run(function, *args, **kwargs)
    return tuple(map(TracedArray, result)) if isinstance(result, tuple | list) else TracedArray(result)
