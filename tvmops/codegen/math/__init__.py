"""Vector code for the elementary functions, in float32 and float64. docs/math.md gives their errors."""

from __future__ import annotations

from collections.abc import Callable

from ..values import Val
from .error_function import erf, erfc
from .exponentials import exp, exp2, exp_nonpositive, expm1, tanh
from .inverse_trigonometry import acos, asin, atan, atan2
from .logarithms import log, log1p, log2, log10
from .powers import fmod, power
from .trigonometry import cos, sin, tan

_UNARY = exp, exp2, exp_nonpositive, expm1, log, log1p, log2, log10, tanh, erf, erfc, sin, cos, tan, asin, acos, atan
FUNCTIONS: dict[str, Callable[..., Val]] = {
    **{function.__name__: function for function in _UNARY},
    "atan2": atan2,
    "pow": power,
    "fmod": fmod,
}
