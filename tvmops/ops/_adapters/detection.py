"""Sampling images at computed places, and the arithmetic of boxes. A box's corners are both inside it."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library import sampling
from ...library.checks import Ints, as_tuple, require_choice, require_float, require_rank, require_shape
from ...library.combining import clamp
from ...library.composites.convolution import Geometry
from ...library.gathering import gather
from ...library.joining import concat, split, stack, unstack
from ...library.operands import rounded_once
from ...library.selection import masked_select
from ...library.shape import expand_dims, ravel, reshape
from ...library.suppression import best_boxes
from .sliding import Sliding, per_axis

_MODES = {"nearest": "nearest", "bilinear": "linear", "bicubic": "cubic"}


def grid_sample(
    input: Node, grid: Node, mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool | None = None
) -> Node:
    """`input` (N, C, ...) at the places in `grid` (N, ..., axes), which run from -1 to 1 with the last axis first."""
    require_choice("mode", mode, _MODES)
    require_float(input)
    return sampling.grid_sample(input, grid, _MODES[mode], padding_mode, bool(align_corners))


def grid_sampler(input_x: Node, grid: Node, interpolation_mode: str, padding_mode: str, align_corners: bool) -> Node:
    """As `ops.grid_sample`."""
    return grid_sample(input_x, grid, interpolation_mode, padding_mode, align_corners)


def affine_grid(theta: Node, size: Ints, align_corners: bool = False) -> Node:
    """For `grid_sample`: where each matrix takes the pixels of images of `size` (N, C, ...)."""
    if len(shape := as_tuple(size)) not in (4, 5) or shape[:1] != theta.shape[:1]:
        raise ValueError(f"`size` is {size} for matrices {theta.shape}. Pass (N, C, H, W) or (N, C, D, H, W).")
    return sampling.affine_grid(theta, shape[2:], align_corners)


def crop_and_resize(
    image: Node,
    boxes: Node,
    box_indices: Node,
    crop_size: Ints,
    method: str = "bilinear",
    extrapolation_value: float = 0.0,
) -> Node:
    """Each of `boxes` (y1, x1, y2, x2), in shares of its image of (N, H, W, C), resized to `crop_size`, in float32."""
    require_choice("method", method, ("bilinear", "nearest"))
    require_rank("image", image, 4)
    planes, sizes = prims.transpose(image, (0, 3, 1, 2)), per_axis("crop_size", crop_size, 2)
    crops = sampling.crop_and_resize(planes, boxes, box_indices, sizes, method == "bilinear", extrapolation_value)
    return prims.cast(prims.transpose(crops, (0, 2, 3, 1)), dtypes.float32)


def roi_align(
    features: Node,
    rois: Node,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    sample_num: int,
    roi_end_mode: int,
) -> Node:
    """The means of the bins of each of `rois` (image, x1, y1, x2, y2). `roi_end_mode` is added to the far corner."""
    require_shape("rois", rois, (*rois.shape[:1], 5))
    require_choice("roi_end_mode", roi_end_mode, (0, 1))
    images, near, far = split(rois, (1, 2, 2), 1)
    # Only an aligned box may be smaller than a pixel, so one with an added end goes as such.
    boxes = concat([near, far + roi_end_mode], 1) * spatial_scale + 0.5 * roi_end_mode
    numbers, bins = prims.cast(ravel(images), dtypes.int64), (pooled_height, pooled_width)
    return sampling.roi_align(features, boxes, numbers, bins, sample_num, bool(roi_end_mode), False)


def deformable_conv2d(
    x: Node,
    weight: Node,
    offsets: Node,
    kernel_size: Ints,
    strides: Ints,
    padding: Ints,
    bias: Node | None = None,
    dilations: Ints = (1, 1, 1, 1),
    groups: int = 1,
    deformable_groups: int = 1,
    modulated: bool = True,
) -> Node:
    """A convolution whose taps move. The channels of `offsets` are the moves in x, those in y, and the factors."""
    require_choice("modulated", modulated, (True,))
    require_rank("offsets", offsets, 4)
    windows, _, widths = Sliding.of(2, kernel_size, strides, "pad", padding, dilations)
    across, down, mask = unstack(reshape(offsets, (offsets.shape[0], 3, -1, *offsets.shape[2:])), 1)
    moves = reshape(stack([down, across], 2), (offsets.shape[0], -1, *offsets.shape[2:]))
    geometry = Geometry(windows, widths, groups)
    return sampling.deformable_convolution(x, weight, bias, moves, mask, geometry, deformable_groups)


def _corners(name: str, boxes: Node) -> Sequence[Node]:
    require_shape(name, boxes, (*boxes.shape[:1], 4))
    return split(boxes, 2, 1)


def _each_column(name: str, values: Sequence[float], like: Node) -> Node:
    if len(values) != 4:
        raise ValueError(f"`{name}` is {values}. Pass four numbers.")
    return stack([prims.constant(value, like.dtype) for value in values])


@rounded_once
def iou(anchor_boxes: Node, gt_boxes: Node, mode: str = "iou") -> Node:
    """(ground truth, anchor): the area that two boxes share, over their union or for "iof" over the ground truth's."""
    require_choice("mode", mode, ("iou", "iof"))

    def area(near: Node, far: Node) -> Node:
        width, height = unstack(prims.maximum(far - near + 1, 0), -1)
        return width * height

    (near, far), truth = _corners("anchor_boxes", anchor_boxes), _corners("gt_boxes", gt_boxes)
    low, high = (expand_dims(each, 1) for each in truth)
    shared = area(prims.maximum(near, low), prims.minimum(far, high))
    return shared / (1e-10 + (area(low, high) if mode == "iof" else area(low, high) + area(near, far) - shared))


@rounded_once
def bounding_box_encode(
    anchor_box: Node,
    groundtruth_box: Node,
    means: Sequence[float] = (0.0, 0.0, 0.0, 0.0),
    stds: Sequence[float] = (1.0, 1.0, 1.0, 1.0),
) -> Node:
    """How far each box's centre lies from its anchor's in sides of that, and the logarithms of their sides' ratios."""
    (near, far), (low, high) = _corners("anchor_box", anchor_box), _corners("groundtruth_box", groundtruth_box)
    sides = far - near + 1
    deltas = concat([(low + high - near - far) / 2 / sides, prims.log((high - low + 1) / sides)], 1)
    return (deltas - _each_column("means", means, deltas)) / _each_column("stds", stds, deltas)


@rounded_once
def bounding_box_decode(
    anchor_box: Node,
    deltas: Node,
    max_shape: Ints,
    means: Sequence[float] = (0.0, 0.0, 0.0, 0.0),
    stds: Sequence[float] = (1.0, 1.0, 1.0, 1.0),
    wh_ratio_clip: float = 0.016,
) -> Node:
    """The inverse of `bounding_box_encode`, kept within an image of `max_shape` (height, width)."""
    (near, far), (height, width) = _corners("anchor_box", anchor_box), per_axis("max_shape", max_shape, 2)
    moves, growth = _corners(
        "deltas", deltas * _each_column("stds", stds, deltas) + _each_column("means", means, deltas)
    )
    most, sides = abs(math.log(wh_ratio_clip)), far - near + 1
    centre, reach = (near + far) / 2 + sides * moves, (sides * prims.exp(clamp(growth, -most, most)) - 1) / 2
    return clamp(concat([centre - reach, centre + reach], 1), 0, _each_column("", [width, height] * 2, deltas))


@rounded_once
def check_valid(bboxes: Node, img_metas: Node) -> Node:
    """Whether each box lies within an image of (height, width, scale)."""
    require_shape("img_metas", img_metas, (3,))
    (near, far), (height, width, scale) = _corners("bboxes", bboxes), unstack(img_metas, 0)
    across, down = unstack((near >= 0) & (far <= stack([width, height]) * scale - 1), 1)
    return across & down


def nms_with_mask(bboxes: Node, iou_threshold: float) -> tuple[Node, Node, Node]:
    """The boxes (x1, y1, x2, y2, score) from best to worst, their int32 ranks, and which survive suppression."""
    require_shape("bboxes", bboxes, (*bboxes.shape[:1], 5))
    order = prims.argsort(unstack(bboxes, 1)[4], 0, True)
    ranked = gather(bboxes, order, 0)
    corners, scores = split(prims.stop_gradient(prims.cast(ranked, dtypes.float64)), (4, 1), 1)
    kept = best_boxes(corners, ravel(scores), order.size, iou_threshold, None)
    survives = prims.scatter(prims.constant(False, dtypes.bool_, order.shape), [kept], kept >= 0, where=kept >= 0)
    return ranked, prims.cast(prims.iota(order.shape, 0), dtypes.int32), survives


def non_max_suppression(
    boxes: Node, scores: Node, max_output_size: int, iou_threshold: float, score_threshold: float
) -> Node:
    """The int32 numbers of the boxes that score above the threshold and overlap no better one too much, best first."""
    first, second = _corners("boxes", prims.stop_gradient(prims.cast(boxes, dtypes.float64)))
    corners = concat([prims.minimum(first, second), prims.maximum(first, second)], 1)
    wide = prims.stop_gradient(prims.cast(scores, dtypes.float64))
    kept = best_boxes(corners, wide, max_output_size, iou_threshold, score_threshold)
    return prims.cast(masked_select(kept, kept >= 0), dtypes.int32)
