"""Vector code for the elementary functions, in float32 and float64."""

from __future__ import annotations

from collections.abc import Callable

from ..builder import Val
from .error_function import erf
from .exponentials import exp, exp_nonpositive, expm1, tanh
from .logarithms import log, log1p


def _from_libm(name: str) -> Callable[..., Val]:
    return lambda *operands: operands[0].builder.libm(name, *operands)


FUNCTIONS: dict[str, Callable[..., Val]] = {
    **{
        name: _from_libm(name) for name in ("erfc", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "pow", "fmod")
    },
    **{function.__name__: function for function in (exp, exp_nonpositive, expm1, log, log1p, tanh, erf)},
}
