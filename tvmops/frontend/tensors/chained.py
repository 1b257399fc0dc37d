"""Tells `y[0][1] = 9`, which changes `y`, from `row = y[0]; row[1] = 9`, which does not.

Python runs both as an assignment to a view. In the first, nothing else refers to that view, so the assignment would be
lost. It goes to the nearest tensor on the way to the view that the program still holds.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from types import MethodType
from typing import Any

from .tensor import Tensor

# An op's key, its arguments after the tensor, its keywords, and which of several results the view is.
Step = tuple[str, tuple[Any, ...], dict[str, Any], int | None]

# The ops that an assignment goes through. Their graphs cannot tell: `y.copy()` and `y[:]` have the same one.
_NAMES = (
    "reshape Reshape view view_as flatten Flatten ravel unflatten squeeze Squeeze expand_dims ExpandDims "
    "transpose Transpose permute swapaxes movedim t narrow slice Slice strided_slice StridedSlice "
    "split Split chunk tensor_split vsplit hsplit dsplit unstack Unstack"
)
VIEW_OPS = frozenset(_NAMES.split())
_LONGEST_CHAIN = 32  # a loop over `x = x[1:]` must not remember every step


def link(view: Tensor, base: Tensor, step: Step) -> None:
    """Note how `view` was taken. That keeps no tensor alive."""
    view._links = ((weakref.ref(base), step),) + getattr(base, "_links", ())[:_LONGEST_CHAIN]


def held_base(view: Tensor) -> tuple[Tensor, tuple[Step, ...]] | None:
    """The nearest tensor that is still alive among those that `view` was taken from, and the steps from there."""
    steps: list[Step] = []
    for reference, step in view._links:
        steps.insert(0, step)
        if (base := reference()) is not None:
            return base, tuple(steps)
    return None


class Assignment:
    """`Tensor.__setitem__`: `to_temporary` for a view that only the running statement holds, or else `to_tensor`.

    References are counted as the method is looked up. Within it, their number would depend on how it was called.
    """

    def __init__(self, to_tensor: Callable[..., None], to_temporary: Callable[..., None]) -> None:
        self._to_tensor, self._to_temporary, self.__doc__ = to_tensor, to_temporary, to_tensor.__doc__

    def __get__(self, tensor: Any, owner: type | None = None) -> Callable[..., None]:
        if tensor is None:
            return self._to_tensor
        if hasattr(tensor, "_links"):
            locals()  # before Python 3.13 this holds a reference, and a debugger would do it anyway
            if self._is_temporary(sys.getrefcount(tensor), id(tensor)):
                return MethodType(self._to_temporary, tensor)
        return MethodType(self._to_tensor, tensor)

    def _is_temporary(self, references: int, identity: int) -> bool:
        if references > _OF_A_TEMPORARY:
            return False
        # From Python 3.14 on, using a local variable adds no reference.
        return _OF_A_LOCAL > _OF_A_TEMPORARY or identity not in map(id, sys._getframe(2).f_locals.values())


def _references_counted() -> list[int]:
    """For a temporary and for a local variable, which depends on Python's version."""
    counts: list[int] = []

    class Counting(Assignment):
        def _is_temporary(self, references: int, identity: int) -> bool:
            counts.append(references)
            return False

    class Probe:
        _links = ()
        __setitem__ = Counting(lambda *_: None, lambda *_: None)

    Probe()[0] = 0
    local = Probe()
    local[0] = 0
    return counts


_OF_A_TEMPORARY, _OF_A_LOCAL = _references_counted()
