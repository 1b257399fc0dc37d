"""Sorting and order statistics. Ties keep their order, and NaN is the largest value."""

from __future__ import annotations

import math

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from ..ir.sizes import span
from .checks import Value, require_float, require_rank, require_shape
from .classify import isnan
from .gathering import axis_of, gather_elements, padded
from .operands import alike, converted
from .shape import ravel


def _first(x: Node, axis: int, descending: bool, count: int | None = None) -> tuple[Node, Node]:
    order = prims.argsort(x, axis, descending, count)
    return gather_elements(x, axis, order), order


def sort(input: Node, axis: int, descending: bool = False) -> tuple[Node, Node]:
    """The values sorted along `axis`, and their positions."""
    return _first(input, axis_of(input, axis), descending)


def _require_count(k: int, x: Node, axis: int) -> None:
    if not 0 < k <= x.shape[axis]:
        raise ValueError(f"`k` is {k}, and axis {axis} of shape {x.shape} has {x.shape[axis]}. Pass from 1 to that.")


def topk(input: Node, k: int, axis: int, largest: bool) -> tuple[Node, Node]:
    """The `k` largest or smallest values along `axis`, sorted, and their positions."""
    axis = axis_of(input, axis)
    _require_count(k, input, axis)
    return _first(input, axis, largest, k)


def kthvalue(input: Node, k: int, axis: int) -> tuple[Node, Node]:
    """The `k`th smallest value along `axis`, counted from 1, and its position."""
    axis = axis_of(input, axis)
    _require_count(k, input, axis)
    positions = prims.slice_axis(prims.argsort(input, axis, False, k), axis, span(k - 1, k))
    return gather_elements(input, axis, positions), positions


def _numbers(x: Node, axis: int) -> Node:
    """How many elements along `axis` are not NaN."""
    if not x.shape[axis]:
        raise ValueError(f"shape {x.shape} is empty along axis {axis}, so nothing is in the middle. Pass elements.")
    return prims.reduce_sum(prims.cast(~isnan(x), dtypes.int64), (axis,))


def median(input: Node, axis: int, ignore_nan: bool) -> tuple[Node, Node]:
    """The lower middle value along `axis`, and its position. A NaN wins unless ignored."""
    axis = axis_of(input, axis)
    numbers = _numbers(input, axis)
    rank = prims.maximum(numbers - 1, 0) >> 1
    if not ignore_nan:
        rank = prims.select(numbers < input.shape[axis], numbers, rank)
    positions = gather_elements(prims.argsort(input, axis), axis, rank)
    return gather_elements(input, axis, positions), positions


def quantile(x: Node, q: Value, axis: int) -> Node:
    """The `q`th quantiles along `axis`, interpolated linearly. A new first axis runs along `q`."""
    require_float(x)
    if not isinstance(q, Node) and not 0 <= q <= 1:
        raise ValueError(f"`q` is {q}. Pass a fraction from 0 to 1.")
    q = converted(q, dtypes.float64)
    require_rank("q", q, 0, 1)
    along = axis_of(x, axis)
    whole, last = prims.equal(_numbers(x, along), x.shape[along]), x.shape[along] - 1
    ordered, place = prims.cast(sort(x, along)[0], dtypes.float64), padded(ravel(q), x.ndim) * last
    shape = (q.size, *whole.shape)

    def ranked(rank: Node) -> Node:
        inside = padded(ravel((q >= 0) & (q <= 1)), x.ndim)
        index = prims.select(inside, prims.cast(rank, dtypes.int64), last + 1)  # any other `q` fails the range check
        return prims.gather(ordered, [index if at == along else at + 1 for at in range(x.ndim)], shape)

    low, high = ranked(prims.floor(place)), ranked(prims.ceil(place))
    between = low + (high - low) * (place - prims.floor(place))
    found = prims.select(whole, prims.select(prims.equal(place, prims.floor(place)), low, between), math.nan)
    return prims.cast(found, x.dtype)


def search_sorted(sorted_sequence: Node, values: Value, right: bool, sorter: Node | None = None) -> Node:
    """Where `values` belong along the last axis of `sorted_sequence`: before their equals, or if `right`, after."""
    last = axis_of(sorted_sequence, -1)
    sequence, wanted = alike(sorted_sequence, values)
    if last and (wanted.ndim != sequence.ndim or wanted.shape[:-1] != sequence.shape[:-1]):
        raise ValueError(f"shapes {sequence.shape} and {wanted.shape} differ before the last axis. Make those equal.")
    if sorter is not None:
        require_shape("sorter", sorter, sequence.shape)
        sequence = gather_elements(sequence, last, sorter)
    length, found = sequence.shape[-1], prims.constant(0, dtypes.int64, wanted.shape)
    for bit in reversed(range(length.bit_length())):  # a binary search without branches, so that vectors can run it
        probe = prims.minimum(found + (1 << bit), length)
        seen = prims.gather(sequence, [*range(last), probe - 1], wanted.shape)
        passed = seen <= wanted if right else seen < wanted
        if wanted.dtype.is_float:
            passed |= isnan(wanted) if right else isnan(wanted) & ~isnan(seen)
        found = prims.select(passed, probe, found)
    return found
