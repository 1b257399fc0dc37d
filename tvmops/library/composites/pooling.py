"""Pooling and its gradients over the last axes of a tensor, with checked arguments."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import Scalar
from ...ir.graph import Node, Shape
from ...ir.sizes import greatest
from ...prims import Window
from ..checks import counting_dtype, require_float
from ..operands import working_dtype
from ..sliding import Padding, padded, window_counts


class Pool:
    """The windows over one input. With `ceil_mode` the last one may hang over the end, if it starts before it."""

    def __init__(self, shape: Shape, windows: Sequence[Window], padding: Padding, ceil_mode: bool = False) -> None:
        rank = len(windows)
        if len(shape) not in (rank + 1, rank + 2):
            raise ValueError(f"the input has shape {shape}. Pass a batch axis, a channel axis and {rank} more.")
        self._shape, self._lengths, self._windows = shape, shape[-rank:], windows
        self._attrs = tuple(windows), tuple(map(tuple, padding)), ceil_mode
        self._declared = self._padding = padding
        if any(width >= window.reach for window, widths in zip(self._windows, self._padding) for width in widths):
            raise ValueError(f"padding {tuple(self._padding)} leaves windows without any element. Use less of it.")
        if ceil_mode:
            self._padding = [
                (before, max(after, min(after + window.stride - 1, window.reach - 1)))
                for window, (before, after) in zip(self._windows, self._padding)
            ]
        self.result_shape = (*shape[:-rank], *window_counts(windows, self._lengths, self._padding))
        # Padding that no window reaches would only cost a test of each position.
        self._padding = [
            (before, greatest((count - 1) * window.stride + window.reach - before - length, 0))
            for window, (before, _), count, length in zip(
                self._windows, self._padding, self.result_shape[-rank:], self._lengths
            )
        ]

    def _taps(self, x: Node, outside: Scalar, padding: Padding | None = None) -> Node:
        return prims.windows(padded(x, self._padding if padding is None else padding, outside), self._windows)

    def _tap_axes(self, taps: Node) -> range:
        return range(taps.ndim - 2 * len(self._windows), taps.ndim, 2)

    def _per_window(self, result: Node) -> Node:
        """A tensor like the result, shaped to broadcast over the taps."""
        if result.shape != self.result_shape:
            raise ValueError(f"got shape {result.shape} where pooling gives {self.result_shape}. Pass that shape.")
        rank = len(self._windows)
        return prims.reshape(
            result, (*result.shape[:-rank], *(n for count in result.shape[-rank:] for n in (1, count)))
        )

    def _added_up(self, taps: Node) -> Node:
        """For each element of the input, the sum of the taps that lie on it."""
        spans = (length + sum(widths) for length, widths in zip(self._lengths, self._padding))
        total = prims.overlap_add(taps, self._windows, (*self._shape[: -len(self._windows)], *spans))
        return padded(total, [(-before, -after) for before, after in self._padding])

    def _values(self, x: Node) -> Node:
        return self._taps(x, -math.inf if x.dtype.is_float else dtypes.integer_range(x.dtype)[0])

    def _positions(self) -> Node:
        """Each tap's row-major position within its channel; in the padding, one past the last."""
        size = math.prod(self._lengths)
        flat = prims.cast(prims.iota((size,), 0), counting_dtype(size))
        return self._taps(prims.reshape(flat, self._lengths), size)

    def max(self, x: Node) -> Node:
        """Its gradient goes to the first of equal elements."""
        return MAX_POOL([x], *self._attrs)

    def _max(self, x: Node) -> Node:
        taps = self._values(x)
        largest = prims.reshape(prims.reduce_max(taps, self._tap_axes(taps)), self.result_shape)
        return prims.custom_gradient(
            largest, [x], lambda cotangent, marked: [self.unpool(cotangent, self.argmax(marked.inputs[1]))]
        )

    def argmax(self, x: Node) -> Node:
        """Where within its channel each window's first largest element, or first NaN, lies."""
        taps = self._values(prims.stop_gradient(x))
        axes = self._tap_axes(taps)
        is_largest = prims.equal(taps, prims.reduce_max(taps, axes)) | ~prims.equal(taps, taps)
        candidates = prims.select(is_largest, self._positions(), math.prod(self._lengths))
        return prims.reshape(prims.reduce_min(candidates, axes), self.result_shape)

    def unpool(self, values: Node, argmax: Node) -> Node:
        """Add each window's value to its element at `argmax`."""
        is_chosen = prims.equal(prims.cast(self._positions(), argmax.dtype), self._per_window(argmax))
        return self._added_up(prims.select(is_chosen, self._per_window(values), 0))

    def average(self, x: Node, count_padding: bool = False, divisor: int = 0) -> Node:
        """What hangs over the declared padding never counts."""
        return AVERAGE_POOL([x], *self._attrs, count_padding, divisor)

    def _average(self, x: Node, count_padding: bool, divisor: int) -> Node:
        taps = self._taps(_widened(x), 0)
        sums = prims.reduce_sum(taps, self._tap_axes(taps))
        return prims.cast(
            prims.reshape(sums / (divisor or self._sizes(sums, count_padding)), self.result_shape), x.dtype
        )

    def average_gradient(self, cotangent: Node, count_padding: bool = False, divisor: int = 0) -> Node:
        shares = self._per_window(_widened(cotangent))
        shape = self._taps(prims.constant(0, shares.dtype, self._shape), 0).shape
        shares /= divisor or self._sizes(shares, count_padding)
        return prims.cast(self._added_up(prims.broadcast(shares, shape)), cotangent.dtype)

    def _sizes(self, like: Node, count_padding: bool) -> Node | int:
        """How many elements each window has."""
        lengths, uncounted = self._lengths, self._padding
        if count_padding:
            lengths = tuple(length + sum(widths) for length, widths in zip(lengths, self._declared))
            uncounted = [
                (0, greatest(after - declared, 0)) for (_, after), (_, declared) in zip(uncounted, self._declared)
            ]
        if not any(map(any, uncounted)):
            return math.prod(window.size for window in self._windows)
        ones = self._taps(prims.constant(1, like.dtype, lengths), 0, uncounted)
        return prims.reduce_sum(ones, self._tap_axes(ones))


@prims.composite("max_pool")
def MAX_POOL(operands: Sequence[Node], windows: Sequence[Window], padding: Padding, ceil_mode: bool) -> Node:
    (x,) = operands
    return Pool(x.shape, windows, padding, ceil_mode)._max(x)


@prims.composite("average_pool")
def AVERAGE_POOL(
    operands: Sequence[Node],
    windows: Sequence[Window],
    padding: Padding,
    ceil_mode: bool,
    count_padding: bool,
    divisor: int,
) -> Node:
    (x,) = operands
    return Pool(x.shape, windows, padding, ceil_mode)._average(x, count_padding, divisor)


def _widened(x: Node) -> Node:
    require_float(x)
    return prims.cast(x, working_dtype(x.dtype))
