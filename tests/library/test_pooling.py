"""Pooling and its gradients at sizes where kernels are unrolled, and on ties, infinities and NaN."""

import numpy as np
import pytest

import tvmops
from tests.op_table.contractions import avg_pool, avg_pool_gradient, max_pool, max_pool_gradient
from tvmops import Tensor, ops


@pytest.mark.parametrize(
    "given",
    [
        {"kernel_size": 2, "strides": 2, "pad_mode": "valid"},
        {"kernel_size": 3, "strides": 2, "pad_mode": "same"},
        {"kernel_size": (2, 5), "strides": (3, 1), "pad_mode": "same"},
    ],
)
@pytest.mark.parametrize(
    ("kind", "forward", "backward"),
    [(ops.MaxPool, max_pool(2), max_pool_gradient), (ops.AvgPool, avg_pool(2, False), avg_pool_gradient)],
    ids=["max", "average"],
)
def test_values_and_gradients(graph_mode, kind, forward, backward, given):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 4, (2, 3, 21, 37)).astype(np.float32)  # most windows have a tie
    y = forward(x, **given)
    dy = rng.standard_normal(y.shape, np.float32)
    pool = kind(**given)
    np.testing.assert_allclose(pool(Tensor(x)).asnumpy(), y, 1e-6)
    dx = tvmops.jit(tvmops.grad(lambda x, dy: pool(x) * dy))(Tensor(x), Tensor(dy))
    np.testing.assert_allclose(dx.asnumpy(), backward(x, y, dy, **given), 1e-5, 1e-6)


def test_the_argmax_is_the_first_nan_and_never_the_padding():
    x = np.array([[[[-np.inf, 9, np.nan], [1, np.nan, 2], [3, np.nan, np.nan]]]], np.float32)
    largest, positions = ops.max_pool2d(Tensor(x), 2, padding=1, return_indices=True)
    np.testing.assert_array_equal(largest.asnumpy()[0, 0], [[-np.inf, np.nan], [3, np.nan]])
    np.testing.assert_array_equal(positions.asnumpy()[0, 0], [[0, 2], [6, 4]])


def test_the_gradient_of_dilated_windows():
    x = np.arange(25, dtype=np.float32).reshape(1, 1, 5, 5)
    dx = tvmops.grad(lambda x: ops.max_pool2d(x, 2, stride=2, dilation=2))(Tensor(x))
    assert np.flatnonzero(dx.asnumpy()).tolist() == [12, 14, 22, 24]
