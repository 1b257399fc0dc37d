"""Lets NumPy run the rest of a call that has begun traced, and cannot be made again.

Each living traced array becomes a proxy of a real one, and the running functions' variables get the real ones.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..frontend.control.state import locals_of, set_locals
from ..frontend.tensors import tree
from ..frontend.tracing.numbers import Number
from ..frontend.tracing.trace import Trace
from . import layouts
from .array import TracedArray

_OPERATORS = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
_OTHERS = "eq ne lt le gt ge neg pos abs invert getitem setitem len iter contains bool int float complex index repr str"


class Proxy(TracedArray):
    """What holds one in a container, or in an unfinished expression, sees the real array through it."""

    def __getattribute__(self, name: str) -> Any:
        if name in ("real_array", "__array_ufunc__", "__array_function__"):
            return object.__getattribute__(self, name)
        return getattr(self.real_array, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.real_array, name, value)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return getattr(ufunc, method)(*real(inputs), **real(kwargs))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return function(*real(args), **real(kwargs))


def real(value: Any) -> Any:
    return tree.mapped(lambda leaf: leaf.real_array if type(leaf) is Proxy else leaf, value)


def _forwarded(name: str) -> Callable[..., Any]:
    def method(self: Proxy, *args: Any) -> Any:
        is_rebinding = not hasattr(self.real_array, name) and name.startswith("__i") and args  # a scalar's `+=`
        return getattr(self.real_array, name.replace("__i", "__", 1) if is_rebinding else name)(*real(args))

    return method


for _name in (*(side + each for each in _OPERATORS.split() for side in ("", "r", "i")), *_OTHERS.split(), "format"):
    setattr(Proxy, f"__{_name}__", _forwarded(f"__{_name}__"))


def _is_plain(array: TracedArray) -> bool:
    """Whether its layout says all about where it lies."""
    if type(array) is not TracedArray or array.undecided is not None or array._part is not None:
        return False
    return all(view.is_placed for view in array.chain) and (
        not array.chain or layouts.owner_of(array.layout).size == array.base_tensor.size
    )


def _view_of(whole: np.ndarray[Any, Any], array: TracedArray) -> Any:
    if not array.chain:
        return whole[()] if array.is_scalar else whole
    layout, size = array.layout, whole.itemsize
    blank = layouts.owner_of(layout)
    start = (layout.ctypes.data - blank.ctypes.data) * size
    strides = [stride * size for stride in layout.strides]
    view: Any = np.ndarray(layout.shape, whole.dtype, whole, start if layout.size else 0, strides)
    view.flags.writeable = not array.read_only and whole.flags.writeable
    return view


def hand_over(trace: Trace, arrays: Iterable[TracedArray], given: Mapping[int, np.ndarray[Any, Any]]) -> bool:
    """`given` has the memory of the arguments, by the id of their tensors. Says whether it could be done."""
    living = [array for array in arrays if not array.is_void()]
    if not all(map(_is_plain, living)) or not all(each.flags.c_contiguous for each in given.values()):
        return False
    trace.run_pending()
    wholes: dict[int, Any] = {}
    for base in {id(array.base_tensor): array.base_tensor for array in living}.values():
        if trace.variable_of(base).aliases:
            return False
        wholes[id(base)] = base.asnumpy().copy()
    for outer in trace.outer_tensors.values():
        if (memory := given.get(id(outer.tensor))) is not None:
            if outer.variable.node is not outer.placeholder:
                memory[...], outer.variable.node = outer.tensor.asnumpy(), outer.placeholder
            wholes[id(outer.tensor)] = memory
    for array, found in [(array, _view_of(wholes[id(array.base_tensor)], array)) for array in living]:
        vars(array)["real_array"] = found
        object.__dict__["__class__"].__set__(array, Proxy)
    frame: Any = sys._getframe()
    while (frame := frame.f_back) is not trace.caller:
        if not frame.f_globals.get("__name__", "").startswith("tvmops."):
            values = locals_of(frame, (*frame.f_code.co_varnames, *frame.f_code.co_cellvars))
            set_locals(frame, {name: _settled(x) for name, x in values.items() if type(x) in (Proxy, Number)})
    return True


def _settled(value: Any) -> Any:
    if type(value) is Proxy:
        return value.real_array
    return value if value.birthplace is not None and value.birthplace.is_over else value.value()
