"""Functions that work element by element, but are not ufuncs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..frontend.tensors.foreign import Foreign
from ..library import (
    arithmetic,
    combining,
    complex_numbers,
    special,
)
from . import views
from .aliasing import READ_ONLY
from .array import TracedArray, asarray, compute
from .dispatch import implements, operand, stored


def promoted(*values: Any, keep_numbers: bool = False) -> list[Any]:
    """Tensors in the values' common dtype."""
    dtype = result_type(*(value if type(value) in (bool, int, float, complex) else asarray(value) for value in values))
    return [operand(value, dtype, keep_numbers) for value in values]


@implements()
def result_type(*values: Any) -> np.dtype[Any]:
    return np.result_type(*(value.dtype if type(value) is TracedArray else value for value in values))


@implements()
def where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(condition)
    return asarray(compute(arithmetic.select, asarray(condition, bool), *promoted(*choices)).tensor)


@implements()
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = where(condition, choice, default)
    return default


@implements()
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    result = asarray(a).copy()
    for ufunc, bounds in (np.maximum, (a_min, min)), (np.minimum, (a_max, max)):
        for bound in bounds:
            if type(bound) is int and result.dtype.kind in "iu":
                bound = int(np.clip(np.array(bound, object), np.iinfo(result.dtype).min, np.iinfo(result.dtype).max))
            result = result if bound is None else ufunc(result, bound)
    return result


@implements("round", "around")
def round_to(a: Any, decimals: int = 0) -> Any:
    if a.dtype.kind == "c":
        return compute(complex_numbers.make_complex, np.round(a.real, decimals), np.round(a.imag, decimals))
    if a.dtype.kind in "iu" and decimals >= 0:
        return a.copy()
    scale = 10.0 ** abs(decimals)
    rounded = np.rint(a) if not decimals else np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale
    return rounded.astype(a.dtype) if a.dtype.kind in "iu" else rounded


@implements()
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    a, b, _ = map(TracedArray, promoted(a, b, 1.0))
    close = ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)) | (a == b)
    return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


@implements()
def allclose(*args: Any, **kwargs: Any) -> Any:
    return np.all(isclose(*args, **kwargs))


@implements()
def array_equal(a1: Any, a2: Any) -> Any:
    return np.shape(a1) == np.shape(a2) and np.all(np.equal(a1, a2))


@implements()
def nan_to_num(x: TracedArray, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    result = compute(combining.nan_to_num, x, nan, posinf, neginf) if x.dtype.kind in "fc" else x.copy()
    return result if copy else stored(result, x)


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
    radians = np.arctan2(np.imag(z), np.real(z))
    return radians * (180 / math.pi) if deg else radians


implements("isreal")(lambda x: np.imag(x) == 0)
implements("iscomplex")(lambda x: np.imag(x) != 0)
implements("fix")(lambda x: np.trunc(x))
implements("sinc")(lambda x: compute(special.sinc, x * 1.0))
implements("isposinf")(lambda x: x == np.inf)
implements("isneginf")(lambda x: x == -np.inf)
implements("iscomplexobj")(lambda x: x.dtype.kind == "c")
implements("isrealobj")(lambda x: x.dtype.kind != "c")
