"""Slices, reversals and rotations."""

from __future__ import annotations

from collections.abc import Sequence

from .. import prims
from ..ir.graph import Node
from ..ir.sizes import span
from .checks import Ints, as_tuple, axes_in, axis_in, require_least_rank
from .shape import swapaxes

_AXES_ROLLED_AT_ONCE = 3  # each doubles the number of pieces


def narrow(input: Node, axis: int, start: int, length: int) -> Node:
    """`length` elements along `axis`, from `start`. A negative start counts from the end."""
    require_least_rank("input", input, 1)
    axis = axis_in(axis, input.ndim)
    size = input.shape[axis]
    first = start + size if start < 0 else start
    if not 0 <= first <= first + length <= size:
        raise ValueError(f"{length} elements from {start} do not lie within an axis of size {size}. Pass some that do.")
    return prims.slice_axis(input, axis, span(first, first + length))


def flip(input: Node, axis: Ints) -> Node:
    """Reverses the order of the elements along each of the axes."""
    axes = axes_in(axis, input.ndim)
    return prims.strided_slice(input, [span(size)[:: -1 if at in axes else 1] for at, size in enumerate(input.shape)])


def flipud(input: Node) -> Node:
    """Reverses the first axis."""
    return flip(input, 0)


def fliplr(input: Node) -> Node:
    """Reverses the second axis."""
    return flip(input, 1)


def rot90(input: Node, k: int = 1, dims: Ints = (0, 1)) -> Node:
    """Turns `k` quarters in the plane of two axes, from the first towards the second."""
    axes = axes_in(dims, input.ndim)
    if len(axes) != 2:
        raise ValueError(f"`dims` is {dims}. Pass two axes.")
    flipped = flip(input, ((), axes[1], axes, axes[0])[k % 4])
    return swapaxes(flipped, *axes) if k % 2 else flipped


def roll(x: Node, shifts: Ints, axes: Ints) -> Node:
    """Moves elements forwards along each of `axes`; those that leave come back at the front."""
    totals = [0] * x.ndim
    for shift, axis in zip(as_tuple(shifts), as_tuple(axes), strict=True):
        totals[axis_in(axis, x.ndim)] += shift
    cuts = [(axis, -shift % size) for axis, (shift, size) in enumerate(zip(totals, x.shape)) if size and shift % size]
    for first in range(0, len(cuts), _AXES_ROLLED_AT_ONCE):
        x = _rolled(x, cuts[first : first + _AXES_ROLLED_AT_ONCE])
    return x


def _rolled(x: Node, cuts: Sequence[tuple[int, int]]) -> Node:
    """For each (axis, index), starts that axis at the index. Every piece is a view of `x`, so it is copied once."""
    if not cuts:
        return x
    (axis, cut), *others = cuts
    parts = span(cut, x.shape[axis]), span(cut)
    return prims.concat([_rolled(prims.slice_axis(x, axis, part), others) for part in parts], axis)
