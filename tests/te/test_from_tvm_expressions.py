"""What TVM's nodes, intrinsics and reducers mean in an op from `te.from_tvm`."""

import ml_dtypes
import numpy as np
import pytest
import scipy.special

import tvmops
from tests.te.topi_cases import topi, tvm
from tvmops import Tensor
from tvmops.te import from_tvm

te, tirx = tvm.te, tvm.tirx
ROWS = np.random.default_rng(0).standard_normal((5, 11)).astype(np.float32)


def each(*functions):
    """An op with one result for each function of elements."""
    return from_tvm(lambda *xs: te.compute(xs[0].shape, lambda i: tuple(f(*(x(i) for x in xs)) for f in functions)))


def over_rows(body, columns=lambda i: (0, 11)):
    """An op whose result for row `i` is `body(x, i, k)`, with `k` a reduction axis."""
    return from_tvm(lambda x: te.compute((x.shape[0],), lambda i: body(x, i, te.reduce_axis(columns(i)))))


def assert_close(found, expected):
    for tensor, array in zip(found, expected, strict=True) if isinstance(found, tuple) else [(found, expected)]:
        assert tensor.shape == np.shape(array)
        np.testing.assert_allclose(tensor.asnumpy(), array, rtol=1e-5, atol=1e-6)


def assert_same(found, expected):
    assert [tensor.tolist() for tensor in found] == [np.asarray(array).tolist() for array in expected]


UNARY = {
    **{name: getattr(np, name) for name in ("exp", "exp2", "log", "log2", "log10", "log1p", "sqrt", "abs")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "ceil", "trunc")},
    **{"a" + name: getattr(np, "arc" + name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{"round": np.rint, "nearbyint": np.rint, "erf": scipy.special.erf, "sigmoid": scipy.special.expit},
    **{"isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite},
    "exp10": lambda x: 10**x,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}


@pytest.mark.parametrize("names", [[*UNARY][start::4] for start in range(4)], ids="-".join)
def test_math_intrinsics(names):
    x = np.float32([-2.5, -0.5, 0.25, 0.5, 1.5, 2.5, np.inf, np.nan])
    with np.errstate(all="ignore"):
        assert_close(each(*(getattr(tirx, name) for name in names))(x), [UNARY[name](np.float64(x)) for name in names])


def test_math_intrinsics_of_two_operands():
    x, y = np.float32([7.5, -7.5, 0.5]), np.float32([2, 2, -3])
    found = each(tirx.atan2, tirx.hypot, tirx.copysign, tirx.nextafter, tirx.ldexp, tirx.power, tirx.fmod)(x, y)
    expected = np.arctan2(x, y), np.hypot(x, y), np.copysign(x, y), np.nextafter(x, y), x * 2**y, x**y, np.fmod(x, y)
    assert_close(found, expected)


def test_truncating_and_flooring_division():
    x, y = np.int32([7, -7, 7, -7]), np.int32([2, 2, -2, -2])
    found = each(te.truncdiv, te.truncmod, te.floordiv, te.floormod)(x, y)
    assert_same(found, [[3, -3, -3, 3], np.fmod(x, y), x // y, x % y])


def test_an_index_that_can_be_negative_truncates_too():
    op = from_tvm(lambda x: te.compute((8,), lambda i: x[te.truncdiv(i - 4, 2) + 2]))
    assert op(np.arange(5)).tolist() == [0, 1, 1, 2, 2, 2, 3, 3]


def test_integers_keep_their_width():
    x = np.int32([70_000, -3])
    found = each(lambda a: a * a, lambda a: a.astype("int64") * a, lambda a: a.astype("int8"))(x)
    assert [tensor.dtype for tensor in found] == [tvmops.int32, tvmops.int64, tvmops.int8]
    assert_same(found, [x * x, np.int64(x) * x, x.astype(np.int8)])
    assert from_tvm(lambda: te.compute((3,), lambda i: i * 2_000_000_000))().tolist() == [0, 2_000_000_000, -294967296]


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64"])
def test_bit_operations(dtype):
    x, bits = np.array([0, 1, -1, 90, -77]).astype(dtype), 8 * np.dtype(dtype).itemsize
    y, patterns = np.array([0, 3, 1, 2, 5], dtype), [int(each) % (1 << bits) for each in x]
    found = each(lambda a, b: (a << b) ^ (a >> b), lambda a, b: ~a & b | a, lambda a, b: tirx.popcount(a))(x, y)
    assert_same(found, [(x << y) ^ (x >> y), ~x & y | x, [each.bit_count() for each in patterns]])
    assert each(tirx.clz)(x).tolist() == [bits - each.bit_length() for each in patterns]


def test_fixed_point_products_round_halves_up():
    x = np.int32([-10, -6, 6, 10, 1001])
    assert from_tvm(topi.fixed_point_multiply)(x, 3 << 29, -1).tolist() == np.floor(x * 0.375 + 0.5).tolist()


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32])
def test_reinterpret(dtype):
    integer = np.dtype(f"int{8 * np.dtype(dtype).itemsize}")
    x = np.array([0, -0.0, 1.5, -3e-6, 6e4, np.inf, -np.inf], dtype)
    reinterpret = from_tvm(topi.reinterpret)
    assert reinterpret(x, integer.name).tolist() == x.view(integer).tolist()
    assert reinterpret(x.view(integer), np.dtype(dtype).name).asnumpy().tobytes() == x.tobytes()


def test_let_select_and_casts():
    def squared_twice(a):
        square = tirx.Var("square", "float32")
        return tirx.Let(square, a * a, tirx.Select(tirx.likely(a != 2), square * square, -square))

    found = each(squared_twice, lambda a: a.astype("int32"), lambda a: a.astype("bool"))(np.float32([2, -1.5, 0]))
    assert_same(found, [[-4, 5.0625, 0], [2, -1, 0], [True, True, False]])


def test_shared_subexpressions_are_translated_once():
    def chain(a):
        for _ in range(40):
            bound = tirx.Var("bound", "float32")
            a = tirx.Let(bound, a, te.if_then_else(bound > 1, bound * 0.5, bound + bound))
        return a

    assert each(chain)(np.float32([3, 1])).tolist() == [0.75, 1]


def test_reductions_with_conditions_starts_and_ranges():
    x, lower = np.float64(ROWS), np.tri(5, 11, dtype=bool)
    assert_close(over_rows(lambda x, i, k: te.sum(x[i, k] * x[0, k], k, where=k <= i))(ROWS), (x * x[0] * lower).sum(1))
    assert_close(over_rows(lambda x, i, k: te.max(x[i, k], k, init=x(0, i)))(ROWS), np.maximum(x.max(1), x[0, :5]))
    assert_close(over_rows(lambda x, i, k: te.sum(x[i, k] * k, k), lambda i: (2, 7))(ROWS), x[:, 2:7] @ range(2, 7))
    assert_close(
        over_rows(lambda x, i, k: te.sum(x[0, k], k), lambda i: (i, 2 * i))(ROWS),
        [x[0, i : 2 * i].sum() for i in range(5)],
    )
    assert_close(over_rows(lambda x, i, k: te.sum(x[i, 0] * x[i, 1], k))(ROWS), 11 * x[:, 0] * x[:, 1])


def test_a_reduction_of_nothing_gives_its_identity():
    assert from_tvm(topi.prod)(np.zeros((2, 0), np.float32), 1).tolist() == [1, 1]
    assert over_rows(lambda x, i, k: te.max(x[i, k], k, where=k < i))(ROWS)[0].item() == np.finfo(np.float32).min


def test_extremes_keep_infinities_and_nans():
    x = np.float32([[-np.inf, -np.inf, -np.inf], [1, np.nan, 2]])
    assert_close(from_tvm(lambda x: (topi.max(x, 1), topi.argmax(x, 1)))(x), [[-np.inf, np.nan], [0, 1]])


def reducer(combine, *identity):
    def start(*types):
        values = tuple(map(tirx.const, identity, types))
        return values if len(values) > 1 else values[0]

    return te.comm_reducer(combine, start)


def test_custom_reducers():
    larger = reducer(lambda a, b: tirx.Select(a < b, b, a), 1.25)
    assert_close(over_rows(lambda x, i, k: larger(x(i, k), k))(ROWS), ROWS.max(1, initial=1.25))
    parity, numbers = reducer(lambda a, b: a ^ b, 0), np.arange(55, dtype=np.int32).reshape(5, 11) ** 3
    assert over_rows(lambda x, i, k: parity(x(i, k), k))(numbers).tolist() == np.bitwise_xor.reduce(numbers, 1).tolist()
    sums = reducer(lambda a, b: (a[0] + b[0], te.min(a[1], b[1])), 0.0, 9.0)
    assert_close(over_rows(lambda x, i, k: sums((x(i, k), x(i, k)), k))(ROWS), [ROWS.sum(1), ROWS.min(1)])


def test_a_custom_argmax_keeps_its_own_tie():
    first = reducer(lambda a, b: [tirx.Select(a[1] >= b[1], a[at], b[at]) for at in (0, 1)], -1, -1e30)
    x = np.rint(ROWS)
    assert_same(over_rows(lambda x, i, k: first((k.var, x(i, k)), k))(x), [x.argmax(1), x.max(1)])


def test_a_reducer_whose_parts_depend_on_each_other():
    def merged(a, b):
        count = a[0] + b[0]
        return count, a[1] + (b[1] - a[1]) * b[0] / count

    mean = reducer(merged, 0.0, 0.0)
    op = over_rows(lambda x, i, k: mean((tirx.const(1.0), x(i, k)), k, where=k > i))
    upper = ~np.tri(5, 11, dtype=bool)
    assert_close(op(ROWS), [upper.sum(1), ROWS.mean(1, where=upper)])
    assert_close(tvmops.jit(tvmops.grad(lambda x: op(x)[1].sum()))(Tensor(ROWS)), upper / upper.sum(1, keepdims=True))


def test_a_guarded_read_may_lie_outside():
    def stencil(x):
        return te.compute(
            x.shape, lambda i: x[i] + te.if_then_else(i > 0, x[i - 1], 0.0) + tirx.Select(i < 2, x(i * i * 3), 9.0)
        )

    assert from_tvm(stencil)(np.float32([1, 2, 4, 8])).tolist() == [2, 11, 15, 21]


def test_an_index_from_a_tensor_is_checked_only_where_it_is_read():
    x = np.float32([1, 2, 4])
    lookup = from_tvm(lambda x, at: te.compute(at.shape, lambda i: te.if_then_else(at[i] >= 0, x[at[i]], -1.0)))
    assert lookup(x, np.int32([2, -100])).tolist() == [4, -1]
    with pytest.raises(IndexError, match="index 3 is out of range"):
        lookup(x, np.int32([3, -100]))

    def twice(x, at):
        return te.compute(at.shape, lambda i: sum(te.if_then_else(at[i] == k, x[at[i]] * k, 0.0) for k in (1, 2)))

    assert from_tvm(twice)(x, np.int32([1, 2, 50])).tolist() == [2, 8, 0]


def test_the_branch_that_is_not_taken_does_not_spoil_the_gradient():
    root = each(lambda a: te.if_then_else(a > 0, te.sqrt(a), a))
    assert tvmops.jit(tvmops.grad(lambda x: root(x).sum()))(Tensor([4.0, 0.0, -1.0])).tolist() == [0.25, 1, 1]


def random_index(rng, rank, depth=2):
    """A function of indices, which works on TVM's and on NumPy's."""
    axis, number = int(rng.integers(rank)), int(rng.choice([1, 2, 2, 3, 4]))
    if not depth:
        return lambda at: at[axis]
    left, right = (random_index(rng, rank, rng.integers(depth)) for _ in range(2))
    forms = [
        lambda at: left(at) * number + right(at),
        lambda at: left(at) - right(at) + number,
        lambda at: left(at) // number,
        lambda at: left(at) % number,
        lambda at: number - left(at),
        left,
    ]
    return forms[rng.integers(len(forms))]


@pytest.mark.parametrize(
    "seed", [*range(41, 46), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(46, 120))]
)
def test_random_guarded_reads_and_their_gradients(seed):
    rng = np.random.default_rng(seed)
    extents, is_summed = rng.choice([1, 2, 3, 4, 6, 8], 3).tolist(), seed % 2
    x, indices = rng.standard_normal(rng.integers(3, 12, 2)), [random_index(rng, 3, 3) for _ in range(2)]

    def compute(x):
        def element(*at):
            row, column = (index([each + 0 for each in at]) for index in indices)
            inside = te.all(row >= 0, row < x.shape[0], column >= 0, column < x.shape[1])
            return te.if_then_else(inside, x(row, column), tirx.const(0, "float64"))

        k = te.reduce_axis((0, extents[2]))
        if is_summed:
            return te.compute(extents[:2], lambda i, j: te.sum(element(i, j, k.var), k))
        return te.compute(extents, element)

    places = np.array([index(np.indices(extents)) for index in indices])
    inside = np.all([(place >= 0) & (place < size) for place, size in zip(places, x.shape)], 0)
    expected, slopes = np.zeros(extents), np.zeros(x.shape)
    expected[inside] = x[tuple(places[:, inside])]
    expected = expected.sum(2, keepdims=True) if is_summed else expected
    np.add.at(slopes, tuple(places[:, inside]), np.broadcast_to(2 * expected, extents)[inside])
    op = from_tvm(compute)
    found = tvmops.jit(lambda x: (op(x), tvmops.grad(lambda x: (op(x) * op(x)).sum())(x)))(Tensor(x))
    assert_close(found, [expected[..., 0] if is_summed else expected, slopes])
