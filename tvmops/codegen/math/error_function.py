"""erf and erfc."""

from __future__ import annotations

from ..builder import Val
from . import coefficients
from .floats import polynomial, with_sign_of

_ERF_IS_ONE = {"float32": 4.0, "float64": 6.0}


def erf(x: Val) -> Val:
    """An odd polynomial below 1. Beyond, the fourth root of erfc is smooth enough for a polynomial, without exp."""
    b = x.builder
    size = b.minimum(_ERF_IS_ONE[x.dtype], abs(x))
    near = b.fma(size, polynomial(size * size, coefficients.ERF_NEAR), size)
    fourth_root = polynomial(size - 1, coefficients.ERF_FAR)
    root = fourth_root * fourth_root
    return with_sign_of(b.select(size < 1, near, b.fma(-root, root, 1)), x)
