"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from collections.abc import Callable

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import Ints, Value, axes_in, require_rank
from .einsum import Labelled, contracted
from .joining import with_rank
from .operands import alike, converted
from .repeating import broadcast_to
from .slicing import roll


def tensordot(x1: Node, x2: Node, axes1: Ints, axes2: Ints, batch: int = 0) -> Node:
    """Sums along `axes1` paired with `axes2`. The first `batch` axes are shared, and the rest follow in order."""
    first, second = ((*range(batch), *axes_in(axes, x.ndim)) for x, axes in ((x1, axes1), (x2, axes2)))
    if [x1.shape[axis] for axis in first] != [x2.shape[axis] for axis in second]:
        raise ValueError(
            f"axes {first} of shape {x1.shape} meet axes {second} of shape {x2.shape}. Pair axes of equal sizes."
        )
    partners = dict(zip(second, first))
    labels = [partners.get(axis, x1.ndim + axis) for axis in range(x2.ndim)]
    output = [*range(batch), *(label for label in (*range(x1.ndim), *labels) if label not in first)]
    return contracted([Labelled(x1, range(x1.ndim)), Labelled(x2, labels)], output)


def inner(input: Node, other: Node) -> Node:
    """Sums along the last axis of each operand. A 0-d operand scales the other."""
    return tensordot(input, other, -1, -1) if input.ndim and other.ndim else prims.mul(input, other)


def _require_ranks(**operands: tuple[Node, int]) -> None:
    for name, (x, rank) in operands.items():
        require_rank(name, x, rank)


def outer(input: Node, vec2: Node) -> Node:
    """The matrix of the products of each element of one vector with each of the other."""
    _require_ranks(input=(input, 1), vec2=(vec2, 1))
    return prims.reshape(input, (input.size, 1)) * vec2


def mv(mat: Node, vec: Node) -> Node:
    """A matrix times a vector."""
    _require_ranks(mat=(mat, 2), vec=(vec, 1))
    return inner(mat, vec)


def mm(input: Node, mat2: Node) -> Node:
    """The product of two matrices."""
    _require_ranks(input=(input, 2), mat2=(mat2, 2))
    return prims.matmul(input, mat2)


def kron(input: Node, other: Node) -> Node:
    """The Kronecker product: a block `other` for each element of `input`, scaled by it."""
    rank = max(input.ndim, other.ndim)
    left, right = (with_rank(x, rank) for x in (input, other))
    blocks = prims.reshape(left, [size for each in left.shape for size in (each, 1)])
    within = prims.reshape(right, [size for each in right.shape for size in (1, each)])
    return prims.reshape(blocks * within, [count * size for count, size in zip(left.shape, right.shape)])


def _without_halves(function: Callable[..., Node], *operands: Node) -> Node:
    """Calls `function` on the operands, with halves in float32, and rounds its result."""
    dtype = alike(*operands)[0].dtype
    return prims.cast(function(*(prims.cast(x, dtypes.float32 if dtype.is_half else dtype) for x in operands)), dtype)


def cross(input: Node, other: Node, dim: int | None = None) -> Node:
    """The cross product of vectors along `dim`, which by default is the first axis of size 3."""
    shape = prims.broadcast_shapes(input.shape, other.shape)
    axes = range(len(shape)) if dim is None else axes_in(dim, len(shape))
    axis = next((axis for axis in axes if shape[axis] == 3), None)
    if axis is None or input.ndim != other.ndim or input.shape[axis] != other.shape[axis]:
        raise ValueError(f"got shapes {input.shape} and {other.shape}. Pass one rank, with size 3 along `dim`.")

    def product(x: Node, y: Node) -> Node:
        return roll(x, -1, axis) * roll(y, 1, axis) - roll(x, 1, axis) * roll(y, -1, axis)

    return _without_halves(product, input, other)


def _added(product: Callable[[Node, Node], Node], x: Node, left: Node, right: Node, beta: Value, alpha: Value) -> Node:
    """`beta * x + alpha * product(left, right)`. With `beta` 0, not even a NaN in `x` counts."""

    def scaled(term: Node, factor: Value) -> Node:
        return term if factor == 1 else term * converted(factor, term.dtype)

    def total(x: Node, left: Node, right: Node) -> Node:
        result = scaled(product(left, right), alpha)
        start = broadcast_to(x, result.shape)
        return result if beta == 0 else result + scaled(start, beta)

    return _without_halves(total, x, left, right)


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
    return _added(lambda left, right: tensordot(left, right, (0, 2), (0, 1)), input, batch1, batch2, beta, alpha)
