"""Dense and the convolution layers."""

import numpy as np
import pytest

from tests.op_table.contractions import conv, conv_input_gradient
from tvmops import Tensor, nn, ops


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape).astype(np.float32)


def assert_gives(layer, x, reference):
    weights = [parameter.asnumpy().astype(np.float64) for parameter in layer.get_parameters()]
    np.testing.assert_allclose(layer(Tensor(x)).asnumpy(), reference(x, *weights), 1e-5, 1e-5)


@pytest.mark.parametrize("activation", ["relu", nn.ReLU(), ops.ReLU()], ids=["name", "cell", "primitive"])
def test_dense(mode, activation):
    assert_gives(nn.Dense(9, 19, activation=activation), normal(2, 7, 9), lambda x, w, b: np.maximum(x @ w.T + b, 0))


def test_dense_without_a_bias():
    assert_gives(nn.Dense(9, 19, has_bias=False), normal(7, 9), lambda x, w: x @ w.T)


def test_convolutions_pad_to_the_same_size_by_default(mode):
    assert_gives(nn.Conv2d(4, 6, 3, has_bias=True), normal(2, 4, 7, 9), lambda x, w, b: conv(x, w, b, pad_mode="same"))
    assert_gives(nn.Conv1d(4, 6, 2, 2), normal(2, 4, 9), lambda x, w: conv(x, w[:, :, 0], None, 2, "same"))


def test_transposed_convolution_appends_zeros():
    def reference(x, w):
        y = conv_input_gradient(x, w, (2, 4, 7, 9), stride=2, pad=1)
        return np.pad(y, [(0, 0), (0, 0), (0, 1), (0, 1)])

    assert_gives(nn.Conv2dTranspose(6, 4, 3, 2, "pad", 1, 1), normal(2, 6, 4, 5), reference)


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: nn.Dense(40, 60), (60, 40)),
        (lambda: nn.Conv1d(40, 60, 3, group=2, has_bias=True), (60, 20, 1, 3)),
        (lambda: nn.Conv2d(40, 60, (3, 2), has_bias=True, data_format="NHWC"), (60, 3, 2, 40)),
        (lambda: nn.Conv3d(4, 60, 3, has_bias=True), (60, 4, 3, 3, 3)),
        (lambda: nn.Conv1dTranspose(40, 60, 3, has_bias=True), (40, 60, 1, 3)),
        (lambda: nn.Conv2dTranspose(40, 60, 3, group=2, has_bias=True), (40, 30, 3, 3)),
        (lambda: nn.Conv3dTranspose(4, 60, 2, has_bias=True), (4, 60, 2, 2, 2)),
    ],
)
def test_parameters_have_mindspores_shapes_and_range(make, shape):
    layer, bound = make(), np.prod(shape[1:]) ** -0.5
    assert {p.name: p.shape for p in layer.get_parameters()} == {"weight": shape, "bias": (60,)}
    assert all(bound / 2 < np.abs(p.asnumpy()).max() <= bound * 1.000001 for p in layer.get_parameters())


@pytest.mark.parametrize(
    ("make", "kind", "match"),
    [
        (lambda: nn.Dense(0, 3), ValueError, "Dense: in_channels is 0"),
        (lambda: nn.Dense(2, 3.0), TypeError, "Dense: out_channels is 3.0"),
        (lambda: nn.Dense(2, 3, activation=1), TypeError, "activation is 1"),
        (lambda: nn.Dense(2, 3, Tensor(normal(2, 3))), ValueError, r"shape \(2, 3\)"),
        (lambda: nn.Conv2d(4, 6, 3, padding=1), ValueError, "Conv2d: padding is 1 while pad_mode is 'same'"),
        (lambda: nn.Conv2d(4, 6, 3, group=4), ValueError, "4 groups"),
        (lambda: nn.Conv2d(4, 6, (3, 3, 3)), ValueError, "each of the 2 spatial axes"),
        (lambda: nn.Conv2d(4, 6, 3)(Tensor(normal(4, 7, 9))), ValueError, "Conv2d: .* Give each 4 axes"),
        (lambda: ops.Conv2D(4, 3, pad_mode="full"), ValueError, "Conv2D: `pad_mode` is 'full'"),
        (lambda: ops.AvgPool3D(2, pad=1), ValueError, "AvgPool3D: padding is 1"),
        (lambda: nn.MaxPool2d(0), ValueError, "MaxPool2d: kernel_size is 0"),
    ],
)
def test_errors(make, kind, match):
    with pytest.raises(kind, match=match):
        make()
