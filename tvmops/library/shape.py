"""The basic changes of shape."""

from __future__ import annotations

import math

from .. import prims
from ..ir.graph import Node
from .checks import Ints, as_tuple, axis_in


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


def transpose(input: Node, input_perm: Ints) -> Node:
    """Axis i of the result is axis `input_perm[i]` of `input`."""
    order = [axis_in(axis, input.ndim) for axis in as_tuple(input_perm)]
    if sorted(order) != list(range(input.ndim)):
        raise ValueError(f"{as_tuple(input_perm)} does not permute the axes of shape {input.shape}. Name each once.")
    return prims.transpose(input, order)


def spread(values: tuple[Ints, ...]) -> tuple[int, ...]:
    """The ints of a method that takes them either one by one or as a tuple."""
    return tuple(number for value in values for number in as_tuple(value))


def reshape_method(x: Node, *shape: Ints) -> Node:
    """The same elements in another shape, given as a tuple or size by size."""
    return reshape(x, spread(shape))


def transpose_method(x: Node, *axes: Ints | None) -> Node:
    """Permutes the axes; with none given, reverses them."""
    order = spread(tuple(axis for axis in axes if axis is not None)) or tuple(reversed(range(x.ndim)))
    if len(axes) == len(order) == 2 and (x.ndim > 2 or axis_in(order[0], x.ndim) < axis_in(order[1], x.ndim)):
        first, second = (axis_in(axis, x.ndim) for axis in order)  # the newer spelling names two axes to swap
        order = tuple({first: second, second: first}.get(axis, axis) for axis in range(x.ndim))
    return transpose(x, order)


def permute_method(x: Node, *axis: Ints) -> Node:
    """Permutes the axes, given as a tuple or one by one."""
    return transpose(x, spread(axis))
