"""The basic changes of shape."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .. import prims
from ..ir.dtypes import DType
from ..ir.graph import Node
from .checks import Ints, as_tuple, axes_in, axis_in


def reshape(input: Node, shape: Ints) -> Node:
    """The same elements in another shape. One size may be -1, which stands for the rest."""
    sizes = as_tuple(shape)
    known = math.prod(size for size in sizes if size != -1)
    if sizes.count(-1) == 1 and known:
        sizes = tuple(input.size // known if size == -1 else size for size in sizes)
    if any(size < 0 for size in sizes) or math.prod(sizes) != input.size:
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


def swapaxes(input: Node, axis0: int, axis1: int) -> Node:
    """Exchanges two axes."""
    first, second = axis_in(axis0, input.ndim), axis_in(axis1, input.ndim)
    return prims.transpose(input, [{first: second, second: first}.get(axis, axis) for axis in range(input.ndim)])


def movedim(x: Node, source: Ints, destination: Ints) -> Node:
    """Moves the axes `source` to the places `destination`. The others keep their order."""
    sources, places = axes_in(source, x.ndim), axes_in(destination, x.ndim)
    if len(sources) != len(places):
        raise ValueError(f"`source` is {source} and `destination` is {destination}. Pass one place for each axis.")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources)):
        order.insert(place, axis)
    return prims.transpose(x, order)


def replace_axes(x: Node, start: int, stop: int, sizes: Sequence[int]) -> Node:
    """Reshapes the axes from `start` up to `stop` to `sizes`."""
    return prims.reshape(x, (*x.shape[:start], *sizes, *x.shape[stop:]))


def ravel(input: Node) -> Node:
    """The elements along one axis, in row-major order."""
    return prims.reshape(input, (input.size,))


def unflatten(input: Node, axis: int, sizes: Ints) -> Node:
    """Splits an axis into several. One size may be -1, which stands for the rest."""
    axis = axis_in(axis, input.ndim)
    return reshape(input, (*input.shape[:axis], *as_tuple(sizes), *input.shape[axis + 1 :]))


def reinterpreted(x: Node, dtype: DType) -> Node:
    """The same bits as another dtype of the same width."""
    if dtype is not x.dtype and (dtype.is_complex or x.dtype.is_complex):
        raise TypeError(f"cannot view {x.dtype} as {dtype}. Use ops.view_as_real, ops.Complex or astype().")
    if dtype is not x.dtype and not x.dtype.itemsize == dtype.itemsize >= 4:
        raise TypeError(f"cannot view {x.dtype} as {dtype}. Pass two types of 32 bits or of 64, or use astype().")
    return prims.bitcast(x, dtype)


def expand_dims(input: Node, axis: int) -> Node:
    """Inserts an axis of size 1, which becomes axis `axis` of the result."""
    axis = axis_in(axis, input.ndim + 1)
    return replace_axes(input, axis, axis, [1])


def without_axes(x: Node, axes: Sequence[int]) -> Node:
    """Removes `axes`, which have size 1."""
    return prims.reshape(x, [size for at, size in enumerate(x.shape) if at not in axes])


def squeeze(input: Node, axes: Sequence[int]) -> Node:
    """Removes those of `axes` that have size 1."""
    return without_axes(input, [axis for axis in axes if input.shape[axis] == 1])


def flatten(input: Node, start_dim: int, end_dim: int) -> Node:
    """Merges the axes from `start_dim` to `end_dim` into one."""
    start, end = axis_in(start_dim, input.ndim), axis_in(end_dim, input.ndim)
    if start > end:
        raise ValueError(f"`start_dim` {start_dim} comes after `end_dim` {end_dim} in shape {input.shape}. Swap them.")
    return replace_axes(input, start, end + 1, [math.prod(input.shape[start : end + 1])])
