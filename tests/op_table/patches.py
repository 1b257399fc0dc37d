"""Folding, unfolding and unpooling, further pools, and layers on the planes of images."""

import numpy as np
from scipy import ndimage

from tests.op_table.row import NUMBERS, WIDE, Error, Row, Sample, T, in_torch

IMAGES, VOLUMES = T(2, 3, 7, 8), T(1, 2, 5, 6, 7)
SHARES = T(2, 2, 13, 14, low=0, high=1)


def patches(F, x, ksizes, strides, rates, spatial=slice(2, 4)):
    columns = F.unfold(x, ksizes[spatial], rates[spatial], 0, strides[spatial])
    return columns.reshape(2, 3, 6, 3, 4).transpose(1, 2).reshape(2, 18, 3, 4)


def unpooling(rank, names):
    def reference(F, x, indices, kernel_size=None, ksize=None):
        return getattr(F, f"max_unpool{rank}d")(x, indices, kernel_size or ksize)

    shape, setting = (1, 2, *[2] * rank), "kernel_size" if "." in names else "ksize"
    places = np.random.default_rng(0).permuted(np.tile(np.arange(4**rank), (2, 1)), axis=1)[:, : 2**rank].reshape(shape)
    return Row(names, in_torch(reference), [Sample(T(*shape), places, **{setting: 2})])


def lp_pooling(rank):
    sample = Sample(T(2, 3, *[7] * rank, low=0.1), norm_type=3, kernel_size=3, stride=2)
    reference = in_torch(lambda F, x, **settings: getattr(F, f"lp_pool{rank}d")(x, **settings))
    return Row(f"ops.lp_pool{rank}d nn.LPPool{rank}d", reference, [sample], tolerance=3)


def fractional(rank):
    def pool(F, x, samples, ksize, output_shape):
        return getattr(F, f"fractional_max_pool{rank}d")(x, ksize, output_shape, None, True, samples)

    x, counts = (IMAGES, (3, 4)) if rank == 2 else (VOLUMES, (2, 3, 4))
    samples = np.random.default_rng(rank).integers(0, 64, (*x.shape[:2], rank)) / 64
    settings = {"kernel_size": 2, "output_size": counts, "return_indices": True, "_random_samples": samples}
    primitive = f"FractionalMaxPool{'3D' * (rank == 3)}WithFixedKsize"
    return [
        Row(
            primitive, in_torch(pool), [Sample(x, samples, ksize=2, output_shape=counts)], ["float32"], (None, "int64")
        ),
        Row(
            f"ops.fractional_max_pool{rank}d nn.FractionalMaxPool{rank}d",
            in_torch(lambda F, x, **settings: getattr(F, f"fractional_max_pool{rank}d")(x, **settings)),
            [Sample(x, **settings)],
            out=(None, "int64"),
            errors=[Error(ValueError, "output_ratio", Sample(x, kernel_size=2, output_ratio=1.5))],
        ),
    ]


def similarity(x, y):
    def blurred(image):
        return ndimage.gaussian_filter(image, 1.5, radius=5, axes=(2, 3))[..., 5:-5, 5:-5]

    mx, my = blurred(x), blurred(y)
    spread, together = blurred(x * x + y * y) - mx**2 - my**2, blurred(x * y) - mx * my
    return ((2 * mx * my + 1e-4) / (mx**2 + my**2 + 1e-4) * (2 * together + 9e-4) / (spread + 9e-4)).mean((1, 2, 3))


ROWS = [
    Row(
        "ops.unfold Tensor.unfold",
        in_torch(lambda F, *args: F.unfold(*args)),
        [Sample(IMAGES, (2, 3), (2, 1), 1, (1, 2))],
    ),
    Row(
        "ops.fold Tensor.fold",
        in_torch(lambda F, *args: F.fold(*args)),
        [Sample(T(2, 12, 18), (5, 6), (2, 3), 1, 1, (1, 2))],
        errors=[Error(ValueError, "4 rows for each channel", Sample(T(1, 5, 9), (4, 4), 2))],
    ),
    Row(
        "Im2Col",
        in_torch(lambda F, x, ksizes, strides: F.unfold(x, ksizes, stride=strides).unflatten(1, (3, -1))),
        [Sample(IMAGES, ksizes=2, strides=2)],
    ),
    Row(
        "Col2Im",
        in_torch(lambda F, x, size, kernel_size: F.fold(x.flatten(1, 2), size, kernel_size)),
        [Sample(T(2, 3, 4, 12), (4, 5), kernel_size=2)],
    ),
    Row(
        "ops.col2im Tensor.col2im",
        in_torch(lambda F, x, *settings: F.fold(x.flatten(1, 2), *settings)),
        [Sample(T(2, 3, 4, 12), (4, 5), 2, 1, 0, 1)],
    ),
    Row(
        "ExtractImagePatches",
        in_torch(patches),
        [Sample(IMAGES, ksizes=(1, 1, 3, 2), strides=(1, 1, 2, 2), rates=(1, 1, 1, 1))],
    ),
    Row(
        "nn.Unfold",
        in_torch(lambda *args, **kwargs: patches(*args, **kwargs, spatial=slice(1, 3))),
        [Sample(IMAGES, ksizes=(1, 3, 2, 1), strides=(1, 2, 2, 1), rates=(1, 1, 1, 1))],
    ),
    *(unpooling(rank, f"ops.max_unpool{rank}d nn.MaxUnpool{rank}d") for rank in (1, 2, 3)),
    *(unpooling(rank, f"MaxUnpool{rank}D") for rank in (2, 3)),
    *map(lp_pooling, (1, 2)),
    *fractional(2),
    *fractional(3),
    Row(
        "MaxPoolWithArgmaxV2",
        in_torch(
            lambda F, x, kernel_size, strides, pads: F.max_pool2d(x, kernel_size, strides, pads, return_indices=True)
        ),
        [Sample(IMAGES, kernel_size=3, strides=2, pads=1)],
        WIDE,
        (None, "int64"),
    ),
    Row(
        "MaxPool3DWithArgmax",
        in_torch(lambda F, x, ksize, strides, pads: F.max_pool3d(x, ksize, strides, pads, return_indices=True)),
        [Sample(VOLUMES, ksize=2, strides=2, pads=1)],
        WIDE,
        (None, "int64"),
    ),
    Row(
        "AdaptiveMaxPool3D",
        in_torch(lambda F, x, size: F.adaptive_max_pool3d(x, size, True)),
        [Sample(VOLUMES, (2, 4, 3))],
        WIDE,
        (None, "int32"),
    ),
    Row(
        "ResizeBicubic",
        in_torch(lambda F, x, size, align_corners: F.interpolate(x, size, mode="bicubic", align_corners=True)),
        [Sample(IMAGES, (9, 5), align_corners=True)],
        tolerance=5,
    ),
    Row(
        "ResizeLinear1D",
        in_torch(lambda F, x, size: F.interpolate(x, size, mode="linear", align_corners=True)),
        [Sample(T(2, 3, 7), (11,))],
        tolerance=3,
    ),
    Row("UpsampleNearest3D", in_torch(lambda F, x, size: F.interpolate(x, size)), [Sample(VOLUMES, (7, 4, 9))]),
    Row(
        "UpsampleTrilinear3D",
        in_torch(lambda F, x, size: F.interpolate(x, size, mode="trilinear")),
        [Sample(VOLUMES, (7, 4, 9))],
        tolerance=3,
    ),
    Row(
        "ops.channel_shuffle nn.ChannelShuffle",
        lambda x, groups: x[:, [0, 3, 1, 4, 2, 5]],
        [Sample(T(2, 6, 3, 4), groups=2)],
        NUMBERS,
        errors=[Error(ValueError, "Pass a divisor", Sample(T(2, 6, 3, 4), groups=4))],
    ),
    Row("ChannelShuffle", lambda x, group: x[:, [0, 2, 4, 1, 3, 5]], [Sample(T(2, 6, 3, 4), group=3)], NUMBERS),
    Row("nn.CentralCrop", lambda x, central_fraction: x[..., 1:6, 2:6], [Sample(IMAGES, central_fraction=0.5)]),
    Row(
        "nn.ImageGradients",
        lambda x: (np.diff(x, 1, 2, append=x[:, :, -1:]), np.diff(x, 1, 3, append=x[..., -1:])),
        [Sample(IMAGES)],
    ),
    Row("nn.PSNR", lambda x, y: -10 * np.log10(((x - y) ** 2).mean((1, 2, 3))), [Sample(SHARES, SHARES)], ["float32"]),
    Row("nn.SSIM", similarity, [Sample(SHARES, SHARES)], ["float32"], tolerance=100),
]
