"""Changes of shape."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ... import prims
from ...ir.graph import Node
from ...library import shape as library
from ...library.checks import Ints, axis_in, require_choice, require_least_rank, require_rank
from ...library.shape import reshape, swapaxes, transpose
from .arguments import axes_or_all, spread


def reshape_method(x: Node, *shape: Ints) -> Node:
    """The same elements in another shape, given as a tuple or size by size."""
    return reshape(x, spread(shape))


def transpose_method(x: Node, *axes: Ints | None, dim0: int | None = None, dim1: int | None = None) -> Node:
    """Permutes the axes, or exchanges two. With none given, it reverses them."""
    if dim0 is not None and dim1 is not None and not axes:
        return swapaxes(x, dim0, dim1)
    if dim0 is not None or dim1 is not None:
        raise TypeError(f"got axes {axes}, `dim0` {dim0} and `dim1` {dim1}. Pass the axes, or both `dim0` and `dim1`.")
    order = spread(tuple(axis for axis in axes if axis is not None)) or tuple(reversed(range(x.ndim)))
    if len(axes) == len(order) == 2 and (x.ndim > 2 or axis_in(order[0], x.ndim) <= axis_in(order[1], x.ndim)):
        return swapaxes(x, *order)  # the newer spelling names two axes to swap
    return transpose(x, order)


def permute_method(x: Node, *axis: Ints) -> Node:
    """Permutes the axes, given as a tuple or one by one."""
    return transpose(x, spread(axis))


def t(input: Node) -> Node:
    """The transpose of a matrix. A tensor with fewer axes stays as it is."""
    require_rank("input", input, 0, 1, 2)
    return swapaxes(input, 0, -1)


def squeeze(input: Node, axis: Ints | None = None) -> Node:
    """Removes the axes of size 1, or those of them that `axis` names."""
    return library.squeeze(input, axes_or_all(axis, input.ndim))


def _flattened(x: Node, order: str, start_dim: int, end_dim: int) -> Node:
    require_choice("order", order, ("C", "F"))
    return library.flatten(transpose_method(x) if order == "F" else x, start_dim, end_dim)


def flatten(input: Node, order: str = "C", *, start_dim: int = 1, end_dim: int = -1) -> Node:
    """Merges the axes from `start_dim` to `end_dim` into one. Order "F" reverses the axes first."""
    return _flattened(input, order, 0 if input.ndim < 2 and start_dim == 1 else start_dim, end_dim)


def flatten_method(x: Node, start_dim: int = 0, end_dim: int = -1, *, order: str = "C") -> Node:
    """Merges the axes from `start_dim` to `end_dim` into one. Order "F" reverses the axes first."""
    return _flattened(x, order, start_dim, end_dim)


def flatten_samples(input_x: Node) -> Node:
    """A matrix with one row for each index of the first axis."""
    require_least_rank("input_x", input_x, 1)
    return prims.reshape(input_x, (input_x.shape[0], math.prod(input_x.shape[1:])))


def reshape_as(input: Node, other: Node) -> Node:
    """The same elements in the shape of `other`."""
    return reshape(input, other.shape)


def identity(input_x: Node) -> Node:
    """A tensor with the same elements."""
    return input_x


def identity_n(x: Sequence[Node]) -> tuple[Node, ...]:
    """A tuple of tensors with the same elements."""
    return tuple(x)
