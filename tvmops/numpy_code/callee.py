"""NumPy's functions where they are called at once, as in `np.sum([a, b])` or `np.float32(x)`.

NumPy's protocols see neither of those. Elsewhere a function stays itself, so that `f is np.sum` keeps its meaning.
"""

from __future__ import annotations

import dis
import functools
import types
from typing import Any

import numpy as np

from ..frontend.tensors import tree
from ..frontend.tensors.active import this_thread
from ..frontend.tensors.foreign import Foreign
from ..ir import dtypes
from .array import TracedArray, asarray
from .creation import new_ndarray
from .dispatch import FUNCTIONS, as_op
from .known import known

_TAKING_SEQUENCES = {np.concatenate, np.stack, np.hstack, np.vstack, np.dstack, np.column_stack, np.block}
_TAKING_SEQUENCES |= {np.select, np.lexsort, np.linalg.multi_dot}


@functools.lru_cache(maxsize=4096)
def _callee_offsets(code: types.CodeType) -> frozenset[int]:
    """The instructions with which the expression of a call starts. Before Python 3.11, only some are known."""
    steps = list(dis.get_instructions(code))
    starts = {step.offset: (at.lineno, at.col_offset) for step in steps if (at := getattr(step, "positions", None))}
    calls = {starts.get(step.offset) for step in steps if step.opname in ("CALL", "CALL_KW", "CALL_FUNCTION_EX")}
    calls = {start for start in calls if start and None not in start}
    return frozenset(step.offset for step in steps if step.opname == "LOAD_METHOD" or starts.get(step.offset) in calls)


def as_callee(value: Any, frame: types.FrameType) -> Any:
    """`value`, which `frame` is looking up in `numpy`."""
    is_called = (callable(value) or value is np.linalg or value is np.fft) and frame.f_lasti in _callee_offsets(
        frame.f_code
    )
    return _Callee(value) if is_called and this_thread.trace is not None else value


class _Callee:
    def __init__(self, function: Any) -> None:
        self._function = function

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._function, name)
        return _Callee(value) if isinstance(self._function, types.ModuleType) and callable(value) else value

    def __getitem__(self, key: Any) -> Any:
        return self._function[key]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        function = new_ndarray if self._function is np.ndarray else self._function
        is_dtype = isinstance(function, type) and function.__name__.rstrip("_") in dtypes.BY_NAME
        if is_dtype and len(args) == 1 and tree.leaves(args, Foreign):
            with as_op(f"np.{function.__name__}"):
                return TracedArray(asarray(args[0]).astype(function).tensor)
        is_ours = function in FUNCTIONS and function not in _TAKING_SEQUENCES
        count = function.nin if isinstance(function, np.ufunc) else int(is_ours)
        args = *map(_joined, args[:count]), *args[count:]
        if function is np.lexsort and args and type(args[0]) is list:  # its protocol looks only into a tuple
            args = tuple(args[0]), *args[1:]
        result = function(*args, **kwargs)
        return result if any(result is given for given in (*args, *kwargs.values())) else known(result)


def _joined(value: Any) -> Any:
    if type(value) in (list, tuple) and tree.leaves(value, Foreign):
        with as_op("np.array"):
            return asarray(value)
    return value
