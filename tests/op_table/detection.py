"""Sampling images at computed places, boxes and colours."""

import colorsys

import numpy as np
from scipy import ndimage

from tests.op_table.row import WIDE, Error, Row, Sample, T, in_torch

IMAGES, COLOURS = T(2, 3, 6, 7), T(4, 5, 3, low=0.02, high=0.98)


def boxes(count, seed):
    near, sides = np.random.default_rng(seed).uniform(1, 8, (2, count, 2))
    return np.hstack([near, near + sides]).astype("float32")


def at_places(planes, rows, columns):
    """(C, rows, columns), blended linearly."""
    places = np.meshgrid(rows, columns, indexing="ij")
    return np.stack([ndimage.map_coordinates(plane, places, order=1, mode="nearest") for plane in planes])


def crops(images, shares, numbers, size):
    def crop(image, box):
        lines = (np.linspace(box[at], box[at + 2], size[at]) * (image.shape[at] - 1) for at in range(2))
        return at_places(image.transpose(2, 0, 1), *lines).transpose(1, 2, 0)

    return np.stack([*map(crop, images[numbers], shares)])


def aligned(images, rois, pooled_height, pooled_width, spatial_scale, roi_end_mode=1):
    def pooled(number, left, top, right, bottom):
        def line(start, end, bins):
            length = max((end + roi_end_mode - start) * spatial_scale, 1 - roi_end_mode)
            return start * spatial_scale + (np.arange(2 * bins) + 0.5) / (2 * bins) * length

        points = at_places(images[round(number)], line(top, bottom, pooled_height), line(left, right, pooled_width))
        return points.reshape(-1, pooled_height, 2, pooled_width, 2).mean((2, 4))

    return np.stack([pooled(*roi) for roi in rois])


def deformed(x, weight, offsets, *_):
    across, down, factors = offsets.reshape(3, 2, 2, 4, 5)
    rows, columns = np.mgrid[:4, :5]
    total = 0
    for i, j in np.ndindex(2, 2):
        places = [rows + i + down[i, j], columns + j + across[i, j]]
        taps = [ndimage.map_coordinates(plane, places, order=1, mode="grid-constant") for plane in x[0]]
        total += np.tensordot(weight[:, :, i, j], taps, 1) * factors[i, j]
    return total[None]


def overlap(anchors, truths, mode="iou", inside=1):
    def area(near, far):
        return np.maximum(far - near + inside, 0).prod(-1)

    shared = area(np.maximum(anchors[:, :2], truths[:, None, :2]), np.minimum(anchors[:, 2:], truths[:, None, 2:]))
    own = area(truths[:, None, :2], truths[:, None, 2:])
    return shared / (own if mode == "iof" else own + area(anchors[:, :2], anchors[:, 2:]) - shared)


def centres_and_sides(corners):
    return (corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2] + 1


def encoded(anchors, truths):
    (centres, sides), (true_centres, true_sides) = map(centres_and_sides, (anchors, truths))
    return np.hstack([(true_centres - centres) / sides, np.log(true_sides / sides)])


def decoded(anchors, deltas, max_shape):
    centres, sides = centres_and_sides(anchors)
    middle, reach = centres + deltas[:, :2] * sides, (sides * np.exp(deltas[:, 2:]) - 1) / 2
    return np.hstack([middle - reach, middle + reach]).clip(0, max_shape[::-1] * 2)


def survivors(corners, scores, threshold):
    overlaps, kept = overlap(corners, corners, inside=0), []
    for number in np.argsort(-scores):
        kept += [number] * bool((overlaps[number, kept] <= threshold).all())
    return np.array(kept)


def masked(scored, iou_threshold):
    ranked = scored[np.argsort(-scored[:, 4])]
    ranks = np.arange(len(ranked))
    return ranked, ranks, np.isin(ranks, survivors(ranked[:, :4], ranked[:, 4], iou_threshold))


def each_pixel(function):
    return lambda x: np.apply_along_axis(lambda pixel: function(*pixel), -1, x)


to_hsv, to_rgb = each_pixel(colorsys.rgb_to_hsv), each_pixel(colorsys.hsv_to_rgb)
SCORES = np.random.default_rng(5).random(9, "float32")
ROIS = np.array([[1, 1.2, 2.1, 7.3, 9.4], [0, 3.1, 3.3, 3.4, 3.9]], "float32")
GRIDS = [Sample(IMAGES, T(2, 4, 5, 2, low=-1.3, high=1.3))]

ROWS = [
    Row(
        "ops.grid_sample",
        in_torch(lambda F, *args: F.grid_sample(*args)),
        [
            Sample(*GRIDS[0].args, *settings)
            for settings in [
                ("bilinear", "zeros", False),
                ("nearest", "border", True),
                ("bicubic", "reflection", False),
            ]
        ],
        WIDE,
        errors=[Error(ValueError, "`mode` is 'area'", Sample(*GRIDS[0].args, "area"))],
        tolerance=10,
    ),
    Row(
        "GridSampler2D", in_torch(lambda F, *args: F.grid_sample(*args, align_corners=False)), GRIDS, WIDE, tolerance=10
    ),
    Row(
        "GridSampler3D",
        in_torch(lambda F, *args, **kwargs: F.grid_sample(*args, **kwargs)),
        [Sample(T(1, 2, 3, 4, 5), T(1, 2, 3, 2, 3, low=-1, high=1), align_corners=True)],
        WIDE,
        tolerance=10,
    ),
    Row(
        "AffineGrid ops.affine_grid",
        in_torch(lambda F, *args, **kwargs: F.affine_grid(*args, **kwargs)),
        [
            Sample(T(2, 2, 3), (2, 1, 4, 5), align_corners=False),
            Sample(T(1, 3, 4), (1, 1, 2, 3, 4), align_corners=True),
        ],
        errors=[Error(ValueError, r"Pass \(N, C, H, W\)", Sample(T(2, 2, 3), (3, 1, 4, 5)))],
    ),
    Row(
        "CropAndResize ops.crop_and_resize",
        crops,
        [Sample(T(2, 6, 7, 3), T(3, 4, low=0, high=1), np.array([1, 0, 1], "int32"), (2, 3))],
        ["float32"],
        tolerance=10,
    ),
    Row(
        "ROIAlign",
        aligned,
        [
            Sample(IMAGES, ROIS, pooled_height=2, pooled_width=3, spatial_scale=0.5, **mode)
            for mode in ({}, {"roi_end_mode": 0})
        ],
        ["float32"],
        tolerance=10,
    ),
    Row(
        "ops.deformable_conv2d",
        deformed,
        [Sample(T(1, 3, 5, 6), T(2, 3, 2, 2), T(1, 12, 4, 5, low=-1, high=1), (2, 2), (1, 1, 1, 1), (0, 0, 0, 0))],
        WIDE,
        tolerance=10,
    ),
    Row(
        "IOU ops.iou",
        overlap,
        [Sample(boxes(5, 0), boxes(3, 1)), Sample(boxes(5, 0), boxes(3, 1), mode="iof")],
        ["float32"],
        errors=[Error(ValueError, "anchor_boxes", Sample(T(5, 3), T(3, 4)))],
    ),
    Row("BoundingBoxEncode ops.bounding_box_encode", encoded, [Sample(boxes(5, 0), boxes(5, 1))], ["float32"]),
    Row(
        "BoundingBoxDecode ops.bounding_box_decode",
        decoded,
        [Sample(boxes(9, 0), T(9, 4, low=-1, high=1), max_shape=(10, 12))],
        ["float32"],
    ),
    Row(
        "CheckValid ops.check_valid",
        lambda x, metas: (x[:, :2] >= 0).all(1) & (x[:, 2:] <= metas[1::-1] * metas[2] - 1).all(1),
        [Sample(boxes(19, 0) - 2, np.array([12, 10, 1.1], "float32"))],
        ["float32"],
    ),
    Row(
        "NMSWithMask",
        masked,
        [Sample(np.c_[boxes(9, 0), SCORES], iou_threshold=0.1)],
        ["float32"],
        (None, "int32", None),
    ),
    Row(
        "NonMaxSuppressionV3",
        lambda x, scores, most, threshold, least: np.array(
            [n for n in survivors(x, scores, threshold) if scores[n] > least]
        ),
        [Sample(boxes(9, 0), SCORES, 9, 0.1, 0.2)],
        ["float32"],
        "int32",
    ),
    Row("RGBToHSV", to_hsv, [Sample(COLOURS)], WIDE, tolerance=3),
    Row("HSVToRGB", to_rgb, [Sample(COLOURS)], WIDE, tolerance=3),
    Row(
        "AdjustHue",
        lambda x, delta: to_rgb(to_hsv(x) + [delta, 0, 0]),
        [Sample(COLOURS, T(low=-1, high=1))],
        WIDE,
        tolerance=9,
    ),
    Row(
        "AdjustSaturation",
        lambda x, scale: to_rgb((to_hsv(x) * [1, scale, 1]).clip(0, 1)),
        [Sample(COLOURS, T(low=1.3, high=1.7))],
        WIDE,
        tolerance=9,
    ),
]
