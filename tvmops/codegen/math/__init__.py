"""Vector code for the elementary functions, in float32 and float64."""

from __future__ import annotations

from collections.abc import Callable

from ..builder import Val


def _from_libm(name: str) -> Callable[..., Val]:
    return lambda *operands: operands[0].builder.libm(name, *operands)


_NAMES = "exp expm1 log log1p tanh erf erfc sin cos tan asin acos atan atan2 pow fmod"
FUNCTIONS: dict[str, Callable[..., Val]] = {name: _from_libm(name) for name in _NAMES.split()}
