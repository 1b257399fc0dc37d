"""What convolution and pooling share: windows over the last axes, and the padding around them."""

from __future__ import annotations

from collections.abc import Sequence

from .. import prims
from ..ir.dtypes import Scalar
from ..ir.graph import Node, Shape
from ..ir.sizes import greatest, span
from ..prims import Window

Padding = Sequence[tuple[int, int]]  # (before, after) for each spatial axis


def same_padding(windows: Sequence[Window], lengths: Shape) -> Padding:
    """That with which ceil(length / stride) windows fit. The odd element comes after."""
    totals = (greatest(window.reach - (length - 1) % window.stride - 1, 0) for window, length in zip(windows, lengths))
    return [(total // 2, total - total // 2) for total in totals]


def window_counts(windows: Sequence[Window], lengths: Shape, padding: Padding) -> Shape:
    """The number of windows along each axis; there has to be one."""
    spans = tuple(length + sum(widths) for length, widths in zip(lengths, padding))
    counts = tuple(window.count(span) for window, span in zip(windows, spans))
    if not all(counts):
        raise ValueError(
            f"a window spans {tuple(window.reach for window in windows)}, but the padded input only {spans}. "
            "Use a smaller kernel or more padding."
        )
    return counts


def padded(x: Node, padding: Padding, value: Scalar = 0) -> Node:
    """`x` with its last axes padded, or cropped where a width is negative."""
    widths = [(0, 0)] * (x.ndim - len(padding)) + list(padding)
    x = prims.pad(x, [(greatest(before, 0), greatest(after, 0), 0) for before, after in widths], value)
    kept = [
        span(greatest(-before, 0), extent - greatest(-after, 0)) for (before, after), extent in zip(widths, x.shape)
    ]
    return prims.strided_slice(x, kept)
