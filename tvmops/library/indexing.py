"""NumPy's indexing. A key holds ints, slices of ints, None, ..., bools, integer and Bool nodes, and lists of those.

Without nodes or lists, reading gives a view that fuses like any other.
"""

from __future__ import annotations

import math
import reprlib
from collections.abc import Sequence
from typing import Any

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType
from ..ir.graph import Node, Shape
from ..ir.sizes import length, sliced, span
from .gathering import gather, padded
from .operands import as_node, converted
from .selection import true_positions, unravelled
from .state import write


def stacked(values: Any, dtype: DType | None = None) -> Node:
    """A tensor from nested lists of numbers and tensors. Without `dtype` they are an index: bools, or else integers."""
    if not isinstance(values, list | tuple | range):
        if not isinstance(values, Node | int | float | complex):
            raise TypeError(f"got {reprlib.repr(values)}. Pass numbers or tensors.")
        value: Any = values  # a complex number is a Value too, but only at run time
        return as_node(value) if dtype is None else converted(value, dtype)
    if not values:
        return prims.constant(0, dtype or dtypes.int64, (0,))
    parts = [stacked(value, dtype) for value in values]
    if len({part.dtype for part in parts}) > 1:
        common = next((part.dtype for part in parts if part.dtype.is_inexact), dtypes.int64)  # the former is refused
        parts = [prims.cast(part, common) for part in parts]
    if any(part.shape != parts[0].shape for part in parts):
        raise ValueError(f"a list holds items of shapes {sorted({part.shape for part in parts})}. Give them one shape.")
    return prims.concat([prims.reshape(part, (1, *part.shape)) for part in parts], 0)


def _is_mask(item: Any) -> bool:
    return isinstance(item, Node) and item.dtype is dtypes.bool_


def _axes_used(item: Any) -> int:
    return 0 if item is None or item is ... or isinstance(item, bool) else item.ndim if _is_mask(item) else 1


def _item(given: Any) -> Any:
    item = stacked(given) if isinstance(given, list | tuple | range) else given
    if item.dtype.kind in "biu" if isinstance(item, Node) else item in (None, ...) or isinstance(item, int | slice):
        return item
    shown = repr(item) if isinstance(item, Node) else reprlib.repr(item)
    raise IndexError(f"{shown} is not an index. Use ints, slices, None, ..., or integer or Bool tensors.")


def _placed(key: Any, shape: Shape) -> list[tuple[int, Any]]:
    """Each item of the key with the first axis that it indexes. The axes left over are taken by `...`."""
    items = [_item(item) for item in (key if isinstance(key, tuple) else (key,))]
    ellipses, spare = sum(item is ... for item in items), len(shape) - sum(map(_axes_used, items))
    if ellipses > 1:
        raise IndexError(f"the index has {ellipses} ellipses. Keep one, and write `:` for the other axes.")
    if spare < 0:
        raise IndexError(f"too many indices: {len(shape) - spare} for shape {shape}. Pass at most {len(shape)}.")
    placed, axis = [], 0
    if not ellipses:
        items.append(...)
    for item in items:
        if _is_mask(item) and item.shape != (covered := shape[axis : axis + item.ndim]):
            raise IndexError(f"a mask of shape {item.shape} does not match axes of sizes {covered}. Reshape it.")
        placed.append((axis, item))
        if item is ...:  # it stays too: even when it covers nothing, it separates the arrays around it
            placed += ((axis + each, slice(None)) for each in range(spare))
        axis += spare if item is ... else _axes_used(item)
    return placed


def _lone_mask(placed: list[tuple[int, Any]]) -> tuple[int, Node] | None:
    """The key's mask and its first axis, if the key takes all the other axes whole."""
    narrowing = [(axis, item) for axis, item in placed if item is not ... and item != slice(None)]
    return narrowing[0] if len(narrowing) == 1 and _is_mask(narrowing[0][1]) else None


class _Selection:
    """What a key picks: a `window` of the tensor, and `arrays` of coordinates along some of the window's axes."""

    def __init__(self, placed: list[tuple[int, Any]], shape: Shape) -> None:
        self.window = [span(extent) for extent in shape]
        self.arrays: dict[int, Node] = {}
        self.array_shapes: list[Shape] = []
        self._axes: list[int | None] = []  # for each axis of the result, the window's axis that it runs along
        places, numbers = [], []  # of the ints and arrays: in the result, and in the key
        for number, (axis, item) in enumerate(placed):
            if isinstance(item, slice):
                self.window[axis] = _sliced(shape[axis], item)
                self._axes.append(axis)
            elif item is None:
                self._axes.append(None)
            elif item is not ...:
                self._pick(axis, item, shape)
                places.append(len(self._axes))
                numbers.append(number)
        try:
            block = prims.broadcast_shapes((), *self.array_shapes)
        except ValueError as error:
            raise IndexError(f"the index tensors' {error}") from None
        # The arrays' axes take their place in the key, or go first if anything lies between them.
        first = places[0] if numbers and numbers[-1] - numbers[0] < len(numbers) else 0
        sizes = [1 if axis is None else length(self.window[axis]) for axis in self._axes]
        self.shape = (*sizes[:first], *block, *sizes[first:])
        self._after = len(sizes) - first
        self._axes[first:first] = [None] * len(block)

    def _pick(self, axis: int, item: Node | int, shape: Shape) -> None:
        if isinstance(item, bool):
            self.array_shapes.append((int(item),))
        elif isinstance(item, int):
            if not -shape[axis] <= item < shape[axis]:
                raise IndexError(
                    f"index {item} is out of range for axis {axis} of shape {shape}. "
                    f"Keep it from {-shape[axis]} to {shape[axis] - 1}."
                )
            self.window[axis] = span(place := item + shape[axis] if item < 0 else item, place + 1)
        elif _is_mask(item):
            positions = true_positions(item)
            self.arrays.update(zip(range(axis, axis + item.ndim), unravelled(positions, item.shape)))
            self.array_shapes.append(positions.shape)
        else:
            self.arrays[axis] = item
            self.array_shapes.append(item.shape)

    def coordinates(self) -> list[Node | int]:
        """For a result with one more axis, of size 1, along which the axes that ints picked run."""
        along = {axis: place for place, axis in enumerate(self._axes)}
        return [
            padded(self.arrays[axis], self._after + 1) if axis in self.arrays else along.get(axis, len(self.shape))
            for axis in range(len(self.window))
        ]


def _sliced(extent: int, item: slice) -> range:
    if not all(part is None or isinstance(part, int) for part in (item.start, item.stop, item.step)):
        raise TypeError(f"{item} has a bound that is not an int. Use ints or None.")
    if item.step == 0:
        raise ValueError("a slice's step is 0. Use a positive or a negative step.")
    return sliced(span(extent), item)


def getitem(x: Node, key: Any) -> Node:
    """`x[key]`."""
    placed = _placed(key, x.shape)
    if lone := _lone_mask(placed):
        axis, mask = lone
        merged = prims.reshape(x, (*x.shape[:axis], mask.size, *x.shape[axis + mask.ndim :]))
        return gather(merged, true_positions(mask), axis)
    selection = _Selection(placed, x.shape)
    picked = prims.strided_slice(x, selection.window)
    if selection.array_shapes:
        picked = prims.gather(picked, selection.coordinates(), (*selection.shape, 1))
    return prims.reshape(picked, selection.shape)


def fitted(value: Node, shape: Shape) -> Node:
    """`value` broadcast to `shape`, as an assignment does it: extra leading axes of size 1 are dropped."""
    extra = max(value.ndim - len(shape), 0)
    pairs = zip(reversed(value.shape), reversed(shape))
    if math.prod(value.shape[:extra]) != 1 or any(size not in (1, wanted) for size, wanted in pairs):
        raise ValueError(f"a value of shape {value.shape} does not broadcast to shape {shape}. Reshape it.")
    return prims.broadcast(prims.reshape(value, value.shape[extra:]), shape)


def updated(x: Node, key: Any, value: Any, combiner: str = "update") -> Node:
    """What `x` is after `x[key] = value`, or with another of `prims.scatter`'s combiners, after `ufunc.at`."""
    value = stacked(value, x.dtype)
    placed = _placed(key, x.shape)
    if combiner == "update" and (lone := _lone_mask(placed)):
        axis, mask = lone
        rest = x.shape[axis + mask.ndim :]
        if value.ndim <= len(rest):  # the same wherever the mask is true, so nothing has to be counted
            return prims.select(padded(mask, len(rest)), fitted(value, rest), x)
    selection = _Selection(placed, x.shape)
    value = fitted(value, selection.shape)
    if combiner == "update" and not selection.array_shapes and selection.window == list(map(span, x.shape)):
        return prims.reshape(value, x.shape)
    if combiner == "update" and not selection.array_shapes and _is_most_of(selection.window, x):
        return _framed(prims.reshape(value, tuple(map(length, selection.window))), selection.window, x)
    return prims.scatter(x, selection.coordinates(), padded(value, 1), combiner, window=selection.window)


def _is_most_of(window: Sequence[range], x: Node) -> bool:
    return all(part.step == 1 for part in window) and 0 < x.size <= 2 * math.prod(map(length, window))


def _framed(inner: Node, window: Sequence[range], x: Node) -> Node:
    """`inner` within the border of `x`. Unlike a scatter this is pointwise, so a stencil is one pass that fuses."""
    widths = [(part.start, size - part.stop, 0) for part, size in zip(window, x.shape)]
    is_inner = prims.pad(prims.constant(True, dtypes.bool_, inner.shape), widths)
    return prims.select(is_inner, prims.pad(inner, widths), x)


def setitem(x: Node, key: Any, value: Any) -> None:
    """`x[key] = value`. Of several values for one element, the last is kept."""
    write(x, updated(x, key, value))
