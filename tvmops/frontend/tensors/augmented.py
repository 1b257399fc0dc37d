"""`array += tensor`. NumPy hands it to `Tensor.__radd__` just as it does `array + tensor`.

`__array_ufunc__` would tell those two apart, but not `array + tensor`, a Tensor, from `np.add(array, tensor)`, an
ndarray. So the caller's instruction decides.
"""

from __future__ import annotations

import dis
import functools
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

import numpy as np

from ..._errors import explaining
from .tensor import Tensor


@functools.lru_cache(maxsize=4096)
def _augmented_assignments(code: CodeType) -> frozenset[int]:
    return frozenset(
        step.offset
        for step in dis.get_instructions(code)
        if step.opname.startswith("INPLACE_") or (step.opname == "BINARY_OP" and step.argrepr.endswith("="))
    )


def _references_of_an_unshared_array() -> int:
    """How many a reflected operator counts when only the assigned name holds its operand. Python versions differ."""

    class Counter:
        __array_priority__ = Tensor.__array_priority__

        def __radd__(self, other: Any) -> int:
            return sys.getrefcount(other)

    array: Any = np.empty(0)
    array += Counter()
    return int(array)


_UNSHARED = _references_of_an_unshared_array()


def reflection_of(run: Callable[[Any, Tensor], Tensor]) -> Callable[[Tensor, Any], Tensor]:
    """The reflected operator. It gives a Tensor, and in an augmented assignment also updates an array on the left."""

    def reflected(self: Tensor, other: Any) -> Tensor:
        if not isinstance(other, np.ndarray):
            return run(other, self)
        # Reading the result would cut a trace in two, so a write that nothing could see is left out.
        is_shared = sys.getrefcount(other) > _UNSHARED or other.base is not None
        result, caller = run(other, self), sys._getframe(1)
        if is_shared and caller.f_lasti in _augmented_assignments(caller.f_code):
            with explaining("an in-place operator on an ndarray"):
                np.copyto(other, result.asnumpy())
        return result

    return reflected
