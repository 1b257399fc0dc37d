"""Bessel functions of order 0 and 1, computed in float64: a power series near 0, and Hankel's integral beyond.

That integral is `G(z) = mean of (1 + t * z / 2) ** (order - 1/2)` for `t` of the gamma distribution of `order + 1/2`.
K is `G(1/x)` times its leading term, and J and Y are the parts of `G(i/x)` times theirs.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import prims
from ..ir.graph import Node
from .special import EULER_GAMMA, in_float64, polynomial

# Where each power series ends. Those of J, Y and K cancel more and more; I's asymptotic one only then gets exact.
_OSCILLATING_FROM, _DECAYING_FROM, _GROWING_FROM = 4.0, 2.0, 20.0
_SHORT_SERIES, _LONG_SERIES, _ASYMPTOTIC_TERMS, _CHEBYSHEV_DEGREE = 17, 36, 26, 23
_LARGEST_EXPONENT = 700.0


@functools.cache
def _hankel_series(order: int, reach: complex) -> Any:
    """Chebyshev coefficients of `G(reach * (u + 1) / 2)`. With `t = s * s` the trapezoid rule is exact to rounding."""
    t = np.arange(-64, 65) ** 2 / 64
    weights = np.exp(-t) * t**order

    def integral(u: Any) -> Any:
        return ((1 + np.outer(reach * (u + 1) / 4, t)) ** (order - 0.5) - 1) @ weights / weights.sum()

    series = np.polynomial.chebyshev.chebinterpolate(integral, _CHEBYSHEV_DEGREE)
    series[0] += 1
    return series


def _chebyshev(u: Node, coefficients: Sequence[float]) -> Node:
    later = last = prims.constant(0, u.dtype)
    for term in reversed(coefficients[1:]):
        later, last = last, prims.fma(u * 2, last, term - later)
    return prims.fma(u, last, coefficients[0] - later)


def _by_size(x: Node, border: float, small: Callable[[Node], Node], large: Callable[[Node], Node]) -> Node:
    """Each side gets only arguments that it can take, so that the other's gradient is not NaN."""
    is_small = prims.absolute(x) <= border
    return prims.select(is_small, small(prims.select(is_small, x, 1)), large(prims.select(is_small, border, x)))


def _series(order: int, sign: int, x: Node, count: int, weight: Callable[[int], float] = lambda k: 1) -> Node:
    """With a weight of 1 it is I, or for a `sign` of -1, J."""
    terms = [sign**k * weight(k) / (math.factorial(k) * math.factorial(k + order)) for k in range(count)]
    total = polynomial(x * x / 4, terms)
    return total * x / 2 if order else total


def _logarithmic(order: int, sign: int, x: Node) -> Node:
    """The series of the second solution: pi / 2 times Y, or up to its sign K."""

    def harmonic(k: int) -> float:
        return sum(1 / n for end in (k, k + order) for n in range(1, end + 1)) / 2

    total = (prims.log(x / 2) + EULER_GAMMA) * _series(order, sign, x, _SHORT_SERIES)
    total -= _series(order, sign, x, _SHORT_SERIES, harmonic)
    return prims.select(prims.equal(x, 0), sign * math.inf, total + sign / x) if order else total


def _wave(order: int, is_second: bool, x: Node) -> Node:
    series, u = _hankel_series(order, 1j / _OSCILLATING_FROM), 2 * _OSCILLATING_FROM / x - 1
    p, q = (_chebyshev(u, part.tolist()) for part in (series.real, series.imag))
    angle = prims.select(x < math.inf, x, 0)  # turning it by an eighth would lose its last bits
    along, across = prims.cos(angle) + prims.sin(angle), prims.sin(angle) - prims.cos(angle)
    cosine, sine = (across, -along) if order else (along, across)
    return (p * sine + q * cosine if is_second else p * cosine - q * sine) / prims.sqrt(x * math.pi)


def _with_parity(order: int, x: Node, of_size: Callable[[Node], Node]) -> Node:
    value = of_size(prims.absolute(x))
    return prims.select(x < 0, -value, value) if order else value


def bessel_j(order: int, x: Node) -> Node:
    def large(x: Node) -> Node:
        return _with_parity(order, x, functools.partial(_wave, order, False))

    return in_float64(
        lambda x: _by_size(x, _OSCILLATING_FROM, lambda x: _series(order, -1, x, _SHORT_SERIES), large), x
    )


def bessel_y(order: int, x: Node) -> Node:
    def small(x: Node) -> Node:
        return _logarithmic(order, -1, x) * (2 / math.pi)

    return in_float64(lambda x: _by_size(x, _OSCILLATING_FROM, small, functools.partial(_wave, order, True)), x)


def bessel_i(order: int, x: Node, is_scaled: bool = False) -> Node:
    """Scaled, it is multiplied by `exp(-abs(x))`."""
    terms = [1.0]
    for k in range(1, _ASYMPTOTIC_TERMS):
        terms.append(terms[-1] * ((2 * k - 1) ** 2 - 4 * order) / (8 * k))

    def small(x: Node) -> Node:
        value = _series(order, 1, x, _LONG_SERIES)
        return value * prims.exp(-prims.absolute(x)) if is_scaled else value

    def of_size(size: Node) -> Node:
        size = size if is_scaled else prims.minimum(size, 2 * _LARGEST_EXPONENT)
        value, root = polynomial(1 / size, terms) / prims.sqrt(size * (2 * math.pi)), prims.exp(size / 2)
        return value if is_scaled else value * root * root

    return in_float64(lambda x: _by_size(x, _GROWING_FROM, small, lambda x: _with_parity(order, x, of_size)), x)


def bessel_k(order: int, x: Node, is_scaled: bool = False) -> Node:
    """Scaled, it is multiplied by `exp(x)`."""

    def small(x: Node) -> Node:
        value = _logarithmic(order, 1, x) * (1 if order else -1)
        return value * prims.exp(x) if is_scaled else value

    def large(x: Node) -> Node:
        value = _chebyshev(2 * _DECAYING_FROM / x - 1, _hankel_series(order, 1 / _DECAYING_FROM).tolist())
        value *= math.sqrt(math.pi / 2) / prims.sqrt(x)
        return value if is_scaled else value * prims.exp(-x)

    return in_float64(lambda x: _by_size(x, _DECAYING_FROM, small, large), x)
