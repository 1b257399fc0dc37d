"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import prims
from ...ir.graph import Node
from ...library import einsum as labelled
from ...library import tensor_products as library
from ...library.checks import Ints, as_tuple, axis_in, require_least_rank
from .._adapting import promoting_tensors
from .._promotion import promoted


def einsum_of(inputs: Sequence[Node], equation: str) -> Node:
    """The sum of products that `equation` describes, such as "bij,bjk->bik". `...` stands for any further axes."""
    return labelled.einsum(promoted(*inputs), equation)


def einsum(equation: str, *operands: Node) -> Node:
    """The sum of products that `equation` describes, such as "bij,bjk->bik". `...` stands for any further axes."""
    return einsum_of(operands, equation)


_paired = promoting_tensors(library.tensordot)
inner = promoting_tensors(library.inner)


def _is_axes(value: Any) -> bool:
    return isinstance(value, int) or (isinstance(value, tuple | list) and all(isinstance(at, int) for at in value))


def tensor_dot(x1: Node, x2: Node, axes: int | Sequence[Ints]) -> Node:
    """Sums along `axes[0]` of `x1` paired with `axes[1]` of `x2`. An int n pairs the last n with the first n."""
    if isinstance(axes, int):
        if not 0 <= axes <= min(x1.ndim, x2.ndim):
            raise ValueError(f"cannot pair {axes} axes of shapes {x1.shape} and {x2.shape}. Pass a count both have.")
        return _paired(x1, x2, range(-axes, 0), range(axes))
    if not isinstance(axes, tuple | list) or not all(map(_is_axes, axes)):
        raise TypeError(f"`axes` is {axes!r}. Pass an int, or the axes of each operand.")
    if len(axes) != 2:
        raise ValueError(f"`axes` is {axes!r}. Pass two entries, one for each operand.")
    return _paired(x1, x2, axes[0], axes[1])


def dot(input: Node, other: Node) -> Node:
    """Sums along the last axis of `input` and the last but one of `other`. For vectors, use `inner`."""
    for name, x in (("input", input), ("other", other)):
        require_least_rank(name, x, 2)
    return _paired(input, other, -1, -2)


def dot_method(x: Node, other: Node) -> Node:
    """The inner product of two vectors, or else `ops.dot`."""
    return inner(x, other) if x.ndim == other.ndim == 1 else dot(x, other)


def batch_dot(x1: Node, x2: Node, axes: Ints | None = None) -> Node:
    """For each index of the first axis, sums along one axis of each operand. Vectors give a result of size 1."""
    for name, x in (("x1", x1), ("x2", x2)):
        require_least_rank(name, x, 2)
    given = (-1, max(x2.ndim - 2, 1)) if axes is None else (axes, axes) if isinstance(axes, int) else as_tuple(axes)
    if len(given) != 2 or not all(axis_in(axis, x.ndim) for axis, x in zip(given, (x1, x2))):
        raise ValueError(f"`axes` is {axes}. Pass one axis for each operand, other than the batch axis 0.")
    result = _paired(x1, x2, given[0], given[1], batch=1)
    return prims.reshape(result, (result.size, 1)) if result.ndim == 1 else result
