"""Convolution and both its gradients over many geometries, against references that loop over the taps."""

import math

import numpy as np
import pytest

from tests.op_table.contractions import conv, conv_input_gradient, conv_weight_gradient
from tvmops import Tensor
from tvmops.frontend.calls.eager import op
from tvmops.library.composites import convolution as correlation
from tvmops.ops._adapters.sliding import Sliding

# (N, C, lengths...), outputs, groups, kernel, stride, padding, dilation
GEOMETRIES = {
    "small images": ((40, 8, 4, 4), 16, 1, 3, 1, 1, 1),
    "strided": ((2, 3, 17, 15), 9, 1, (5, 3), 2, (2, 1, 0, 1), 1),
    "stride beyond the kernel": ((2, 9, 11, 11), 10, 1, (1, 2), (2, 3), 0, 1),
    "dilated and strided": ((1, 5, 14, 13), 7, 1, 3, (2, 1), 2, 2),
    "padding beyond the kernel": ((1, 5, 3, 4), 6, 1, 2, 1, 3, 1),
    "pointwise": ((2, 20, 6, 7), 30, 1, 1, 1, 0, 1),
    "depthwise": ((2, 5, 12, 13), 5, 5, 3, 1, 1, 1),
    "depthwise and strided": ((2, 5, 13, 12), 10, 5, 3, 2, 1, 1),
    "one axis": ((3, 6, 40), 10, 2, 4, 3, (2, 0), 1),
    "three axes": ((1, 2, 5, 6, 7), 3, 1, (2, 3, 2), 1, 1, (2, 1, 1)),
    "no samples": ((0, 3, 5, 5), 4, 1, 3, 1, 1, 1),
}


def random_geometry(seed):
    rng = np.random.default_rng(seed)
    rank, groups = rng.integers(1, 4), int(rng.choice([1, 1, 2, 3]))
    kernel, stride, dilation = (tuple(rng.integers(1, most + 1, rank).tolist()) for most in (4, 3, 2))
    lengths = [(k - 1) * d + int(rng.integers(1, 24 // rank)) for k, d in zip(kernel, dilation)]
    batch, inputs, outputs = (int(rng.choice(choices)) for choices in ([1, 2, 3], [1, 2, 5, 9], [1, 3, 7, 18]))
    padding = tuple(rng.integers(0, 3, 2 * rank).tolist())
    stride = stride[0] if seed % 2 else stride
    return (batch, inputs * groups, *lengths), outputs * groups, groups, kernel, stride, padding, dilation


def check(shape, outputs, groups, kernel, stride, padding, dilation, dtype=np.float32):
    sliding = Sliding.of(len(shape) - 2, kernel, stride, "pad", padding, dilation)
    geometry = correlation.Geometry(sliding.windows, sliding.padding, groups)
    rng = np.random.default_rng(math.prod(shape))
    x = rng.integers(-3, 4, shape)  # whole numbers, whose sums are exact
    w = rng.integers(-3, 4, (outputs, shape[1] // groups, *(window.size for window in sliding.windows)))
    y = conv(x, w, None, stride, "pad", padding, dilation, groups)
    dy = rng.integers(-3, 4, y.shape)

    def all_three(x, w, dy):
        return (
            correlation.convolve(x, w, geometry),
            correlation.convolve_transposed(dy, w, geometry, shape[2:]),
            correlation.weight_gradient(dy, x, geometry),
        )

    settings = {"group": groups, "stride": stride, "pad": padding, "dilation": dilation}
    expected = y, conv_input_gradient(dy, w, shape, **settings), conv_weight_gradient(dy, x, w.shape, **settings)
    for got, wanted in zip(op(all_three, "conv")(*(Tensor(array.astype(dtype)) for array in (x, w, dy))), expected):
        np.testing.assert_array_equal(got.asnumpy(), wanted.astype(dtype), strict=True)


@pytest.mark.parametrize("name", GEOMETRIES)
def test_geometries(name):
    check(*GEOMETRIES[name])


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_floats(dtype):
    check(*GEOMETRIES["strided"], dtype)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_random_geometries(seed):
    check(*random_geometry(seed))
