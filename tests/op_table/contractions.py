"""Matrix products, convolution and pooling. The references visit one tap of the window at a time."""

import math

import numpy as np

from tests.op_table.row import FLOATS, NUMBERS, Error, Row, Sample, T


def flagged(a, b, transpose_a=False, transpose_b=False):
    return (a.swapaxes(-1, -2) if transpose_a else a) @ (b.swapaxes(-1, -2) if transpose_b else b)


class Windows:
    def __init__(self, lengths, size, stride=1, pad_mode="valid", pad=0, dilation=1, ceil_mode=False):
        rank = len(lengths)
        self.size, self.stride, self.dilation = (np.broadcast_to(each, rank) for each in (size, stride, dilation))
        reach, lengths = (self.size - 1) * self.dilation + 1, np.array(lengths)
        self.pad = np.repeat(pad, 2 * rank // np.size(pad)).reshape(rank, 2)
        if pad_mode == "same":
            total = np.maximum((-(-lengths // self.stride) - 1) * self.stride + reach - lengths, 0)
            self.pad = np.stack([total // 2, total - total // 2], 1)
        self.counts = (lengths + self.pad.sum(1) - reach + (self.stride - 1) * bool(ceil_mode)) // self.stride + 1
        if ceil_mode:
            self.counts -= (self.counts - 1) * self.stride >= lengths + self.pad[:, 0]

    def taps(self, x, padding=0, beyond=0):
        """(taps, N, C, windows...)"""
        x = np.pad(x, [(0, 0)] * (x.ndim - len(self.pad)) + self.pad.tolist(), constant_values=padding)
        x = np.pad(x, [(0, 0)] * (x.ndim - len(self.pad)) + [(0, s) for s in self.stride], constant_values=beyond)
        starts = (np.array(tap) * self.dilation for tap in np.ndindex(*self.size))
        return np.stack([x[(..., *map(slice, at, at + self.counts * self.stride, self.stride))] for at in starts])

    def positions(self, shape):
        return self.taps(np.arange(math.prod(shape)).reshape(shape), -1, -1)

    def added_up(self, taps, shape):
        total = np.zeros(math.prod(shape) + 1)
        np.add.at(total, self.positions(shape), taps)
        return total[:-1].reshape(shape)


def split(x, axis, groups):
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])


def filters(w, groups):
    return split(w.reshape(*w.shape[:2], math.prod(w.shape[2:])), 0, groups)


def conv(x, w, bias=None, stride=1, pad_mode="valid", padding=0, dilation=1, groups=1):
    taps = Windows(x.shape[2:], w.shape[2:], stride, pad_mode, padding, dilation).taps(x)
    y = np.einsum("tngc...,goct->ngo...", split(taps, 2, groups), filters(w, groups))
    y = y.reshape(len(x), len(w), *y.shape[3:])
    return y if bias is None else y + bias.reshape(-1, *[1] * (x.ndim - 2))


def conv_primitive(x, w, out_channel, kernel_size, pad=0, group=1, data_format="", **sliding):
    if data_format == "NHWC":
        return np.moveaxis(conv(np.moveaxis(x, 3, 1), np.moveaxis(w, 3, 1), padding=pad, groups=group, **sliding), 1, 3)
    return conv(x, w, padding=pad, groups=group, **sliding)


def conv_input_gradient(dy, w, shape, out_channel=0, kernel_size=0, group=1, **sliding):
    taps = np.einsum("ngo...,goct->tngc...", split(dy, 1, group), filters(w, group))
    taps = taps.reshape(len(taps), *shape[:2], *dy.shape[2:])
    return Windows(shape[2:], w.shape[2:], **sliding).added_up(taps, shape)


def conv_weight_gradient(dy, x, shape, out_channel=0, kernel_size=0, group=1, **sliding):
    taps = Windows(x.shape[2:], shape[2:], **sliding).taps(x)
    count = math.prod(dy.shape[2:])
    taps, dy = taps.reshape(*taps.shape[:3], count), dy.reshape(*dy.shape[:2], count)
    return np.einsum("ngop,tngcp->goct", split(dy, 1, group), split(taps, 2, group)).reshape(shape)


def conv3d_transpose(x, w, in_channel, out_channel, kernel_size, stride=1, pad_mode="valid", pad=0, output_padding=0):
    beyond = 0 if pad_mode == "same" else kernel_size - stride - 2 * pad + output_padding
    shape = (len(x), out_channel, *(length * stride + beyond for length in x.shape[2:]))
    return conv_input_gradient(x, w, shape, stride=stride, pad_mode=pad_mode, pad=pad)


def max_pool(rank, default_stride=1):
    def reference(x, kernel_size, return_indices=False, **given):
        stride = given.pop("stride", given.pop("strides", default_stride or kernel_size))
        pad = given.pop("padding", given.pop("pad_list", 0))
        windows = Windows(x.shape[-rank:], kernel_size, stride, pad=pad, **given)
        taps = windows.taps(x.astype(np.float64), -np.inf, -np.inf)
        if not return_indices:
            return taps.max(0)
        positions = np.take_along_axis(windows.positions(x.shape), taps.argmax(0)[None], 0)[0]
        return taps.max(0), positions % math.prod(x.shape[-rank:])

    return reference


def max_pool_with_argmax(x, **given):
    largest, positions = max_pool(2)(x, return_indices=True, **given)
    return largest, positions + np.arange(x.shape[1])[:, None, None] * x[0, 0].size


def max_pool_gradient(x, out, dy, kernel_size, strides, pad_mode="valid"):
    windows = Windows(x.shape[2:], kernel_size, strides, pad_mode)
    taps = windows.taps(x, -np.inf, -np.inf)
    return windows.added_up((np.arange(len(taps)).reshape(-1, 1, 1, 1, 1) == taps.argmax(0)) * dy, x.shape)


def avg_pool(rank, counts_padding=True):
    def reference(x, kernel_size, count_include_pad=counts_padding, divisor_override=0, **given):
        stride, pad = given.pop("stride", given.pop("strides", 1)), given.pop("padding", given.pop("pad", 0))
        windows = Windows(x.shape[-rank:], kernel_size, stride, pad=pad, **given)
        return windows.taps(x).sum(0) / (divisor_override or windows.taps(np.ones_like(x), count_include_pad).sum(0))

    return reference


def avg_pool_gradient(x, out, dy, kernel_size, strides, pad_mode):
    windows = Windows(x.shape[2:], kernel_size, strides, pad_mode)
    real = windows.taps(np.ones_like(x))
    return windows.added_up(real * dy / real.sum(0), x.shape)


SUMS = {"tolerance": 4}
IMAGE, VOLUME = T(2, 4, 7, 9), T(2, 2, 4, 5, 6)
SIZES = {"out_channel": 6, "kernel_size": 3}
HALVING = {"kernel_size": 2, "strides": 2}
OVERLAPPING = {"kernel_size": 3, "strides": 2, "pad_mode": "same"}
PLANAR = [Sample(IMAGE, **HALVING), Sample(IMAGE, **OVERLAPPING)]
TIED = np.ones((1, 2, 4, 4), np.float32)
ARGMAX = np.array([[[[5, 2], [8, 15]], [[16, 19], [29, 26]]]], np.int32)

ROWS = [
    Row(
        "MatMul",
        flagged,
        [Sample(T(7, 9), T(9, 19)), Sample(T(9, 7), T(19, 9), transpose_a=True, transpose_b=True)],
        NUMBERS,
        errors=[
            Error(ValueError, "rows of 3 elements meet columns of 4", Sample(T(2, 3), T(4, 2))),
            Error(ValueError, "Pass two matrices", Sample(T(2, 2, 3), T(3, 2))),
            Error(TypeError, "Float32 and Float64", Sample(T(2, 3), T(3, 2, dtype="float64"))),
            Error(TypeError, "Bool is not supported", Sample(T(2, 3), T(3, 2)), "bool"),
        ],
        **SUMS,
    ),
    Row(
        "BatchMatMul ops.bmm Tensor.bmm",
        flagged,
        [Sample(T(3, 7, 9), T(3, 9, 5)), Sample(T(2, 1, 7, 9), T(3, 5, 9), transpose_b=True)],
        NUMBERS,
        errors=[Error(ValueError, "do not broadcast", Sample(T(2, 2, 3), T(3, 3, 2)))],
        **SUMS,
    ),
    Row(
        "ops.matmul Tensor.matmul Tensor.__matmul__",
        np.matmul,
        [
            Sample(T(2, 7, 9), T(9, 19)),
            Sample(T(9), T(2, 9, 19)),
            Sample(T(7, 9), T(9)),
            Sample(T(9), T(9)),
            Sample(T(3, 0), T(0, 2)),
        ],
        NUMBERS,
        errors=[Error(ValueError, "0-d", Sample(T(), T(3)))],
        **SUMS,
    ),
    Row(
        "ops.dense Dense",
        lambda x, w, bias=0: x @ w.T + bias,
        [Sample(T(2, 7, 9), T(19, 9), T(19)), Sample(T(9), T(19, 9)), Sample(T(9), T(9), T())],
        errors=[Error(ValueError, r"`bias` has shape \(3,\)", Sample(T(2, 3), T(4, 3), T(3)))],
        **SUMS,
    ),
    Row(
        "Conv2D",
        conv_primitive,
        [
            Sample(IMAGE, T(6, 4, 3, 3), **SIZES, pad_mode="same"),
            Sample(IMAGE, T(6, 2, 3, 3), **SIZES, pad_mode="pad", pad=(1, 0, 2, 1), stride=(2, 1), group=2),
            Sample(T(2, 7, 9, 4), T(6, 3, 3, 4), **SIZES, data_format="NHWC"),
        ],
        errors=[
            Error(ValueError, "has 4 channels", Sample(IMAGE, T(6, 3, 3, 3), **SIZES)),
            Error(ValueError, "out_channel is 6", Sample(IMAGE, T(5, 4, 3, 3), **SIZES)),
            Error(ValueError, r"kernel_size is \(3, 3\)", Sample(IMAGE, T(6, 4, 2, 2), **SIZES)),
            Error(ValueError, "Pass pad_mode='pad'", Sample(IMAGE, T(6, 4, 3, 3), **SIZES, pad=1)),
            Error(ValueError, "stride is 0", Sample(IMAGE, T(6, 4, 3, 3), **SIZES, stride=0)),
            Error(ValueError, r"spans \(9, 9\)", Sample(IMAGE, T(6, 4, 3, 3), **SIZES, dilation=4)),
            Error(TypeError, "Float32 and Float16", Sample(IMAGE, T(6, 4, 3, 3, dtype="float16"), **SIZES)),
        ],
        **SUMS,
    ),
    Row("Conv3D", conv_primitive, [Sample(VOLUME, T(6, 2, 3, 3, 3), **SIZES, pad_mode="same", stride=2)], **SUMS),
    Row("ops.conv1d", conv, [Sample(T(2, 3, 20), T(5, 3, 4), T(5), 2, "pad", 3, 2)], **SUMS),
    Row("ops.conv2d", conv, [Sample(IMAGE, T(4, 1, 3, 3), T(4), pad_mode="same", groups=4)], **SUMS),
    Row("ops.conv3d", conv, [Sample(VOLUME, T(5, 2, 2, 1, 3), pad_mode="pad", padding=(1, 0, 1))], **SUMS),
    Row(
        "Conv2DBackpropInput Conv2DTranspose",
        conv_input_gradient,
        [Sample(T(2, 6, 4, 5), T(6, 4, 3, 3), (2, 4, 7, 9), **SIZES, pad_mode="same", stride=2)],
        errors=[Error(ValueError, "`dout` has shape", Sample(T(2, 6, 4, 5), T(6, 4, 3, 3), (2, 4, 7, 9), **SIZES))],
        **SUMS,
    ),
    Row(
        "Conv2DBackpropFilter",
        conv_weight_gradient,
        [Sample(T(2, 6, 4, 5), IMAGE, (6, 4, 3, 3), **SIZES, pad_mode="same", stride=2)],
        **SUMS,
    ),
    Row(
        "Conv3DTranspose",
        conv3d_transpose,
        [
            Sample(
                T(1, 2, 2, 3, 4),
                T(2, 6, 3, 3, 3),
                in_channel=2,
                **SIZES,
                stride=2,
                pad_mode="pad",
                pad=1,
                output_padding=1,
            )
        ],
        **SUMS,
    ),
    Row(
        "ops.conv3d_transpose",
        lambda x, w, stride: conv3d_transpose(x, w, 2, 6, 3, stride),
        [Sample(T(1, 2, 2, 3, 4), T(2, 6, 3, 3, 3), stride=2)],
        **SUMS,
    ),
    Row(
        "MaxPool",
        max_pool(2),
        PLANAR,
        NUMBERS,
        errors=[
            Error(ValueError, r"spans \(8, 8\)", Sample(IMAGE, kernel_size=8)),
            Error(ValueError, "`pad_mode` is 'full'", Sample(IMAGE, pad_mode="full")),
        ],
    ),
    Row("MaxPoolWithArgmax", max_pool_with_argmax, PLANAR[1:], out=(None, "int32")),
    Row("MaxPool3D", max_pool(3), [Sample(VOLUME, **HALVING, pad_mode="pad", pad_list=1, ceil_mode=True)]),
    Row(
        "ops.max_pool2d nn.MaxPool2d",
        max_pool(2, None),
        [Sample(IMAGE, kernel_size=3, stride=2, dilation=(1, 2), ceil_mode=True, return_indices=True)],
        out=(None, "int64"),
        errors=[Error(ValueError, "without any element", Sample(IMAGE, 2, padding=2))],
    ),
    Row("ops.max_pool3d", max_pool(3, None), [Sample(VOLUME, 2)]),
    Row("nn.MaxPool3d", max_pool(3), [Sample(VOLUME, kernel_size=2, stride=2)]),
    Row("nn.MaxPool1d", max_pool(1), [Sample(T(3, 20), kernel_size=3, pad_mode="same")]),
    Row(
        "MaxPoolGrad",
        max_pool_gradient,
        [
            Sample(IMAGE, T(2, 4, 4, 5), T(2, 4, 4, 5), **OVERLAPPING),
            Sample(TIED, T(1, 2, 2, 2), T(1, 2, 2, 2), **HALVING),
        ],
        gradient=False,
    ),
    Row(
        "MaxPoolGradWithArgmax",
        lambda x, dy, argmax, **_: np.bincount(argmax.ravel(), dy.ravel(), x.size).reshape(x.shape),
        [Sample(T(1, 2, 4, 4), T(1, 2, 2, 2), ARGMAX, **HALVING)],
    ),
    Row("AvgPool", avg_pool(2, False), PLANAR, errors=[Error(TypeError, "float type", PLANAR[0], "int32")], **SUMS),
    Row("AvgPoolGrad", avg_pool_gradient, [Sample(IMAGE, T(2, 4, 4, 5), T(2, 4, 4, 5), **OVERLAPPING)], **SUMS),
    Row("AvgPool3D", avg_pool(3), [Sample(VOLUME, **OVERLAPPING)], FLOATS, **SUMS),
    Row(
        "ops.avg_pool1d nn.AvgPool1d",
        avg_pool(1),
        [Sample(T(2, 3, 20), kernel_size=3, stride=2, ceil_mode=True)],
        **SUMS,
    ),
    Row(
        "ops.avg_pool2d",
        avg_pool(2),
        [
            Sample(IMAGE, 3, stride=2, padding=(1, 0, 0, 1), ceil_mode=True),
            Sample(IMAGE, 3, stride=2, padding=1, count_include_pad=False),
        ],
        **SUMS,
    ),
    Row("nn.AvgPool2d", avg_pool(2, False), [Sample(IMAGE, kernel_size=3, stride=2, pad_mode="same")], **SUMS),
    Row(
        "ops.avg_pool3d nn.AvgPool3d",
        avg_pool(3),
        [Sample(VOLUME, kernel_size=2, stride=2, divisor_override=3)],
        **SUMS,
    ),
]
