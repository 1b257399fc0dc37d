"""The primitives that take the parts of a sparse tensor one by one."""

from __future__ import annotations

from ... import prims
from ...ir.graph import Node
from ...library import sparse as library
from ...library.checks import Ints, as_tuple, require_shape
from ...library.complex_numbers import adjoint, conj
from ...library.indexing import stacked
from ...library.joining import stack
from ...library.shape import swapaxes
from ...library.slicing import flip


def plus_dense(x1_indices: Node, x1_values: Node, x1_shape: Ints, x2: Node) -> Node:
    """The sum of a sparse and a dense tensor."""
    require_shape("x2", x2, as_tuple(x1_shape))
    return x2 + library.to_dense(x1_indices, x1_values, x1_shape)


def times_dense(
    indices: Node, values: Node, sparse_shape: Ints, dense: Node, adjoint_st: bool, adjoint_dt: bool
) -> Node:
    """The product of a sparse and a dense matrix, or of their conjugate transposes."""
    shape = as_tuple(sparse_shape)
    matrix = (flip(indices, 1), conj(values), shape[::-1]) if adjoint_st else (indices, values, shape)
    return library.times_dense(*matrix, adjoint(dense) if adjoint_dt else dense)


def coalesce(x_indices: Node, x_values: Node, x_shape: Ints) -> tuple[Node, Node, Node]:
    """The entries in row-major order, with one for each place, and the shape. Each is a column of the indices."""
    indices, values = library.coalesced(swapaxes(x_indices, 0, 1), x_values, as_tuple(x_shape))
    return swapaxes(indices, 0, 1), values, stacked(as_tuple(x_shape), x_indices.dtype)


def csr_gather(indptr: Node, indices: Node, dense: Node, sparse_shape: Ints) -> Node:
    """The elements of `dense` where a CSRTensor has its entries."""
    rows = prims.cast(library.rows_of(indptr, indices.size), indices.dtype)
    return library.entries_of(dense, stack([rows, indices], 1), as_tuple(sparse_shape))
