"""Ufuncs. NumPy itself says in which dtypes each one computes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import prims
from ..frontend.tensors.foreign import Foreign
from ..frontend.tensors.tensor import Tensor
from ..ir import dtypes
from ..ir.graph import Node
from ..library import (
    activation,
    arithmetic,
    classify,
    combining,
    complex_numbers,
    elementary,
    logic,
    products,
    rounding,
    special,
)
from ..library.checks import Value
from ..library.operands import converted
from . import masks, views
from .array import READ_ONLY, TracedArray, asarray, compute
from .dispatch import UFUNC_METHODS, implements, lacking, operand, stored


def _power(base: Value, exponent: Value) -> Node:
    if isinstance(base, Node) and not isinstance(exponent, Node):
        if not base.dtype.is_inexact and exponent < 0:
            raise ValueError("Integers to negative integer powers are not allowed. Cast the base to a float type.")
        if exponent == 0.5:
            return prims.sqrt(base)
    return elementary.pow(base, exponent)


def _reciprocal(x: Node) -> Node:
    return elementary.reciprocal(x if x.dtype.is_inexact else prims.cast(x, dtypes.float32))


def _ldexp(x: Value, exponent: Value) -> Node:
    """The exponent is an integer."""
    dtype = x.dtype if isinstance(x, Node) else dtypes.float64
    return elementary.ldexp(converted(x, dtype), converted(exponent, dtype))


def _cube_root(x: Node) -> Node:
    size = prims.absolute(x)
    rough = prims.power(size, 1 / 3)  # a third is not exact, so one Newton step follows
    better = rough + (size / (rough * rough) - rough) / 3
    return prims.copysign(prims.select((size > 0) & (size < math.inf), better, size), x)


def _normal_distribution(x: Node) -> Node:
    return prims.erfc(x * -math.sqrt(0.5)) * 0.5


def _divmod(left: Value, right: Value) -> tuple[Node, Node]:
    return rounding.floor_div(left, right), rounding.remainder(left, right)


def _modf(x: Node) -> tuple[Node, Node]:
    whole = prims.trunc(x)
    return prims.copysign(
        prims.select(prims.absolute(x) < math.inf, x - whole, prims.select(x >= whole, 0, x)), x
    ), whole


def _matmul(left: Node, right: Node) -> Node:
    """For bools it counts the pairs, and the cast that follows asks whether there are any."""
    return products.matmul(*(prims.cast(x, dtypes.int64) if x.dtype is dtypes.bool_ else x for x in (left, right)))


def _same(x: Node) -> Node:
    return x


def _named(module: Any, names: str) -> dict[str, Callable[..., Any]]:
    """Each name is `ours`, or `theirs=ours`."""
    return {name.partition("=")[0]: getattr(module, name.rpartition("=")[2]) for name in names.split()}


# By name, which also finds SciPy's.
UFUNCS: dict[str, Callable[..., Any]] = {
    **_named(arithmetic, "add subtract=sub multiply=mul divide=div true_divide=div negative=neg square sqrt"),
    **_named(arithmetic, "exp log erf maximum minimum equal not_equal less less_equal greater greater_equal"),
    **_named(elementary, "float_power=pow hypot exp2 expm1 log2 log10 log1p logaddexp logaddexp2"),
    **_named(elementary, "sin cos tan arcsin=asin arccos=acos arctan=atan arctan2=atan2 sinh cosh"),
    **_named(elementary, "arcsinh=asinh arccosh=acosh arctanh=atanh deg2rad rad2deg radians=deg2rad degrees=rad2deg"),
    **_named(rounding, "floor ceil trunc rint absolute fabs=absolute sign copysign heaviside nextafter gcd lcm"),
    **_named(rounding, "floor_divide=floor_div remainder fmod"),
    **_named(logic, "logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert"),
    **_named(logic, "left_shift=bitwise_left_shift right_shift=bitwise_right_shift"),
    **_named(classify, "isnan isinf isfinite signbit"),
    **_named(combining, "fmax fmin xlogy"),
    **_named(special, "erfc erfinv gammaln=lgamma psi=digamma logit"),
    **_named(activation, "tanh expit=sigmoid"),
    **{"power": _power, "cbrt": _cube_root, "ndtr": _normal_distribution, "divmod": _divmod, "modf": _modf},
    **{"positive": _same, "conjugate": complex_numbers.conj, "matmul": _matmul},
    **{"reciprocal": _reciprocal, "ldexp": _ldexp},
}
_COMPARISONS = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}


def kind_of(value: Any) -> Any:
    """What `resolve_dtypes` takes. A Python number is weak: it goes by the other operands."""
    if type(value) in (int, float, complex):
        return type(value)
    if isinstance(value, Tensor | list | tuple):
        value = asarray(value)
    return value.dtype if isinstance(value, Foreign) else np.asarray(value).dtype  # type: ignore[attr-defined]


def _call(
    ufunc: np.ufunc,
    *inputs: Any,
    out: Any = None,
    where: Any = True,
    dtype: Any = None,
    casting: Any = "same_kind",
    order: str = "K",
    subok: bool = True,
) -> Any:
    if ufunc.__name__ == "vecdot" and out is None:
        return np.sum(np.conj(inputs[0]) * inputs[1], -1, dtype or result_type(*map(asarray, inputs)))
    if ufunc.__name__ not in UFUNCS:
        raise lacking()
    targets = out or ()
    is_plain = where is True and ufunc.nout == 1 and all(map(masks.picked_by, targets))
    if is_plain and (picked := masks.shared_by(ufunc, (*inputs, *targets))):
        sources = tuple(map(masks.source_of, targets))
        result = _call(ufunc, *map(masks.source_of, inputs), out=sources, dtype=dtype, casting=casting)
        return targets[0] if targets else TracedArray.picking(result, picked.mask)
    outs = out or (None,) * ufunc.nout
    kinds = *map(kind_of, inputs), *(None if each is None else each.dtype for each in outs)
    signature: dict[str, Any] = (
        {} if dtype is None else {"signature": (None,) * ufunc.nin + (np.dtype(dtype),) * ufunc.nout}
    )
    loop = ufunc.resolve_dtypes(kinds, casting=casting, **signature)
    if ufunc in _COMPARISONS and (by_value := _compared_by_value(ufunc, inputs, loop)) is not None:
        results = by_value
    else:
        has_tensor = any(isinstance(value, Foreign) for value in inputs)
        operands = [operand(value, kind, has_tensor) for value, kind in zip(inputs, loop)]
        results = compute(UFUNCS[ufunc.__name__], *operands)
    results = results if isinstance(results, tuple) else (results,)
    results = [result.astype(kind, copy=False) for result, kind in zip(results, loop[ufunc.nin :])]
    results = [result if target is None else stored(result, target, where) for result, target in zip(results, outs)]
    return results[0] if ufunc.nout == 1 else tuple(results)


def _compared_by_value(ufunc: np.ufunc, inputs: Any, loop: Any) -> Any:
    """The comparison of integers that no one dtype holds, and None for all other operands."""
    for at, (number, array) in enumerate((inputs, inputs[::-1])):
        if type(number) is int and (array := asarray(array)).dtype.kind in "iu":
            limits = np.iinfo(array.dtype)
            if not limits.min <= number <= limits.max:  # every element compares with it as 0 does
                sign = 1 if number > 0 else -1
                return np.full_like(array, ufunc(0, sign) if at else ufunc(sign, 0), bool)[()]
    if {loop[0].kind, loop[1].kind} != {"i", "u"}:
        return None
    left, right = map(asarray, inputs)
    is_negative, if_negative = (left < 0, ufunc(-1, 0)) if loop[0].kind == "i" else (right < 0, ufunc(0, -1))
    return np.where(is_negative, if_negative, ufunc(left.astype(np.uint64), right.astype(np.uint64)))[()]


def _outer(ufunc: np.ufunc, left: Any, right: Any, **kwargs: Any) -> Any:
    left, right = asarray(left), asarray(right)
    return ufunc(left.reshape(left.shape + (1,) * right.ndim), right, **kwargs)


UFUNC_METHODS.update(__call__=_call, outer=_outer)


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
