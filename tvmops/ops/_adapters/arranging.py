"""Ops that only pick or place elements: shapes, combinations, and tables of positions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node, building
from ...library import complex_numbers, joining, repeating, selection, shape
from ...library.checks import Ints, as_tuple, require_at_least, require_choice, require_least_rank, require_rank
from ...library.classify import isfinite
from ...library.combining import clamp
from ...library.gathering import gather, padded, require_integer
from ...library.reduction import all_over, any_over
from ...library.sorting import search_sorted
from .._promotion import promoted

_MOST_TUPLES = 1 << 31


def _at_least(rank: int, inputs: Any) -> Any:
    if isinstance(inputs, Node):
        is_deepened = rank == 3 and inputs.ndim < 3
        return padded(joining.with_rank(inputs, 2), 1) if is_deepened else joining.with_rank(inputs, rank)
    if not isinstance(inputs, tuple | list):
        raise TypeError(f"got a {type(inputs).__name__}. Pass a Tensor, or a list of them.")
    return tuple(_at_least(rank, each) for each in inputs)


def atleast_1d(inputs: Any) -> Any:
    """A tensor, or each of a list, with at least one axis."""
    return _at_least(1, inputs)


def atleast_2d(inputs: Any) -> Any:
    """A tensor, or each of a list, with at least two axes. A vector becomes a row."""
    return _at_least(2, inputs)


def atleast_3d(inputs: Any) -> Any:
    """A tensor, or each of a list, with at least three axes. A matrix gets a last one."""
    return _at_least(3, inputs)


def block_diag(*inputs: Node) -> Node:
    """A matrix with the inputs one after another along its diagonal, and zeros elsewhere."""
    blocks = [joining.with_rank(each, 2) for each in promoted(*inputs)]
    for block in blocks:
        require_rank("an input", block, 2)
    ends = [*itertools.accumulate(block.shape[1] for block in blocks)]
    rows = [prims.pad(x, [(0, 0, 0), (end - x.shape[1], ends[-1] - end, 0)], 0) for x, end in zip(blocks, ends)]
    return joining.concat(rows, 0)


def cartesian_prod(*inputs: Node) -> Node:
    """A row for each way to take one element of each vector. One vector is returned as it is."""
    grids = repeating.meshgrid(promoted(*inputs), "ij")
    return joining.stack([*map(shape.ravel, grids)], 1) if len(grids) > 1 else grids[0]


def _ascending(count: int, length: int, may_repeat: bool) -> Node:
    """Each ascending tuple of numbers below `count` as a row, from its rank by the combinatorial number system."""
    pool = count + (length - 1) * may_repeat  # adding its place to each number makes them all different
    if (total := math.comb(pool, length)) > _MOST_TUPLES:
        raise ValueError(f"there are {total} combinations. Pass fewer elements, or a smaller `r`.")
    if not total:
        return prims.constant(0, dtypes.int64, (0, length))
    ways = [prims.constant(1, dtypes.int64, (pool,))]  # to choose 0, 1, ... numbers below each
    for _ in range(length):
        ways.append(prims.minimum(prims.scan(ways[-1], 0, "add") - ways[-1], total))
    left, columns = total - 1 - prims.iota((total,), 0), []
    for place, table in enumerate(ways[:0:-1]):
        from_the_end = search_sorted(table, left, right=True) - 1
        left -= gather(table, from_the_end, 0)
        columns.append(pool - 1 - place * may_repeat - from_the_end)
    return joining.stack(columns, 1)


def combinations(input: Node, r: int = 2, with_replacement: bool = False) -> Node:
    """A row for each choice of `r` elements of a vector, in the order of `itertools.combinations`."""
    require_rank("input", input, 1)
    require_at_least("r", r, 0)
    return gather(input, _ascending(input.size, r, with_replacement), 0) if r else prims.constant(0, input.dtype, (0,))


def _triangle(row: int, col: int, first: Node, end: Node, total: int, dtype: DType) -> Node:
    """The coordinates of the `total` elements that lie, in each row, from `first` up to `end`."""
    require_at_least("row and col", (row, col), 0)
    if not total:
        return prims.constant(0, dtype, (2, 0))
    ends, number = prims.scan(end - first, 0, "add"), prims.iota((total,), 0)
    rows = search_sorted(ends, number, right=True)
    return prims.cast(joining.stack([rows, number + gather(end - ends, rows, 0)]), dtype)


def _up_to_diagonal(row: int, col: int, offset: int) -> tuple[Node, int]:
    """How many elements of each row lie up to a diagonal, and their sum."""
    total = sum(min(max(number + offset + 1, 0), col) for number in range(row))
    return clamp(prims.iota((max(row, 0),), 0) + (offset + 1), 0, col), total


def tril_indices(row: int, col: int, offset: int = 0, *, dtype: DType = dtypes.int64) -> Node:
    """The rows and the columns of a matrix's elements on and below a diagonal."""
    ends, total = _up_to_diagonal(row, col, offset)
    return _triangle(row, col, ends * 0, ends, total, dtype)


def triu_indices(row: int, col: int, offset: int = 0, *, dtype: DType = dtypes.int64) -> Node:
    """The rows and the columns of a matrix's elements on and above a diagonal."""
    firsts, skipped = _up_to_diagonal(row, col, offset - 1)
    return _triangle(row, col, firsts, firsts * 0 + col, row * col - skipped, dtype)


def channel_shuffle(x: Node, groups: int) -> Node:
    """Interleaves `groups` groups of channels, which are the third axis from the end, or else the second."""
    require_least_rank("x", x, 3)
    axis = max(x.ndim - 3, x.ndim == 3)
    if groups < 1 or x.shape[axis] % groups:
        raise ValueError(f"{x.shape[axis]} channels do not make {groups} groups. Pass a divisor.")
    grouped = shape.unflatten(x, axis, (groups, x.shape[axis] // groups))
    return prims.reshape(shape.swapaxes(grouped, axis, axis + 1), x.shape)


def sequence_mask(lengths: Node, maxlen: int | None = None) -> Node:
    """A last axis of `maxlen`, by default the greatest length, that is true up to each of `lengths`."""
    require_integer("lengths", lengths)
    wide = prims.cast(lengths, dtypes.int64)
    count = building.evaluate(prims.reduce_max(wide, range(wide.ndim))).item() if maxlen is None else maxlen
    require_at_least("maxlen", count, 0)
    return prims.iota((count,), 0) < padded(wide, 1)


def unravel_index(indices: Node, dims: Ints) -> Node:
    """The coordinates of row-major positions in a tensor of shape `dims`, with a row for each axis."""
    require_integer("indices", indices)
    require_at_least("dims", dims, 1)
    everywhere = prims.iota((math.prod(as_tuple(dims)),), 0)
    checked = prims.gather(everywhere, [prims.cast(indices, dtypes.uint64)], indices.shape)
    return prims.cast(joining.stack(selection.unravelled(checked, as_tuple(dims))), indices.dtype)


def conjugate_transpose(x: Node, perm: Ints) -> Node:
    """The complex conjugate, with its axes in the order `perm`."""
    return complex_numbers.conj(shape.transpose(x, perm))


def split_v(input_x: Node, size_splits: Ints, split_dim: int, num_split: int) -> Sequence[Node]:
    """Pieces of those sizes along an axis. A size of -1 takes what is left."""
    require_choice("num_split", num_split, (len(sizes := as_tuple(size_splits)),))
    left = joining.axis_to_cut(input_x, split_dim)[1] - sum(sizes) - 1
    return joining.split(input_x, [left if size == -1 else size for size in sizes], split_dim)


def list_diff(x: Node, y: Node, out_idx: DType) -> tuple[Node, Node]:
    """The elements of `x` that `y` lacks, and their positions."""
    require_rank("x", x, 1)
    is_kept = shape.ravel(~any_over(prims.equal(padded(x, 1), shape.ravel(y)), [1]))
    return selection.masked_select(x, is_kept), prims.cast(selection.true_positions(is_kept), out_idx)


def unique_with_pad(x: Node, pad_num: int) -> tuple[Node, Node]:
    """The distinct values in order of occurrence, filled up with `pad_num`, and each element's place among them."""
    require_rank("x", x, 1)
    values, places = selection.unique_in_order(x, x.dtype if x.dtype.is_integer else dtypes.int32)
    return prims.pad(values, [(0, x.size - values.size, 0)], pad_num), places


def lower_bound(sorted_x: Node, values: Node, out_type: DType) -> Node:
    """Where each of `values` belongs in its row of `sorted_x`, before its equals."""
    return prims.cast(search_sorted(sorted_x, values, right=False), out_type)


def upper_bound(sorted_x: Node, values: Node, out_type: DType) -> Node:
    """Where each of `values` belongs in its row of `sorted_x`, after its equals."""
    return prims.cast(search_sorted(sorted_x, values, right=True), out_type)


def population_count(input_x: Node) -> Node:
    """How many bits of each integer are set, as uint8."""
    require_integer("input_x", input_x)
    word = prims.cast(prims.cast(input_x, dtypes.named(f"uint{8 * input_x.dtype.itemsize}")), dtypes.uint64)
    for width, mask in (1, 0x5555555555555555), (2, 0x3333333333333333), (4, 0x0F0F0F0F0F0F0F0F):
        word = (word & mask) + (word >> width & mask)
    return prims.cast(word * 0x0101010101010101 >> 56, dtypes.uint8)


def compare_and_bitpack(x: Node, threshold: Node) -> Node:
    """Whether each element exceeds `threshold`, eight to a uint8 along the last axis, the first in the top bit."""
    bits = shape.unflatten(prims.cast(x > threshold, dtypes.int64), -1, (-1, 8)) << 7 - prims.iota((8,), 0)
    return prims.cast(shape.without_axes(prims.reduce_sum(bits, [x.ndim]), [x.ndim]), dtypes.uint8)


def check_numerics(x: Node) -> Node:
    """`x`, unless it holds NaN or an infinity, for which it raises ValueError."""
    is_finite = all_over(isfinite(x), range(x.ndim))
    return prims.verified(x, is_finite, "the tensor holds NaN or an infinity. Look at what computed it.")


def sum_to_size(input: Node, *size: Ints) -> Node:
    """Sums along the axes over which a tensor of shape `size` would broadcast to this one."""
    wanted = tuple(number for each in size for number in as_tuple(each))
    if prims.broadcast_shapes(wanted, input.shape) != input.shape:
        raise ValueError(f"`size` is {wanted}. Pass a shape that broadcasts to {input.shape}.")
    return prims.sum_to_shape(input, wanted)
