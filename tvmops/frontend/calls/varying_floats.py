"""A float that differs on every call, as in `x * rate`, would cost a trace each time. As a 0-d tensor it costs none."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ..._errors import user_line
from ...ir import dtypes
from ..tensors import arrays
from ..tensors.tensor import Tensor, tensor_on

TAKING_ANY_FLOAT: set[Callable[..., Any]] = set()
_NEW_VALUES_TRACED = 32  # at one line; literals get plans of their own, which are quicker to call
_RECENT_VALUES = 64
_PLACES_KEPT = 1024


def taking_any_float(function: Callable[..., Any]) -> Callable[..., Any]:
    """Marks an op that rounds a number to the tensor's dtype and does nothing else with it, so no bit would change."""
    TAKING_ANY_FLOAT.add(function)
    return function


class ChangingFloats:
    """Told of each call of one op for which there is no plan."""

    def __init__(self) -> None:
        self._recent: dict[Hashable, deque[float]] = {}

    def as_tensors(self, left: Any, right: Any) -> tuple[Tensor, Tensor] | None:
        """None unless one operand is a float that this line has not had lately, among many others."""
        tensor, number = (left, right) if isinstance(left, Tensor) else (right, left)
        if not (isinstance(tensor, Tensor) and isinstance(number, float)):
            return None
        if len(self._recent) > _PLACES_KEPT:
            self._recent.clear()
        recent = self._recent.setdefault((user_line(), tensor._spec), deque(maxlen=_RECENT_VALUES))
        if number in recent:
            return None
        recent.append(number)
        if len(recent) <= _NEW_VALUES_TRACED or tensor.dtype not in (dtypes.float32, dtypes.float64):
            return None
        operand = tensor_on(*arrays.copied_in(np.array(number), tensor.dtype))
        return (tensor, operand) if tensor is left else (operand, tensor)
