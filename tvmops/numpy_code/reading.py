"""Hands a traced array's values to Python or to NumPy, which runs the graph so far."""

from __future__ import annotations

import dis
import operator
import sys
from typing import Any

import numpy as np

from .._errors import explained, warn
from ..frontend.tensors.active import this_thread
from . import dispatch
from .aliasing import Aliasing

_STORE_SUBSCRIPT = {dis.opmap[name] for name in ("STORE_SUBSCR", "STORE_SLICE") if name in dis.opmap}


class Reading(Aliasing):
    def computed(self) -> np.ndarray[Any, Any]:
        """Run what is pending, and give a copy of the result."""
        return self.tensor.asnumpy().copy()

    def _leaving(self) -> np.ndarray[Any, Any]:
        """The values, for NumPy code that cannot be traced."""
        trace = dispatch.trace()
        if not trace.is_constant(trace.node_of(self.tensor)):
            cure = "Call `np.asarray` or `np.zeros_like` from a plain function, through the name `np` or `numpy`."
            if trace.open_transforms:
                raise explained(TypeError(f"a traced array goes to NumPy here, out of `grad`'s sight. {cure}"), "jit")
            if trace.flow is not None:
                trace.flow.before_speech("needs a value in Python")  # another way to trace it may need no warning
            warn(f"jit: this line hands a traced array to NumPy, so what follows from it is not compiled. {cure}")
        return self.computed()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        values = np.asarray(self._leaving(), dtype)
        values.flags.writeable = bool(copy) or values.dtype != self.dtype  # a write would not reach this array
        return values

    def _number(self) -> Any:
        caller = sys._getframe(2)
        is_stored = caller.f_code.co_code[caller.f_lasti] in _STORE_SUBSCRIPT  # as in `real_array[0] = traced`
        return self._leaving() if is_stored else self.computed()

    def _warn_under_grad(self) -> None:
        trace = this_thread.trace
        if trace is None or not trace.open_transforms or self.dtype.kind not in "fc":
            return
        if not trace.is_constant(trace.node_of(self.tensor)):
            warn("grad: this line makes a Python number, which has no gradient. Use `np.exp`, not `math.exp`.")

    def __bool__(self) -> bool:
        return bool(self._number())

    def __int__(self) -> int:
        return int(self._number())

    def __float__(self) -> float:
        self._warn_under_grad()
        return float(self._number())

    def __complex__(self) -> complex:
        self._warn_under_grad()
        return complex(self._number())

    def __index__(self) -> int:
        return operator.index(self.computed())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item()) if digits is None else np.round(self, digits)

    def item(self, *index: Any) -> Any:
        self._warn_under_grad()
        return self.computed().item(*index)

    def tolist(self) -> Any:
        self._warn_under_grad()
        return self.computed().tolist()

    def __repr__(self) -> str:
        if self._base_tensor._is_valueless():
            return f"<traced array of {self.dtype} and shape {None if self._picked else self.shape}>"
        return repr(self.computed()[()] if self.is_scalar else self.computed())

    def __str__(self) -> str:
        return repr(self) if self._base_tensor._is_valueless() else str(self.computed())

    def __format__(self, format_spec: str) -> str:
        return format(self.computed()[()], format_spec)
