"""Scalar operations give the CPU's bits. C++ has traps that LLVM has not: it promotes short integers, for one."""

import itertools

import numpy as np
import pytest

from tests.cuda.graphs import run
from tvmops import prims as p
from tvmops.compiler import targets
from tvmops.ir import dtypes

FLOATS = ("float32", "float64", "float16", "bfloat16")
REAL = [name for name, dtype in dtypes.BY_NAME.items() if not dtype.is_complex]  # kernels see no others
SOME = ("float32", "float64", "float16", "int8", "uint16", "int64", "bool")


def each_dtype(names):
    return pytest.mark.parametrize(
        "dtype", [pytest.param(name, marks=[pytest.mark.slow] * (name not in SOME)) for name in names]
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


def on_both(function, arrays):
    results = run(function, arrays), run(function, arrays, backend=targets.backend_for("CPU", 0, 0))
    return enumerate(zip(*results, strict=True))


def assert_same_bits(function, arrays):
    for number, (gpu, cpu) in on_both(function, arrays):
        with np.errstate(invalid="ignore"):
            both_nan = (gpu != gpu) & (cpu != cpu)  # processors differ in which NaN they make
        gpu, cpu = (x[~both_nan].view(f"u{x.itemsize}") for x in (gpu, cpu))
        np.testing.assert_array_equal(gpu, cpu, err_msg=f"result {number}")


@each_dtype(REAL)
def test_arithmetic(dtype):
    def function(x, y):
        results = [x * y + x, x - y < x, p.maximum(x + y, y), p.minimum(x, y), p.equal(x * y, x), p.absolute(x)]
        if x.dtype.kind != "b":
            results += p.div(x + y, y), p.floor_div(x, y), p.floor_mod(-x, y), p.rem(x, y)
        if x.dtype.is_integer:
            results += p.shift_right(p.shift_left(x, y), y), ~x < y, x ^ y, p.power(x, y)
        if x.dtype.is_float:
            results += p.sqrt(x), p.rint(x), p.floor(x), p.copysign(y, p.select(p.equal(x, x), x, 1)), x - x
        return tuple(results)

    assert_same_bits(function, every_pair(dtype))


@each_dtype(REAL)
def test_casts(dtype):
    others = [dtypes.named(other) for other in REAL if other != dtype]
    assert_same_bits(lambda x: tuple(p.cast(x, other) for other in others), every_pair(dtype)[:1])


@each_dtype(FLOATS)
def test_elementary_functions(dtype):
    exact = p.exp, p.expm1, p.log1p, p.tanh, p.erf, p.erfc, p.asin, p.acos, p.atan
    assert_same_bits(lambda x: tuple(each(x) for each in exact), every_pair(dtype)[:1])
    # For rare arguments these call the math library, and CUDA's is not the host's.
    for number, (gpu, cpu) in on_both(
        lambda x, y: (p.log(x), p.sin(x), p.cos(x), p.tan(x), p.atan2(x, y), p.power(x, y)), every_pair(dtype)
    ):
        tolerance = {"float64": 1e-14, "float32": 1e-6}.get(dtype, 1e-2)
        np.testing.assert_allclose(gpu.astype("d"), cpu.astype("d"), tolerance, 1e-44, err_msg=f"result {number}")
