"""Broadcasting and repeating."""

from __future__ import annotations

from ...ir.graph import Node
from ...library import repeating as library
from ...library.checks import Ints, axis_in
from ...library.repeating import broadcast_to, tile
from ...library.shape import ravel
from .arguments import spread


def expand_method(x: Node, *size: Ints) -> Node:
    """Broadcasts to a shape, given as a tuple or size by size. A size of -1 keeps the axis as it is."""
    return broadcast_to(x, spread(size))


def expand_as(input: Node, other: Node) -> Node:
    """Broadcasts to the shape of `other`."""
    return broadcast_to(input, other.shape)


def tile_method(x: Node, *dims: Ints) -> Node:
    """Repeats the whole tensor along each axis. The counts come as a tuple or one by one."""
    return tile(x, spread(dims))


def repeat_interleave(
    input: Node, repeats: Node | Ints, axis: int | None = None, *, output_size: int | None = None
) -> Node:
    """Repeats element i along `axis` `repeats[i]` times, or all equally often. With no axis, `input` is flattened."""
    x = ravel(input) if axis is None or not input.ndim else input
    axis = axis_in(axis or 0, x.ndim)
    result = library.repeat(x, repeats, axis)
    if output_size not in (None, result.shape[axis]):
        raise ValueError(f"`output_size` is {output_size}. Pass {result.shape[axis]}, or leave it out.")
    return result


def repeat_method(x: Node, *repeats: Ints, axis: int | None = None) -> Node:
    """Tiles, with a count for every axis. With `axis`, or one count for several axes, it repeats each element."""
    counts = spread(repeats)
    if axis is not None or len(counts) == 1 < x.ndim:  # the older meaning, which is NumPy's
        return repeat_interleave(x, counts, axis)
    if len(counts) < x.ndim:
        raise ValueError(f"got counts {counts} for shape {x.shape}. Pass at least one count for each axis.")
    return tile(x, counts)
