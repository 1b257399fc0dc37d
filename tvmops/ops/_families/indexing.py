"""Square brackets on a Tensor."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import _settings, prims
from ...compiler.targets import current_backend
from ...frontend.calls.compiled import moved_to_device
from ...frontend.calls.eager import op
from ...frontend.tensors import arrays, tree
from ...frontend.tensors.active import this_thread
from ...frontend.tensors.chained import Assignment, Step, held_base, link
from ...frontend.tensors.declarations import Declaration
from ...frontend.tensors.placement import Placement, indexed, placement_of
from ...frontend.tensors.spec import Spec
from ...frontend.tensors.tensor import Tensor, tensor_on
from ...frontend.tensors.views import viewer_for
from ...frontend.tracing import positions
from ...frontend.tracing.coercion import coerced
from ...frontend.tracing.op import OPS, apply, key_for
from ...frontend.tracing.weak_operands import with_positions
from ...ir import dtypes
from ...ir.graph import Node
from ...library import indexing as library
from ...library import state
from ...library.selection import unravelled
from .._bind import methods

_read, _write = op(library.getitem, "Tensor.__getitem__"), op(library.setitem, "Tensor.__setitem__")
_READ_KEY = key_for(library.getitem, "Tensor.__getitem__")
_NO_KEYWORDS: dict[str, Any] = {}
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


def _as_data(position: Any) -> Tensor:
    """A tensor, unlike an array, can move to the device."""
    return tensor_on(*arrays.copied_in(np.asarray(position, np.int64), dtypes.int64))


def _key(x: Tensor, key: Any) -> Any:
    """Outside a trace, positions such as a loop's counter become data too: a plan for each would cost far more."""
    items = tuple(map(_prepared, key)) if isinstance(key, tuple) else (_prepared(key),)
    if this_thread.trace is not None or not x.size:
        return items
    if len(items) == 1 and type(rows := items[0]) is slice and x.ndim:
        moves = type(rows.start) is type(rows.stop) is int and rows.start > _FIXED_POSITIONS and rows.step is None
        if moves and 0 < len(picked := range(len(x))[rows]) <= _MAX_BATCH:
            return (_as_data(np.arange(picked.start, picked.stop)),)
    return tuple([_as_data(item) if type(item) is int and _FIXED_POSITIONS < item < x.size else item for item in items])


@functools.lru_cache(maxsize=4096)
def _placement_here(spec: Spec) -> Placement | None:
    """None for a tensor that has no values, or has them on another device."""
    return placement_of(spec) if spec.memory is current_backend().device.memory else None


_settings.on_device_change.append(_placement_here.cache_clear)


def _view(x: Tensor, items: tuple[Any, ...]) -> Tensor | None:
    """Works the view out without a trace, which a loop would need for each position."""
    spec = x._spec
    if (whole := _placement_here(spec)) is None:
        return _view(x, items) if spec.memory is not None and moved_to_device([x]) else _moved_view(x, items)
    picked = indexed(whole, items)
    return picked and viewer_for(spec, picked.shape, picked.strides).view(picked.offset, x)


def _moved_view(x: Tensor, items: tuple[Any, ...]) -> Tensor | None:
    """Of a tensor that has to stay on another device, only the picked elements are fetched."""
    if x._spec.memory is None or (picked := indexed(placement_of(x._spec), items)) is None:
        return None
    view = viewer_for(x._spec, picked.shape, picked.strides).view(picked.offset, x)
    moved_to_device([view])
    return view


def _is_basic(item: Any) -> bool:
    """Whether it gives a view in NumPy. An integer tensor without axes counts as the int that it holds."""
    if isinstance(item, Tensor):
        return not item.ndim and item.dtype.is_integer
    return item is None or item is ... or (isinstance(item, slice | int | np.integer) and not isinstance(item, bool))


def _getitem(self: Tensor, key: Any) -> Any:
    """The elements that NumPy would pick, as a new tensor."""
    items = key if isinstance(key, tuple) else (key,)
    if this_thread.trace is not None and (window := _moving_window(self, items)):
        return apply(this_thread.trace, window.read, "Tensor.__getitem__", (self,), {})
    if this_thread.trace is not None or (result := _view(self, items)) is None:
        is_basic, items = all(map(_is_basic, items)), _key(self, key)
        result = _read(self, items)
        if not is_basic:
            return result
    if type(result) is Tensor:
        link(result, self, (_READ_KEY, (items,), _NO_KEYWORDS, None))
    return result


def _setitem(self: Tensor, key: Any, value: Any) -> None:
    """Assigns to the elements that NumPy would pick."""
    if this_thread.trace is not None and (window := _moving_window(self, key)):

        def write(x: Node, value: Any) -> None:
            state.write(x, window.written(x, library.fitted(library.stacked(value, x.dtype), window.shape)))

        return apply(this_thread.trace, write, "Tensor.__setitem__", (self, _as_array(value)), {})
    return _write(self, _key(self, key), _as_array(value))


def _moving_window(x: Tensor, key: Any) -> positions.Window | None:
    """For a slice that follows a loop's counter, and keeps its length."""
    if not (this_thread.trace.has_numbers or this_thread.trace.journals) or not x.size:
        return None
    items = with_positions(key)
    runs = positions.runs_of(items, x.shape, may_vary=False) if positions.has_moving_slice(items) else None
    return None if runs is None else positions.Window(runs, tuple(x.shape))


def _followed(x: Node, steps: Sequence[Step]) -> Node:
    for op_key, args, kwargs, number in steps:
        function = OPS[op_key][1]
        args, kwargs = coerced(function, (x, *args), kwargs)
        result = function(*args, **kwargs)
        x = result if number is None else result[number]
    return x


def setitem_of_view(x: Node, steps: Any, key: Any, value: Any) -> None:
    """`view[key] = value`, for the view that `steps` take from `x`. The same steps give its positions in `x`."""
    if not x.ndim or any(mask.dtype is dtypes.bool_ for mask in tree.leaves(key, Node)):
        key, value = ..., library.updated(_followed(x, steps), key, value)  # which spares counting a mask
    if not x.ndim:
        library.setitem(x, ..., prims.reshape(value, ()) if value.size else x)
        return
    places = library.getitem(_followed(prims.reshape(prims.iota((x.size,), 0), x.shape), steps), key)
    library.setitem(x, tuple(unravelled(places, x.shape)), value)


_write_through = op(setitem_of_view, "Tensor.__setitem__")


def _with_positions_as_data(step: Step) -> Step:
    if step[0] != _READ_KEY:
        return step
    items = (_as_data(item) if isinstance(item, int | np.integer) else _prepared(item) for item in step[1][0])
    return _READ_KEY, (tuple(items),), _NO_KEYWORDS, None


def _setitem_of_temporary(view: Tensor, key: Any, value: Any) -> None:
    if (held := held_base(view)) is None:
        return _setitem(view, key, value)
    base, steps = held
    key = _key(view, key)
    if this_thread.trace is None:
        steps = tuple(map(_with_positions_as_data, steps))
        # Nobody can read the view again, so the write need not preserve its values.
        view._storage = Declaration(tuple(view.shape), view.dtype)
        view._spec = view._storage.spec
    return _write_through(base, steps, key, _as_array(value))


methods(__getitem__=_getitem, __setitem__=Assignment(_setitem, _setitem_of_temporary))
