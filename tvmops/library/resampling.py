"""Resizing the last axes of a tensor by interpolation. Each axis is resized on its own, from a few taps."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import float32, float64, int64
from ..ir.graph import Node, Shape
from .adaptive_pooling import Bins
from .checks import Ints, as_tuple, require_at_least, require_choice, require_float, require_rank
from .promotion import working_dtype

_RANKS = {"linear": (3,), "bilinear": (4,), "bicubic": (4,), "trilinear": (5,)}
_MODES = {**dict.fromkeys(("nearest", "nearest-exact", "area"), (3, 4, 5)), **_RANKS}

# For each element of the resized axis: which element it reads, and with what weight, if any.
Taps = list[tuple[Node, Node | None]]


class Grid:
    """Where on an axis of `length` each of `count` new elements lies. `step` overrides their distance."""

    def __init__(self, length: int, count: int, corners: bool, centres: bool, step: float | None = None) -> None:
        if corners and centres:
            raise ValueError("`align_corners` and `half_pixel_centers` are both set. Set at most one.")
        if min(length, count) < 1:
            raise ValueError(f"cannot resize {length} elements to {count}. Pass sizes of 1 or more.")
        self.length, self.count, self.corners, self.centres = length, count, corners, centres
        self.step = (length - 1) / max(count - 1, 1) if corners else step or length / count

    def _places(self, dtype: dtypes.DType) -> Node:
        return (prims.cast(prims.iota((self.count,), 0), dtype) + 0.5 * self.centres) * self.step

    def _within(self, place: Node) -> Node:
        return prims.cast(prims.minimum(prims.maximum(place, 0), self.length - 1), int64)

    def nearest(self) -> Taps:
        # MindSpore finds the place in float32, and that rounding decides between neighbours.
        places = self._places(float32 if max(self.length, self.count) < 1 << 22 else float64)
        return [(self._within(prims.floor(places + 0.5 * self.corners)), None)]

    def _neighbours(self, count: int) -> list[tuple[Node, Node]]:
        """The `count` whole places around each place, and their distances from it."""
        places = self._places(float64) - 0.5 * self.centres
        wholes = [prims.floor(places) + offset for offset in range(1 - count // 2, 1 + count // 2)]
        return [(whole, prims.absolute(places - whole)) for whole in wholes]

    def linear(self) -> Taps:
        return [(self._within(place), 1 - distance) for place, distance in self._neighbours(2)]

    def cubic(self) -> Taps:
        """Keys's kernel. As in MindSpore, between centres it is flatter, and leaves out what lies beyond the ends."""
        slope = -0.5 if self.centres else -0.75
        places, distances = zip(*self._neighbours(4))
        weights = [
            ((slope + 2) * d - (slope + 3)) * d * d + 1 if tap in (1, 2) else (d - 1) * (d - 2) * (d - 2) * slope
            for tap, d in enumerate(distances)
        ]
        if self.centres:
            weights = [prims.select((at >= 0) & (at < self.length), each, 0) for at, each in zip(places, weights)]
            total = functools.reduce(operator.add, weights)
            weights = [weight / total for weight in weights]
        return list(zip(map(self._within, places), weights))


def _along(x: Node, axis: int, index: Node, weight: Node | None) -> tuple[list[Node | int], Node | None]:
    """A tap's coordinates and weight, shaped for `x`."""
    shape = (index.size, *[1] * (x.ndim - 1 - axis))
    coordinates = [prims.reshape(index, shape) if other == axis else other for other in range(x.ndim)]
    return coordinates, None if weight is None else prims.reshape(prims.cast(weight, x.dtype), shape)


def _with_extent(shape: Shape, axis: int, extent: int) -> Shape:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def _resized(x: Node, grids: Sequence[Grid], taps_of: Callable[[Grid], Taps]) -> Node:
    # The last axis goes first, since it alone cannot be read as vectors, and enlarging is the common case.
    for axis, grid in reversed(list(enumerate(grids, x.ndim - len(grids)))):
        shape = _with_extent(x.shape, axis, grid.count)
        copies, rest = divmod(grid.count, grid.length)
        if taps_of is Grid.nearest and not rest and grid.step == 1 / copies:
            lead, trail = x.shape[: axis + 1], x.shape[axis + 1 :]
            x = prims.reshape(prims.broadcast(prims.reshape(x, (*lead, 1, *trail)), (*lead, copies, *trail)), shape)
        elif grid.step != 1 or grid.count != grid.length:
            taps = (_along(x, axis, *tap) for tap in taps_of(grid))
            terms = [_times(prims.gather(x, coordinates, shape), weight) for coordinates, weight in taps]
            x = functools.reduce(operator.add, terms)
    return x


def _times(x: Node, weight: Node | None) -> Node:
    return x if weight is None else x * weight


def _spread_back(dy: Node, grids: Sequence[Grid], taps_of: Callable[[Grid], Taps]) -> Node:
    """The transpose of `_resized`."""
    x = prims.cast(dy, working_dtype(dy.dtype)) if dy.dtype.is_float else dy
    for axis, grid in enumerate(grids, dy.ndim - len(grids)):
        total = prims.constant(0, x.dtype, _with_extent(x.shape, axis, grid.length))
        for coordinates, weight in (_along(x, axis, *tap) for tap in taps_of(grid)):
            total = prims.scatter(total, coordinates, _times(x, weight), "add")
        x = total
    return prims.cast(x, dy.dtype)


def _interpolated(x: Node, grids: Sequence[Grid], taps_of: Callable[[Grid], Taps]) -> Node:
    if taps_of is Grid.nearest:
        return _resized(x, grids, taps_of)
    require_float(x)
    return prims.cast(_resized(prims.cast(x, working_dtype(x.dtype)), grids, taps_of), x.dtype)


def _image_grids(image: Node, size: Ints, corners: bool, centres: bool, backwards: bool = False) -> list[Grid]:
    require_rank("input", image, 4)
    if len(as_tuple(size)) != 2:
        raise ValueError(f"`size` is {size}. Pass a height and a width.")
    pairs = zip(as_tuple(size), image.shape[2:]) if backwards else zip(image.shape[2:], as_tuple(size))
    return [Grid(length, count, corners, centres) for length, count in pairs]


def resize_nearest(input_x: Node, size: Ints, align_corners: bool = False, half_pixel_centers: bool = False) -> Node:
    """Resizes NCHW images to `size` by copying the nearest pixel."""
    return _interpolated(input_x, _image_grids(input_x, size, align_corners, half_pixel_centers), Grid.nearest)


def resize_nearest_grad(grads: Node, size: Ints, align_corners: bool = False, half_pixel_centers: bool = False) -> Node:
    """ResizeNearestNeighbor's gradient, for images that had `size`."""
    return _spread_back(grads, _image_grids(grads, size, align_corners, half_pixel_centers, True), Grid.nearest)


def resize_bilinear(image: Node, size: Ints, align_corners: bool = False, half_pixel_centers: bool = False) -> Node:
    """Resizes NCHW images to `size` by blending the four nearest pixels."""
    return _interpolated(image, _image_grids(image, size, align_corners, half_pixel_centers), Grid.linear)


def resize_bilinear_grad(
    grads: Node, image: Node, align_corners: bool = False, half_pixel_centers: bool = False
) -> Node:
    """ResizeBilinear's gradient for `image`."""
    require_float(grads)
    grids = _image_grids(grads, image.shape[2:], align_corners, half_pixel_centers, True)
    return _spread_back(grads, grids, Grid.linear)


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
        return Bins(input.shape, counts, len(counts)).mean(input)
    corners = bool(align_corners)
    grids = [Grid(n, m, corners, mode != "nearest" and not corners, step) for n, m, step in zip(lengths, counts, steps)]
    return _interpolated(
        input, grids, Grid.cubic if mode == "bicubic" else Grid.linear if mode in _RANKS else Grid.nearest
    )
