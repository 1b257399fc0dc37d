"""Scalar operations give the CPU's bits. C++ has traps that LLVM has not: it promotes short integers, for one."""

import numpy as np

from tests.cuda.graphs import run
from tests.edges import arithmetic, casts, each_dtype, every_pair
from tvmops import prims as p
from tvmops.compiler import targets

FLOATS = ("float32", "float64", "float16", "bfloat16")
SOME = ("float32", "float64", "float16", "int8", "uint16", "int64", "bool")


def on_both(function, arrays):
    results = run(function, arrays), run(function, arrays, backend=targets.backend_for("CPU", 0, 0))
    return enumerate(zip(*results, strict=True))


def assert_same_bits(function, arrays):
    for number, (gpu, cpu) in on_both(function, arrays):
        with np.errstate(invalid="ignore"):
            both_nan = (gpu != gpu) & (cpu != cpu)  # processors differ in which NaN they make
        gpu, cpu = (x[~both_nan].view(f"u{x.itemsize}") for x in (gpu, cpu))
        np.testing.assert_array_equal(gpu, cpu, err_msg=f"result {number}")


@each_dtype(*SOME)
def test_arithmetic(dtype):
    assert_same_bits(arithmetic, every_pair(dtype))


@each_dtype(*SOME)
def test_casts(dtype):
    assert_same_bits(casts, every_pair(dtype))


@each_dtype(*SOME, among=FLOATS)
def test_elementary_functions(dtype):
    exact = p.exp, p.expm1, p.log1p, p.tanh, p.erf, p.erfc, p.asin, p.acos, p.atan
    assert_same_bits(lambda x: tuple(each(x) for each in exact), every_pair(dtype)[:1])
    # For rare arguments these call the math library, and CUDA's is not the host's.
    for number, (gpu, cpu) in on_both(
        lambda x, y: (p.log(x), p.sin(x), p.cos(x), p.tan(x), p.atan2(x, y), p.power(x, y)), every_pair(dtype)
    ):
        tolerance = {"float64": 1e-14, "float32": 1e-6}.get(dtype, 1e-2)
        np.testing.assert_allclose(gpu.astype("d"), cpu.astype("d"), tolerance, 1e-44, err_msg=f"result {number}")
