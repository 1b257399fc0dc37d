"""Reads images at places that come from tensors, between their pixels: grids, regions and deformed windows."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Iterator, Sequence

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node, building
from .checks import require_at_least, require_choice, require_float, require_least_rank, require_rank, require_shape
from .combining import clamp
from .composites.convolution import Geometry
from .convolution import convolution, convolved_shape
from .gathering import padded
from .joining import unstack
from .operands import working_dtype
from .shape import expand_dims, reshape

_CUBIC_SLOPE = -0.75
Tap = tuple[Node, Node]  # along one axis: a whole place, and its weight


def _linear_taps(place: Node) -> list[Tap]:
    below = prims.floor(place)
    return [(below, below + 1 - place), (below + 1, place - below)]


def _cubic_taps(place: Node) -> list[Tap]:
    taps, a = [], _CUBIC_SLOPE
    for offset in range(-1, 3):
        whole = prims.floor(place) + offset
        d = prims.absolute(place - whole)
        taps.append(
            (whole, ((a + 2) * d - (a + 3)) * d * d + 1 if offset in (0, 1) else (d - 1) * (d - 2) * (d - 2) * a)
        )
    return taps


def _terms(x: Node, lead: Sequence[Node | int], taps: Sequence[Sequence[Tap]], shape: Sequence[int]) -> Iterator[Node]:
    """Each combination of the last axes' taps, weighted. Outside the image it is 0. `lead` indexes the other axes."""
    for combination in itertools.product(*taps):
        inside = [(at >= 0) & (at < length) for (at, _), length in zip(combination, x.shape[len(lead) :])]
        indices = [prims.cast(prims.select(ok, at, 0), dtypes.int64) for ok, (at, _) in zip(inside, combination)]
        weight = functools.reduce(operator.mul, (weight for _, weight in combination))
        value = prims.cast(prims.gather(x, [*lead, *indices], tuple(shape)), weight.dtype)
        yield prims.select(functools.reduce(operator.and_, inside), value * weight, 0)


def _brought_inside(place: Node, length: int, padding: str, align_corners: bool) -> Node:
    if padding == "reflection":
        low, span = (0, max(length - 1, 1)) if align_corners else (-0.5, length)
        place = low + span - prims.absolute(prims.floor_mod(place - low, 2 * span) - span)
    return place if padding == "zeros" else clamp(place, 0, length - 1)


def grid_sample(x: Node, grid: Node, mode: str, padding: str, align_corners: bool) -> Node:
    """`x` (N, C, ...) at the places in `grid` (N, ..., axes), which run from -1 to 1 and name the last axis first.

    `mode` is "nearest", "linear" or "cubic", and `padding` is "zeros", "border" or "reflection".
    """
    require_choice("mode", mode, ("nearest", "linear", "cubic"))
    require_choice("padding_mode", padding, ("zeros", "border", "reflection"))
    require_least_rank("input", x, 3)
    require_rank("grid", grid, x.ndim)
    require_shape("grid", grid, (x.shape[0], *grid.shape[1:-1], x.ndim - 2))
    require_float(grid)
    wide = prims.cast(expand_dims(grid, 1), dtypes.float64 if x.dtype is dtypes.float64 else working_dtype(grid.dtype))
    taps = []
    for share, length in zip(unstack(wide, -1)[::-1], x.shape[2:]):
        place = (share + 1) / 2 * (length - 1) if align_corners else ((share + 1) * length - 1) / 2
        inside = functools.partial(_brought_inside, length=length, padding=padding, align_corners=align_corners)
        if mode == "cubic":
            taps.append([(inside(at), weight) for at, weight in _cubic_taps(place)])
        elif mode == "linear":
            taps.append(_linear_taps(inside(place)))
        else:
            taps.append([(prims.rint(inside(place)), prims.constant(1, place.dtype))])
    terms = _terms(x, (0, 1), taps, (*x.shape[:2], *grid.shape[1:-1]))
    return prims.cast(functools.reduce(operator.add, terms), x.dtype)


def affine_grid(theta: Node, lengths: Sequence[int], align_corners: bool) -> Node:
    """For `grid_sample`: where each of the matrices `theta` (N, axes, axes + 1) takes the pixels of an image."""
    require_float(theta)
    require_at_least("size", lengths, 1)
    rank = len(lengths)
    require_shape("theta", theta, (*theta.shape[:1], rank, rank + 1))
    wide = prims.reshape(prims.cast(theta, working_dtype(theta.dtype)), (theta.shape[0], *[1] * rank, rank, rank + 1))
    *columns, grid = unstack(wide, -1)
    for axis, (column, length) in enumerate(zip(columns[::-1], lengths)):
        steps = prims.cast(prims.iota((*lengths, 1), axis) * 2 + 1 - length, wide.dtype)
        grid += column * (steps / max(length - align_corners, 1))
    return prims.cast(grid, theta.dtype)


def crop_and_resize(x: Node, boxes: Node, images: Node, sizes: Sequence[int], is_linear: bool, outside: float) -> Node:
    """Samples each of `boxes` (y1, x1, y2, x2), as shares of the image of `x` (N, C, H, W) that `images` names."""
    require_rank("image", x, 4)
    require_shape("boxes", boxes, (images.size, 4))
    require_float(boxes)
    require_at_least("crop_size", sizes, 1)
    corners = [padded(each, 3) for each in unstack(prims.cast(boxes, working_dtype(x.dtype)), 1)]
    taps, inside = [], []
    for axis, (start, end, count, length) in enumerate(zip(corners, corners[2:], sizes, x.shape[2:])):
        number = prims.cast(prims.iota(tuple(sizes), axis), start.dtype)
        place = (start + (end - start) * (number / (count - 1) if count > 1 else 0.5)) * (length - 1)
        slack = length * 1e-6  # a box that ends at the image's edge stays inside despite rounding
        inside.append((place >= -slack) & (place <= length - 1 + slack))
        place = clamp(place, 0, length - 1)
        taps.append(_linear_taps(place) if is_linear else [(prims.floor(place + 0.5), prims.constant(1, place.dtype))])
    terms = _terms(x, (padded(reshape(images, -1), 3), 1), taps, (images.size, x.shape[1], *sizes))
    return prims.select(inside[0] & inside[1], functools.reduce(operator.add, terms), outside)


def roi_align(
    x: Node, boxes: Node, images: Node, bins: tuple[int, int], samples: int, is_aligned: bool, takes_largest: bool
) -> Node:
    """Pools each of `boxes` (x1, y1, x2, y2), in the image of `x` (N, C, H, W) that `images` names, to `bins`.

    A bin has `samples` points along each axis, or for 0 about one for each pixel. It is their mean, or with
    `takes_largest` the largest weighted pixel. With `is_aligned`, a pixel's centre lies at a half.
    """
    require_rank("input", x, 4)
    require_shape("boxes", boxes, (images.size, 4))
    require_at_least("bins", bins, 1)
    require_float(x, boxes)
    if not images.size:
        return prims.constant(0, x.dtype, (0, x.shape[1], *bins))
    left, top, right, bottom = unstack(prims.cast(boxes, working_dtype(x.dtype)) - 0.5 * is_aligned, 1)
    taps, used, counts, points = [], [], [], [images.size, x.shape[1]]
    for start, end, count, length in zip((top, left), (bottom, right), bins, x.shape[2:]):
        step = padded(end - start if is_aligned else prims.maximum(end - start, 1), 5) / count
        many = prims.constant(samples, step.dtype) if samples > 0 else prims.ceil(step)
        most = samples if samples > 0 else max(int(building.evaluate(prims.reduce_max(many, [0])).item()), 1)
        shape = (count, most, *[1] * (4 - len(points)))
        points += count, most
        number, sample = (prims.cast(prims.iota(shape, axis), step.dtype) for axis in range(2))
        place = padded(start, 5) + number * step + (sample + 0.5) * step / prims.maximum(many, 1)
        is_near = (place >= -1) & (place <= length)
        taps.append(_linear_taps(prims.select(is_near, clamp(place, 0, length - 1), -2)))
        used.append(sample < many)
        counts.append(prims.maximum(many, 1))
    terms, is_used = _terms(x, (padded(reshape(images, -1), 5), 1), taps, points), used[0] & used[1]
    if takes_largest:
        pooled = prims.reduce_max(prims.select(is_used, functools.reduce(prims.maximum, terms), -math.inf), (3, 5))
        pooled = prims.select(prims.equal(pooled, -math.inf), 0, pooled)
    else:
        pooled = prims.reduce_sum(prims.select(is_used, functools.reduce(operator.add, terms), 0), (3, 5))
        pooled /= counts[0] * counts[1]
    return prims.cast(prims.reshape(pooled, (*points[:2], *bins)), x.dtype)


def deformable_convolution(
    x: Node, weight: Node, bias: Node | None, offsets: Node, mask: Node | None, geometry: Geometry, offset_groups: int
) -> Node:
    """A convolution whose taps are moved by `offsets` (N, offset_groups * taps * axes, ...), and scaled by `mask`."""
    batch, outputs, *counts = convolved_shape(x.shape, weight.shape, geometry)
    sizes, rank = weight.shape[2:], len(counts)
    require_shape("offsets", offsets, (batch, offset_groups * math.prod(sizes) * rank, *counts))
    grouped = reshape(x, (batch, offset_groups, -1, *x.shape[2:]))
    moves = prims.reshape(prims.cast(offsets, working_dtype(x.dtype)), (batch, offset_groups, 1, *sizes, rank, *counts))
    taps, points = [], (*sizes, *counts)
    for axis, (move, window, (before, _)) in enumerate(zip(unstack(moves, 3 + rank), *geometry[:2])):
        whole = prims.iota(points, axis) * window.dilation + prims.iota(points, rank + axis) * window.stride - before
        taps.append(_linear_taps(prims.cast(whole, move.dtype) + move))
    columns = functools.reduce(operator.add, _terms(grouped, range(3), taps, (*grouped.shape[:3], *points)))
    if mask is not None:
        columns *= prims.cast(reshape(mask, (batch, offset_groups, 1, *points)), columns.dtype)
    columns = prims.reshape(prims.cast(columns, x.dtype), (batch, x.shape[1] * math.prod(sizes), *counts))
    pointwise = Geometry([prims.Window(1)] * rank, [(0, 0)] * rank, geometry.groups)
    return convolution(columns, reshape(weight, (outputs, -1, *[1] * rank)), bias, pointwise)
