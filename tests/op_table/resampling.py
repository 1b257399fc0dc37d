import itertools

import numpy as np

from tests.op_table.normalization import slope
from tests.op_table.row import FLOATS, Error, Row, Sample, T
from tvmops import Tensor

LINES, IMAGES, VOLUMES = T(2, 3, 11), T(2, 2, 5, 6), T(1, 2, 4, 5, 3)


def pooled(x, output_size, rank, function):
    """`function` gets each bin's elements, and their positions."""
    lengths = x.shape[-rank:]
    counts = [m or n for m, n in zip(np.broadcast_to(np.array(output_size, object), rank), lengths)]
    positions = np.arange(np.prod(lengths)).reshape(lengths)
    bins = itertools.product(
        *([slice(i * n // m, -(-(i + 1) * n // m)) for i in range(m)] for n, m in zip(lengths, counts))
    )
    found = [function(x[(..., *bin)].reshape(*x.shape[:-rank], -1), positions[bin].ravel()) for bin in bins]
    return np.stack(found, -1).reshape(*x.shape[:-rank], *counts)


def averaging(rank):
    return lambda x, output_size: pooled(x, output_size, rank, lambda taps, _: taps.mean(-1))


def maximising(rank, always=False):
    def reference(x, output_size, return_indices=always):
        largest = pooled(x, output_size, rank, lambda taps, _: taps.max(-1))
        return (
            (largest, pooled(x, output_size, rank, lambda taps, at: at[taps.argmax(-1)])) if return_indices else largest
        )

    return reference


def keys(distance, a):
    d = abs(distance)
    return np.where(d <= 1, (a + 2) * d**3 - (a + 3) * d**2 + 1, np.where(d < 2, a * (d**3 - 5 * d**2 + 8 * d - 4), 0))


def matrix(n, m, mode, corners, centres):
    """Resizes n elements to m. Beyond its ends the axis repeats them."""
    places = np.linspace(0, n - 1, m) if corners else (np.arange(m) + centres / 2) * n / m
    taps = np.arange(-2, n + 2)
    if mode == "nearest":
        weights = np.floor(places + corners / 2)[:, None] == taps
    else:
        distance = (places - centres / 2)[:, None] - taps
        weights = keys(distance, -0.75) if mode == "bicubic" else np.maximum(1 - abs(distance), 0)
        if mode == "bicubic" and centres:
            return keys(distance, -0.5)[:, 2:-2] / keys(distance, -0.5)[:, 2:-2].sum(1, keepdims=True)
    return weights @ np.eye(n)[taps.clip(0, n - 1)]


def resizing(mode):
    def reference(x, size, align_corners=False, half_pixel_centers=False):
        for count in size:
            x = np.tensordot(x, matrix(x.shape[2], count, mode, align_corners, half_pixel_centers), (2, 1))
        return x

    return reference


def interpolate(x, size=None, scale_factor=None, mode="nearest", align_corners=False):
    size = np.broadcast_to(size or [int(n * scale_factor) for n in x.shape[2:]], x.ndim - 2)
    if mode == "area":
        return averaging(x.ndim - 2)(x, size)
    return resizing(mode.removesuffix("-exact"))(x, size, align_corners, mode != "nearest" and not align_corners)


def transposed(function, dy, shape, **kwargs):
    return slope(lambda x: (function(x, dy.shape[2:], **kwargs) * dy).sum(), [np.zeros(shape)], 0)


def bidense(x, y, weight, bias):
    return np.einsum("...i,kij,...j->...k", x, weight, y) + bias


GRIDS = [{"size": (7, 4)}, {"size": (3, 9), "align_corners": True}, {"size": (10, 7), "half_pixel_centers": True}]
BAD_SIZE = Error(ValueError, r"`output_size` is \(2, 0\)", Sample(IMAGES, output_size=(2, 0)))
WEIGHT, BIAS = np.arange(60, dtype=np.float32).reshape(3, 4, 5) / 64, np.array([1, 2, 3], np.float32)

ROWS = [
    Row("ops.adaptive_avg_pool1d nn.AdaptiveAvgPool1d", averaging(1), [Sample(LINES, output_size=4)]),
    Row(
        "AdaptiveAvgPool2D ops.adaptive_avg_pool2d nn.AdaptiveAvgPool2d",
        averaging(2),
        [Sample(IMAGES, output_size=size) for size in [(3, 8), 1, (None, 2)]],
        errors=[BAD_SIZE],
    ),
    Row(
        "AdaptiveAvgPool3D ops.adaptive_avg_pool3d nn.AdaptiveAvgPool3d", averaging(3), [Sample(VOLUMES, output_size=2)]
    ),
    *(
        Row(
            f"AdaptiveAvgPool{rank}DGrad",
            lambda dy, shape: transposed(averaging(len(shape) - 2), dy, shape),
            [Sample(T(*x.shape[:2], *size), x.shape) for size in sizes],
        )
        for rank, x, sizes in [(2, IMAGES, [(3, 8), (1, 3)]), (3, VOLUMES, [(2, 2, 2)])]
    ),
    Row("ops.adaptive_max_pool1d nn.AdaptiveMaxPool1d", maximising(1), [Sample(LINES, output_size=4)]),
    Row("AdaptiveMaxPool2D", maximising(2, True), [Sample(IMAGES, output_size=(1, 3))], out=(None, "int64")),
    Row(
        "ops.adaptive_max_pool2d nn.AdaptiveMaxPool2d",
        maximising(2),
        [Sample(IMAGES, output_size=(3, 4), return_indices=True)],
        (*FLOATS, "int32"),
        (None, "int64"),
        [BAD_SIZE],
    ),
    Row(
        "ops.adaptive_max_pool3d nn.AdaptiveMaxPool3d",
        maximising(3),
        [Sample(VOLUMES, output_size=2, return_indices=True)],
        out=(None, "int32"),
    ),
    Row(
        "ResizeNearestNeighbor",
        resizing("nearest"),
        [Sample(IMAGES, **grid) for grid in GRIDS],
        (*FLOATS, "uint8"),
        errors=[Error(ValueError, "a height and a width", Sample(IMAGES, size=(3,)))],
    ),
    Row("ResizeNearestNeighborV2", resizing("nearest"), [Sample(IMAGES, (10, 12))]),
    Row(
        "ResizeNearestNeighborGrad",
        lambda dy, size, **kwargs: transposed(resizing("nearest"), dy, (2, 2, *size), **kwargs),
        [Sample(IMAGES, (3, 9), align_corners=True)],
    ),
    Row(
        "ResizeBilinear",
        resizing("linear"),
        [Sample(IMAGES, **grid) for grid in GRIDS],
        errors=[
            Error(ValueError, "both set", Sample(IMAGES, size=(3, 3), align_corners=True, half_pixel_centers=True))
        ],
    ),
    Row("ResizeBilinearV2", resizing("linear"), [Sample(IMAGES, (7, 4))]),
    Row(
        "ResizeBilinearGrad", lambda dy, x: transposed(resizing("linear"), dy, x.shape), [Sample(IMAGES, T(2, 2, 3, 9))]
    ),
    Row(
        "ops.interpolate ops.upsample nn.Upsample",
        interpolate,
        [
            Sample(IMAGES, size=(7, 4), mode="bicubic"),
            Sample(IMAGES, size=(7, 4), mode="bicubic", align_corners=True),
            Sample(IMAGES, scale_factor=2.0),
            Sample(LINES, size=4, mode="area"),
            Sample(LINES, size=5, mode="nearest-exact"),
            Sample(VOLUMES, size=(2, 5, 7), mode="trilinear", align_corners=True),
        ],
        errors=[
            Error(ValueError, "Pass one", Sample(IMAGES)),
            Error(ValueError, "with 3 axes", Sample(IMAGES, size=2, mode="linear")),
        ],
        tolerance=2,
    ),
    Row(
        "ops.bidense",
        bidense,
        [Sample(T(2, 6, 4), T(2, 6, 5), T(3, 4, 5), T(3))],
        errors=[Error(ValueError, "`input2` has shape", Sample(T(6, 4), T(5, 5), T(3, 4, 5)))],
        tolerance=2,
    ),
    Row(
        "nn.BiDense",
        lambda x, y: bidense(x, y, WEIGHT, BIAS),
        [Sample(T(6, 4), T(6, 5))],
        ["float32"],
        call=lambda kind, x, y: kind(4, 5, 3, Tensor(WEIGHT), Tensor(BIAS))(x, y),
        tolerance=2,
    ),
]
