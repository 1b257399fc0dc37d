"""Sparse tensors, as the coordinates and values of their entries. Entries with the same coordinates add up."""

from __future__ import annotations

import math

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node, Shape
from .checks import Ints, as_tuple, require_rank, require_shape
from .gathering import gather, gather_nd, padded, require_integer
from .joining import stack, unstack
from .scattering import reduce_segments, scatter_nd
from .selection import unique, unravelled
from .sorting import search_sorted


def rows_of(indptr: Node, nnz: int) -> Node:
    """The row of each of `nnz` entries, from where each row starts."""
    require_integer("indptr", indptr)
    entries = prims.cast(prims.iota((nnz,), 0), indptr.dtype)
    return prims.cast(search_sorted(indptr, entries, right=True) - 1, indptr.dtype)


def starts_of(row_indices: Node, height: int) -> Node:
    """Where each of `height` rows starts among entries that are sorted by row, and where the last ends."""
    require_integer("row_indices", row_indices)
    rows = prims.cast(prims.iota((height + 1,), 0), row_indices.dtype)
    return prims.cast(search_sorted(row_indices, rows, right=False), row_indices.dtype)


def _within(indices: Node, shape: Shape) -> list[Node]:
    """The coordinates along each axis. As unsigned indices they raise IndexError also where they are negative."""
    require_integer("indices", indices)
    require_rank("indices", indices, 2)
    require_shape("indices", indices, (indices.shape[0], min(indices.shape[1], len(shape))))
    columns = unstack(prims.cast(indices, dtypes.uint64), 1)
    return [prims.gather(prims.iota((size,), 0), [column], column.shape) for size, column in zip(shape, columns)]


def to_dense(indices: Node, values: Node, sparse_shape: Ints) -> Node:
    """Zeros, with each of `values` added at its row of `indices`."""
    return scatter_nd(stack(_within(indices, shape := as_tuple(sparse_shape)), 1), values, shape)


def entries_of(dense: Node, indices: Node, shape: Shape) -> Node:
    """What lies at the coordinates in a tensor that broadcasts to `shape`."""
    if prims.broadcast_shapes(dense.shape, shape) != shape:
        raise ValueError(f"the dense tensor has shape {dense.shape}. Pass one that broadcasts to {shape}.")
    return gather_nd(prims.broadcast(dense, shape), stack(_within(indices, shape), 1))


def times_dense(indices: Node, values: Node, shape: Shape, dense: Node) -> Node:
    """The product of a sparse matrix and a dense matrix or vector."""
    require_rank("dense", dense, 1, 2)
    if len(shape) != 2 or dense.shape[0] != shape[1]:
        raise ValueError(f"cannot multiply shapes {shape} and {dense.shape}. Pass matrices whose inner sizes agree.")
    rows, columns = _within(indices, shape)
    require_shape("values", values, rows.shape)
    return reduce_segments(padded(values, dense.ndim - 1) * gather(dense, columns, 0), rows, shape[0], "add")


def coalesced(indices: Node, values: Node, shape: Shape) -> tuple[Node, Node]:
    """The entries in row-major order, with one for each place."""
    coordinates = _within(indices, shape)
    if not values.shape[0]:
        return indices, values
    lead = shape[: len(coordinates)]
    flat = sum((x * math.prod(lead[at + 1 :]) for at, x in enumerate(coordinates[:-1])), coordinates[-1])
    places, groups, _ = unique(flat, None)
    merged = reduce_segments(values, groups, places.size, "add")
    return prims.cast(stack(unravelled(places, lead), 1), indices.dtype), merged
