"""Gives functions their instrumented code for as long as some trace needs it.

The function stays the same object, so Python reaches it by itself: through operators, properties and callbacks.
"""

from __future__ import annotations

from types import CodeType, FunctionType

from ..._host import ForkLock
from .instrument import existing_copy, instrumented
from .trust import LOOPING_MODULES, is_ours, module_of

_lock = ForkLock()
_swapped: dict[FunctionType, tuple[CodeType, int]] = {}  # the function's own code, and how many traces have it out


class Swaps:
    """Those of one trace."""

    def __init__(self) -> None:
        self.own_code: dict[FunctionType, CodeType] = {}

    def instrument(self, function: FunctionType) -> bool:
        """Says whether that is possible."""
        if function not in self.own_code:
            with _lock:
                code, count = _swapped.get(function, (function.__code__, 0))
                if (copy := instrumented(code, _has_programs_loops(function))) is None:
                    return False
                _swapped[function], self.own_code[function] = (code, count + 1), code
                function.__code__ = copy
        return True

    def restore(self) -> None:
        with _lock:
            while self.own_code:
                function, _ = self.own_code.popitem()
                code, count = _swapped.pop(function)
                if count > 1:
                    _swapped[function] = code, count - 1
                elif function.__code__ is existing_copy(code):
                    function.__code__ = code


def _has_programs_loops(function: FunctionType) -> bool:
    """Our own layers go over Cells, and finding that out would slow each first call."""
    return not is_ours(function) or module_of(function) in LOOPING_MODULES


def is_copy_of(code: object, own: CodeType) -> bool:
    """Another thread may be tracing a function while this one checks its code."""
    return code is existing_copy(own)
