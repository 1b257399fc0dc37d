"""Ops whose result has a size that depends on the data. Each reads one count, and kernels do the rest."""

from __future__ import annotations

import math

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType
from ..ir.graph import Node, Shape, building
from .checks import counting_dtype, require_at_least, require_rank, require_shape
from .gathering import axis_of, gather, require_integer
from .shape import ravel


def require_mask(mask: Node) -> None:
    if mask.dtype is not dtypes.bool_:
        raise TypeError(f"the mask is {mask.dtype}. Pass a Bool tensor, such as `mask != 0`.")


def _counted(mask: Node) -> Node:
    return prims.cast(ravel(mask), counting_dtype(mask.size))


def count_true(mask: Node) -> int:
    return int(building.evaluate(prims.reduce_sum(_counted(mask), (0,))).item())


def rank_among_true(mask: Node) -> Node:
    """For each element of the flattened mask, the number of the last true one so far."""
    return prims.scan(_counted(mask), 0, "add") - 1


def true_positions(mask: Node) -> Node:
    """Where the flattened mask is true, as int32 if that is enough."""
    rank = rank_among_true(mask)
    found, everywhere = prims.constant(0, rank.dtype, (count_true(mask),)), prims.iota(rank.shape, 0)
    return prims.scatter(found, [rank], prims.cast(everywhere, rank.dtype), where=ravel(mask))


def unravelled(positions: Node, shape: Shape) -> tuple[Node, ...]:
    """The coordinates of row-major positions."""
    coordinates = []
    for extent in reversed(shape[1:]):
        # Exact for any tensor that fits in memory, and vectors cannot divide integers.
        outer = prims.cast(prims.cast(positions, dtypes.float64) / extent, positions.dtype)
        coordinates.append(positions - outer * extent)
        positions = outer
    return positions, *reversed(coordinates)


def nonzero(input: Node) -> tuple[Node, ...]:
    """The coordinates of the elements that are not zero, as one tensor for each axis."""
    positions = true_positions(prims.cast(input, dtypes.bool_))
    return tuple(prims.cast(each, dtypes.int64) for each in unravelled(positions, input.shape))


def argwhere(input: Node) -> Node:
    """The coordinates of the elements that are not zero, as one row for each."""
    table = prims.concat([prims.reshape(column, (column.size, 1)) for column in nonzero(input)], 1)
    return prims.slice_axis(table, 1, range(input.ndim))


def masked_select(input: Node, mask: Node) -> Node:
    """The elements where `mask` is true, along one axis. The two broadcast."""
    require_mask(mask)
    shape = prims.broadcast_shapes(input.shape, mask.shape)
    return gather(ravel(prims.broadcast(input, shape)), true_positions(prims.broadcast(mask, shape)), 0)


def masked_scatter(input: Node, mask: Node, source: Node) -> Node:
    """`input` with the elements where `mask` is true replaced by those of `source`, in order."""
    require_mask(mask)
    shape = prims.broadcast_shapes(input.shape, mask.shape)
    mask = prims.broadcast(mask, shape)
    wanted = count_true(mask) if source.size < mask.size else None
    if wanted == 0:
        return prims.broadcast(input, shape)
    if wanted is not None and wanted > source.size:
        raise ValueError(f"the mask is true in {wanted} places, and `source` has {source.size} elements. Pass more.")
    taken = gather(ravel(source), prims.maximum(rank_among_true(mask), 0), 0)
    return prims.select(mask, prims.reshape(taken, shape), input)


def _as_rows(x: Node, dim: int | None) -> Node:
    """A row for each element, or for each slice along `dim`."""
    if dim is None:
        return prims.reshape(x, (x.size, 1))
    axis = axis_of(x, dim)
    moved = prims.transpose(x, [axis, *(other for other in range(x.ndim) if other != axis)])
    return prims.reshape(moved, (moved.shape[0], math.prod(moved.shape[1:])))


def _run_starts(rows: Node) -> Node:
    """Whether each row differs from the one before."""
    count = rows.shape[0]
    if count < 2:
        return prims.constant(True, dtypes.bool_, (count,))
    differs = ~prims.equal(prims.slice_axis(rows, 0, range(1, count)), prims.slice_axis(rows, 0, range(count - 1)))
    return prims.pad(ravel(prims.reduce_sum(differs, (1,))), [(1, 0, 0)], True)


def _sorted_runs(rows: Node) -> tuple[Node, Node]:
    """The order that sorts the rows, and where in it each run of equal rows starts."""
    order = prims.iota(rows.shape[:1], 0)
    for column in reversed(range(rows.shape[1])):
        keys = ravel(prims.slice_axis(rows, 1, range(column, column + 1)))
        is_first = column == rows.shape[1] - 1
        order = prims.argsort(keys, 0) if is_first else gather(order, prims.argsort(gather(keys, order, 0), 0), 0)
    building.evaluate(order)  # both the count and the results need it, and it should be found once
    return order, _run_starts(gather(rows, order, 0))


def _unsorted(values: Node, order: Node) -> Node:
    return prims.scatter(prims.constant(0, values.dtype, values.shape), [order], values)


def _reported(x: Node, dim: int | None, firsts: Node, inverse: Node) -> tuple[Node, Node, Node]:
    """The values at `firsts`, the inverse and the counts."""
    inverse = prims.cast(inverse, dtypes.int64)
    counts = prims.constant(0, dtypes.int64, firsts.shape)
    counts = prims.scatter(counts, [inverse], prims.constant(1, dtypes.int64, inverse.shape), "add")
    values = gather(ravel(x), firsts, 0) if dim is None else gather(x, firsts, dim)
    return values, prims.reshape(inverse, x.shape) if dim is None else inverse, counts


def unique_in_order(input: Node, index_dtype: DType) -> tuple[Node, Node]:
    """The distinct values in the order in which they first occur, and for each element, its place among them."""
    order, starts = _sorted_runs(_as_rows(input, None))
    is_first = _unsorted(starts, order)
    leaders = gather(order, prims.scan(prims.select(starts, prims.iota(order.shape, 0), 0), 0, "maximum"), 0)
    inverse = _unsorted(gather(rank_among_true(is_first), leaders, 0), order)
    return masked_select(ravel(input), is_first), prims.reshape(prims.cast(inverse, index_dtype), input.shape)


def unique(input: Node, axis: int | None) -> tuple[Node, Node, Node]:
    """The distinct values, or slices along `axis`, in ascending order, with the inverse and the counts."""
    order, starts = _sorted_runs(_as_rows(input, axis))
    inverse = _unsorted(rank_among_true(starts), order)
    return _reported(input, axis, masked_select(order, starts), inverse)


def unique_consecutive(input: Node, axis: int | None) -> tuple[Node, Node, Node]:
    """As `unique`, with the first of each run of equal values or slices."""
    starts = _run_starts(_as_rows(input, axis))
    return _reported(input, axis, true_positions(starts), rank_among_true(starts))


def _summary(name: str, counts: Node, total: Node) -> int:
    """The value of `total`, read together with the check that no count is negative."""
    least, value = building.evaluate(prims.concat([prims.reduce_min(counts, (0,)), total], 0)).tolist()
    if least < 0:
        raise ValueError(f"`{name}` holds {least}. Pass no negative numbers.")
    return int(value)


def bincount(input: Node, weights: Node | None = None, minlength: int = 0) -> Node:
    """How often each number from 0 up occurs in `input`, or the sum of its `weights` in float64."""
    require_integer("input", input)
    require_rank("input", input, 1)
    require_at_least("minlength", minlength, 0)
    terms = prims.constant(1, dtypes.int64, input.shape) if weights is None else prims.cast(weights, dtypes.float64)
    require_shape("weights", terms, input.shape)
    length = _summary("input", input, prims.reduce_max(input, (0,))) + 1 if input.size else 0
    return prims.scatter(prims.constant(0, terms.dtype, (max(length, minlength),)), [input], terms, "add")


def repeated_by(x: Node, repeats: Node, axis: int) -> Node:
    """Each slice along `axis` as often as its count in `repeats` says."""
    require_integer("repeats", repeats)
    length = x.shape[axis]
    counts = prims.cast(prims.broadcast(ravel(repeats), (length,)) if repeats.size == 1 else repeats, dtypes.int64)
    require_shape("repeats", counts, (length,))
    total = _summary("repeats", counts, prims.reduce_sum(counts, (0,))) if length else 0
    starts, marks = prims.scan(counts, 0, "add") - counts, prims.constant(0, dtypes.int64, (total,))
    marks = prims.scatter(marks, [starts], prims.iota((length,), 0), where=counts > 0)
    return gather(x, prims.scan(marks, 0, "maximum"), axis)
