"""The windows of an image as columns and back, and the pools that are built on such windows."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node, Shape
from ..prims import Window
from .checks import require_least_rank, require_shape
from .extremes import largest
from .gathering import gather_elements, padded, require_integer
from .operands import working_dtype
from .shape import replace_axes, without_axes
from .sliding import Padding, window_counts
from .sliding import padded as padded_by


def _taps_first(lead: int, rank: int) -> list[int]:
    return [*range(lead), *range(lead, lead + 2 * rank, 2), *range(lead + 1, lead + 2 * rank, 2)]


def unfold(x: Node, windows: Sequence[Window], padding: Padding) -> Node:
    """In place of the last axes: one for the taps, and then one for the windows along each."""
    require_least_rank("input", x, len(windows) + 1)
    lead = x.ndim - len(windows)
    counts = window_counts(windows, x.shape[lead:], padding)
    taps = prims.transpose(prims.windows(padded_by(x, padding), windows), _taps_first(lead, len(windows)))
    return prims.reshape(taps, (*x.shape[:lead], math.prod(window.size for window in windows), *counts))


def fold(columns: Node, lengths: Shape, windows: Sequence[Window], padding: Padding) -> Node:
    """Adds each of `columns` (..., taps, windows) to the element that it would have come from."""
    lead, sizes, counts = columns.shape[:-2], [x.size for x in windows], window_counts(windows, lengths, padding)
    require_shape("input", columns, (*lead, math.prod(sizes), math.prod(counts)))
    order = _taps_first(len(lead), len(windows))
    wide = prims.cast(columns, dtypes.float32) if columns.dtype.is_half else columns
    taps = prims.transpose(prims.reshape(wide, (*lead, *sizes, *counts)), [*map(order.index, range(len(order)))])
    total = prims.overlap_add(taps, windows, (*lead, *(n + sum(widths) for n, widths in zip(lengths, padding))))
    return prims.cast(padded_by(total, [(-before, -after) for before, after in padding]), columns.dtype)


def unpool(values: Node, positions: Node, lengths: Shape) -> Node:
    """Zeros with `lengths` for the last axes, and each value at its row-major position within its channel."""
    require_integer("indices", positions)
    require_shape("indices", positions, values.shape)
    lead = values.shape[: -len(lengths)]
    flat = (*lead, math.prod(values.shape[len(lead) :]))
    places = prims.along_axis(prims.reshape(prims.cast(positions, dtypes.uint64), flat), len(lead))
    blank = prims.constant(0, values.dtype, (*lead, math.prod(lengths)))
    return prims.reshape(prims.scatter(blank, places, prims.reshape(values, flat)), (*lead, *lengths))


def fractional_max_pool(x: Node, sizes: Shape, counts: Shape, shifts: Sequence[Node]) -> tuple[Node, Node]:
    """The largest elements of `counts` unevenly spaced windows along the last axes, and their row-major positions.

    Each axis has a shift from 0 up to 1 for each channel.
    """
    rank = len(sizes)
    lead, lengths = x.shape[:-rank], x.shape[-rank:]
    if any(not 0 < count <= length - size + 1 for size, count, length in zip(sizes, counts, lengths)):
        raise ValueError(f"{counts} windows of {sizes} do not fit {lengths}. Pass a smaller output or kernel.")
    points, places = (*counts, *sizes), []
    for axis, (size, count, length, shift) in enumerate(zip(sizes, counts, lengths, shifts)):
        number, stride = prims.iota(points, axis), (length - size) / max(count - 1, 1)
        shift = padded(prims.cast(prims.stop_gradient(shift), working_dtype(x.dtype)), 2 * rank)
        start = prims.floor((prims.cast(number, shift.dtype) + shift) * stride) - prims.floor(shift * stride)
        start = prims.select(number < count - 1, prims.cast(start, dtypes.int64), length - size)
        places.append(start + prims.iota(points, rank + axis))
    positions = functools.reduce(lambda outer, pair: outer * pair[1] + pair[0], zip(places[1:], lengths[1:]), places[0])
    taps, last = prims.gather(x, [*range(len(lead)), *places], (*lead, *points)), x.ndim
    taps, positions = (replace_axes(each, last, last + rank, (math.prod(sizes),)) for each in (taps, positions))
    best = largest(taps, last)[1]
    return without_axes(gather_elements(taps, last, best), [last]), without_axes(
        gather_elements(positions, last, best), [last]
    )
