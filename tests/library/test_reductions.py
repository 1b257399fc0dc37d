"""What the op table's random samples do not reach: extreme magnitudes, ties, NaN and zeros."""

import numpy as np
import pytest

import tvmops
from tvmops import Tensor, ops

SCALES = [("float16", 9e3), ("float32", 5e37), ("float32", 1e-36), ("float64", 3e307), ("float64", 1e-300)]
PATTERN = np.array([3.0, -4.0, 1.0, 0.0])


@pytest.mark.parametrize(("dtype", "scale"), SCALES)
@pytest.mark.parametrize(
    ("function", "unscaled"),
    [
        (ops.norm, np.linalg.norm(PATTERN)),
        (lambda x: ops.norm(x, 3), np.linalg.norm(PATTERN, 3)),
        (ops.std, PATTERN.std()),
        (lambda x: ops.cdist(x[None], ops.zeros_like(x)[None]), np.linalg.norm(PATTERN)),
    ],
    ids=["norm", "3-norm", "std", "cdist"],
)
def test_a_result_that_fits_is_reached_without_overflow_or_underflow(function, unscaled, dtype, scale):
    result = function(Tensor((PATTERN * scale).astype(dtype))).item()
    assert result == pytest.approx(unscaled * scale, rel=4 * float(np.finfo(dtype).eps), abs=0)


def test_a_variance_fits_although_the_sum_of_squares_does_not():
    assert ops.var(Tensor(np.tile([1e154, -1e154], 8))).item() == pytest.approx(1e308)


@pytest.mark.parametrize(("dtype", "mean"), [("float32", 2.0**23), ("float64", 2.0**50)])
def test_a_large_mean_does_not_cancel_the_variance(dtype, mean):
    assert ops.var(Tensor((PATTERN + mean).astype(dtype))).item() == PATTERN.var()


@pytest.mark.parametrize("order", [2, 3, np.inf])
def test_norms_pass_on_infinity_and_nan(order):
    rows = np.array([[1, np.inf], [np.nan, 1], [0, 0]])
    np.testing.assert_array_equal(ops.norm(Tensor(rows), order, 1).asnumpy(), [np.inf, np.nan, 0])


@pytest.mark.parametrize("function", [ops.norm, lambda x: ops.norm(x, 0.5), ops.std], ids=["norm", "root norm", "std"])
def test_the_gradient_at_zero_is_zero(function):
    assert tvmops.grad(function)(ops.zeros(4)).tolist() == [0] * 4


def test_logsumexp_of_infinities_and_of_nothing():
    rows = Tensor([[-np.inf, -np.inf], [np.inf, 1.0], [-np.inf, 2.0]])
    assert ops.logsumexp(rows, 1).tolist() == [-np.inf, np.inf, 2]
    assert ops.logsumexp(ops.zeros((2, 0)), 1).tolist() == [-np.inf] * 2


def test_nansum_and_nanmean_skip_nan():
    rows = Tensor([[1.0, np.nan, 5.0], [np.nan] * 3])
    assert rows.nansum(1).tolist() == [6, 0]
    np.testing.assert_array_equal(rows.nanmean(1).asnumpy(), [3, np.nan])


def test_max_gives_the_gradient_to_the_first_tie_and_amax_shares_it():
    x = Tensor([1.0, 5.0, 5.0])
    assert tvmops.grad(lambda x: ops.max(x, 0)[0])(x).tolist() == [0, 1, 0]
    assert tvmops.grad(ops.amax)(x).tolist() == [0, 0.5, 0.5]


def test_the_spellings_of_tensor_max():
    x = Tensor([[1.0, 7.0], [5.0, 2.0]])
    for pair in (x.max(1), x.max(dim=1), x.max(axis=1, return_indices=True)):
        assert [each.tolist() for each in pair] == [[7, 5], [1, 0]]
    assert x.max(axis=1).tolist() == [7, 5]
    assert x.max(1, keepdims=True).tolist() == [[7], [5]]
    assert x.max().item() == x.max((0, 1)).item() == 7
    assert [each.item() for each in ops.max(x)] == [7, 0]


def test_the_spellings_of_tensor_sum_and_var():
    x = Tensor([[1.0, 7.0], [5.0, 3.0]])
    assert x.sum(1, True).tolist() == x.sum(dim=1, keepdim=True).tolist() == [[8], [8]]
    assert x.sum(0, tvmops.int32, initial=2).tolist() == [8, 12]
    assert x.var(1).tolist() == x.var(dim=1, correction=0).tolist() == [9, 1]
    assert x.var(1, keepdim=True).tolist() == x.var(1, 1, True).tolist() == [[18], [2]]
    with pytest.raises(TypeError, match="unexpected keyword argument 'dim'"):
        x.sum(axis=0, dim=1)
