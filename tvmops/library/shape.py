"""The basic changes of shape."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .. import prims
from ..ir.dtypes import DType
from ..ir.graph import Node
from .checks import Ints, as_tuple, axes_in, axis_in, require_choice, require_least_rank, require_rank


def reshape(input: Node, shape: Ints) -> Node:
    """The same elements in another shape. One size may be -1, which stands for the rest."""
    sizes = as_tuple(shape)
    known = math.prod(size for size in sizes if size != -1)
    if sizes.count(-1) == 1 and known:
        sizes = tuple(input.size // known if size == -1 else size for size in sizes)
    if min(sizes, default=0) < 0 or math.prod(sizes) != input.size:
        raise ValueError(
            f"shape {input.shape} has {input.size} elements, which do not fill shape {as_tuple(shape)}. "
            "Pass sizes with that product; one of them may be -1."
        )
    return prims.reshape(input, sizes)


def transpose(input: Node, dims: Ints) -> Node:
    """Axis i of the result is axis `dims[i]` of `input`."""
    order = [axis_in(axis, input.ndim) for axis in as_tuple(dims)]
    if sorted(order) != list(range(input.ndim)):
        raise ValueError(f"{as_tuple(dims)} does not permute the axes of shape {input.shape}. Name each once.")
    return prims.transpose(input, order)


def spread(values: tuple[Ints, ...]) -> tuple[int, ...]:
    """The ints of a method that takes them either one by one or as a tuple."""
    return tuple(number for value in values for number in as_tuple(value))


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


def swapaxes(input: Node, axis0: int, axis1: int) -> Node:
    """Exchanges two axes."""
    first, second = axis_in(axis0, input.ndim), axis_in(axis1, input.ndim)
    return prims.transpose(input, [{first: second, second: first}.get(axis, axis) for axis in range(input.ndim)])


def t(input: Node) -> Node:
    """The transpose of a matrix. A tensor with fewer axes stays as it is."""
    require_rank("input", input, 0, 1, 2)
    return swapaxes(input, 0, -1)


def named_axes(axes: Ints, rank: int) -> tuple[int, ...]:
    """Distinct axes counted from the front, where () means none."""
    return axes_in(axes, rank) if as_tuple(axes) else ()


def movedim(x: Node, source: Ints, destination: Ints) -> Node:
    """Moves the axes `source` to the places `destination`. The others keep their order."""
    sources, places = named_axes(source, x.ndim), named_axes(destination, x.ndim)
    if len(sources) != len(places):
        raise ValueError(f"`source` is {source} and `destination` is {destination}. Pass one place for each axis.")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources)):
        order.insert(place, axis)
    return prims.transpose(x, order)


def replace_axes(x: Node, start: int, stop: int, sizes: Sequence[int]) -> Node:
    """Reshapes the axes from `start` up to `stop` to `sizes`."""
    return prims.reshape(x, (*x.shape[:start], *sizes, *x.shape[stop:]))


def expand_dims(input_x: Node, axis: int) -> Node:
    """Inserts an axis of size 1, which becomes axis `axis` of the result."""
    axis = axis_in(axis, input_x.ndim + 1)
    return replace_axes(input_x, axis, axis, [1])


def squeeze(input: Node, axis: Ints | None = None) -> Node:
    """Removes the axes of size 1, or those of them that `axis` names."""
    axes = axes_in(axis, input.ndim)
    return prims.reshape(input, [size for at, size in enumerate(input.shape) if size != 1 or at not in axes])


def _flattened(x: Node, order: str, start_dim: int, end_dim: int) -> Node:
    require_choice("order", order, ("C", "F"))
    start, end = axis_in(start_dim, x.ndim), axis_in(end_dim, x.ndim)
    if start > end:
        raise ValueError(f"`start_dim` {start_dim} comes after `end_dim` {end_dim} in shape {x.shape}. Swap them.")
    x = transpose_method(x) if order == "F" else x
    return replace_axes(x, start, end + 1, [math.prod(x.shape[start : end + 1])])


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


def ravel(input: Node) -> Node:
    """The elements along one axis, in row-major order."""
    return prims.reshape(input, (input.size,))


def unflatten(input: Node, axis: int, sizes: Ints) -> Node:
    """Splits an axis into several. One size may be -1, which stands for the rest."""
    axis = axis_in(axis, input.ndim)
    return reshape(input, (*input.shape[:axis], *as_tuple(sizes), *input.shape[axis + 1 :]))


def reshape_as(input: Node, other: Node) -> Node:
    """The same elements in the shape of `other`."""
    return reshape(input, other.shape)


def reinterpreted(x: Node, dtype: DType) -> Node:
    """The same bits as another dtype of the same width."""
    if dtype is not x.dtype and (dtype.is_complex or x.dtype.is_complex):
        raise TypeError(f"cannot view {x.dtype} as {dtype}. Use ops.view_as_real, ops.Complex or astype().")
    if dtype is not x.dtype and not x.dtype.itemsize == dtype.itemsize >= 4:
        raise TypeError(f"cannot view {x.dtype} as {dtype}. Pass two types of 32 bits or of 64, or use astype().")
    return prims.bitcast(x, dtype)


def identity(input_x: Node) -> Node:
    """A tensor with the same elements."""
    return input_x


def identity_n(x: Sequence[Node]) -> tuple[Node, ...]:
    """A tuple of tensors with the same elements."""
    return tuple(x)
