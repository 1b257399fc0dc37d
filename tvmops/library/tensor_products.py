"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import Ints, Value, as_tuple, axis_in, require_least_rank, require_rank
from .einsum import Labelled, contracted
from .joining import with_rank
from .promotion import converted, promoted
from .repeating import broadcast_to
from .shape import named_axes
from .slicing import roll


def _paired(x1: Node, x2: Node, axes1: Ints, axes2: Ints, batch: int = 0) -> Node:
    """Sums along `axes1` paired with `axes2`. The first `batch` axes are shared, and the rest follow in order."""
    first, second = ((*range(batch), *named_axes(axes, x.ndim)) for x, axes in ((x1, axes1), (x2, axes2)))
    if [x1.shape[axis] for axis in first] != [x2.shape[axis] for axis in second]:
        raise ValueError(
            f"axes {first} of shape {x1.shape} meet axes {second} of shape {x2.shape}. Pair axes of equal sizes."
        )
    partners = dict(zip(second, first))
    labels = [partners.get(axis, x1.ndim + axis) for axis in range(x2.ndim)]
    output = [*range(batch), *(label for label in (*range(x1.ndim), *labels) if label not in first)]
    return contracted([Labelled(x1, range(x1.ndim)), Labelled(x2, labels)], output)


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


def inner(input: Node, other: Node) -> Node:
    """Sums along the last axis of each operand. A 0-d operand scales the other."""
    return _paired(input, other, -1, -1) if input.ndim and other.ndim else prims.mul(*promoted(input, other))


def _require_ranks(**operands: tuple[Node, int]) -> None:
    for name, (x, rank) in operands.items():
        require_rank(name, x, rank)


def outer(input: Node, vec2: Node) -> Node:
    """The matrix of the products of each element of one vector with each of the other."""
    _require_ranks(input=(input, 1), vec2=(vec2, 1))
    return prims.mul(*promoted(prims.reshape(input, (input.size, 1)), vec2))


def mv(mat: Node, vec: Node) -> Node:
    """A matrix times a vector."""
    _require_ranks(mat=(mat, 2), vec=(vec, 1))
    return inner(mat, vec)


def mm(input: Node, mat2: Node) -> Node:
    """The product of two matrices."""
    _require_ranks(input=(input, 2), mat2=(mat2, 2))
    left, right = promoted(input, mat2)
    return prims.matmul(left, right)


def kron(input: Node, other: Node) -> Node:
    """The Kronecker product: a block `other` for each element of `input`, scaled by it."""
    rank = max(input.ndim, other.ndim)
    left, right = (with_rank(x, rank) for x in promoted(input, other))
    blocks = prims.reshape(left, [size for each in left.shape for size in (each, 1)])
    within = prims.reshape(right, [size for each in right.shape for size in (1, each)])
    return prims.reshape(blocks * within, [count * size for count, size in zip(left.shape, right.shape)])


def _rounded_once(function: Callable[..., Node], *operands: Node) -> Node:
    """Calls `function` on the operands in their common dtype, or for halves in float32."""
    alike = promoted(*operands)
    dtype = alike[0].dtype
    return prims.cast(function(*(prims.cast(x, dtypes.float32 if dtype.is_half else dtype) for x in alike)), dtype)


def cross(input: Node, other: Node, dim: int | None = None) -> Node:
    """The cross product of vectors along `dim`, which by default is the first axis of size 3."""
    shape = prims.broadcast_shapes(input.shape, other.shape)
    axes = range(len(shape)) if dim is None else named_axes(dim, len(shape))
    axis = next((axis for axis in axes if shape[axis] == 3), None)
    if axis is None or input.ndim != other.ndim or input.shape[axis] != other.shape[axis]:
        raise ValueError(f"got shapes {input.shape} and {other.shape}. Pass one rank, with size 3 along `dim`.")

    def product(x: Node, y: Node) -> Node:
        return roll(x, -1, axis) * roll(y, 1, axis) - roll(x, 1, axis) * roll(y, -1, axis)

    return _rounded_once(product, input, other)


def _added(product: Callable[[Node, Node], Node], x: Node, left: Node, right: Node, beta: Value, alpha: Value) -> Node:
    """`beta * x + alpha * product(left, right)`. With `beta` 0, not even a NaN in `x` counts."""

    def scaled(term: Node, factor: Value) -> Node:
        return term if factor == 1 else term * converted(factor, term.dtype)

    def total(x: Node, left: Node, right: Node) -> Node:
        result = scaled(product(left, right), alpha)
        start = broadcast_to(x, result.shape)
        return result if beta == 0 else result + scaled(start, beta)

    return _rounded_once(total, x, left, right)


def addmv(input: Node, mat: Node, vec: Node, *, beta: Value = 1, alpha: Value = 1) -> Node:
    """`beta * input + alpha * mat @ vec`."""
    return _added(mv, input, mat, vec, beta, alpha)


def addr(x: Node, vec1: Node, vec2: Node, beta: Value = 1, alpha: Value = 1) -> Node:
    """`beta * x + alpha * outer(vec1, vec2)`."""
    return _added(outer, x, vec1, vec2, beta, alpha)


def addmm(input: Node, mat1: Node, mat2: Node, *, beta: Value = 1, alpha: Value = 1) -> Node:
    """`beta * input + alpha * mat1 @ mat2`."""
    return _added(mm, input, mat1, mat2, beta, alpha)


def baddbmm(input: Node, batch1: Node, batch2: Node, beta: Value = 1, alpha: Value = 1) -> Node:
    """`beta * input + alpha * batch1 @ batch2`, for matrices or batches of them."""
    require_rank("batch1", batch1, 2, 3)
    require_rank("batch2", batch2, batch1.ndim)
    return _added(prims.matmul, input, batch1, batch2, beta, alpha)


def addbmm(input: Node, batch1: Node, batch2: Node, *, beta: Value = 1, alpha: Value = 1) -> Node:
    """`beta * input` plus `alpha` times the sum over the batch of `batch1 @ batch2`."""
    _require_ranks(batch1=(batch1, 3), batch2=(batch2, 3))
    return _added(lambda left, right: _paired(left, right, (0, 2), (0, 1)), input, batch1, batch2, beta, alpha)
