"""Sampling images at computed places, and choosing among boxes."""

from __future__ import annotations

from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library import gathering, joining, sampling, selection, shape, suppression
from ...library.checks import require_rank, require_shape
from .sliding import SLIDING, Sliding, geometry_of
from .table import chosen, number, op

_MODES = {"nearest": "nearest", "linear": "linear", "bilinear": "linear", "cubic": "cubic", "bicubic": "cubic"}


@op("GridSample")
def grid_sample(
    x: Node, grid: Node, *, mode: str = "linear", padding_mode: str = "zeros", align_corners: int = 0
) -> Node:
    return sampling.grid_sample(x, grid, chosen("mode", mode, _MODES), padding_mode, bool(align_corners))


@op("RoiAlign", since=16)
def roi_align(
    x: Node,
    rois: Node,
    images: Node,
    *,
    coordinate_transformation_mode: str = "half_pixel",
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1,
) -> Node:
    modes = {"half_pixel": True, "output_half_pixel": False}
    is_aligned = chosen("coordinate_transformation_mode", coordinate_transformation_mode, modes)
    takes_largest, bins = chosen("mode", mode, {"avg": False, "max": True}), (output_height, output_width)
    return sampling.roi_align(x, rois * spatial_scale, images, bins, sampling_ratio, is_aligned, takes_largest)


@op("RoiAlign", shared=("mode", "output_height", "output_width", "sampling_ratio", "spatial_scale"))
def unaligned_roi_align(x: Node, rois: Node, images: Node, **shared: Any) -> Node:
    return roi_align(x, rois, images, coordinate_transformation_mode="output_half_pixel", **shared)


@op("DeformConv", shared=SLIDING)
def deform_conv(
    x: Node,
    weight: Node,
    offsets: Node,
    bias: Node | None = None,
    mask: Node | None = None,
    *,
    group: int = 1,
    offset_group: int = 1,
    **shared: Any,
) -> Node:
    geometry = geometry_of(x, weight, group, Sliding(**shared))
    return sampling.deformable_convolution(x, weight, bias, offsets, mask, geometry, offset_group)


@op("NonMaxSuppression")
def non_max_suppression(
    boxes: Node,
    scores: Node,
    most: Node | None = None,
    overlap: Node | None = None,
    least_score: Node | None = None,
    *,
    center_point_box: int = 0,
) -> Node:
    require_rank("scores", scores, 3)
    require_shape("boxes", boxes, (scores.shape[0], scores.shape[2], 4))
    first, second = joining.split(boxes, 2, 2)
    if center_point_box:
        first, second = first - second / 2, first + second / 2
    corners = shape.expand_dims(joining.concat([prims.minimum(first, second), prims.maximum(first, second)], 2), 1)
    count, share = (0 if each is None else number(each) for each in (most, overlap))
    threshold = None if least_score is None else number(least_score)
    kept = suppression.best_boxes(prims.broadcast(corners, (*scores.shape, 4)), scores, count, share, threshold)
    positions = selection.true_positions(kept >= 0)
    image, label, _ = (prims.cast(each, dtypes.int64) for each in selection.unravelled(positions, kept.shape))
    return joining.stack([image, label, gathering.take(kept, positions)], 1)
