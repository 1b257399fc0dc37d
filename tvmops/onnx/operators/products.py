"""Matrix products and determinants."""

from __future__ import annotations

from ... import prims
from ...ir.graph import Node
from ...library import einsum, linalg, products
from ...library.checks import require_least_rank, require_rank
from ...library.joining import with_rank
from ...library.repeating import broadcast_to
from .table import op, ops

ops(MatMul=products.matmul, Det=linalg.det)


@op("Gemm")
def gemm(
    a: Node, b: Node, c: Node | None = None, *, alpha: float = 1, beta: float = 1, transA: int = 0, transB: int = 0
) -> Node:
    require_least_rank("A", a, 1)
    require_rank("B", b, 2)
    left, right, *term = products.for_summing(a, b, *([] if c is None or not beta else [c]))
    y = prims.matmul(with_rank(left, 2), right, bool(transA) and a.ndim > 1, bool(transB))
    y = _scaled(prims.reshape(y, y.shape[-a.ndim :]), alpha)
    return prims.cast(y + broadcast_to(_scaled(term[0], beta), y.shape) if term else y, a.dtype)


def _scaled(x: Node, factor: float) -> Node:
    return x if factor == 1 else x * factor


@op("Einsum")
def einstein_sum(*inputs: Node, equation: str) -> Node:
    return einsum.einsum(inputs, equation)
