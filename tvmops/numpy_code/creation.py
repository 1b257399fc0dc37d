"""Making arrays. `np.zeros` and `np.asarray` dispatch on nothing, so `watcher` hands out these in their place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..frontend.tensors import tree
from ..frontend.tensors.active import this_thread
from ..frontend.tensors.foreign import Foreign
from ..frontend.tracing.numbers import Number
from ..ir import dtypes
from ..ir.sizes import Size, type_of
from ..library import creation, indexing
from . import layouts
from .array import TracedArray, asarray, compute
from .composed import Joiner
from .dispatch import as_op, implements, operand, run
from .pointwise import weak
from .ragged import Ragged


def _full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Any:
    with as_op("np.full"):
        sizes = layouts.blank(layouts.as_shape(shape)).shape
        if type(fill_value) in (int, float, complex):  # which NumPy casts less strictly here than elsewhere
            fill_value = np.full((), fill_value, dtype)
        if order == "F":
            return _full(sizes[::-1], np.broadcast_to(asarray(fill_value), sizes).T, dtype).T
        return TracedArray(run(indexing.fitted, operand(fill_value, dtype, keep_numbers=False), sizes), is_scalar=False)


@implements()
def full_like(
    a: Any, fill_value: Any, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None
) -> Any:
    a = asarray(a)
    return _full(a.shape if shape is None else shape, fill_value, dtype or a.dtype)


implements("zeros_like", "empty_like")(lambda a, *args, **kwargs: full_like(a, 0, *args, **kwargs))
implements("ones_like")(lambda a, *args, **kwargs: full_like(a, 1, *args, **kwargs))
implements("copy")(lambda a, order="K": TracedArray(a.copy().tensor, is_scalar=False))
implements("astype")(lambda x, dtype, copy=True: x.astype(dtype, copy=copy))


@implements()
def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None
) -> Any:
    ends = weak(start), weak(stop)
    start, stop = (asarray(end, np.result_type(*ends, 1.0)) for end in ends)
    if num < 0:
        raise ValueError(f"`num` is {num}. Pass a count from 0.")
    counts = np.arange(num, dtype=start.dtype).reshape((-1,) + (1,) * max(start.ndim, stop.ndim))
    step = (stop - start) / max(num - endpoint, 1)
    points = counts * step + start
    if endpoint and num > 1:
        points[-1] = stop
    points = (np.floor(points) if np.dtype(dtype).kind in "iu" else points).astype(dtype or points.dtype)
    return (points, step if num > endpoint else np.nan) if retstep else points


def _is_supported(dtype: Any) -> bool:
    return np.dtype(dtype).name in dtypes.BY_NAME


def _filled(theirs: Callable[..., Any], value: int) -> Callable[..., Any]:
    def make(shape: Any, dtype: Any = float, order: str = "C", **others: Any) -> Any:
        if this_thread.trace is None or others or not _is_supported(dtype):
            return theirs(shape, dtype, order, **others)
        return _full(shape, value, np.dtype(dtype), order)

    return make


def new_ndarray(
    shape: Any, dtype: Any = float, buffer: Any = None, offset: int = 0, strides: Any = None, order: Any = None
) -> Any:
    """Stands for `np.ndarray` only where that is called. Elsewhere it has to stay the class."""
    if buffer is not None or strides is not None:
        return np.ndarray(shape, dtype, buffer, offset, strides, order)
    return _filled(np.empty, 0)(shape, dtype, order or "C")


def _traced_full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> Any:
    is_supported = isinstance(fill_value, Foreign | Number | Size) or _is_supported(
        dtype or np.asarray(fill_value).dtype
    )
    return (_full if this_thread.trace is not None and is_supported else np.full)(shape, fill_value, dtype, order)


def _identity(theirs: Callable[..., Any]) -> Callable[..., Any]:
    def make(*args: Any, **kwargs: Any) -> Any:
        if (
            Size in map(type, args)
            and len(args) < 3
            and kwargs.keys() <= {"dtype"}
            and _is_supported(kwargs.get("dtype"))
        ):
            rows, columns = (*args, *args)[:2]
            with as_op(f"np.{theirs.__name__}"):
                return compute(creation.eye, rows, columns, np.dtype(kwargs.get("dtype")))
        array = theirs(*args, **kwargs)
        return asarray(array) if this_thread.trace is not None and _is_supported(array.dtype) else array

    return make


def _arange(*args: Any, **kwargs: Any) -> Any:
    """Without a Size it is a constant, which NumPy makes."""
    is_counted = Size in map(type, args) and len(args) < 4 and all(type_of(each) is int for each in args)
    if not is_counted or not kwargs.keys() <= {"dtype"} or not _is_supported(dtype := kwargs.get("dtype") or int):
        return np.arange(*args, **kwargs)
    with as_op("np.arange"):
        return compute(creation.arange, *((0, *args, 1) if len(args) == 1 else (*args, 1)[:3]), np.dtype(dtype))


def _converting(theirs: Callable[..., Any], copies: bool) -> Callable[..., Any]:
    def convert(a: Any, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
        if not tree.leaves(a, (Foreign, Number, Size)):
            return theirs(a, dtype, *args, **kwargs)
        if type(a) is Ragged and not args and kwargs.keys() <= {"copy"}:
            return a.astype(dtype or a.dtype, copy=bool(kwargs.get("copy", copies)))
        with as_op(f"np.{theirs.__name__}"):
            result = asarray(a, dtype)
            is_scattered = theirs is np.ascontiguousarray and not result.layout.flags.c_contiguous
            if kwargs.get("copy", copies) or is_scattered or result.is_scalar:
                result = TracedArray(result.copy().tensor, is_scalar=False)
            missing = kwargs.get("ndmin", int(theirs is np.ascontiguousarray)) - result.ndim
            return result[(None,) * missing] if missing > 0 else result

    return convert


def _like(theirs: Callable[..., Any]) -> Callable[..., Any]:
    """Even one like a captured array may be filled from traced values."""

    def make(a: Any, *args: Any, **kwargs: Any) -> Any:
        if this_thread.trace is not None and type(a) is np.ndarray and _is_supported(a.dtype):
            a = _full(a.shape, 0, a.dtype)
        return theirs(a, *args, **kwargs)

    return make


_SUBSTITUTES: dict[Any, Any] = {
    **{each: _identity(each) for each in (np.eye, np.identity)},
    **{each: Joiner(each) for each in (np.r_, np.c_)},
    np.zeros: _filled(np.zeros, 0),
    np.empty: _filled(np.empty, 0),
    np.ones: _filled(np.ones, 1),
    np.full: _traced_full,
    np.arange: _arange,
    np.array: _converting(np.array, copies=True),
    **{each: _converting(each, copies=False) for each in (np.asarray, np.asanyarray, np.ascontiguousarray)},
    **{each: _like(each) for each in (np.zeros_like, np.ones_like, np.empty_like, np.full_like)},
}
SUBSTITUTES = {id(theirs): ours for theirs, ours in _SUBSTITUTES.items()}  # by id, since any value is looked up
