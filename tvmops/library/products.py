"""Matrix products."""

from __future__ import annotations

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import require_rank, require_shape


def for_summing(*operands: Node) -> list[Node]:
    """Operands of one dtype, halves as float32, so that an op rounds only its result."""
    if len({x.dtype for x in operands}) > 1:
        raise TypeError(f"got dtypes {' and '.join(str(x.dtype) for x in operands)}. Cast them to one dtype.")
    return [prims.cast(x, dtypes.float32) if x.dtype.is_half else x for x in operands]


def matmul(input: Node, other: Node) -> Node:
    """The matrix product, as in NumPy: leading axes broadcast, and a vector is a row on the left, else a column."""
    return _with_vectors(input, other, transposed=False)


def _with_vectors(left: Node, right: Node, transposed: bool) -> Node:
    if not (left.ndim and right.ndim):
        raise ValueError(f"got shapes {left.shape} and {right.shape}. Multiply by a 0-d tensor with `*`.")
    rows, columns = (prims.reshape(x, (1, x.size)) if x.ndim == 1 else x for x in (left, right))
    product = prims.matmul(rows, columns, transpose_b=transposed or right.ndim == 1)
    *batch, height, width = product.shape
    return prims.reshape(product, (*batch, *[height] * (left.ndim > 1), *[width] * (right.ndim > 1)))


def dense(input: Node, weight: Node, bias: Node | None = None) -> Node:
    """`input @ weight.T + bias`."""
    require_rank("weight", weight, 1, 2)
    if bias is None:
        return _with_vectors(input, weight, transposed=True)
    if bias.ndim:
        require_shape("bias", bias, weight.shape[:-1])
    x, weight, bias = for_summing(input, weight, bias)
    return prims.cast(_with_vectors(x, weight, transposed=True) + bias, input.dtype)
