"""Joining tensors, and cutting them into pieces."""

from __future__ import annotations

from collections.abc import Sequence

from ...frontend.tracing.coercion import checked_argument
from ...ir.graph import Node
from ...library import joining as library
from ...library.checks import Ints, require_at_least
from ...library.joining import Pieces, axis_to_cut, concat, first_of, require_alike
from ...library.shape import movedim


def parallel_concat(values: Sequence[Node]) -> Node:
    """Joins tensors of one shape along their first axis, which has size 1."""
    if first_of(values).shape[:1] != (1,):
        raise ValueError(f"tensor 0 has shape {values[0].shape}. Pass tensors whose first size is 1, or use Concat.")
    require_alike(values)
    return concat(values)


def split_evenly(input_x: Node, axis: int = 0, output_num: int = 1) -> Pieces:
    """Cuts an axis into `output_num` equal pieces."""
    axis, size = axis_to_cut(input_x, axis)
    require_at_least("output_num", output_num, 1)
    if size % output_num:
        raise ValueError(f"an axis of size {size} has no {output_num} equal pieces. Pass a count that divides it.")
    return library.tensor_split(input_x, output_num, axis)


def split(
    tensor: Node, split_size_or_sections: Ints | None = None, axis: int = 0, *, output_num: int | None = None
) -> Pieces:
    """Cuts an axis into pieces of the given sizes, or of one size and a smaller rest, or into `output_num` alike."""
    sizes = split_size_or_sections
    if output_num is not None and sizes is None:
        return split_evenly(tensor, axis, output_num)
    if output_num is not None or sizes is None:
        raise TypeError(f"got sizes {sizes} and `output_num` {output_num}. Pass one of the two.")
    require_at_least("split_size_or_sections", sizes, 1 if isinstance(sizes, int) else 0)
    return library.split(tensor, sizes, axis)


def stack(tensors: Sequence[Node] | Node, axis: int = 0) -> Node:
    """Joins tensors of one shape along a new axis. One tensor stands for its rows, as `Scan` returns them."""
    if isinstance(tensors, Node) and tensors.ndim:
        return movedim(tensors, 0, axis)
    return library.stack(checked_argument(library.stack, "tensors", tensors), axis)


def unstack(input_x: Node, axis: int = 0, num: int | None = None) -> Pieces:
    """The slices along `axis`, each without that axis. `num`, if given, is how many there are."""
    pieces = library.unstack(input_x, axis)
    if num not in (None, len(pieces)):
        raise ValueError(f"`num` is {num}, and the axis has size {len(pieces)}. Pass that size, or leave it out.")
    return pieces
