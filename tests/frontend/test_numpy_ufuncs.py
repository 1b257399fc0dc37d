"""Every ufunc on every pair of dtypes and Python numbers, on edge values, against NumPy.

One jitted function holds all ufuncs for one pair. Each is traced, which shows its dtype or its error. Compiling costs
far more, so values are computed only by the first pair that leads NumPy to a loop, by pairs of one dtype, and for the
ufuncs in `ALWAYS_COMPUTED`.
"""

import functools
import itertools
import warnings

import numpy as np
import pytest
from scipy import special

import tvmops
from tests.numpy_values import COMPARISONS, DTYPES, EXACT_IF_REAL, EXACT_UFUNCS, assert_close, edge_values
from tvmops.numpy_code.by_value import IS_NUMPY_1
from tvmops.numpy_code.ufunc_table import UFUNCS

pytestmark = pytest.mark.skipif("2.0.0" <= np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="their edges differ")
NUMPYS = {each.__name__: each for each in vars(np).values() if isinstance(each, np.ufunc)}
SCIPYS = [getattr(special, name) for name in UFUNCS if not hasattr(np, name) and hasattr(special, name)]
POINTWISE = [each for each in (*NUMPYS.values(), *SCIPYS) if not each.signature and each is not np.isnat]
ALWAYS_COMPUTED = {np.add, np.logical_xor, *COMPARISONS}
ANY_COMPLEX = {np.isnan, np.isinf, np.isfinite, np.maximum, np.minimum, np.fmax, np.fmin}
BEYOND_64_BITS = [] if IS_NUMPY_1 else [-(2**63) - 1, 2**70]  # NumPy 1 makes arrays of objects for them
NUMBERS = {
    "bool": [True],
    "int": [0, -1, 2, 3, 200, -129, 2**53 + 1, 2**63, *BEYOND_64_BITS],
    "float": [0.1, 0.5, -1.0, 2.0, -0.0, 1e300, np.nan],
    "complex": [0.5 - 2j],
}


def loop_of(ufunc, kinds):
    kinds = [
        np.dtype(kind) if isinstance(kind, str) else np.dtype(bool) if kind is True else type(kind) for kind in kinds
    ]
    try:
        return ufunc.resolve_dtypes((*kinds, *[None] * ufunc.nout))
    except TypeError:
        return ()


def has_complex_loop(ufunc, kinds):
    return any(dtype.kind == "c" for dtype in loop_of(ufunc, kinds))


def is_ill_conditioned(ufunc, kinds):
    """A complex power loses digits in proportion to the logarithm of its result."""
    is_large = any(not isinstance(kind, str) and abs(kind) > 100 for kind in kinds)
    return is_large and ufunc in (np.power, np.float_power) and has_complex_loop(ufunc, kinds)


def values_for(ufunc, kinds, at):
    """The edge values of one operand, with 3 in place of those for which nothing is promised."""
    values, loop = edge_values(kinds[at]), loop_of(ufunc, kinds)
    is_left_out = False
    if has_complex_loop(ufunc, kinds) and ufunc not in EXACT_UFUNCS | ANY_COMPLEX:
        size = abs(values.astype(complex))
        is_left_out = ~(size < 8) | ((size < 1e-3) & (size > 0))  # infinities, and parts whose products overflow
    elif ufunc is np.power and at == 1 and loop[1].kind == "i":
        is_left_out = values < 0  # NumPy raises, which a kernel cannot
    elif ufunc is np.reciprocal and loop[0].kind in "iu":
        is_left_out = values == 0  # an infinity cast to an integer
    elif ufunc is special.gammaln and loop:
        is_left_out = np.isin(values.astype(float), [-np.inf, 5e-324])  # where SciPy's is not C's lgamma
    return np.where(is_left_out, values.dtype.type(3), values)


@functools.cache
def first_pairs(ufunc):
    """The pairs of dtypes for which `ufunc` is computed."""
    pairs = list(itertools.product(DTYPES, repeat=2))
    alike = [pair for pair in pairs if pair[0] == pair[1]]
    firsts = {loop_of(ufunc, pair): pair for pair in reversed(alike + pairs)}
    return {*pairs} if ufunc in ALWAYS_COMPUTED else {*alike, *firsts.values()}


def operands_of(ufunc, kinds):
    """An array for each dtype, laid out so that each value meets every other."""
    columns = [values_for(ufunc, kinds, at) if isinstance(kind, str) else kind for at, kind in enumerate(kinds)]
    if all(isinstance(kind, str) for kind in kinds):
        return [grid.ravel() for grid in np.meshgrid(*columns)]
    return columns


def outcome(ufunc, operands):
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results = ufunc(*operands)
    except (TypeError, ValueError, OverflowError) as error:
        return next(kind for kind in (TypeError, ValueError, OverflowError) if isinstance(error, kind))
    return results if isinstance(results, tuple) else (results,)


def described(results):
    return str(results if isinstance(results, type) else [(each.dtype, each.shape) for each in results])


def assert_same_values(ufunc, kinds, ours, theirs, operands):
    if has_complex_loop(ufunc, kinds):
        ulps = 0 if ufunc in EXACT_UFUNCS else 64
    else:
        ulps = 0 if ufunc in EXACT_UFUNCS | EXACT_IF_REAL else 64 if ufunc in SCIPYS else 4
    cancels = ufunc in (np.logaddexp, np.logaddexp2, special.gammaln, special.psi)  # near its zeros
    assert_close(ours, theirs, ulps, scale=float(cancels), operands=operands)


def check(kinds, is_computed=lambda ufunc: True):
    """`kinds` has a dtype or a Python number for each operand."""
    ufuncs = [each for each in POINTWISE if each.nin == len(kinds) and not is_ill_conditioned(each, kinds)]
    computed = [*map(is_computed, ufuncs)]
    arrays = {}  # equal operands are one argument

    def shared(x):
        return arrays.setdefault((x.dtype, x.tobytes()), x) if isinstance(x, np.ndarray) else x

    def all_ufuncs(*groups):
        outcomes = map(outcome, ufuncs, groups)
        return [(described(each), each if is_kept else ()) for each, is_kept in zip(outcomes, computed)]

    groups, faults = [[*map(shared, operands_of(ufunc, kinds))] for ufunc in ufuncs], []
    for ufunc, operands, (description, results) in zip(ufuncs, groups, tvmops.jit(all_ufuncs)(*groups)):
        expected = TypeError if ufunc in SCIPYS and has_complex_loop(ufunc, kinds) else outcome(ufunc, operands)
        try:
            assert description == described(expected), f"got {description}, and NumPy {described(expected)}"
            for ours, theirs in zip(results, expected) if isinstance(expected, tuple) else ():
                assert_same_values(ufunc, kinds, ours, theirs, operands)
        except AssertionError as error:
            faults.append(f"{ufunc.__name__} of {kinds}: {str(error).splitlines()[0]}")
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def sampled(cases, quick):
    return [pytest.param(*case, marks=() if case in quick else pytest.mark.slow) for case in cases]


@pytest.mark.parametrize("dtype", sampled([(dtype,) for dtype in DTYPES], {("i8",), ("f2",), ("?",), ("c8",)}))
def test_one_operand(dtype):
    check((dtype,))


QUICK_PAIRS = {("i8", "i8"), ("i8", "u8"), ("u8", "i1"), ("i1", "i1"), ("?", "?"), ("f4", "f4"), ("f2", "i4")}
QUICK_PAIRS |= {("u1", "i1"), ("i4", "f4"), ("c8", "f8"), ("u4", "i8"), ("?", "u2")}


@pytest.mark.parametrize("left, right", sampled(itertools.product(DTYPES, repeat=2), QUICK_PAIRS))
def test_two_arrays(left, right):
    check((left, right), lambda ufunc: (left, right) in first_pairs(ufunc))


@pytest.mark.parametrize("dtype, kind", sampled(itertools.product(DTYPES, NUMBERS), {("u1", "int"), ("i8", "bool")}))
def test_an_array_and_a_python_number(dtype, kind):
    """Numbers reach a kernel as arguments, so most of these share their kernels."""
    is_first = lambda ufunc: ufunc in ALWAYS_COMPUTED or kind == "int" or dtype[0] in "fc" or dtype == "i8"  # noqa: E731
    for number in NUMBERS[kind]:
        check((dtype, number), is_first)
        check((number, dtype), is_first)


def test_every_ufunc_of_numpy_is_traced():
    assert {*NUMPYS} - {*UFUNCS} == {"isnat"}  # which takes only dates
