"""Every scalar operation, and the values on which implementations of them differ."""

import itertools

import numpy as np
import pytest

from tvmops import prims as p
from tvmops.ir import dtypes

REAL = [name for name, dtype in dtypes.BY_NAME.items() if not dtype.is_complex]  # kernels see no others


def each_dtype(*usual, among=REAL):
    """Runs a test on the `usual` dtypes every time, and on the rest under `slow`."""
    return pytest.mark.parametrize(
        "dtype", [pytest.param(name, marks=[pytest.mark.slow] * (name not in usual)) for name in among]
    )


def every_pair(name):
    dtype = dtypes.named(name)
    if dtype.is_float:
        sizes = np.array([0, 1e-310, 1e-42, 1e-7, 0.1, 0.5, 1, 2.5, 3, 88, 300.7, 65520, 3e9, 1e30, np.inf, np.nan])
        values = np.concatenate([sizes, -sizes])
    else:
        low, high = dtypes.integer_range(dtype)
        values = np.array([x for x in (low, low + 1, -7, -1, 0, 1, 2, 5, 64, high - 1, high) if low <= x <= high], name)
    with np.errstate(all="ignore"):
        return [np.array(side).astype(dtypes.to_numpy(dtype)) for side in zip(*itertools.product(values, repeat=2))]


def arithmetic(x, y):
    results = [x * y + x, x - y < x, p.maximum(x + y, y), p.minimum(x, y), p.equal(x * y, x), p.absolute(x)]
    if x.dtype.kind != "b":
        results += p.div(x + y, y), p.floor_div(x, y), p.floor_mod(-x, y), p.rem(x, y)
    if x.dtype.is_integer:
        results += p.shift_right(p.shift_left(x, y), y), ~x < y, x ^ y, p.power(x, y)
    if x.dtype.is_float:
        results += p.sqrt(x), p.rint(x), p.floor(x), p.copysign(y, p.select(p.equal(x, x), x, 1)), x - x
    return tuple(results)


def identities(x, y):
    """What a simplifier that knows only exact arithmetic gets wrong."""
    results = [~(x < y), ~p.equal(x, y), x <= x, x * 0, x + 1 - 1, x + 1 < x, p.maximum(x, 0), ~(x < 0)]
    if x.dtype.kind != "b":
        results += p.div(x, 0), p.div(x, 3), p.div(x, x), p.floor_div(x, 7), p.floor_mod(x, 7), p.rem(x, 0)
    if x.dtype.is_float:
        results += x + 1e4 - 1e4, x * np.inf, x < np.inf, p.minimum(x, np.nan)
    return tuple(results)


def casts(x, y):
    return tuple(p.cast(x, dtypes.named(other)) for other in REAL if other != x.dtype.name)


def functions(x, y):
    if not x.dtype.is_float:
        return (p.gcd(x, y),) if x.dtype.is_integer else (x & y, x | y, x ^ y)
    names = "exp exp2 expm1 log log1p log2 log10 tanh erf erfc sin cos tan asin acos atan ceil trunc"
    return (*(getattr(p, name)(x) for name in names.split()), p.atan2(x, y), p.power(x, y), p.power(x, 3.0))


OPERATIONS = {family.__name__: family for family in (arithmetic, identities, casts, functions)}
