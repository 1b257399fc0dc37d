"""Indexing a traced array, assigning to an index, and iterating."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._errors import explained
from ..ir.sizes import type_of
from . import dispatch, layouts, masks, views
from .aliasing import Aliasing
from .dispatch import as_op
from .reading import Reading


class Subscripts(Reading):
    def _is_masked_by(self, key: Any) -> bool:
        is_mask = isinstance(key, Aliasing) and key.dtype == bool and key.ndim > 0
        return is_mask and key.shape == self.shape[: key.ndim] and not dispatch.trace().open_transforms

    def __getitem__(self, key: Any) -> Any:
        with as_op("indexing"):
            if (view := self._moving_view(key)) is not None:
                view.taken_by = self, key
                return view
            given = key
            if self._is_masked_by(key):
                return self.picking(*map(np.copy, (self, key)))  # type: ignore[arg-type]
            like, key = views.with_any_position(key), views.prepared(key)
            if not views.is_basic(like):
                return type(self)(self.tensor[key])
            if (layout := layouts.indexed_layout(self.layout, like)) is None:  # one element, which is a copy
                return type(self)(self.tensor[key])
            view = self.viewed(views.indexed(key, is_placed=views.is_basic(key)), layout)
            view.taken_by = (self, given) if dispatch.trace().journals else None
            return view

    def _moving_view(self, key: Any) -> Any:
        """None unless the key has a slice whose bounds only the plan knows, or is an array of such a length."""
        raise NotImplementedError

    def _wrote_moving(self, key: Any, value: Any) -> bool:
        raise NotImplementedError

    is_view = property(lambda self: bool(self._chain))

    def _is_written_back(self, key: Any, value: Any) -> bool:
        """As at the end of `a[key] += b`, whose write has already gone through the view."""
        source, own_key = getattr(value, "taken_by", None) or (None, None)
        return source is self and own_key is key and value.is_view

    def __setitem__(self, key: Any, value: Any) -> None:
        with as_op("assignment"):
            self.require_writable()
            if self._is_written_back(key, value) or self._wrote_moving(key, value):
                return
            picked = masks.picked_by(value)
            if picked and self._is_masked_by(key) and picked.has_mask(key) and picked.source.ndim == self.ndim:
                key, value = ..., np.where(picked.spread_mask, picked.source.astype(self.dtype), self)
            like, key = views.with_any_position(key), views.prepared(key)
            if len(like) == self.ndim and all(type_of(item) is int for item in like):
                _require_one_element(value, self.dtype)
            is_own_view = isinstance(value, Aliasing) and value.base_tensor is self.base_tensor and views.is_basic(key)
            if is_own_view and all(view.is_placed for view in (*self.chain, *value.chain)):
                place = layouts.indexed_layout(self.layout, key)
                if place is not None and value._part is self._part and layouts.is_same_place(place, value.layout):
                    return  # the end of `a[key] += b`, whose write has already gone through the view
            self.assign(views.indexed(key).write(self.tensor, dispatch.operand(value, self.dtype)))

    def __len__(self) -> int:
        if not self.shape:
            raise explained(TypeError("a 0-d array has no length. Use it as a number."), "len")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(np.any(self == value))


def _require_one_element(value: Any, dtype: np.dtype[Any]) -> None:
    """Whether `[x]` may stand for `x` depends on the dtype and on NumPy's release, so NumPy is asked."""
    if isinstance(value, list | tuple):
        np.empty(1, dtype)[0] = [1] * len(value)
    elif isinstance(value, np.ndarray) and value.ndim:
        np.empty(1, dtype)[0] = np.ones([min(size, 2) for size in value.shape])


class Flat:
    """`array.flat`."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __len__(self) -> int:
        return self._array.size

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        return self._array.flatten()[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._array.is_scalar:  # whose `flat` is that of a copy
            return
        self._array.require_writable()
        if not np.size(value):
            return
        elements = self._array.flatten()
        is_repeated = np.ndim(value) and elements[key].ndim
        elements[key] = np.resize(value, elements[key].shape) if is_repeated else value
        self._array[...] = elements.reshape(self._array.shape)
