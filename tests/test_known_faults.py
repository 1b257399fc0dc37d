"""Inputs that other tensor compilers, or TVM's defaults, get wrong. Each runs in every mode and on both devices."""

import numpy as np
import pytest

import tvmops
from tests.modes import Wrapped
from tests.op_table.row import FLOATS, INTEGERS, SIGNED, numpy_dtype
from tests.op_table.run import widened
from tvmops import Parameter, Tensor, ops

pytestmark = pytest.mark.usefixtures("mode", "device")
NAN, INF = np.nan, np.inf


def some(dtypes):
    """Every dtype, of which only the first is not slow."""
    return pytest.mark.parametrize("dtype", [dtypes[0], *(pytest.param(t, marks=pytest.mark.slow) for t in dtypes[1:])])


def run(function, *values, dtype="float32"):
    """Each of `values` is repeated along a new first axis, so that vectors and their tails both get every case."""
    arrays = [np.array(each, numpy_dtype(dtype)) for each in values]
    results = Wrapped(function)(*(Tensor(np.stack([array] * 13)) for array in arrays))
    found = [widened(result.asnumpy()) for result in (results if isinstance(results, tuple) else [results])]
    for result in found:
        np.testing.assert_array_equal(result, np.broadcast_to(result[0], result.shape))
    return [result[0] for result in found]


def same(actual, *expected):
    for ours, right in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(ours, np.array(right, ours.dtype))


@some(FLOATS)
def test_nothing_is_folded_or_contracted(dtype):
    def identities(x):
        return x * 0, x - x, x / x, (x + 4096) - 4096, x == x, x != x, ~(x < 1), x / 0

    tiny = 2.0**-45 if dtype == "float64" else 2.0**-14
    same(
        run(identities, [1, INF, NAN, 0, tiny], dtype=dtype),
        [0, NAN, NAN, 0, 0],
        [0, NAN, NAN, 0, 0],
        [1, NAN, NAN, NAN, 1],
        [1 if dtype in FLOATS[:2] else 0, INF, NAN, 0, 0],
        [1, 1, 0, 1, 1],
        [0, 0, 1, 0, 0],
        [1, 1, 1, 0, 0],
        [INF, INF, NAN, NAN, INF],
    )
    scale = 6e4 if dtype == "float16" else 1e14
    same(run(lambda x: ops.softmax(x * scale), [0.1, 0.7, 0.3], dtype=dtype), [0, 1, 0])


@some(FLOATS)
def test_nan_and_infinities_in_extremes(dtype):
    same(
        run(lambda x, y: (ops.maximum(x, y), ops.minimum(x, y), ops.relu(x)), [NAN, 1], [1, NAN], dtype=dtype),
        [NAN] * 2,
        [NAN] * 2,
        [NAN, 1],
    )
    rows = [[3, NAN, 9], [-INF] * 3, [INF] * 3]
    extremes = run(
        lambda x: (ops.amax(x, -1), ops.amin(x, -1), ops.argmax(x, -1), ops.argmin(x, -1)), rows, dtype=dtype
    )
    same(extremes, [NAN, -INF, INF], [NAN, -INF, INF], [1, 0, 0], [1, 0, 0])


@some(FLOATS)
def test_empty_reductions(dtype):
    same(run(lambda x: (x.sum((1, 2)), x.mean((1, 2)), x.sum(1)), np.zeros((0, 5)), dtype=dtype), 0, NAN, [0] * 5)


@some(FLOATS)
@pytest.mark.parametrize("shape, axis", [((-1,), 0), ((2, -1), 1), ((-1, 2), 0), ((-1, 40), 0), ((10, 2, -1), (0, 2))])
def test_long_sums(dtype, shape, axis, device):
    values = np.full(10**7 if device == "CPU" else 10**5, 0.1, numpy_dtype(dtype)).reshape(shape)
    wide = "float32" if dtype == "float16" else dtype  # the sum itself is beyond float16
    mean, total = Wrapped(lambda x: (x.mean(axis), x.astype(wide).sum(axis)))(Tensor(values))
    tolerance = {"float64": 1e-11, "bfloat16": 4e-3}.get(dtype, 1e-6)
    np.testing.assert_allclose(widened(mean.asnumpy()), float(values.flat[0]), tolerance)
    np.testing.assert_allclose(widened(total.asnumpy()), float(values.flat[0]) * values.size / total.size, tolerance)


@some(FLOATS[:2])
@pytest.mark.parametrize("shape, axis", [((4000,), 0), ((4, 1000), 1), ((1000, 40), 0), ((1000, 4), 1)])
def test_statistics_neither_cancel_nor_overflow(dtype, shape, axis):
    steps = np.random.default_rng(0).integers(-8, 8, shape)
    statistics = Wrapped(lambda x: (x.mean(axis), ops.var(x, axis), ops.std(x, axis)))
    _, variance, _ = statistics(Tensor((steps + {"float32": 1e6, "float64": 1e11}[dtype]).astype(dtype)))
    np.testing.assert_allclose(variance.asnumpy(), steps.var(axis), 1e-6)
    unit = 2.0 ** (np.finfo(dtype).maxexp - 5)
    mean, _, deviation = statistics(Tensor(((steps + 16) * unit).astype(dtype)))
    np.testing.assert_allclose(mean.asnumpy() / unit, steps.mean(axis) + 16, 1e-6)
    np.testing.assert_allclose(deviation.asnumpy() / unit, steps.std(axis), 1e-6)


def test_casts_round():
    def casts(x):
        return x.half().float(), x.bfloat16().float(), x.bool(), (x[:, :1] * -100).astype(tvmops.int8)

    same(run(casts, [1.0001, 70000, NAN]), [1, INF, NAN], [1, 70144, NAN], [1, 1, 1], [-100])


def test_small_and_large_arguments():
    tanh, both = run(lambda x: (ops.tanh(x), ops.logaddexp(x, x)), [1e-8, 100])
    np.testing.assert_allclose([*tanh, both[1]], [1e-8, 1, 100 + np.log(2)], 2e-7)


@some(SIGNED)
def test_integer_division_never_traps(dtype):
    low = np.iinfo(dtype).min
    results = run(
        lambda x, y: (x % y, x // y, ops.fmod(x, y), ops.RealDiv()(x, y)), [9, -5, low], [0, 3, -1], dtype=dtype
    )
    same(results, [0, 1, 0], [0, -2, low], [0, -2, 0], [0, -1, low])


@some(INTEGERS)
def test_integers_wrap(dtype):
    x = np.array([np.iinfo(dtype).max, np.iinfo(dtype).min, 3], dtype)
    results = run(lambda x: (x + 1 > x, x * x, -x, x**3, (x * 2) // 2, ops.reduce_sum(x + x, -1)), x, dtype=dtype)
    same(results, x + 1 > x, x * x, -x, x**3, (x * 2) // 2, (x + x).sum(dtype=dtype))


def test_what_tvm_cannot_compile_by_itself():
    same(run(lambda x, y: (x + y, x * y, x != y), [0, 1, 1], [0, 0, 1], dtype="bool"), [0, 1, 1], [0, 0, 1], [0, 1, 0])
    same(run(lambda x: (x // 2, ops.sinh(x * 0), ops.erf(x * 9)), [-3, 5], dtype="float16"), [-2, 2], [0, 0], [-1, 1])


@pytest.mark.parametrize("shape", [(1000,), (64, 64)])
def test_assignment_reads_the_old_values(shape):
    values = np.arange(1, np.prod(shape) + 1, dtype=np.float32).reshape(shape)
    for change in lambda p: p + p[::-1], lambda p: p.T * 2, lambda p: p - p.sum(0), lambda p: p + p[0]:
        parameter = Parameter(values)
        Wrapped(lambda: ops.assign(parameter, change(parameter)))()  # noqa: B023
        np.testing.assert_array_equal(parameter.asnumpy(), change(values))


def test_results_keep_their_values():
    net = Wrapped(lambda x: x * 2 + 1)
    for size in 3, 70_000:
        results = [net(Tensor(np.full(size, number, np.float32))) for number in range(3)]
        assert [set(result.tolist()) for result in results] == [{1}, {3}, {5}]


def test_strided_argument_and_index_out_of_range():
    view = np.arange(6, dtype=np.float32).reshape(3, 2)[::-1, 0]
    assert Wrapped(lambda x: x - 0.25)(Tensor(view)).tolist() == [3.75, 1.75, -0.25]
    with pytest.raises(IndexError, match="index 1000000000 is out of range"):
        Wrapped(lambda x, i: ops.gather(x, i, 0) + 1)(Tensor(view), Tensor([0, 10**9])).asnumpy()


def test_gradient_of_a_broadcast_operand():
    h = Tensor([[1.0, 2.0], [3.0, 4.0]])
    assert tvmops.grad(Wrapped(lambda m: (h * m).sum()))(Tensor([[5.0], [6.0]])).tolist() == [[3], [7]]


def test_forty_doublings():
    def doubled(y):
        for _ in range(40):
            y = y + y
        return y

    same(run(doubled, [1, -3]), [2.0**40, -3 * 2.0**40])


@some(FLOATS)
@pytest.mark.parametrize("low, high", [(0.0, 0.1), (-0.3, 0.7), (0.1, 0.9)])
def test_a_histogram_counts_the_elements_that_equal_its_bounds(low, high, dtype):
    x = Tensor(np.array([low, high], numpy_dtype(dtype)))
    assert Wrapped(lambda x: ops.histc(x, 3, low, high))(x).tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    "values, bounds, counts",
    [
        ([-3e38, 0, 3e38], (-3e38, 3e38), [1, 1, 1]),
        ([0, 3e38], (0.0, 6e38), [1, 1, 0]),
        ([1e10, 1e10], (0.0, 0.0), [0, 2, 0]),
    ],
)
def test_a_histogram_whose_width_float32_cannot_hold(values, bounds, counts):
    assert Wrapped(lambda x: ops.histc(x, 3, *bounds))(Tensor(np.float32(values))).tolist() == counts
