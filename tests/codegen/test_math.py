"""The elementary functions against mpmath and NumPy, with and without a fused multiply-add."""

import importlib.util
import itertools
from pathlib import Path

import numpy as np
import pytest
import scipy.special

from tvmops.codegen.math import FUNCTIONS
from tvmops.runtime.cpu import runnable_isas

pytest.importorskip("mpmath")
_spec = importlib.util.spec_from_file_location("ulp_sweep", Path(__file__).parents[2] / "tools" / "ulp_sweep.py")
sweep = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sweep)

BEST = runnable_isas()[0]
ISAS = [BEST, *[isa for isa in runnable_isas() if BEST.has_fma and not isa.has_fma][-1:]]

pytestmark = pytest.mark.compiles
every_function = pytest.mark.parametrize("name", FUNCTIONS)
every_dtype = pytest.mark.parametrize("dtype", ["float32", "float64"])
every_isa = pytest.mark.parametrize("isa", ISAS, ids=lambda isa: isa.name)


def special_operands(name, dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.smallest_normal, 0.5, 1, 2, 2.5, 3, 2**info.nmant + 1, info.max, np.inf]
    values = np.array([np.nan, *sizes, *(-float(size) for size in sizes)], dtype)
    if name in sweep.BINARY:
        return list(np.array(list(itertools.product(values, values))).T)
    return [-abs(values) if name == "exp_nonpositive" else values]


def assert_same_bits(actual, expected):
    np.testing.assert_array_equal(actual, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))


@every_function
@every_dtype
@every_isa
def test_error_is_within_two_ulps(name, dtype, isa):
    assert sweep.sampled_error(name, dtype, isa, 30_000) <= (0 if name == "fmod" else 2)


@every_function
@every_dtype
@every_isa
def test_special_values_follow_ieee(name, dtype, isa):
    operands = special_operands(name, dtype)
    reference = getattr(scipy.special, name) if "erf" in name else getattr(np, sweep.NUMPY_NAMES.get(name, name))
    with np.errstate(all="ignore"):
        expected = reference(*(operand.astype("float64") for operand in operands)).astype(dtype)
    actual = sweep.vectorised(name, dtype, isa)(*operands)
    exact = ~np.isfinite(expected) | (expected == 0) | (abs(expected) == 1)
    assert_same_bits(actual[exact], expected[exact])
    info = np.finfo(dtype)
    np.testing.assert_allclose(actual, expected, rtol=4 * info.eps, atol=info.smallest_subnormal)


@every_function
@every_dtype
def test_bits_depend_on_neither_lane_count_nor_neighbours(name, dtype):
    pairs = zip(sweep.samples(name, dtype, 5000), special_operands(name, dtype))
    operands = [np.random.default_rng(0).permutation(np.concatenate(pair)) for pair in pairs]
    assert_same_bits(sweep.vectorised(name, dtype, BEST)(*operands), sweep.compiled(name, dtype, BEST, 1)(*operands))


@every_dtype
@every_isa
def test_exp_nonpositive_has_the_bits_of_exp(dtype, isa):
    (x,) = sweep.samples("exp_nonpositive", dtype, 30_000)
    assert_same_bits(sweep.vectorised("exp_nonpositive", dtype, isa)(x), sweep.vectorised("exp", dtype, isa)(x))


@every_dtype
@every_isa
def test_powers_that_are_floats_are_exact(dtype, isa):
    limit = 2 ** (np.finfo(dtype).nmant + 1)
    cases = [(x, y, x**y) for x in range(-300, 300) for y in range(54) if abs(x**y) <= limit]
    cases += [(x * x, 0.5, x) for x in range(4000)] + [(2, y, 2.0**y) for y in range(-149, 128)]
    x, y, expected = np.array(cases, dtype).T
    np.testing.assert_array_equal(sweep.vectorised("pow", dtype, isa)(x, y), expected)


@every_dtype
@every_isa
def test_whole_powers_of_two_and_ten_are_exact(dtype, isa):
    info = np.finfo(dtype)
    twos, tens = np.arange(info.minexp - info.nmant, info.maxexp), np.arange(11 if dtype == "float32" else 23)
    np.testing.assert_array_equal(sweep.vectorised("exp2", dtype, isa)(twos), np.ldexp(1.0, twos))
    np.testing.assert_array_equal(sweep.vectorised("log2", dtype, isa)(np.ldexp(1.0, twos)), twos)
    np.testing.assert_array_equal(sweep.vectorised("log10", dtype, isa)([float(10 ** int(n)) for n in tens]), tens)


@pytest.mark.parametrize(
    "measure", [sweep.swept_error, lambda name, isa, count: sweep.sampled_error(name, "float32", isa, count)]
)
def test_the_sweep_sees_an_error(monkeypatch, measure):
    atan = FUNCTIONS["atan"]
    monkeypatch.setattr(sweep, "compiled", sweep.compiled.__wrapped__)
    monkeypatch.setitem(FUNCTIONS, "atan", lambda x: atan(x) * (1 + 2.0**-20 if x.dtype == "float32" else 1))
    assert 8 < measure("atan", BEST, 10_007) < 19


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name not in sweep.BINARY])
@every_isa
def test_float32_error_is_within_two_ulps_across_the_range(name, isa):
    assert sweep.swept_error(name, isa, stride=61) <= 2
