"""Joining tensors, and cutting them into pieces."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

from .. import prims
from ..ir.graph import Node
from ..ir.sizes import sliced, span
from .checks import Ints, axis_in, require_at_least, require_least_rank
from .shape import expand_dims, replace_axes, without_axes

Pieces = tuple[Node, ...]


def require_alike(tensors: Sequence[Node], free_axis: int | None = None) -> None:
    first = tensors[0]
    for number, x in enumerate(tensors):
        if x.dtype is not first.dtype:
            raise TypeError(f"tensor 0 is {first.dtype} and tensor {number} is {x.dtype}. Cast them to one dtype.")
        if x.ndim != first.ndim or any(x.shape[at] != first.shape[at] for at in range(x.ndim) if at != free_axis):
            cure = "Pass one shape" if free_axis is None else f"Let them differ along axis {free_axis} only"
            raise ValueError(f"tensor 0 has shape {first.shape} and tensor {number} has shape {x.shape}. {cure}.")


def first_of(tensors: Sequence[Node]) -> Node:
    if not tensors:
        raise ValueError("got no tensors. Pass at least one.")
    return tensors[0]


def concat(tensors: Sequence[Node], axis: int = 0) -> Node:
    """Joins tensors along an axis that they have."""
    require_least_rank("tensors[0]", first_of(tensors), 1)
    axis = axis_in(axis, tensors[0].ndim)
    require_alike(tensors, axis)
    return prims.concat(tensors, axis)


def stack(tensors: Sequence[Node], axis: int = 0) -> Node:
    """Joins tensors of one shape along a new axis."""
    axis = axis_in(axis, first_of(tensors).ndim + 1)
    require_alike(tensors)
    return prims.concat([expand_dims(x, axis) for x in tensors], axis)


def with_rank(x: Node, rank: int) -> Node:
    """`x` with leading axes of size 1 up to `rank`."""
    return replace_axes(x, 0, 0, [1] * (rank - x.ndim))


def vstack(inputs: Sequence[Node]) -> Node:
    """Joins along the first axis. Vectors become rows."""
    return concat([with_rank(x, 2) for x in inputs])


def hstack(tensors: Sequence[Node]) -> Node:
    """Joins along the second axis, or vectors end to end."""
    return concat([with_rank(x, 1) for x in tensors], 1 if first_of(tensors).ndim > 1 else 0)


def dstack(tensors: Sequence[Node]) -> Node:
    """Joins along the third axis. Vectors become rows, and matrices get a last axis."""
    return concat([x if x.ndim > 2 else expand_dims(with_rank(x, 2), 2) for x in tensors], 2)


def column_stack(tensors: Sequence[Node]) -> Node:
    """Joins along the second axis. Vectors become columns."""
    return concat([x if x.ndim > 1 else prims.reshape(x, (x.size, 1)) for x in tensors], 1)


def axis_to_cut(x: Node, axis: int) -> tuple[int, int]:
    """The axis counted from the front, and its size."""
    require_least_rank("input", x, 1)
    axis = axis_in(axis, x.ndim)
    return axis, x.shape[axis]


def _pieces(x: Node, axis: int, sizes: Iterable[int]) -> Pieces:
    edges = itertools.accumulate(sizes, initial=0)
    return tuple(prims.slice_axis(x, axis, span(start, stop)) for start, stop in itertools.pairwise(edges))


def split(input: Node, sizes: Ints, axis: int) -> Pieces:
    """Cuts an axis into pieces of the given sizes, or of one size and a smaller rest."""
    axis, size = axis_to_cut(input, axis)
    require_at_least("sizes", sizes, 1 if isinstance(sizes, int) else 0)
    if isinstance(sizes, int):
        sizes = [min(sizes, size - start) for start in range(0, max(size, 1), sizes)]
    if sum(sizes) != size:
        raise ValueError(f"sizes {sizes} add up to {sum(sizes)}. Pass sizes that add up to the axis's {size}.")
    return _pieces(input, axis, sizes)


def chunk(input: Node, chunks: int, axis: int = 0) -> Pieces:
    """Cuts an axis into at most `chunks` pieces of one size, and a smaller rest."""
    require_at_least("chunks", chunks, 1)
    return split(input, max(-(-axis_to_cut(input, axis)[1] // chunks), 1), axis)


def tensor_split(input: Node, indices_or_sections: Ints, axis: int = 0) -> Pieces:
    """Cuts an axis at the given indices, or into that many pieces whose sizes differ by at most 1."""
    axis, size = axis_to_cut(input, axis)
    if isinstance(indices_or_sections, int):
        require_at_least("indices_or_sections", indices_or_sections, 1)
        least, larger = divmod(size, indices_or_sections)
        return _pieces(input, axis, [least + (number < larger) for number in range(indices_or_sections)])
    edges = itertools.pairwise((0, *indices_or_sections, size))
    return tuple(prims.slice_axis(input, axis, sliced(span(size), slice(start, stop))) for start, stop in edges)


def vsplit(input: Node, indices_or_sections: Ints) -> Pieces:
    """`tensor_split` along the first axis."""
    return tensor_split(input, indices_or_sections, 0)


def hsplit(input: Node, indices_or_sections: Ints) -> Pieces:
    """`tensor_split` along the second axis, or along a vector."""
    return tensor_split(input, indices_or_sections, 1 if input.ndim > 1 else 0)


def dsplit(input: Node, indices_or_sections: Ints) -> Pieces:
    """`tensor_split` along the third axis."""
    return tensor_split(input, indices_or_sections, 2)


def unstack(input: Node, axis: int) -> Pieces:
    """The slices along `axis`, each without that axis."""
    axis, size = axis_to_cut(input, axis)
    return tuple(without_axes(piece, [axis]) for piece in _pieces(input, axis, [1] * size))
