"""Resizing, and pooling to a given size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ...ir.graph import Node
from ...library import resampling as library
from ...library.adaptive_pooling import Bins
from ...library.checks import Ints, as_tuple, require_at_least, require_choice, require_float, require_rank
from ...library.resampling import Grid, Taps

_RANKS = {"linear": (3,), "bilinear": (4,), "bicubic": (4,), "trilinear": (5,)}


_MODES = {**dict.fromkeys(("nearest", "nearest-exact", "area"), (3, 4, 5)), **_RANKS}


def _cubic(grid: Grid) -> Taps:
    """Between centres, MindSpore's kernel is flatter, and leaves out what lies beyond the ends."""
    return grid.cubic(-0.5 if grid.centres else -0.75, inside_only=grid.centres)


def _image_grids(image: Node, size: Ints, corners: bool, centres: bool, backwards: bool = False) -> list[Grid]:
    require_rank("input", image, 4)
    if len(as_tuple(size)) != 2:
        raise ValueError(f"`size` is {size}. Pass a height and a width.")
    pairs = zip(as_tuple(size), image.shape[2:]) if backwards else zip(image.shape[2:], as_tuple(size))
    return [Grid(length, count, corners, centres) for length, count in pairs]


def resize_nearest(input_x: Node, size: Ints, align_corners: bool = False, half_pixel_centers: bool = False) -> Node:
    """Resizes NCHW images to `size` by copying the nearest pixel."""
    return library.resize(input_x, _image_grids(input_x, size, align_corners, half_pixel_centers), Grid.nearest)


def resize_nearest_grad(grads: Node, size: Ints, align_corners: bool = False, half_pixel_centers: bool = False) -> Node:
    """ResizeNearestNeighbor's gradient, for images that had `size`."""
    return library.spread_back(grads, _image_grids(grads, size, align_corners, half_pixel_centers, True), Grid.nearest)


def resize_bilinear(image: Node, size: Ints, align_corners: bool = False, half_pixel_centers: bool = False) -> Node:
    """Resizes NCHW images to `size` by blending the four nearest pixels."""
    return library.resize(image, _image_grids(image, size, align_corners, half_pixel_centers), Grid.linear)


def resize_bilinear_grad(
    grads: Node, image: Node, align_corners: bool = False, half_pixel_centers: bool = False
) -> Node:
    """ResizeBilinear's gradient for `image`."""
    require_float(grads)
    grids = _image_grids(grads, image.shape[2:], align_corners, half_pixel_centers, True)
    return library.spread_back(grads, grids, Grid.linear)


def _for_each_axis(name: str, given: Any, rank: int) -> tuple[Any, ...]:
    values = tuple(given) if isinstance(given, tuple | list) else (given,) * rank
    if len(values) != rank:
        raise ValueError(f"`{name}` is {given}. Pass one value, or one for each of the {rank} axes after the channels.")
    return values


def interpolate(
    input: Node,
    size: Ints | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
) -> Node:
    """Resizes the axes after the channels to `size`, or by `scale_factor`.

    `mode` is nearest, nearest-exact, area, linear, bilinear, trilinear or bicubic. With `recompute_scale_factor`, the
    elements are spaced by the ratio of the rounded sizes rather than by `scale_factor`.
    """
    require_choice("mode", mode, _MODES)
    require_rank("input", input, *_MODES[mode])
    if (size is None) == (scale_factor is None) or (size is not None and recompute_scale_factor):
        raise ValueError(
            f"`size` is {size} and `scale_factor` is {scale_factor}. Pass one, and recompute only the latter."
        )
    if align_corners is not None and mode not in _RANKS:
        raise ValueError(f"`align_corners` means nothing in mode {mode!r}. Leave it out.")
    lengths = input.shape[2:]
    steps: list[float | None] = [None] * len(lengths)
    if size is None:
        factors = _for_each_axis("scale_factor", scale_factor, len(lengths))
        if not all(isinstance(factor, int | float) and 0 < factor < math.inf for factor in factors):
            raise ValueError(f"`scale_factor` is {scale_factor}. Pass numbers above 0.")
        size = [math.floor(length * factor) for length, factor in zip(lengths, factors)]
        steps = steps if recompute_scale_factor else [1 / factor for factor in factors]
    counts = _for_each_axis("size", size, len(lengths))
    require_at_least("size", counts, 1)
    if mode == "area":
        return Bins(input.shape, counts).mean(input)
    corners = bool(align_corners)
    grids = [Grid(n, m, corners, mode != "nearest" and not corners, step) for n, m, step in zip(lengths, counts, steps)]
    return library.resize(
        input, grids, _cubic if mode == "bicubic" else Grid.linear if mode in _RANKS else Grid.nearest
    )


def resize_bicubic(images: Node, size: Ints, align_corners: bool = False, half_pixel_centers: bool = False) -> Node:
    """Resizes NCHW images to `size` by blending the sixteen nearest pixels."""
    return library.resize(images, _image_grids(images, size, align_corners, half_pixel_centers), _cubic)


def resize_linear_1d(x: Node, size: Ints, coordinate_transformation_mode: str) -> Node:
    """Resizes the last axis of (N, C, L) by blending neighbours."""
    require_choice("coordinate_transformation_mode", coordinate_transformation_mode, ("align_corners", "half_pixel"))
    return interpolate(x, size, None, "linear", coordinate_transformation_mode == "align_corners")


def upsample_nearest_3d(x: Node, output_size: Ints | None = None, scales: Sequence[float] | None = None) -> Node:
    """Resizes NCDHW volumes to `output_size`, or by `scales`, by copying the nearest element."""
    require_rank("x", x, 5)
    return interpolate(x, output_size, scales)


def upsample_trilinear_3d(
    x: Node, output_size: Ints | None = None, scales: Sequence[float] | None = None, align_corners: bool = False
) -> Node:
    """Resizes NCDHW volumes to `output_size`, or by `scales`, by blending the eight nearest elements."""
    return interpolate(x, output_size, scales, "trilinear", align_corners)
