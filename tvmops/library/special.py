"""Special functions: the error function's relatives, the gamma function's, logit and sinc."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import require_float
from .classify import isinf
from .elementary import whole_power
from .operands import rounded_once

_BERNOULLI = 1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798  # B2, B4, ...
EULER_GAMMA = 0.5772156649015329
_ASYMPTOTIC_FROM = 10  # where the series in those numbers reach the precision of float64
_LARGEST_POLYGAMMA_ORDER = 100
_ODDS_SCALE = 2.0**55
_HALF_ROOT_PI = math.sqrt(math.pi) / 2
# erfinv(x) / x, interpolated at Chebyshev points. With w = -log(1 - x * x): in w - 2.5 below 5, then in sqrt(w) - 3.
_ERFINV_MIDDLE = (
    *(1.50140936, 0.246640279, -0.00417739288, -0.00125272639, 0.000218349386),
    *(-4.97241969e-06, -3.46398527e-06, 4.68131347e-07, 2.33359673e-08, -8.93192593e-09),
)
_ERFINV_TAIL = (
    *(2.83297679, 1.00167507, 0.00944574382, -0.00763913903, 0.00568267852),
    *(-0.00358781577, 0.00149722251, -7.60479039e-05, -0.000319926673, 0.000129241756),
)


def polynomial(x: Node, coefficients: Sequence[float]) -> Node:
    """Lowest power first."""
    highest = prims.constant(coefficients[-1], x.dtype)
    return functools.reduce(lambda total, term: prims.fma(total, x, term), reversed(coefficients[:-1]), highest)


def in_float64(function: Callable[[Node], Node], x: Node) -> Node:
    """For functions whose steps cancel."""
    wide = prims.cast(x, dtypes.float64)
    require_float(x)
    return prims.cast(function(wide), x.dtype)


def _angle_from_whole(x: Node) -> Node:
    """pi times the distance to the nearest whole number, which unlike pi * x keeps its precision there."""
    return (x - prims.rint(x)) * math.pi


def erfc(input: Node) -> Node:
    """`1 - erf(input)`, accurate where that is tiny."""
    return prims.erfc(input)


@rounded_once
def erfinv(input: Node) -> Node:
    """The inverse of the error function."""
    size = prims.absolute(input)
    depth = -prims.log((1 - size) * (1 + size))
    root = prims.sqrt(depth)
    tail = polynomial(prims.minimum(root, 4) - 3, _ERFINV_TAIL)
    y = size * prims.select(depth < 5, polynomial(depth - 2.5, _ERFINV_MIDDLE), tail)
    if input.dtype is dtypes.float64:
        y = y + prims.maximum(root - 4, 0) * 1.007  # beyond the reach of float32, a line is close enough
        for _ in range(2):  # each step is of fourth order
            shortfall = prims.select(size < 0.75, size - prims.erf(y), prims.erfc(y) - (1 - size))
            step = shortfall * (_HALF_ROOT_PI / prims.exp_nonpositive(-(y * y)))
            y = prims.fma(step, 1 + step * prims.fma(step, prims.fma(y * y, 4 / 3, 1 / 3), y), y)
    result = prims.copysign(prims.select(prims.equal(size, 1), math.inf, y), input)
    return prims.custom_gradient(result, [input], lambda dy, y: [dy * _HALF_ROOT_PI * prims.exp(y * y)])


def _hurwitz_zeta(order: int, x: Any, power: Callable[[Any, int], Any] = whole_power) -> Any:
    """The sum of (x + k) ** -order over all k >= 0, by Euler and Maclaurin; for order 1, -digamma(x) instead."""
    far = x + _ASYMPTOTIC_FROM
    inverse, series = 1 / far, 0.0
    for k, bernoulli in reversed(list(enumerate(_BERNOULLI, 1))):
        series = series * (inverse * inverse) + bernoulli * math.comb(order + 2 * k - 2, 2 * k - 1) / (2 * k)
    total = power(inverse, order) * (series * inverse + 0.5)
    total = total - prims.log(far) if order == 1 else total + power(inverse, order - 1) / (order - 1)
    for k in reversed(range(_ASYMPTOTIC_FROM)):
        total = total + power(1 / (x + k if k else x), order)  # -0.0 + 0 would lose its sign
    return total


def zeta(input: Node, other: Node) -> Node:
    """The sum of `(other + k) ** -input` over all k from 0. NaN unless `input >= 1` and `other > 0`."""
    require_float(input, other)
    order, start = (prims.cast(each, dtypes.float64) for each in (input, other))
    far, rising = start + _ASYMPTOTIC_FROM, order
    tail = far / (order - 1) + 0.5
    for k, bernoulli in enumerate(_BERNOULLI, 1):
        tail += rising * whole_power(1 / far, 2 * k - 1) * (bernoulli / math.factorial(2 * k))
        rising *= (order + (2 * k - 1)) * (order + 2 * k)
    total = tail * prims.power(far, -order)
    for k in reversed(range(_ASYMPTOTIC_FROM)):
        total += prims.power(start + k, -order)
    return prims.cast(prims.select((order >= 1) & (start > 0), total, math.nan), input.dtype)


def _cotangent_derivative(order: int) -> list[float]:
    """The `order`-th derivative of pi * cot(pi * x), as a polynomial in that cotangent."""
    terms = [0.0, math.pi]
    for _ in range(order):
        slope = [-math.pi * power * term for power, term in enumerate(terms)][1:]
        terms = [plain + raised for plain, raised in zip([*slope, 0, 0], [0, 0, *slope])]
    return terms


def _polygamma(order: int, x: Node) -> Node:
    negative, sign = x < 0, (-1) ** order
    direct = _hurwitz_zeta(order + 1, prims.select(negative, 1 - x, x)) * float(-sign * math.factorial(order))
    angle = _angle_from_whole(x)
    reflected = direct * sign - polynomial(1 / prims.tan(angle), _cotangent_derivative(order))
    reflected = prims.select(prims.equal(angle, 0), -sign * math.inf if order else math.nan, reflected)
    result = prims.select(negative, reflected, direct)
    return prims.custom_gradient(result, [x], lambda dy, _: [dy * _polygamma(order + 1, x)])


def polygamma(n: int, input: Node) -> Node:
    """The `n`-th derivative of digamma."""
    if not 0 <= n <= _LARGEST_POLYGAMMA_ORDER:
        raise ValueError(f"`n` is {n}. Pass an order from 0 to {_LARGEST_POLYGAMMA_ORDER}.")
    return in_float64(functools.partial(_polygamma, n), input)


def digamma(input: Node) -> Node:
    """The derivative of lgamma."""
    return polygamma(0, input)


def _lgamma_of_positive(x: Node) -> Node:
    """Stirling's series for a large x. A small one steps down or up to the Taylor series around 2."""
    is_double = x.dtype is dtypes.float64
    threshold, taylor_terms, stirling_terms = (_ASYMPTOTIC_FROM, 27, 8) if is_double else (5, 12, 3)
    whole = prims.rint(x)
    t = x - whole
    taylor = [(-1) ** k * _hurwitz_zeta(k, 2.0, pow) / k for k in range(2, taylor_terms + 1)]
    steps = prims.select(whole < 1, x * (x + 1), prims.select(whole < 2, x, 1))
    for k in range(2, threshold):
        steps = prims.select(whole > k, steps * (t + k), steps)
    large = x > threshold
    logarithm = prims.log(prims.select(large, x, steps))
    near = prims.fma(t, polynomial(t, [1 - EULER_GAMMA, *taylor]), prims.select(whole < 2, -logarithm, logarithm))
    stirling = [term / (2 * k * (2 * k - 1)) for k, term in enumerate(_BERNOULLI[:stirling_terms], 1)]
    inverse = 1 / x
    rest = prims.fma(inverse, polynomial(inverse * inverse, stirling), (math.log(2 * math.pi) - 1) / 2)
    return prims.select(large, prims.fma(x - 0.5, logarithm - 1, rest), near)


@rounded_once
def lgamma(input: Node) -> Node:
    """The logarithm of the gamma function's absolute value."""
    size = prims.absolute(input)
    direct = _lgamma_of_positive(size)
    sine = prims.absolute(prims.sin(_angle_from_whole(input)))
    # Two logarithms, since for a tiny input the product would underflow.
    reflected = -prims.log(sine / math.pi) - (prims.log(size) + direct)
    result = prims.select(input < 0, prims.select(prims.equal(sine, 0) | isinf(input), math.inf, reflected), direct)
    return prims.custom_gradient(result, [input], lambda dy, _: [dy * digamma(input)])


@rounded_once
def mvlgamma(input: Node, p: int) -> Node:
    """The logarithm of the multivariate gamma function of dimension `p`. NaN unless `input > (p - 1) / 2`."""
    if p < 1:
        raise ValueError(f"`p` is {p}. Pass a dimension of 1 or more.")
    total = functools.reduce(prims.add, (lgamma(input - k / 2) for k in range(p)))
    return prims.select(input > (p - 1) / 2, total + p * (p - 1) / 4 * math.log(math.pi), math.nan)


def logit(input: Node, eps: float | None = None) -> Node:
    """`log(input / (1 - input))`. With an `eps` that is not negative, `input` is first clamped to [eps, 1 - eps]."""
    require_float(input)
    return _logit(input, -1.0 if eps is None else eps)


@rounded_once
def _logit(x: Node, eps: float) -> Node:
    p = x if eps < 0 else prims.select(x < eps, eps, prims.select(x > 1 - eps, 1 - eps, x))
    # One logarithm in which nothing cancels. The odds are scaled where they could overflow.
    gap = prims.minimum(p, 1 - p)
    tiny = gap < _ODDS_SCALE**-2
    excess = prims.fma(gap, -2, 1) / prims.absolute(prims.select(tiny, gap * _ODDS_SCALE, gap))
    size = prims.log1p(excess) + prims.select(tiny, prims.constant(math.log(_ODDS_SCALE), x.dtype), 0)
    result = prims.select(gap < 0, math.nan, prims.copysign(size, p - 0.5))
    return prims.custom_gradient(result, [x], lambda dy, _: [logit_grad(dy, x, eps)])


@rounded_once
def logit_grad(grad: Node, input: Node, eps: float = -1.0) -> Node:
    """The gradient of `logit`: 0 where `eps` clamps, and without it, NaN outside [0, 1]."""
    outside = (input < max(eps, 0)) | (input > 1 - max(eps, 0))
    return prims.select(outside, math.nan if eps < 0 else 0, grad / (input * (1 - input)))


@rounded_once
def sinc(input: Node) -> Node:
    """`sin(pi * input) / (pi * input)`, which is 1 at 0."""
    small = prims.absolute(input) < 0.01  # there the quotient's gradient would cancel
    x, angle = prims.select(small, 1, input), prims.select(small, input, 0) * math.pi
    sine = prims.sin(_angle_from_whole(x))
    even = prims.equal(prims.rint(prims.rint(x) * 0.5) * 2, prims.rint(x))
    series = polynomial(angle * angle, [(-1) ** k / math.factorial(2 * k + 1) for k in range(5)])
    return prims.select(small, series, prims.select(even, sine, -sine) / math.pi / x)
