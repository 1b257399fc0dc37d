"""Pooling to a given size. Bin i of m over n elements reaches from `floor(i n / m)` up to `ceil((i + 1) n / m)`."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node, Shape
from .checks import Ints, as_tuple, require_float, require_shape
from .promotion import working_dtype
from .reduction import mean_over

Size = int | Sequence[int | None]  # None keeps an axis as it is


class Bins:
    """The bins over the last `rank` axes. In the tensor of taps, each of those becomes two: the bin, then the tap."""

    def __init__(self, shape: Shape, size: Size, rank: int) -> None:
        if len(shape) not in (rank + 1, rank + 2) or not all(shape[-rank:]):
            raise ValueError(
                f"the input has shape {shape}. Pass a batch axis, a channel axis and {rank} more, not empty."
            )
        given = tuple(size) if isinstance(size, tuple | list) else (size,) * rank
        if not all(count is None or type(count) is int for count in given):
            raise TypeError(f"`output_size` is {size!r}. Pass an int, or a tuple of ints and Nones.")
        self._lead, self._lengths = shape[:-rank], shape[-rank:]
        self._counts = [length if count is None else count for length, count in zip(self._lengths, given)]
        if len(given) != rank or min(self._counts) < 1:
            raise ValueError(f"`output_size` is {size}. Pass one size or {rank}, each 1 or more.")
        self.result_shape = (*self._lead, *self._counts)
        self._is_even = not any(map(operator.mod, self._lengths, self._counts))
        # A bin starts at most `m - gcd` m-ths of an element after the start of its first element.
        self._widths = [(n + 2 * m - math.gcd(n, m) - 1) // m for n, m in zip(self._lengths, self._counts)]
        self._plane = tuple(extent for pair in zip(self._counts, self._widths) for extent in pair)
        self._tap_axes = range(len(self._lead) + 1, len(self._lead) + 2 * rank, 2)

    def _bounds(self) -> list[tuple[Node, Node, Node]]:
        """For each axis: where each bin starts, how long it is, and the number of each tap."""
        found = []
        for axis, (length, count, width) in enumerate(zip(self._lengths, self._counts, self._widths)):
            trail = [1] * (len(self._plane) - 2 * axis - 2)
            number = prims.iota((count, 1, *trail), 0)
            start = number * length / count
            found.append(
                (start, (number * length + (length + count - 1)) / count - start, prims.iota((width, *trail), 0))
            )
        return found

    def _places(self) -> list[Node]:
        """Taps beyond the end of a short bin repeat its last element."""
        return [start + prims.minimum(tap, size - 1) for start, size, tap in self._bounds()]

    def _taps(self, x: Node) -> Node:
        if self._is_even:
            return prims.reshape(x, (*self._lead, *self._plane))
        return prims.gather(x, [*range(len(self._lead)), *self._places()], (*self._lead, *self._plane))

    def _inside(self, taps: Node) -> Node:
        """0 beyond the end of a bin."""
        return prims.select(functools.reduce(operator.and_, (tap < size for _, size, tap in self._bounds())), taps, 0)

    def _volumes(self, dtype: dtypes.DType) -> Node:
        return functools.reduce(operator.mul, (prims.cast(size, dtype) for _, size, _ in self._bounds()))

    def mean(self, x: Node) -> Node:
        require_float(x)
        taps = prims.cast(self._taps(x), working_dtype(x.dtype))
        if self._is_even:
            mean = mean_over(taps, self._tap_axes)
        else:
            mean = prims.reduce_sum(self._inside(taps * (1 / self._volumes(taps.dtype))), self._tap_axes)
        result = prims.reshape(prims.cast(mean, x.dtype), self.result_shape)
        return prims.custom_gradient(result, [x], lambda dy, _: [self.spread(dy)])

    def spread(self, dy: Node) -> Node:
        """The transpose of `mean`: each element gets its share from every bin that holds it."""
        require_shape("the gradient", dy, self.result_shape)
        per_bin = (*self._lead, *(extent for count in self._counts for extent in (count, 1)))
        wide = prims.reshape(prims.cast(dy, working_dtype(dy.dtype)), per_bin)
        shape, taps_shape = (*self._lead, *self._lengths), (*self._lead, *self._plane)
        if self._is_even:
            total = prims.reshape(prims.broadcast(wide / math.prod(self._widths), taps_shape), shape)
        else:
            # The bins that hold an element are the elements of its own bin when pooling the other way.
            back = Bins(self.result_shape, self._lengths, len(self._lengths))
            taps = back._taps(prims.reshape(wide / self._volumes(wide.dtype), self.result_shape))
            total = prims.reshape(prims.reduce_sum(back._inside(taps), back._tap_axes), shape)
        return prims.cast(total, dy.dtype)

    def max(self, x: Node) -> tuple[Node, Node]:
        """The largest elements, and where in its channel the first of each lies. That one gets the gradient."""
        taps = self._taps(prims.stop_gradient(x))
        largest, size = prims.reduce_max(taps, self._tap_axes), math.prod(self._lengths)
        positions = self._taps(prims.broadcast(prims.reshape(prims.iota((size,), 0), self._lengths), x.shape))
        is_largest = prims.equal(taps, largest) | ~prims.equal(taps, taps)
        first = prims.reduce_min(prims.select(is_largest, positions, size), self._tap_axes)

        def gradient(dy: Node, _: Node) -> list[Node]:
            flat = (*self._lead, math.prod(self._counts))
            coordinates = prims.along_axis(prims.reshape(first, flat), len(self._lead))
            zeros = prims.constant(0, working_dtype(dy.dtype), (*self._lead, size))
            total = prims.scatter(zeros, coordinates, prims.reshape(prims.cast(dy, zeros.dtype), flat), "add")
            return [prims.reshape(prims.cast(total, dy.dtype), x.shape)]

        result = prims.custom_gradient(prims.reshape(largest, self.result_shape), [x], gradient)
        return result, prims.reshape(first, self.result_shape)


def adaptive_avg_pool1d(input: Node, output_size: Size) -> Node:
    """The means of `output_size` nearly equal stretches of the last axis."""
    return Bins(input.shape, output_size, 1).mean(input)


def adaptive_avg_pool2d(input: Node, output_size: Size) -> Node:
    """The means of nearly equal patches of the last two axes. In `output_size`, None keeps an axis as it is."""
    return Bins(input.shape, output_size, 2).mean(input)


def adaptive_avg_pool3d(input: Node, output_size: Size) -> Node:
    """The means of nearly equal blocks of the last three axes. In `output_size`, None keeps an axis as it is."""
    return Bins(input.shape, output_size, 3).mean(input)


def _mean_grad(dy: Node, shape: Ints, rank: int) -> Node:
    require_float(dy)
    return Bins(as_tuple(shape), dy.shape[-rank:], rank).spread(dy)


def adaptive_avg_pool2d_grad(input_grad: Node, orig_input_shape: Ints) -> Node:
    """AdaptiveAvgPool2D's gradient, for an input of that shape."""
    return _mean_grad(input_grad, orig_input_shape, 2)


def adaptive_avg_pool3d_grad(input_grad: Node, orig_input_shape: Ints) -> Node:
    """AdaptiveAvgPool3D's gradient, for an input of that shape."""
    return _mean_grad(input_grad, orig_input_shape, 3)


def adaptive_max_pool1d(input: Node, output_size: Size) -> Node:
    """The largest elements of `output_size` nearly equal stretches of the last axis."""
    return Bins(input.shape, output_size, 1).max(input)[0]


def adaptive_max_pool2d(input: Node, output_size: Size, return_indices: bool = False) -> Node | tuple[Node, Node]:
    """The largest elements of nearly equal patches, and with `return_indices` their int64 positions in the image."""
    found = Bins(input.shape, output_size, 2).max(input)
    return found if return_indices else found[0]


def adaptive_max_pool2d_with_indices(input: Node, output_size: Size) -> tuple[Node, Node]:
    """The largest elements of nearly equal patches, and their int64 positions in the image."""
    return Bins(input.shape, output_size, 2).max(input)


def adaptive_max_pool3d(input: Node, output_size: Size, return_indices: bool = False) -> Node | tuple[Node, Node]:
    """The largest elements of nearly equal blocks, and with `return_indices` their int32 positions in the volume."""
    largest, positions = Bins(input.shape, output_size, 3).max(input)
    return (largest, prims.cast(positions, dtypes.int32)) if return_indices else largest
