"""Complex functions on pairs of real nodes. Cuts lie along the negative real axis, and respect the sign of zero."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library.elementary import cosh, hypot, sinh
from ...prims import absolute, equal, select


class Parts(NamedTuple):
    real: Node
    imag: Node

    def mapped(self, function: Callable[[Node], Node]) -> Parts:
        return Parts(function(self.real), function(self.imag))


def chosen(condition: Node, if_true: Parts, if_false: Parts) -> Parts:
    return Parts(*(select(condition, *pair) for pair in zip(if_true, if_false)))


def _limits(x: Node) -> tuple[float, float]:
    """The least normal number and the greatest number of the dtype."""
    info = np.finfo(dtypes.to_numpy(x.dtype))
    return float(info.tiny), float(info.max)


def _larger(z: Parts) -> Node:
    return prims.maximum(absolute(z.real), absolute(z.imag))


def _scaled(factor: Node, x: Node) -> Node:
    """`factor * x`, where a zero `x` stays zero although the factor has overflowed."""
    return select(equal(x, 0), x, factor * x)


def multiply(z: Parts, w: Parts) -> Parts:
    return Parts(z.real * w.real - z.imag * w.imag, z.real * w.imag + z.imag * w.real)


def _divide(z: Parts, w: Parts) -> Parts:
    """Smith's method, which squares nothing. Near overflow both operands are halved, so that its sums fit."""
    swapped = absolute(w.real) < absolute(w.imag)
    (a, b), (c, d) = (chosen(swapped, Parts(each.imag, -each.real), each) for each in (z, w))
    is_huge = prims.maximum(_larger(z), absolute(c)) > _limits(c)[1] / 2
    scale, ratio = select(is_huge, 0.5, prims.constant(1, c.dtype)), select(equal(d, 0), 0, d / c)
    a, b, divisor = a * scale, b * scale, c * scale + d * scale * ratio
    return Parts((a + b * ratio) / divisor, (b - a * ratio) / divisor)


def _in_range(z: Parts) -> tuple[Parts, Node]:
    """`z * root**2`, whose magnitude neither overflows nor is subnormal, and that power of two `root`."""
    (tiny, huge), size = _limits(z.real), _larger(z)
    root = select(size > huge / 4, 0.5, select(size < tiny * 4, 2.0**32, prims.constant(1, size.dtype)))
    return z.mapped(lambda part: part * (root * root)), root


def _sqrt(z: Parts) -> Parts:
    (x, y), root = _in_range(z)
    large = select(equal(absolute(y), math.inf), math.inf, prims.sqrt((absolute(x) + hypot(x, y)) * 0.5)) / root
    small = select(equal(absolute(y), math.inf), math.inf, _scaled(0.5 / large, absolute(z.imag)))
    return Parts(select(x < 0, small, large), prims.copysign(select(x < 0, large, small), y))


def _exp(z: Parts) -> Parts:
    """Near overflow the growth comes in two steps, since its product with a sine may still fit."""
    is_large = z.real > math.log(_limits(z.real)[1]) - 1
    growth = prims.exp(select(is_large, z.real * 0.5, z.real))
    again, turn = select(is_large, growth, 1), select(equal(z.real, -math.inf), prims.copysign(0, z.imag), z.imag)
    return Parts(growth * prims.cos(turn) * again, select(equal(turn, 0), turn, growth * prims.sin(turn) * again))


def _expm1(z: Parts) -> Parts:
    half_sine = prims.sin(z.imag * 0.5)
    return Parts(prims.expm1(z.real) * prims.cos(z.imag) - 2 * half_sine * half_sine, _exp(z).imag)


def _log_near_one(z: Parts, excess: Node) -> Parts:
    """The logarithm, given `abs(z)**2 - 1`, which keeps the digits that a magnitude near 1 has lost."""
    inside, root = _in_range(z)
    shift = select(root < 1, math.log(4), select(root > 1, -64 * math.log(2), prims.constant(0, root.dtype)))
    size = select(absolute(excess) < 0.5, prims.log1p(excess) * 0.5, prims.log(hypot(*inside)) + shift)
    return Parts(size, prims.atan2(z.imag, z.real))


def _log(z: Parts) -> Parts:
    large, small = _larger(z), prims.minimum(absolute(z.real), absolute(z.imag))
    return _log_near_one(z, prims.fma(large - 1, large + 1, small * small))


def _log1p(z: Parts) -> Parts:
    return _log_near_one(Parts(z.real + 1, z.imag), prims.fma(z.real, z.real + 2, z.imag * z.imag))


def _power(z: Parts, w: Parts) -> Parts:
    """`exp(w * log(z))`. Anything to the power of 0 is 1, and 0 to a power with a positive real part is 0."""
    x, y = _exp(multiply(w, _log(z)))
    is_one, is_zero = equal(_larger(w), 0), equal(_larger(z), 0) & (w.real > 0)
    return Parts(select(is_one, 1, select(is_zero, 0, x)), select(is_one | is_zero, 0, y))


def _sin(z: Parts) -> Parts:
    return Parts(_scaled(cosh(z.imag), prims.sin(z.real)), prims.cos(z.real) * sinh(z.imag))


def _cos(z: Parts) -> Parts:
    return Parts(prims.cos(z.real) * cosh(z.imag), -_scaled(sinh(z.imag), prims.sin(z.real)))


def _tanh(z: Parts) -> Parts:
    """From the real tanh, the tangent and the squared hyperbolic secant, none of which overflows or cancels."""
    t, u, decay = prims.tanh(z.real), prims.tan(z.imag), prims.exp_nonpositive(-2 * absolute(z.real))
    divisor = 1 + t * u * (t * u)
    return Parts(t * (1 + u * u) / divisor, u * (4 * decay / ((1 + decay) * (1 + decay))) / divisor)


def _tan(z: Parts) -> Parts:
    return Parts(*reversed(_tanh(Parts(z.imag, z.real))))


FORMULAS: dict[str, Callable[..., Parts]] = {
    "mul": multiply,
    "div": _divide,
    "pow": _power,
    "sqrt": _sqrt,
    "exp": _exp,
    "expm1": _expm1,
    "log": _log,
    "log1p": _log1p,
    "log2": lambda z: _log(z).mapped(lambda part: part * math.log2(math.e)),
    "log10": lambda z: _log(z).mapped(lambda part: part * math.log10(math.e)),
    "sin": _sin,
    "cos": _cos,
    "tan": _tan,
    "tanh": _tanh,
}
