"""Second derivatives of the bilinear ops, and how many kernels their uses take."""

import numpy as np
import pytest

import tvmops
from tests.modes import Wrapped
from tvmops import Tensor, nn, ops


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [Tensor(rng.standard_normal(shape)) for shape in shapes]


@pytest.mark.parametrize(
    ("product", "shapes"),
    [
        (ops.matmul, [(2, 5, 3), (3, 4)]),
        (lambda x, w: ops.avg_pool2d(ops.conv2d(x, w, stride=2, pad_mode="same"), 2), [(2, 3, 7, 6), (5, 3, 3, 3)]),
    ],
    ids=["matmul", "convolution and pooling"],
)
def test_second_derivatives_match_differences_of_first_ones(product, shapes):
    x, w, dx, dw = normal(*shapes, *shapes)
    first = tvmops.grad(lambda x, w: ops.tanh(product(x, w) * 0.1), (0, 1))

    def along(x, w):
        by_x, by_w = first(x, w)
        return (by_x * dx).sum() + (by_w * dw).sum()

    first, step = tvmops.jit(first), 1e-5
    ahead, behind = (first(x + dx * offset, w + dw * offset) for offset in (step, -step))
    for got, high, low in zip(tvmops.jit(tvmops.grad(along, (0, 1)))(x, w), ahead, behind):
        np.testing.assert_allclose(got.asnumpy(), (high.asnumpy() - low.asnumpy()) / (2 * step), atol=1e-8)


def kernel_count(function, *shapes):
    return len(tvmops.explain(Wrapped(function), *(ops.cast(x, tvmops.float32) for x in normal(*shapes))).kernels)


def test_dense_with_bias_and_gelu_is_one_kernel(graph_mode):
    assert kernel_count(nn.Dense(30, 40, activation="gelu"), (2, 9, 30)) == 1


def test_convolution_with_bias_and_relu_is_one_kernel_after_padding(graph_mode):
    layer = nn.Conv2d(8, 16, 3, has_bias=True)
    assert kernel_count(lambda x: ops.relu(layer(x)), (2, 8, 9, 9)) == 2


def test_the_gradient_of_a_shared_weight_sums_over_the_batch_in_its_own_kernel(graph_mode):
    assert kernel_count(tvmops.grad(lambda w, x, dy: ops.dense(x, w) * dy), (40, 30), (2, 9, 30), (2, 9, 40)) <= 2
