"""Square brackets on a Tensor."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...frontend import tree
from ...frontend.op import op
from ...frontend.tensor import Tensor
from ...library import indexing as library
from .._bind import methods

_read, _write = op(library.getitem, "Tensor.__getitem__"), op(library.setitem, "Tensor.__setitem__")
_PLAIN = frozenset({int, type(None)})


def _as_array(values: Any) -> Any:
    """A list of numbers becomes data, so that other numbers need no other plan. The library judges the rest."""
    if not isinstance(values, list | tuple | range) or tree.leaves(values, Tensor):
        return values
    try:
        array = np.array(values)
    except ValueError:
        return values
    return array if array.size and array.dtype.kind in "biuf" else values


def _prepared(item: Any) -> Any:
    if type(item) is not slice:
        return _as_array(item)
    parts = item.start, item.stop, item.step
    if _PLAIN.issuperset(map(type, parts)):
        return item
    return slice(*(operator.index(part) if hasattr(part, "__index__") else part for part in parts))


def _key(key: Any) -> Any:
    return tuple(map(_prepared, key)) if isinstance(key, tuple) else _prepared(key)


def _getitem(self: Tensor, key: Any) -> Any:
    """The elements that NumPy would pick, as a new tensor."""
    return _read(self, _key(key))


def _setitem(self: Tensor, key: Any, value: Any) -> None:
    """Assigns to the elements that NumPy would pick."""
    _write(self, _key(key), _as_array(value))


methods(__getitem__=_getitem, __setitem__=_setitem)
