"""The ufuncs that NumPy has for complex numbers, and the library for real ones only."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from .. import prims
from ..ir.graph import Node
from ..library.classify import isnan
from ..library.elementary import asinh
from ..library.rounding import sign
from ..prims import imag, make_complex, real
from .by_value import IS_NUMPY_1


def _precedes(z: Node, w: Node, or_equal: bool = False) -> Node:
    """By the real part, and then by the imaginary one. A NaN in either has no order."""
    breaks_tie = imag(z) <= imag(w) if or_equal else imag(z) < imag(w)
    return prims.select(prims.equal(real(z), real(w)), breaks_tie, (real(z) < real(w)) & ~isnan(z) & ~isnan(w))


def _extreme(larger: bool, skips_nan: bool) -> Callable[[Node, Node], Node]:
    def pick(z: Node, w: Node) -> Node:
        is_first = _precedes(w, z, or_equal=True) if larger else _precedes(z, w, or_equal=True)
        return prims.select(is_first | isnan(w if skips_nan else z), z, w)

    return pick


def _swapped(z: Node) -> Node:
    return make_complex(imag(z), real(z))


def _mirrored(function: Callable[[Node], Node]) -> Callable[[Node], Node]:
    """An odd function's circular or hyperbolic twin. Unlike a product with i, this keeps signed zeros."""
    return lambda z: _swapped(function(_swapped(z)))


def _root(x: Node, y: Node) -> tuple[Node, Node]:
    root = prims.sqrt(make_complex(x, y))
    return real(root), imag(root)


# The inverse functions are products of square roots, whose cuts are then the function's own.
def _arcsin(z: Node) -> Node:
    (a, b), (c, d) = _root(1 - real(z), -imag(z)), _root(1 + real(z), imag(z))
    return make_complex(prims.atan2(real(z), a * c - b * d), asinh(a * d - b * c))


def _arccos(z: Node) -> Node:
    (a, b), (c, d) = _root(1 - real(z), -imag(z)), _root(1 + real(z), imag(z))
    return make_complex(2 * prims.atan2(a, c), asinh(c * b - d * a))


def _arccosh(z: Node) -> Node:
    (a, b), (c, d) = _root(real(z) - 1, imag(z)), _root(real(z) + 1, imag(z))
    return make_complex(asinh(a * c + b * d), 2 * prims.atan2(b, c))


def _arctanh(z: Node) -> Node:
    twice = prims.log1p(z) - prims.log1p(-z)
    return make_complex(real(twice) * 0.5, imag(twice) * 0.5)


def _sign_of_first_part(z: Node) -> Node:
    part = prims.select(isnan(z), math.nan, prims.select(prims.equal(real(z), 0), imag(z), real(z)))
    return prims.cast(sign(part), z.dtype)


COMPLEX_UFUNCS: dict[str, Callable[..., Any]] = {
    "less": _precedes,
    "less_equal": lambda z, w: _precedes(z, w, or_equal=True),
    "greater": lambda z, w: _precedes(w, z),
    "greater_equal": lambda z, w: _precedes(w, z, or_equal=True),
    "maximum": _extreme(larger=True, skips_nan=False),
    "minimum": _extreme(larger=False, skips_nan=False),
    "fmax": _extreme(larger=True, skips_nan=True),
    "fmin": _extreme(larger=False, skips_nan=True),
    "rint": lambda z: make_complex(prims.rint(real(z)), prims.rint(imag(z))),
    "exp2": lambda z: prims.exp(z * math.log(2)),
    "sinh": _mirrored(prims.sin),
    "cosh": lambda z: prims.cos(make_complex(-imag(z), real(z))),
    "arcsin": _arcsin,
    "arcsinh": _mirrored(_arcsin),
    "arccos": _arccos,
    "arccosh": _arccosh,
    "arctanh": _arctanh,
    "arctan": _mirrored(_arctanh),
}
if IS_NUMPY_1:
    COMPLEX_UFUNCS["sign"] = _sign_of_first_part
