"""Square brackets on a Tensor."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...frontend.calls.eager import op
from ...frontend.tensors import tree
from ...frontend.tensors.active import this_thread
from ...frontend.tensors.tensor import Tensor
from ...library import indexing as library
from .._bind import methods

_read, _write = op(library.getitem, "Tensor.__getitem__"), op(library.setitem, "Tensor.__setitem__")
_PLAIN = frozenset({int, type(None)})
_FIXED_POSITIONS = 8
_MAX_BATCH = 4096


def _as_array(values: Any) -> Any:
    """A list of numbers becomes data, so that other numbers need no other plan. The library judges the rest."""
    if not isinstance(values, list | tuple | range) or tree.leaves(values, Tensor):
        return values
    try:
        array = np.array(values)
    except ValueError:
        return values
    return array if array.size and array.dtype.kind in "biufc" else values


def _prepared(item: Any) -> Any:
    if type(item) is not slice:
        return _as_array(item)
    parts = item.start, item.stop, item.step
    if _PLAIN.issuperset(map(type, parts)):
        return item
    return slice(
        *(operator.index(part) if hasattr(part, "__index__") and not isinstance(part, int) else part for part in parts)
    )


def _key(x: Tensor, key: Any) -> Any:
    """Outside a trace, positions such as a loop's counter become data too: a plan for each would cost far more."""
    items = tuple(map(_prepared, key)) if isinstance(key, tuple) else (_prepared(key),)
    if this_thread.trace is not None or not x.size:
        return items
    if len(items) == 1 and type(rows := items[0]) is slice and x.ndim:
        moves = type(rows.start) is type(rows.stop) is int and rows.start > _FIXED_POSITIONS and rows.step is None
        if moves and 0 < len(picked := range(len(x))[rows]) <= _MAX_BATCH:
            return (np.arange(picked.start, picked.stop),)
    return tuple([np.array(item) if type(item) is int and _FIXED_POSITIONS < item < x.size else item for item in items])


def _getitem(self: Tensor, key: Any) -> Any:
    """The elements that NumPy would pick, as a new tensor."""
    return _read(self, _key(self, key))


def _setitem(self: Tensor, key: Any, value: Any) -> None:
    """Assigns to the elements that NumPy would pick."""
    _write(self, _key(self, key), _as_array(value))


methods(__getitem__=_getitem, __setitem__=_setitem)
