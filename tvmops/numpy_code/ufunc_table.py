"""What each ufunc computes, from operands that are in the dtypes of its loop."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from .. import prims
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


def _power(base: Value, exponent: Value) -> Node:
    if isinstance(base, Node) and not isinstance(exponent, Node):
        if not base.dtype.is_inexact and exponent < 0 and base.size:
            raise ValueError("Integers to negative integer powers are not allowed. Cast the base to a float type.")
        if exponent == 0.5:  # a root, which differs from `pow` at -inf, in all of NumPy's loops but one
            return prims.power(base, 0.5) if base.dtype is dtypes.float16 else prims.sqrt(base)
    return elementary.pow(base, exponent)


def _reciprocal(x: Node) -> Node:
    return elementary.reciprocal(x if x.dtype.is_inexact else prims.cast(x, dtypes.float32))


def _ldexp(x: Node, exponent: Node) -> Node:
    """The exponent is an integer."""
    wide = dtypes.float32 if x.dtype.is_half else x.dtype
    return elementary.ldexp(prims.cast(x, wide), prims.cast(exponent, wide))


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


def _least_common_multiple(x: Node, y: Node) -> Node:
    """A product that overflows keeps the sign that it wraps to."""
    return prims.absolute(x / prims.gcd(x, y)) * prims.absolute(y)


def _bit_count(x: Node) -> Node:
    """Adds up neighbouring fields of 1, 2 and 4 bits, and then with one product the bytes."""
    size = prims.absolute(prims.cast(x, dtypes.int64)) if x.dtype.kind == "i" else x
    bits, ones = prims.cast(size, dtypes.uint64), 2**64 - 1
    for width in 1, 2, 4:
        fields = ones // (2**width + 1)
        bits = (bits & fields) + ((bits >> width) & fields)
    return (bits * (ones // 255)) >> 56


def _next_after(x: Node, y: Node) -> Node:
    """A float16 moves by a little over half a step, which then rounds to its neighbour."""
    if x.dtype is not dtypes.float16:
        return rounding.nextafter(x, y)
    start = prims.minimum(prims.maximum(prims.cast(x, dtypes.float32), -(2.0**16)), 2.0**16)
    step = prims.maximum(prims.absolute(start) * (2.0**-11 + 2.0**-21), 2.0**-24)
    moved = prims.cast(start + prims.select(x < y, step, -step), x.dtype)
    moved = prims.select(prims.equal(moved, 0), prims.copysign(0, x), moved)
    return prims.select(classify.isnan(y), y, prims.select(prims.equal(x, y), x, moved))


def _spacing(x: Node) -> Node:
    """The step away from zero, though for float16 NumPy takes the one upwards."""
    is_upwards = prims.constant(True, dtypes.bool_) if x.dtype is dtypes.float16 else x >= 0
    step = _next_after(x, prims.select(is_upwards, math.inf, prims.constant(-math.inf, x.dtype))) - x
    return prims.select(classify.isfinite(x), step, math.nan)


def _frexp(x: Node) -> tuple[Node, Node]:
    """The exponent is read from the bits of a float64 that is scaled out of the subnormal range."""
    size = prims.absolute(prims.cast(prims.stop_gradient(x), dtypes.float64))
    is_small = size < 1
    field = prims.bitcast(prims.select(is_small, size * 2.0**64, size), dtypes.int64) >> 52
    exponent = prims.select((size > 0) & (size < math.inf), prims.select(is_small, field - 64, field) - 1022, 0)
    return _ldexp(x, -exponent), exponent


def _matmul(left: Node, right: Node) -> Node:
    """For bools it counts the pairs, and the cast that follows asks whether there are any."""
    return products.matmul(*(prims.cast(x, dtypes.int64) if x.dtype is dtypes.bool_ else x for x in (left, right)))


def _vecdot(left: Node, right: Node) -> Node:
    if not (left.ndim and right.ndim) or left.shape[-1] != right.shape[-1]:
        raise ValueError(f"the shapes are {left.shape} and {right.shape}. Pass vectors of one length.")
    terms = complex_numbers.conj(left) * right
    return prims.reshape(prims.reduce_sum(terms, [terms.ndim - 1]), terms.shape[:-1])


def _matvec(matrix: Node, vector: Node) -> Node:
    if matrix.ndim < 2 or not vector.ndim:
        raise ValueError(f"the shapes are {matrix.shape} and {vector.shape}. Pass a matrix and a vector.")
    product = _matmul(matrix, prims.reshape(vector, (*vector.shape, 1)))
    return prims.reshape(product, product.shape[:-1])


def _vecmat(vector: Node, matrix: Node) -> Node:
    order = [*range(matrix.ndim)]
    return _matvec(prims.transpose(matrix, order[:-2] + order[:-3:-1]), complex_numbers.conj(vector))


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
    **_named(rounding, "floor ceil trunc rint absolute fabs=absolute sign copysign heaviside gcd"),
    **_named(rounding, "floor_divide=floor_div remainder fmod"),
    **_named(logic, "logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert"),
    **_named(logic, "left_shift=bitwise_left_shift right_shift=bitwise_right_shift"),
    **_named(classify, "isnan isinf isfinite signbit"),
    **_named(combining, "fmax fmin xlogy"),
    **_named(special, "erfc erfinv gammaln=lgamma psi=digamma logit"),
    **_named(activation, "tanh expit=sigmoid"),
    "power": _power,
    "reciprocal": _reciprocal,
    "cbrt": _cube_root,
    "ndtr": _normal_distribution,
    "divmod": _divmod,
    "modf": _modf,
    "lcm": _least_common_multiple,
    "bitwise_count": _bit_count,
    "nextafter": _next_after,
    "spacing": _spacing,
    "frexp": _frexp,
    "ldexp": _ldexp,
    "positive": _same,
    "conjugate": complex_numbers.conj,
    "matmul": _matmul,
    "vecdot": _vecdot,
    "matvec": _matvec,
    "vecmat": _vecmat,
}
