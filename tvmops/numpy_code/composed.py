"""Functions that NumPy, too, builds from its others."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..frontend.tensors import tree
from ..frontend.tensors.foreign import Foreign
from ..ir.sizes import type_of
from .array import TracedArray, asarray
from .axes import along, axis_of
from .dispatch import implements, stored
from .rehearsal import rehearsed


class Joiner:
    """`np.r_` or `np.c_`."""

    def __init__(self, theirs: Any) -> None:
        self._theirs = theirs

    def __getitem__(self, key: Any) -> Any:
        items: Any = key if isinstance(key, tuple) else (key,)
        if not tree.leaves(items, Foreign) or isinstance(items[0], str):
            return self._theirs[key]
        items = [np.r_[item] if isinstance(item, slice) else item for item in items]
        dtype = np.result_type(*(item if type_of(item) in (int, float, complex) else asarray(item) for item in items))
        pieces = [np.atleast_1d(asarray(item, dtype)) for item in items]
        if self._theirs is np.r_:
            return np.concatenate(pieces)
        return np.concatenate([piece if piece.ndim > 1 else piece[:, None] for piece in pieces], -1)


@implements()
def ix_(*args: Any) -> Any:
    indices = (np.flatnonzero(each) if each.dtype == bool else each for each in map(asarray, args))
    return tuple(np.meshgrid(*indices, sparse=True, indexing="ij"))


def _depth(blocks: Any) -> int:
    return 1 + _depth(blocks[0]) if type(blocks) is list else 0


@implements()
def block(arrays: Any) -> Any:
    ndim = max(_depth(arrays), *map(np.ndim, tree.leaves(arrays)))

    def joined(blocks: Any) -> Any:
        if type(blocks) is list:
            return np.concatenate([*map(joined, blocks)], -_depth(blocks))
        return asarray(blocks)[(None,) * (ndim - np.ndim(blocks)) + (...,)]

    return joined(arrays).copy()


@implements()
def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    a = asarray(arr).ravel() if axis is None else asarray(arr)
    return along(a, axis or 0, np.delete(np.arange(a.shape[axis or 0]), _untraced(obj)))


@implements()
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    a, values = asarray(arr).ravel() if axis is None else asarray(arr), asarray(values, np.result_type(arr))
    # NumPy places the elements' numbers.
    numbers = np.arange(a.size + values.size)
    places = np.insert(
        numbers[: a.size].reshape(a.shape), _untraced(obj), numbers[a.size :].reshape(values.shape), axis
    )
    return np.concatenate([a.ravel(), values.ravel()])[places]


def _untraced(index: Any) -> Any:
    return index.computed()[()] if type(index) is TracedArray else index


@implements()
def resize(a: TracedArray, new_shape: Any) -> Any:
    size = int(np.prod(new_shape))
    if not a.size:
        return np.zeros_like(a, shape=new_shape)
    return np.tile(a.ravel(), -(-size // a.size))[:size].reshape(new_shape)


@implements()
def unravel_index(indices: Any, shape: Any, order: str = "C") -> Any:
    sizes = np.atleast_1d(shape).tolist()
    if order == "F":
        return unravel_index(indices, sizes[::-1])[::-1]
    if not math.prod(sizes) or (not sizes and np.ndim(indices)):
        raise ValueError(f"shape {shape} has no places for these indices. Pass sizes from 1.")
    rest = (indices // math.prod(sizes[at + 1 :]) for at in range(len(sizes)))
    # Indexing a counter checks that the index is in range.
    places = [part % size if at else np.where(part < 0, size, part) for at, (part, size) in enumerate(zip(rest, sizes))]
    return tuple(asarray(np.arange(size))[place] for size, place in zip(sizes, places))


@implements()
def apply_along_axis(func1d: Any, axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    axis, lanes = axis_of(arr, axis), np.moveaxis(arr, axis, -1)
    if 0 in lanes.shape[:-1]:
        raise ValueError(f"shape {arr.shape} has nothing along axis {axis} to call the function on. Pass elements.")
    results = [asarray(func1d(lanes[index], *args, **kwargs)) for index in np.ndindex(lanes.shape[:-1])]
    joined = np.stack(results, dtype=results[0].dtype).reshape(lanes.shape[:-1] + results[0].shape)
    added = range(results[0].ndim)
    return np.moveaxis(joined, [arr.ndim - 1 + at for at in added], [axis + at for at in added])


@implements()
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kwargs: Any) -> Any:
    x = asarray(x)
    conditions = [asarray(each, bool) for each in (condlist if isinstance(condlist, list | tuple) else [condlist])]
    if len(funclist) == len(conditions) + 1:
        conditions.append(~functools.reduce(np.logical_or, conditions))
    result = np.zeros_like(x)
    for condition, piece in zip(conditions, funclist, strict=True):
        result[condition] = piece(x[condition], *args, **kwargs) if callable(piece) else piece
    return result


@implements()
def putmask(a: Any, mask: Any, values: Any) -> None:
    if isinstance(values, np.ndarray):
        values = asarray(values).astype(a.dtype, casting="safe")
    stored(resize(asarray(values, a.dtype), a.shape), a, asarray(mask, bool).reshape(a.shape))


@implements()
def compress(condition: Any, a: Any, axis: int | None = None) -> Any:
    if np.ndim(condition) != 1:
        raise ValueError(f"the condition has shape {np.shape(condition)}. Pass a vector.")
    return np.take(asarray(a), np.flatnonzero(condition), axis)


@implements()
def vander(x: TracedArray, N: int | None = None, increasing: bool = False) -> Any:
    x = x.astype(rehearsed(np.vander, x, 1).dtype)
    powers = x[:, None] ** np.arange(len(x) if N is None else N, dtype=x.dtype)
    return powers if increasing else powers[:, ::-1]


@implements("linalg.multi_dot")
def multi_dot(arrays: Any) -> Any:
    rehearsed(np.linalg.multi_dot, arrays := [*map(asarray, arrays)])
    sizes = [len(arrays[0]) if arrays[0].ndim == 2 else 1, *(each.shape[0] for each in arrays[1:])]
    sizes.append(arrays[-1].shape[1] if arrays[-1].ndim == 2 else 1)

    @functools.cache
    def cheapest(start: int, stop: int) -> tuple[int, int]:
        """The fewest multiplications for `arrays[start:stop]`, and where its last product then divides them."""
        costs = (
            (cheapest(start, at)[0] + cheapest(at, stop)[0] + sizes[start] * sizes[at] * sizes[stop], at)
            for at in range(start + 1, stop)
        )
        return min(costs, default=(0, start))

    def product(start: int, stop: int) -> Any:
        at = cheapest(start, stop)[1]
        return arrays[start] if at == start else np.dot(product(start, at), product(at, stop))

    return product(0, len(arrays))


implements("logspace")(
    lambda start, stop, num=50, endpoint=True, base=10.0: np.power(base, np.linspace(start, stop, num, endpoint))
)
implements("diagflat")(lambda v, k=0: np.diag(v.ravel(), k))


def _by_shape(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda arr, *args, **kwargs: function(arr.layout, *args, **kwargs)


for _name in "triu_indices_from", "tril_indices_from", "diag_indices_from":
    implements(_name)(_by_shape(getattr(np, _name)))
