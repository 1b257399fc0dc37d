import numpy as np
import pytest

import tvmops
from tvmops import Tensor, ops


@pytest.mark.parametrize("computed", [False, True], ids=["one pass", "two passes"])
@pytest.mark.parametrize(("mean", "outlier"), [(0, 0), (1e6, 0), (0, 1e6), (1e6, -1e6), (1e30, 0)])
def test_neither_a_large_mean_nor_a_first_element_far_from_it_costs_accuracy(graph_mode, computed, mean, outlier):
    x = (np.random.default_rng(0).standard_normal((5, 3001)) + mean).astype(np.float32)
    x[:, 0] += outlier
    ones, zeros = (Tensor(np.full(3001, value, np.float32)) for value in (1, 0))
    layer_norm = ops.LayerNorm(epsilon=1e-7)
    net = tvmops.jit(lambda x: layer_norm(x + zeros if computed else x, ones, zeros))
    values, _, variance = (result.asnumpy() for result in net(Tensor(x)))
    wide = x.astype(np.float64) - x[:, 1:2]
    np.testing.assert_allclose(variance, wide.var(1, keepdims=True), 2e-7)
    expected = (wide - wide.mean(1, keepdims=True)) / np.sqrt(wide.var(1, keepdims=True) + 1e-7)
    np.testing.assert_allclose(values, expected, 1e-6, 1e-9)
