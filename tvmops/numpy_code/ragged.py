"""An array with axes whose lengths only the plan knows, such as `a[i, :j]` in a compiled loop.

It is a window of a traced array, and is computed on as that window padded to its greatest lengths. What it cannot do
needs the lengths' values, and so ends the speculation.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import prims
from ..frontend.tensors import tree
from ..frontend.tensors.foreign import Foreign
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing import numbers, positions
from ..frontend.tracing.numbers import Number
from ..frontend.tracing.positions import Run, Window
from ..frontend.tracing.weak_operands import with_positions
from ..ir.graph import Node
from ..ir.sizes import type_of
from ..library import indexing
from . import dispatch, layouts, views
from .array import TracedArray, asarray, compute
from .dispatch import as_op
from .operators import Operators

FUNCTIONS: dict[
    Any, Callable[..., Any]
] = {}  # NumPy's, and under "ufunc" the call of one. Each may give NotImplemented
_METHODS = frozenset({"sum", "prod", "max", "min", "mean", "var", "std", "any", "all", "argmax", "argmin", "dot"})


class Ragged(Operators, Foreign):
    is_ragged, is_scalar = True, False

    def __init__(self, parent: TracedArray, runs: Sequence[Run | None], is_view: bool = True) -> None:
        self._parent, self._runs, self.is_view = parent, runs, is_view
        self._window = Window(runs, parent.shape)
        dispatch.trace().living_arrays[id(self)] = self
        self.birthplace = next(reversed(dispatch.trace().journals), None)
        self.taken_by: tuple[Any, Any] | None = None

    shape = property(lambda self: self._window.lengths)
    ndim = property(lambda self: len(self.shape))
    size = property(lambda self: math.prod(self.shape))
    dtype = property(lambda self: self._parent.dtype)
    tensor = property(lambda self: self.fixed().tensor)
    T = property(lambda self: self.transpose())
    real = property(lambda self: window_of(self._parent.real, self._runs))
    imag = property(lambda self: window_of(self._parent.imag, self._runs))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ndarray

    def storage(self) -> tuple[Tensor | None, bool]:
        return self.fixed().storage()

    def is_void(self) -> bool:
        return self.birthplace is not None and self.birthplace.is_over

    def padded(self) -> TracedArray:
        """Its elements, and anything after them."""
        return compute(self._window.read, self._parent) if self.is_view else self._parent

    def fixed(self) -> TracedArray:
        key: list[Any] = []
        for run in self._runs:
            if run is None or not run.step:
                key.append(run and numbers.plain(run.start))
            else:
                start, length = max(numbers.plain(run.start), 0), numbers.plain(run.length)
                stop = start + length * run.step
                key.append(slice(start, stop if stop >= 0 else None, run.step) if length else slice(0))
        return self._parent[tuple(key)]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return functools.partial(getattr(np, name), self) if name in _METHODS else getattr(self.fixed(), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.fixed().__array__(dtype, copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return _call(
            FUNCTIONS["ufunc"] if method == "__call__" else None, getattr(ufunc, method), inputs, kwargs, ufunc
        )

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _call(FUNCTIONS.get(function), function, args, kwargs)

    def __len__(self) -> int:
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return iter(self.fixed())

    def __bool__(self) -> bool:
        return bool(self.fixed())

    def __repr__(self) -> str:
        return repr(self.fixed())

    def __str__(self) -> str:
        return str(self.fixed())

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        return self if not copy and self.dtype == dtype else cut(self.padded().astype(dtype), self.shape)

    def copy(self) -> Any:
        return self.astype(self.dtype)

    def conj(self) -> Any:
        return np.conjugate(self) if self.dtype.kind == "c" else self

    conjugate = conj

    def transpose(self, *axes: Any) -> Any:
        if axes:
            return self.fixed().transpose(*axes)
        return Ragged(self._parent.T, self._runs[::-1], self.is_view)

    def _narrowed(self, key: Any) -> Any:
        """None for a key that is not of ints and slices."""
        inner = positions.runs_of(with_positions(key), self.shape, may_vary=True)
        if inner is None or any(run is None for run in self._runs):
            return None
        remaining, runs = iter(inner), list[Run | None]()
        for outer in self._runs:
            assert outer is not None
            if not outer.step:
                runs.append(outer)
                continue
            while (run := next(remaining)) is None:
                runs.append(None)
            runs.append(
                (run if run.step else run._replace(start=positions.checked(run.start, outer.length))).within(outer)
            )
        return window_of(self._parent, [*runs, *remaining])

    def __getitem__(self, key: Any) -> Any:
        with as_op("indexing"):
            if (view := self._narrowed(key)) is None:
                return self.fixed()[key]
            if not view.ndim and not (key is ... or (isinstance(key, tuple) and any(x is ... for x in key))):
                return TracedArray(view.copy().tensor)
            view.taken_by = self, key
            return view

    def __setitem__(self, key: Any, value: Any) -> None:
        source, own_key = getattr(value, "taken_by", None) or (None, None)
        with as_op("assignment"):
            if source is self and own_key is key:
                return
            if (view := self._narrowed(key)) is None:
                self.fixed()[key] = value
            else:
                assign(view, value)

    def overwrite(self, value: Any) -> None:
        self._parent.require_writable()
        (_, padded), lengths = aligned([self, asarray(value, self.dtype) if type(value) is not Ragged else value])
        grown = (type_of(own) is int and own == 1 and (new == 1) is not True for own, new in zip(self.shape, lengths))
        if len(lengths) != self.ndim or any(grown):
            raise ValueError("the value does not broadcast to the slice. Reshape it.")
        remaining = iter(lengths)
        agreed = [next(remaining) if run is None or run.step else 1 for run in self._runs]
        runs = [run and run._replace(length=length) for run, length in zip(self._runs, agreed)]
        window = Window(runs, self._parent.shape)
        fitted = _resized(padded.astype(self.dtype), window.shape)
        self._parent.assign(views.windowed(window).write(self._parent.tensor, fitted.tensor))


def _call(ours: Any, theirs: Any, args: Any, kwargs: Any, *first: Any) -> Any:
    with as_op(f"np.{(first[0] if first else theirs).__name__}"):
        result = (
            NotImplemented
            if ours is None or not _accepts(ours, *first, *args, **kwargs)
            else ours(*first, *args, **kwargs)
        )
    if result is NotImplemented:
        args, kwargs = tree.mapped(lambda leaf: leaf.fixed() if type(leaf) is Ragged else leaf, (args, kwargs))
        return theirs(*args, **kwargs)
    return result


def _accepts(function: Any, /, *args: Any, **kwargs: Any) -> bool:
    try:
        dispatch.signature_of(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _resized(padded: Any, shape: Sequence[int]) -> Any:
    """With more or less padding. An axis of one element stays, to broadcast."""
    wanted = [size if own != 1 else 1 for own, size in zip(padded.shape, shape[len(shape) - padded.ndim :])]
    if any(own > size for own, size in zip(padded.shape, wanted)):
        padded = padded[tuple(map(slice, wanted))]
    return (
        padded
        if list(padded.shape) == wanted
        else np.pad(padded, [(0, x - own) for own, x in zip(padded.shape, wanted)])
    )


def aligned(operands: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """The operands padded alike, and the lengths that they broadcast to. Numbers stay as they are."""
    shaped = {
        at: x if type(x) is Ragged else asarray(x)
        for at, x in enumerate(operands)
        if type_of(x) not in (bool, int, float, complex, Number)
    }
    padded = {at: each.padded() if type(each) is Ragged else each for at, each in shaped.items()}
    rank, lengths, sizes = max(each.ndim for each in shaped.values()), list[Any](), list[int]()
    for axis in range(-rank, 0):
        long = [
            at for at, x in shaped.items() if -axis <= x.ndim and (type(x.shape[axis]) is Number or x.shape[axis] != 1)
        ]
        lengths.append(functools.reduce(positions.agreed, [shaped[at].shape[axis] for at in long] or [1]))
        sizes.append(min((padded[at].shape[axis] for at in long), default=1))
    return [_resized(padded[at], sizes) if at in padded else each for at, each in enumerate(operands)], lengths


def limited(padded: TracedArray, lengths: Sequence[Any], filler: Any = 0) -> TracedArray:
    def limit(x: Node) -> Node:
        return prims.limited(positions.counted(lengths, x.shape), x, prims.constant(filler, x.dtype))

    return compute(limit, padded) if Number in map(type, lengths) else padded


def cut(padded: TracedArray, lengths: Sequence[Any]) -> Any:
    """A new array of so many of these elements."""
    if Number not in map(type, lengths):
        return padded
    return Ragged(limited(padded, lengths), [Run(0, 1, length) for length in lengths], is_view=False)


def window_of(parent: TracedArray, runs: Sequence[Run | None]) -> Any:
    if any(run is not None and type(run.length) is Number for run in runs):
        return Ragged(parent, runs)
    like = (run and (slice(run.length * abs(run.step)) if run.step else 0) for run in runs)
    steps: Any = (slice(None, None, run.step if run else 1) for run in runs if run is None or run.step)
    window = Window(runs, parent.shape)
    layout = layouts.indexed_layout(layouts.indexed_layout(parent.layout, (*like, ...)), (*steps, ...))
    return parent.viewed(
        views.windowed(window), layout if layout.shape == window.shape else layouts.blank(window.shape)
    )


def assign(target: Any, value: Any) -> None:
    """`target[...] = value`."""
    if type(target) is not Ragged and type(value) is not Ragged:
        target[...] = value
    elif type(target) is Ragged:
        target.overwrite(value)
    else:
        Ragged(target, [Run(0, 1, size) for size in target.shape]).overwrite(value)


def _runs(array: TracedArray, key: Any) -> list[Run | None] | None:
    items = key if isinstance(key, tuple) else (key,)
    if not any(type(x) is slice and dispatch.holds_traced((x.start, x.stop)) for x in items):
        return None
    items = with_positions(items)
    if not positions.has_moving_slice(items):
        return None
    return positions.runs_of(items, array.shape, may_vary=not dispatch.trace().open_transforms)


def _positions(index: Ragged) -> TracedArray:
    """With a valid one in the padding."""
    return compute(lambda x: prims.select(positions.counted(index.shape, x.shape), x, 0), index.padded())


def _is_index(array: TracedArray, key: Any) -> bool:
    return type(key) is Ragged and key.dtype.kind in "iu" and array.size > 0 and array.ndim > 0


def _view(array: TracedArray, key: Any) -> Any:
    if _is_index(array, key):
        return cut(array[_positions(key)], (*key.shape, *array.shape[1:]))
    runs = _runs(array, key)
    return None if runs is None else window_of(array, runs)


def _write(array: TracedArray, key: Any, value: Any) -> bool:
    if _is_index(array, key) and array.ndim == 1:
        (places, values), lengths = aligned([key, value if type(value) is Ragged else asarray(value, array.dtype)])

        def scattered(x: Node, at: Node, new: Node) -> Node:
            return prims.scatter(x, [at], indexing.fitted(new, at.shape), where=positions.counted(lengths, at.shape))

        array.assign(compute(scattered, array, places, values.astype(array.dtype)).tensor)
        return True
    if (runs := _runs(array, key)) is not None:
        assign(window_of(array, runs), value)
    return runs is not None


dispatch.MOVING.update(view=_view, write=_write)
