"""Resizing the last axes of a tensor by interpolation. Each axis is resized on its own, from a few taps."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import float32, float64, int64
from ..ir.graph import Node, Shape
from ..ir.sizes import greatest
from .checks import require_float
from .operands import working_dtype

# For each element of the resized axis: which element it reads, and with what weight, if any.
Taps = list[tuple[Node, Node | None]]


class Grid:
    """Where on an axis of `length` each of `count` new elements lies. `step` overrides their distance."""

    def __init__(self, length: int, count: int, corners: bool, centres: bool, step: float | None = None) -> None:
        if corners and centres:
            raise ValueError("`align_corners` and `half_pixel_centers` are both set. Set at most one.")
        if length < 1 or count < 1:
            raise ValueError(f"cannot resize {length} elements to {count}. Pass sizes of 1 or more.")
        self.length, self.count, self.corners, self.centres = length, count, corners, centres
        self.step = (length - 1) / greatest(count - 1, 1) if corners else step or length / count

    def _places(self, dtype: dtypes.DType) -> Node:
        return (prims.cast(prims.iota((self.count,), 0), dtype) + 0.5 * self.centres) * self.step

    def _within(self, place: Node) -> Node:
        return prims.cast(prims.minimum(prims.maximum(place, 0), self.length - 1), int64)

    def nearest(self) -> Taps:
        # Frameworks find the place in float32, and that rounding decides between neighbours.
        places = self._places(float32 if max(self.length, self.count) < 1 << 22 else float64)
        return [(self._within(prims.floor(places + 0.5 * self.corners)), None)]

    def _neighbours(self, count: int) -> list[tuple[Node, Node]]:
        """The `count` whole places around each place, and their distances from it."""
        places = self._places(float64) - 0.5 * self.centres
        wholes = [prims.floor(places) + offset for offset in range(1 - count // 2, 1 + count // 2)]
        return [(whole, prims.absolute(places - whole)) for whole in wholes]

    def linear(self) -> Taps:
        return [(self._within(place), 1 - distance) for place, distance in self._neighbours(2)]

    def cubic(self, slope: float, inside_only: bool) -> Taps:
        """Keys's kernel. Taps beyond the ends repeat the edge, or with `inside_only` are left out."""
        places, distances = zip(*self._neighbours(4))
        weights = [
            ((slope + 2) * d - (slope + 3)) * d * d + 1 if tap in (1, 2) else (d - 1) * (d - 2) * (d - 2) * slope
            for tap, d in enumerate(distances)
        ]
        if inside_only:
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


def spread_back(dy: Node, grids: Sequence[Grid], taps_of: Callable[[Grid], Taps]) -> Node:
    """The transpose of `resize`."""
    x = prims.cast(dy, working_dtype(dy.dtype)) if dy.dtype.is_float else dy
    for axis, grid in enumerate(grids, dy.ndim - len(grids)):
        total = prims.constant(0, x.dtype, _with_extent(x.shape, axis, grid.length))
        for coordinates, weight in (_along(x, axis, *tap) for tap in taps_of(grid)):
            total = prims.scatter(total, coordinates, _times(x, weight), "add")
        x = total
    return prims.cast(x, dy.dtype)


def resize(x: Node, grids: Sequence[Grid], taps_of: Callable[[Grid], Taps]) -> Node:
    """Resizes the last axes, each to its grid. `taps_of` is such as `Grid.nearest` or `Grid.linear`."""
    if taps_of is Grid.nearest:
        return _resized(x, grids, taps_of)
    require_float(x)
    return prims.cast(_resized(prims.cast(x, working_dtype(x.dtype)), grids, taps_of), x.dtype)
