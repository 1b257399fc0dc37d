"""Pooling to a given size. Bin i of m over n elements reaches from `floor(i n / m)` up to `ceil((i + 1) n / m)`."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node, Shape
from ..ir.sizes import gcd
from ..prims.views import with_units
from .checks import require_float, require_shape
from .operands import working_dtype
from .reduction import mean_over


class _Axis(NamedTuple):
    """The bins along one axis. Its tensors have an axis of bins, one of taps, and `trail` more of size 1."""

    length: int
    bins: int

    @property
    def width(self) -> int:
        """Of the longest bin. One starts at most `1 - gcd / bins` of an element into its first element."""
        return (self.length + 2 * self.bins - gcd(self.length, self.bins) - 1) // self.bins

    def _bounds(self, trail: int) -> tuple[Node, Node, Node]:
        """Where each bin starts, how long it is, and the number of each tap."""
        scaled = prims.iota((self.bins, 1, *[1] * trail), 0) * self.length
        start, end = scaled / self.bins, (scaled + (self.length + self.bins - 1)) / self.bins
        return start, end - start, prims.iota((self.width, *[1] * trail), 0)

    def places(self, trail: int) -> Node:
        """Taps beyond the end of a short bin repeat its last element."""
        start, size, tap = self._bounds(trail)
        return start + prims.minimum(tap, size - 1)

    def shares(self, trail: int, dtype: dtypes.DType) -> Node:
        """One over each bin's size."""
        return 1 / prims.cast(self._bounds(trail)[1], dtype)

    def sums(self, x: Node, axis: int, averaged: bool = False) -> Node:
        lead, rest = x.shape[:axis], x.shape[axis + 1 :]
        coordinates: list[Node | int] = [*range(axis), self.places(len(rest)), *range(axis + 2, x.ndim + 1)]
        taps = prims.gather(x, coordinates, (*lead, self.bins, self.width, *rest))
        _, size, tap = self._bounds(len(rest))
        terms = prims.select(tap < size, taps * self.shares(len(rest), x.dtype) if averaged else taps, 0)
        return prims.reshape(prims.reduce_sum(terms, [axis + 1]), (*lead, self.bins, *rest))

    def spread(self, dy: Node, axis: int) -> Node:
        """The bins that hold an element are the elements of its own bin when pooling the other way."""
        trail = dy.ndim - axis - 1
        shares = prims.reshape(self.shares(0, dy.dtype), (self.bins, *[1] * trail))
        return _Axis(self.bins, self.length).sums(dy * shares, axis)


class Bins:
    """`counts` bins along the last axes. In the tensor of taps, each of those becomes two: the bin, then the tap."""

    def __init__(self, shape: Shape, counts: Sequence[int]) -> None:
        rank = len(counts)
        if len(shape) < rank or not all(shape[-rank:]):
            raise ValueError(f"the input has shape {shape}. Pass one whose last {rank} axes are not empty.")
        self._lead, self._lengths, self._counts = shape[:-rank], shape[-rank:], counts
        self.result_shape = (*self._lead, *self._counts)
        self._is_even = not any(map(operator.mod, self._lengths, self._counts))
        self._axes = dict(enumerate(map(_Axis, self._lengths, self._counts), len(self._lead)))
        self._taps_shape = (*self._lead, *(n for each in self._axes.values() for n in (each.bins, each.width)))
        self._tap_axes = range(len(self._lead) + 1, len(self._taps_shape), 2)

    def _taps(self, x: Node) -> Node:
        if self._is_even:
            return prims.reshape(x, self._taps_shape)
        places = [each.places(2 * (x.ndim - 1 - axis)) for axis, each in self._axes.items()]
        return prims.gather(x, [*range(len(self._lead)), *places], self._taps_shape)

    def mean(self, x: Node) -> Node:
        require_float(x)
        return ADAPTIVE_AVERAGE_POOL([x], tuple(self._counts))

    def _mean(self, x: Node) -> Node:
        """Uneven bins are averaged axis by axis. The last cannot be read as vectors, so it gets the least data."""
        mean = prims.cast(x, working_dtype(x.dtype))
        if self._is_even:
            mean = prims.reshape(mean_over(self._taps(mean), self._tap_axes), self.result_shape)
        else:
            for axis, each in self._axes.items():
                mean = each.sums(mean, axis, averaged=True)
        return prims.custom_gradient(prims.cast(mean, x.dtype), [x], lambda dy, _: [self.spread(dy)])

    def spread(self, dy: Node) -> Node:
        """The transpose of `mean`: each element gets its share from every bin that holds it."""
        require_shape("the gradient", dy, self.result_shape)
        total = prims.cast(dy, working_dtype(dy.dtype))
        if self._is_even:
            share = total / math.prod(each.width for each in self._axes.values())
            taps = prims.broadcast(prims.reshape(share, with_units(self._taps_shape, self._tap_axes)), self._taps_shape)
            total = prims.reshape(taps, (*self._lead, *self._lengths))
        else:
            for axis, each in reversed(self._axes.items()):
                total = each.spread(total, axis)
        return prims.cast(total, dy.dtype)

    def max(self, x: Node) -> tuple[Node, Node]:
        """The largest elements, and where in its channel the first of each lies. That one gets the gradient."""
        return ADAPTIVE_MAX_POOL([x], tuple(self._counts))

    def _max(self, x: Node) -> tuple[Node, Node]:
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


@prims.composite("adaptive_average_pool")
def ADAPTIVE_AVERAGE_POOL(operands: Sequence[Node], counts: tuple[int, ...]) -> Node:
    (x,) = operands
    return Bins(x.shape, counts)._mean(x)


@prims.composite("adaptive_max_pool")
def ADAPTIVE_MAX_POOL(operands: Sequence[Node], counts: tuple[int, ...]) -> tuple[Node, Node]:
    (x,) = operands
    return Bins(x.shape, counts)._max(x)
