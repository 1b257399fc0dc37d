"""Cdist at the sizes at which it is a matrix product."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import tvmops
from tvmops import Tensor, ops

X, Y = np.random.default_rng(0).standard_normal((2, 96, 40), np.float32)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1e6), (1e30, 0), (1e-30, 0)])
def test_equal_rows_offsets_and_extreme_scales(scale, offset):
    x, y = X * scale + offset, np.concatenate([X[:8], X[8:16] + 1e-3, Y[16:]]) * scale + offset
    np.testing.assert_allclose(ops.cdist(Tensor(x), Tensor(y)).asnumpy(), cdist(x, y), 1e-6)


def test_an_infinity_or_a_nan_stays_in_its_row():
    x = X.copy()
    x[0, 0], x[1, 1] = np.inf, np.nan
    np.testing.assert_allclose(ops.cdist(Tensor(x), Tensor(Y)).asnumpy(), cdist(x, Y), 1e-6)


def test_batches_broadcast_and_the_gradient_at_equal_rows_is_zero():
    others = np.stack([X, Y])
    differences = X[:, None].astype(np.float64) - others[:, None]
    lengths = np.linalg.norm(differences, axis=-1, keepdims=True)
    expected = (differences / np.where(lengths, lengths, 1)).sum((0, 2))
    np.testing.assert_allclose(tvmops.grad(ops.cdist)(Tensor(X), Tensor(others)).asnumpy(), expected, 1e-5, 1e-5)
