"""Ops of topi, each with inputs and what NumPy gives for them."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvmops._host import import_quietly

tvm, topi = import_quietly("tvm"), import_quietly("tvm.topi")
nn = topi.nn


class Case(NamedTuple):
    function: Callable
    reference: Callable
    inputs: tuple  # an array, or the shape of a random float32 one

    def arrays(self):
        rng = np.random.default_rng(0)
        return [rng.standard_normal(x).astype(np.float32) if isinstance(x, tuple) else x for x in self.inputs]

    def expected(self, arrays):
        return self.reference(*(x.astype(np.float64) if x.dtype.kind == "f" else x for x in arrays))


def case(function, reference, *inputs):
    return Case(function, reference, inputs)


def ints(values):
    return np.array(values, np.int32)


def spatially_padded(x, before, after=None, value=0):
    return np.pad(
        x, [(0, 0)] * 2 + [(before, before if after is None else after)] * (x.ndim - 2), constant_values=value
    )


def convolution(x, w, stride=1, pad=0, dilation=1, groups=1):
    rank = x.ndim - 2
    taps = sliding_window_view(
        spatially_padded(x, pad), [(k - 1) * dilation + 1 for k in w.shape[2:]], range(2, x.ndim)
    )
    taps = taps[(..., *[slice(None, None, stride)] * rank, *[slice(None, None, dilation)] * rank)]
    summed = [1, *range(x.ndim, taps.ndim)], range(1, w.ndim)
    parts = [np.tensordot(a, b, summed) for a, b in zip(np.split(taps, groups, 1), np.split(w, groups))]
    return np.moveaxis(np.concatenate(parts, -1), -1, 1)


def transposed_convolution(x, w, stride, pad):
    height, width = (stride * (n - 1) + 1 for n in x.shape[2:])
    y = np.zeros((len(x), w.shape[1], height + w.shape[2] - 1, width + w.shape[3] - 1))
    for i, j in np.ndindex(w.shape[2:]):
        y[:, :, i : i + height : stride, j : j + width : stride] += np.einsum("nchw,co->nohw", x, w[:, :, i, j])
    return y[:, :, pad:-pad, pad:-pad]


def pooled(reduce, x, size, stride, pad=0, after=None, fill=np.nan):
    taps = sliding_window_view(spatially_padded(x, pad, after, fill), (size, size), (2, 3))
    return reduce(taps[:, :, ::stride, ::stride], axis=(4, 5))


def adaptively_pooled(reduce, x, size):
    spans = [[slice(i * n // m, -(-(i + 1) * n // m)) for i in range(m)] for n, m in zip(x.shape[2:], size)]
    cells = [reduce(x[:, :, rows, columns], axis=(2, 3)) for rows, columns in itertools.product(*spans)]
    return np.stack(cells, -1).reshape(*x.shape[:2], *size)


def standardised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def resized(x, size):
    for axis, count in zip((2, 3), size):
        old = np.arange(x.shape[axis])
        places = (np.arange(count) + 0.5) * len(old) / count - 0.5
        x = np.apply_along_axis(lambda row: np.interp(places, old, row), axis, x)  # noqa: B023
    return x


def response_normalised(x):
    sums = sliding_window_view(np.pad(x * x, [(0, 0), (1, 1), (0, 0), (0, 0)]), 3, 1).sum(-1)
    return x / (2 + 0.5 * sums / 3) ** 0.75


def negative_likelihood(x, labels, weights):
    kept = np.flatnonzero(labels != -100)
    return -(x[kept, labels[kept]] * weights[labels[kept]]).sum() / weights[labels[kept]].sum()


def channels(x):
    return x[:, None, None]


IMAGE, MATRIX, CUBE = (2, 4, 7, 6), (5, 12), (3, 4, 5)
TO_NCHW, TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)
TIES = np.array([[1, 5, 5, 0], [2, -1, 2, -1], [7, 7, 7, 7]], np.float32)
FLAGS = np.array([[True, False, True], [True, True, True], [False, False, False]])
TABLE = np.arange(1200, dtype=np.float32).reshape(40, 30) ** 2 % 17

CASES = {
    "dense": case(nn.dense, lambda x, w, b: x @ w.T + b, (9, 20), (17, 20), (17,)),
    "matmul": case(topi.matmul, np.matmul, (9, 20), (20, 17)),
    "batch_matmul": case(nn.batch_matmul, lambda a, b: a @ b.transpose(0, 2, 1), (3, 9, 20), (3, 17, 20)),
    "batch_matmul_shared": case(nn.batch_matmul, lambda a, b: a @ b[0].T, (3, 9, 20), (1, 17, 20)),
    "tensordot": case(lambda a, b: topi.tensordot(a, b, 2), np.tensordot, CUBE, (4, 5, 6)),
    "einsum": case(
        lambda *xs: topi.einsum("ij,jk,kl->il", *xs), lambda a, b, c: a @ b @ c, (9, 20), (20, 17), (17, 20)
    ),
    "einsum_trace": case(lambda x: topi.einsum("bii->b", x), lambda x: np.einsum("bii->b", x), (3, 4, 4)),
    "conv1d": case(
        lambda x, w: nn.conv1d(x, w, 1, 2, 2), lambda x, w: convolution(x, w, 1, 2, 2), (2, 4, 11), (6, 4, 3)
    ),
    "conv2d": case(lambda x, w: nn.conv2d(x, w, 1, 1, 1), lambda x, w: convolution(x, w, 1, 1), IMAGE, (8, 4, 3, 3)),
    "conv2d_strided": case(
        lambda x, w: nn.conv2d_nchw(x, w, 2, 1, 1), lambda x, w: convolution(x, w, 2, 1), IMAGE, (8, 4, 3, 2)
    ),
    "conv2d_pointwise": case(
        lambda x, w: nn.conv2d_nchw(x, w, 2, 0, 1), lambda x, w: convolution(x, w, 2), IMAGE, (8, 4, 1, 1)
    ),
    "conv2d_nhwc": case(
        lambda x, w: nn.conv2d_nhwc(x, w, 1, 1, 1),
        lambda x, w: convolution(x.transpose(TO_NCHW), w.transpose(3, 2, 0, 1), 1, 1).transpose(TO_NHWC),
        (2, 7, 6, 4),
        (3, 3, 4, 8),
    ),
    "conv2d_grouped": case(
        lambda x, w: nn.group_conv2d_nchw(x, w, 1, 1, 1, 2),
        lambda x, w: convolution(x, w, 1, 1, 1, 2),
        IMAGE,
        (12, 2, 3, 3),
    ),
    "conv2d_depthwise": case(
        lambda x, w: nn.depthwise_conv2d_nchw(x, w, 1, 1, 1),
        lambda x, w: convolution(x, w.reshape(8, 1, 3, 3), 1, 1, 1, 4),
        IMAGE,
        (4, 2, 3, 3),
    ),
    "conv2d_transposed": case(
        lambda x, w: nn.conv2d_transpose_nchw(x, w, (2, 2), (1, 1), "float32", (0, 0)),
        lambda x, w: transposed_convolution(x, w, 2, 1),
        (2, 4, 3, 4),
        (4, 8, 3, 3),
    ),
    "conv3d": case(lambda x, w: nn.conv3d_ncdhw(x, w, 1, 0, 1, 1), convolution, (1, 3, 4, 5, 6), (6, 3, 2, 3, 2)),
    "max_pool": case(
        lambda x: nn.pool2d(x, (3, 3), (2, 2), (1, 1), (1,) * 4, "max"), lambda x: pooled(np.nanmax, x, 3, 2, 1), IMAGE
    ),
    "avg_pool": case(
        lambda x: nn.pool2d(x, (2, 2), (2, 2), (1, 1), (0,) * 4, "avg"), lambda x: pooled(np.mean, x, 2, 2), IMAGE
    ),
    "avg_pool_ceil": case(
        lambda x: nn.pool2d(x, (3, 3), (2, 2), (1, 1), (1,) * 4, "avg", True, "NCHW", False),
        lambda x: pooled(np.nanmean, x, 3, 2, 1, 2),
        IMAGE,
    ),
    "global_pool": case(lambda x: nn.global_pool(x, "avg"), lambda x: x.mean((2, 3), keepdims=True), IMAGE),
    "adaptive_avg_pool": case(
        lambda x: nn.adaptive_pool(x, (5, 3), "avg"), lambda x: adaptively_pooled(np.mean, x, (5, 3)), IMAGE
    ),
    "adaptive_max_pool": case(
        lambda x: nn.adaptive_pool(x, (4, 4), "max"), lambda x: adaptively_pooled(np.max, x, (4, 4)), IMAGE
    ),
    "softmax": case(nn.softmax, lambda x: softmax(x, -1), MATRIX),
    "softmax_middle": case(lambda x: nn.softmax(x, 1), lambda x: softmax(x, 1), CUBE),
    "fast_softmax": case(nn.fast_softmax, lambda x: softmax(x, -1), MATRIX),
    "log_softmax": case(nn.log_softmax, lambda x: np.log(softmax(x, -1)), MATRIX),
    "layer_norm": case(
        lambda x, g, b: nn.layer_norm(x, g, b, [1]), lambda x, g, b: standardised(x, 1) * g + b, MATRIX, (12,), (12,)
    ),
    "rms_norm": case(
        lambda x, g: nn.rms_norm(x, g, [1]),
        lambda x, g: x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5) * g,
        MATRIX,
        (12,),
    ),
    "group_norm": case(
        lambda x, g, b: nn.group_norm(x, g, b, 2, 1, [2, 3]),
        lambda x, g, b: standardised(x.reshape(2, 2, -1), 2).reshape(IMAGE) * channels(g) + channels(b),
        IMAGE,
        (4,),
        (4,),
    ),
    "instance_norm": case(
        lambda x, g, b: nn.instance_norm(x, g, b, 1, [2, 3]),
        lambda x, g, b: standardised(x, (2, 3)) * channels(g) + channels(b),
        IMAGE,
        (4,),
        (4,),
    ),
    "batch_norm": case(
        lambda x, g, b: nn.batch_norm(x, g, b, b, g, training=True)[0],
        lambda x, g, b: standardised(x, (0, 2, 3)) * channels(g) + channels(b),
        IMAGE,
        (4,),
        (4,),
    ),
    "lrn": case(lambda x: nn.lrn(x, 3, alpha=0.5), response_normalised, IMAGE),
    "prelu": case(nn.prelu, lambda x, a: np.where(x > 0, x, x * channels(a)), IMAGE, (4,)),
    "softplus": case(nn.softplus, lambda x: np.logaddexp(x, 0), np.array([-3, 0.5, 4, 100], np.float32)),
    "nll_loss": case(
        lambda x, t, w: nn.nll_loss(x, t, w, "mean", -100),
        negative_likelihood,
        (4, 3),
        ints([2, -100, 0, 2]),
        np.float32([1, 2, 3]),
    ),
    "pad": case(
        lambda x: nn.pad(x, [1, 2], [0, 3], 1.5), lambda x: np.pad(x, [(1, 0), (2, 3)], constant_values=1.5), MATRIX
    ),
    "mirror_pad": case(
        lambda x: nn.mirror_pad(x, [1, 2], [2, 3]), lambda x: np.pad(x, [(1, 2), (2, 3)], "symmetric"), MATRIX
    ),
    "dilate": case(lambda x: nn.dilate(x, [1, 3]), lambda x: np.kron(x, [1, 0, 0])[:, :-2], MATRIX),
    "resize_linear": case(lambda x: topi.image.resize2d(x, [0.0] * 4, (10, 4)), lambda x: resized(x, (10, 4)), IMAGE),
    "upsampling": case(lambda x: nn.upsampling(x, 2, 3), lambda x: x.repeat(2, 2).repeat(3, 3), IMAGE),
    "depth_to_space": case(
        lambda x: nn.depth_to_space(x, 2),
        lambda x: x.reshape(2, 2, 2, 7, 6).transpose(0, 3, 1, 4, 2).reshape(2, 1, 14, 12),
        IMAGE,
    ),
    "reshape": case(lambda x: topi.reshape(x, (6, 10)), lambda x: x.reshape(6, 10), CUBE),
    "transpose": case(lambda x: topi.transpose(x, (2, 0, 1)), lambda x: x.transpose(2, 0, 1), CUBE),
    "strided_slice": case(
        lambda x: topi.strided_slice(x, [1, 10], [5, 0], [2, -3]), lambda x: x[1::2, 10:0:-3], MATRIX
    ),
    "flip": case(lambda x: topi.flip(x, 1), lambda x: x[:, ::-1], CUBE),
    "tile": case(lambda x: topi.tile(x, (2, 3)), lambda x: np.tile(x, (2, 3)), MATRIX),
    "repeat": case(lambda x: topi.repeat(x, 3, 0), lambda x: x.repeat(3, 0), MATRIX),
    "sliding_window": case(
        lambda x: topi.sliding_window(x, 1, [4], [3]), lambda x: sliding_window_view(x, 4, 1)[:, ::3], MATRIX
    ),
    "concatenate": case(lambda *xs: topi.concatenate(xs, 1), lambda *xs: np.hstack(xs), MATRIX, (5, 1), (5, 0), (5, 3)),
    "stack": case(lambda *xs: topi.stack(xs, 1), lambda *xs: np.stack(xs, 1), MATRIX, MATRIX, MATRIX),
    "split": case(lambda x: topi.split(x, [2, 7], 1), lambda x: np.split(x, [2, 7], 1), MATRIX),
    "trilu": case(lambda x: topi.trilu(x, tvm.te.const(1), True), lambda x: np.triu(x, 1), MATRIX),
    "take": case(
        lambda x, i: topi.take(x, i, 1, mode="wrap"),
        lambda x, i: x.take(i, 1, mode="wrap"),
        MATRIX,
        ints([3, -14, 3, 30]),
    ),
    "gather": case(
        lambda x, i: topi.gather(x, 1, i),
        lambda x, i: np.take_along_axis(x, i, 1),
        (2, 5),
        ints([[4, 0, 4], [1, 2, 3]]),
    ),
    "gather_nd": case(topi.gather_nd, lambda x, i: x[tuple(i)], CUBE, ints([[2, 0, 2], [3, 1, 3]])),
    "one_hot": case(lambda i: topi.one_hot(i, 1.0, 0.0, 4, -1, "float32"), lambda i: np.eye(4)[i], ints([3, 0, 1])),
    "where": case(topi.where, np.where, FLAGS, (3, 3), (3,)),
    "const_matrix": case(lambda x: x * topi.utils.const_matrix(TABLE), lambda x: x * TABLE, (30,)),
    "sum": case(lambda x: topi.sum(x, (0, 2), True), lambda x: x.sum((0, 2), keepdims=True), CUBE),
    "sum_to_scalar": case(lambda x, y: topi.sum(x) * y, lambda x, y: x.sum() * y, MATRIX, np.array(1.5, np.float32)),
    "prod": case(lambda x: topi.prod(x, 1), lambda x: x.prod(1), CUBE),
    "min": case(lambda x: topi.min(x, 0), lambda x: x.min(0), MATRIX),
    "argmax": case(lambda x: topi.argmax(x, 1), lambda x: x.argmax(1), TIES),
    "argmax_of_all": case(topi.argmax, np.argmax, CUBE),
    "argmin_last": case(lambda x: topi.argmin(x, 1, select_last_index=True), lambda x: 3 - x[:, ::-1].argmin(1), TIES),
    "any": case(lambda x: topi.any(x, 1), lambda x: x.any(1), FLAGS),
    "all": case(lambda x: topi.all(x, 1), lambda x: x.all(1), FLAGS),
}
