"""Matrix products."""

from __future__ import annotations

from ... import prims
from ...ir.graph import Node


def batch_mat_mul(x: Node, y: Node, transpose_a: bool = False, transpose_b: bool = False) -> Node:
    """The products of the matrices on the last two axes, each transposed first if its flag is set."""
    return prims.matmul(x, y, transpose_a, transpose_b)


def mat_mul(input: Node, mat2: Node, transpose_a: bool = False, transpose_b: bool = False) -> Node:
    """The product of two matrices, each transposed first if its flag is set."""
    if (input.ndim, mat2.ndim) != (2, 2):
        raise ValueError(f"got shapes {input.shape} and {mat2.shape}. Pass two matrices, or use `ops.matmul`.")
    return prims.matmul(input, mat2, transpose_a, transpose_b)


def bmm(input_x: Node, mat2: Node) -> Node:
    """The products of the matrices on the last two axes."""
    return prims.matmul(input_x, mat2)
