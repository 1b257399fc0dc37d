"""Functions that work element by element, but are not ufuncs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..frontend.tensors.foreign import Foreign
from ..frontend.tracing.numbers import Number
from ..ir.sizes import hint, type_of
from ..library import (
    arithmetic,
    combining,
    complex_numbers,
    special,
)
from . import by_value, views
from .aliasing import READ_ONLY
from .array import TracedArray, asarray, compute
from .dispatch import implements, operand, stored
from .rehearsal import conformed, rehearsed, rehearsed_pointwise


def weak(value: Any) -> Any:
    """A Python number as it is, since it goes by the other operands' dtype, and all else as a traced array."""
    return value if value is None or type_of(value) in (bool, int, float, complex, Number) else asarray(value)


def promoted(*values: Any) -> list[Any]:
    """Tensors in the values' common dtype."""
    dtype = result_type(*map(weak, values))
    checked = by_value.counted_as(values)[0] if by_value.IS_NUMPY_1 else values
    return [operand(value, dtype, keep_numbers=False) for value in checked]


@implements()
def result_type(*values: Any) -> np.dtype[Any]:
    if by_value.IS_NUMPY_1:
        return np.result_type(*by_value.counted_as(values)[1])
    alike = (x.dtype if type(x) is TracedArray else x.kind() if type(x) is Number else hint(x) for x in values)
    return np.result_type(*alike)


@implements()
def where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(condition)
    choices = (*map(weak, choices),)
    zero = result_type(*choices).type(0)
    # Unlike a ufunc, `where` lets a Python int wrap.
    if not by_value.IS_NUMPY_1:
        choices = (*(np.where(True, each, zero) if type(each) is int else each for each in choices),)
    return asarray(compute(arithmetic.select, asarray(condition, bool), *promoted(*choices)).tensor)


@implements()
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    conditions, choices, default = [*map(asarray, condlist)], [*map(weak, choicelist)], weak(default)
    like = rehearsed(np.select, conditions, choices, default)
    result = asarray(np.array(default) if type_of(default) is int else default, like.dtype)
    for condition, choice in zip(conditions[::-1], choices[::-1]):
        result = where(condition, choice, result)
    return result


@implements()
def clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, *, min: Any = None, max: Any = None) -> Any:
    a, low, high = asarray(a), weak(min if a_min is None else a_min), weak(max if a_max is None else a_max)
    result = a.astype(rehearsed_pointwise(np.clip, a, low, high).dtype)
    result = result if result.ndim else result[()]
    if a.dtype.kind in "iu":  # a Python int that cannot bind need not fit
        low = None if type_of(low) is int and low <= np.iinfo(a.dtype).min else low
        high = None if type_of(high) is int and high >= np.iinfo(a.dtype).max else high
    for ufunc, bound in (np.maximum, low), (np.minimum, high):
        result = result if bound is None else ufunc(result, bound)
    return result if out is None else stored(result.astype(out.dtype, casting="same_kind"), out)


@implements("round", "around")
def round_to(a: TracedArray, decimals: int = 0) -> Any:
    like = rehearsed_pointwise(np.round, a, decimals)
    if a.dtype.kind == "c":
        return compute(complex_numbers.make_complex, np.round(a.real, decimals), np.round(a.imag, decimals))
    if a.dtype.kind in "iu" and decimals >= 0:
        return conformed(a.copy(), like)
    scale = 10.0 ** abs(decimals)
    rounded = np.rint(a) if not decimals else np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale
    return conformed(rounded, like)


@implements()
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    a, b = weak(a), weak(b)
    b = b.astype(result_type(b, 1.0), copy=False) if type(b) is TracedArray else b * 1.0
    close = ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)) | (a == b)
    return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


@implements()
def allclose(*args: Any, **kwargs: Any) -> Any:
    return np.all(isclose(*args, **kwargs))


@implements()
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    a, b = asarray(a1), asarray(a2)
    return a.shape == b.shape and np.all((a == b) | (np.isnan(a) & np.isnan(b)) if equal_nan else a == b)


@implements()
def nan_to_num(x: TracedArray, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    result = compute(combining.nan_to_num, x, nan, posinf, neginf) if x.dtype.kind in "fc" else x.copy()
    if not (copy or x.is_scalar):
        result = stored(result, x) if x.dtype.kind in "fc" else x
    return result if result.ndim else result[()]


@implements()
def polyval(p: Any, x: Any) -> Any:
    total = np.zeros_like(asarray(x))
    for coefficient in p if isinstance(p, Foreign) else np.asarray(p):  # type: ignore[union-attr]
        total = total * x + coefficient
    return total


@implements()
def real(val: TracedArray) -> Any:
    return _part(val, views.REAL_PART) if val.dtype.kind == "c" else val


@implements()
def imag(val: TracedArray) -> Any:
    if val.dtype.kind == "c":
        return _part(val, views.IMAGINARY_PART)
    return TracedArray(np.zeros_like(val).tensor, val.is_scalar, READ_ONLY)  # type: ignore[attr-defined]


def _part(z: TracedArray, view: views.View) -> TracedArray:
    return TracedArray(view.read(z.tensor)) if z.is_scalar else z.viewed(view, z.layout)


@implements()
def angle(z: Any, deg: bool = False) -> Any:
    radians = np.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return radians * (180 / math.pi) if deg else radians


@implements()
def sinc(x: TracedArray) -> Any:
    if x.dtype.kind != "c":
        return compute(special.sinc, x * 1.0)
    turn = np.pi * np.where(x == 0, 1, x)
    return np.where(x == 0, 1, np.sin(turn) / turn)[()]


implements("isreal")(lambda x: np.imag(x) == 0)
implements("iscomplex")(lambda x: np.imag(x) != 0)
implements("fix")(lambda x: np.trunc(x))
implements("isposinf")(lambda x: np.isinf(x) & ~np.signbit(x))
implements("isneginf")(lambda x: np.isinf(x) & np.signbit(x))
implements("iscomplexobj")(lambda x: x.dtype.kind == "c")
implements("isrealobj")(lambda x: x.dtype.kind != "c")
