"""What the op table cannot reach: NaN, ties, zeros, empty inputs and the methods' other spellings."""

import numpy as np
import pytest

import tvmops
from tests.modes import Wrapped
from tvmops import Tensor, ops

NAN, INF = np.nan, np.inf
TWICE = Tensor([[0], [0], [1]])


def floats(*values):
    return Tensor(np.array(values, np.float32))


def assert_equal(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(result.asnumpy(), wanted, rtol=1e-6)


def test_nan_is_the_largest_value(mode):
    x = floats(1, NAN, 3, NAN, 0)
    assert_equal(Wrapped(ops.topk)(x, 3), ([NAN, NAN, 3], [1, 3, 2]))
    assert_equal(Wrapped(ops.cummax)(x, 0), ([1, NAN, NAN, NAN, NAN], [0, 1, 1, 3, 3]))
    assert_equal(Wrapped(ops.median)(x), (NAN, 1))
    assert_equal(Wrapped(ops.nanmedian)(x), (1, 0))
    assert_equal(Wrapped(ops.unique)(x), ([1, NAN, 3, NAN, 0], range(5)))


def test_a_long_running_sum_stays_accurate():
    assert ops.cumsum(Tensor(np.full(3_000_000, 0.1, np.float32)), 0)[-1].item() == pytest.approx(3e5, rel=1e-7)


def test_logcumsumexp_of_infinities():
    assert_equal([ops.logcumsumexp(floats(-INF, -INF, 500, 0, INF, 1), 0)], [[-INF, -INF, 500, 500, INF, INF]])


def test_empty_inputs(mode):
    nothing, no_ids = floats(), Tensor(np.zeros(0, np.int32))
    assert_equal(Wrapped(ops.unique)(nothing), ([], []))
    assert_equal([Wrapped(ops.bincount)(no_ids, None, 2)], [[0, 0]])
    assert_equal([Wrapped(ops.searchsorted)(nothing, floats(1))], [[0]])
    assert Wrapped(ops.repeat_interleave)(floats(1, 2), Tensor([0, 0])).shape == (0,)
    assert Wrapped(ops.masked_scatter)(nothing, nothing > 0, nothing).shape == (0,)


def test_a_segment_without_members_holds_the_extreme_of_its_dtype():
    for dtype in (np.float16, np.float32, np.float64, np.int8):
        limits = np.iinfo(dtype) if dtype is np.int8 else np.finfo(dtype)
        x, ids = Tensor(np.ones(1, dtype)), Tensor([0])
        assert ops.unsorted_segment_max(x, ids, 2).tolist() == [1, limits.min]
        assert ops.unsorted_segment_min(x, ids, 2).tolist() == [1, limits.max]


@pytest.mark.parametrize(
    "function, operands, expected",
    [
        (lambda x: ops.cumprod(x, 0), [(2, 0, 3, 0, 5)], [(1, 8, 0, 0, 0)]),
        (lambda x: ops.CumProd(reverse=True)(x, 0), [(3, 0, 2)], [(0, 8, 1)]),
        (lambda x: ops.cummax(x, 0)[0], [(1, 1, 0, 2)], [(1, 2, 0, 1)]),
        (lambda x: ops.Median(True)(x)[0], [(3, 2, 1, 2)], [(0, 0.5, 0, 0.5)]),
        (lambda x, u: ops.tensor_scatter_update(x, TWICE, u), [(1, 2, 3), (4, 5, 6)], [(0, 0, 1), (0, 1, 1)]),
        (lambda x, u: ops.tensor_scatter_mul(x, TWICE, u), [(2, 3, 4), (0, 5, 0)], [(0, 0, 1), (10, 0, 3)]),
        (lambda x, u: ops.tensor_scatter_max(x, TWICE, u), [(3, 2), (3, 1, 5)], [(0.5, 0), (0.5, 0, 1)]),
        (lambda x: ops.embedding(Tensor([0, 1, 1, -1]), x[:, None], 2), [(1, 2, 3)], [(1, 2, 0)]),
    ],
)
def test_gradients_at_zeros_and_ties(function, operands, expected):
    gradients = ops.GradOperation(get_all=True)(Wrapped(function))(*(floats(*values) for values in operands))
    assert_equal(gradients, expected)


def test_newer_keywords():
    x = Tensor([[3.0, 1.0], [2.0, 4.0]])
    assert x.sort(dim=0, stable=True)[0].tolist() == [[2, 1], [3, 4]]
    assert x.cumsum(dim=1).tolist() == [[3, 4], [2, 6]]
    assert x.median(dim=0, keepdim=True)[0].tolist() == [[2, 1]]
    assert x.gather(dim=1, index=Tensor([[1], [0]])).tolist() == [[1], [2]]
    assert x.index_add(0, Tensor([1]), x[:1], alpha=2).tolist() == [[3, 1], [8, 6]]
    assert x.scatter_(dim=0, index=Tensor([[1, 0]]), value=2, reduce="multiply") is x
    assert x.tolist() == [[3, 2], [4, 4]]
    assert [each.tolist() for each in (x > 3).nonzero(as_tuple=True)] == [[1, 1], [0, 1]]


def test_scatters_into_a_parameter_follow_program_order(mode):
    table = tvmops.Parameter(floats(1, 2, 3))

    def step(ids, updates):
        before = table * 1
        ops.scatter_add(table, ids, updates)
        between = ops.scatter_mul(table, ids, updates)
        ops.scatter_update(table, ids[:1], before[2:])
        return before, between

    assert_equal(Wrapped(step)(Tensor([0, 1]), floats(2, 3)), ([1, 2, 3], [6, 15, 3]))
    assert table.tolist() == [3, 15, 3]
