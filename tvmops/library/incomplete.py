"""The regularised incomplete gamma and beta functions. Each is a loop that ends once every element has converged."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import require_float
from .reduction import any_over
from .special import lgamma

_MOST_STEPS = 100_000  # they take about the root of the largest parameter
_ROUNDING, _TINY = 2.0**-51, 1e-150


def _widened(*operands: Node) -> list[Node]:
    require_float(*operands)
    shape = prims.broadcast_shapes(*(each.shape for each in operands))
    return [prims.broadcast(prims.cast(each, dtypes.float64), shape) for each in operands]


def _continued_fraction(first: Node, terms: Callable[[Node], Sequence[tuple[Node, Node | int]]]) -> Node:
    """`first + a / (b + a / (b + ...))`, by Lentz's method. `terms` gives the next pairs for each number from 1."""

    def off_zero(x: Node) -> Node:
        return prims.select(prims.absolute(x) < _TINY, _TINY, x)

    def step(number: Node, value: Node, upper: Node, lower: Node) -> Sequence[Node]:
        for a, b in terms(prims.cast(number + 1, value.dtype)):
            upper, lower = off_zero(b + a / upper), 1 / off_zero(b + a * lower)
            value *= upper * lower
        return any_over(prims.absolute(upper * lower - 1) > _ROUNDING, range(value.ndim)), value, upper, lower

    start = off_zero(first)
    return prims.loop(_MOST_STEPS, [start, start, prims.constant(0, first.dtype, first.shape)], step, tests=True)[0]


def incomplete_gamma(a: Node, x: Node, is_upper: bool) -> Node:
    """The share of the gamma distribution of shape `a` that lies below `x`, or above."""
    shape, end = _widened(a, x)
    is_usual = (shape > 0) & (shape < math.inf) & (end > 0) & (end < math.inf)
    s, z = (prims.select(is_usual, each, 1) for each in (shape, end))
    is_low = z < s + 1
    low, high = prims.select(is_low, z, 0), prims.select(is_low, s * 2 + 50, z)

    def step(number: Node, total: Node, term: Node) -> Sequence[Node]:
        term *= low / (s + prims.cast(number + 1, s.dtype))
        return any_over(term > total * _ROUNDING, range(s.ndim)), total + term, term

    series = prims.loop(_MOST_STEPS, [1 / s, 1 / s], step, tests=True)[0]
    fraction = _continued_fraction(high + 1 - s, lambda k: [(k * (s - k), high + 1 - s + k * 2)])
    tail = prims.exp(s * prims.log(z) - z - lgamma(s)) * prims.select(is_low, series, 1 / fraction)
    value = prims.select(~is_low if is_upper else is_low, tail, 1 - tail)
    is_defined = (shape >= 0) & (end >= 0) & ~prims.equal(shape, end)
    at_an_end = prims.cast(shape > end if is_upper else shape < end, s.dtype)
    return prims.cast(prims.select(is_usual, value, prims.select(is_defined, at_an_end, math.nan)), a.dtype)


def betainc(a: Node, b: Node, x: Node) -> Node:
    """The share of the beta distribution of `a` and `b` that lies below `x`."""
    first, second, end = _widened(a, b, x)
    is_defined = (first > 0) & (second > 0) & (end >= 0) & (end <= 1)
    is_usual = is_defined & (end > 0) & (end < 1)
    p, q, z = (prims.select(is_usual, each, 0.5) for each in (first, second, end))
    density = prims.exp(lgamma(p + q) - lgamma(p) - lgamma(q) + p * prims.log(z) + q * prims.log1p(-z))
    is_mirrored = z * (p + q + 2) > p + 1
    p, q, z = prims.select(is_mirrored, q, p), prims.select(is_mirrored, p, q), prims.select(is_mirrored, 1 - z, z)

    def terms(k: Node) -> Sequence[tuple[Node, Node | int]]:
        depth = p + k * 2
        odd = (1 - k - p) * (p + q + k - 1) / ((depth - 2) * (depth - 1))
        return (odd * z, 1), (k * (q - k) * z / ((depth - 1) * depth), 1)

    tail = density / (p * _continued_fraction(prims.constant(1, p.dtype, p.shape), terms))
    value = prims.select(is_usual, prims.select(is_mirrored, 1 - tail, tail), prims.stop_gradient(end))
    return prims.cast(prims.select(is_defined, value, math.nan), a.dtype)
