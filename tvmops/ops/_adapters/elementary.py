"""Powers and special functions."""

from __future__ import annotations

from ...ir import dtypes
from ...ir.graph import Node
from ...library import elementary as library
from ...library import special
from ...library.checks import Value
from ...library.operands import converted
from .._promotion import floats, promoted


def pow(input: Value, exponent: Value) -> Node:
    """`input ** exponent`. Integers stay integers, so a negative exponent gives 0 unless the base is 1 or -1."""
    base, power = promoted(input, exponent)
    return library.pow(base, power if isinstance(exponent, Node) else exponent)


def float_power(input: Value, exponent: Value) -> Node:
    """`input ** exponent` in float64."""
    return pow(converted(input, dtypes.float64), exponent)


def inv(x: Node) -> Node:
    """`1 / x` in the dtype of `x`: integers truncate."""
    return library.reciprocal(x)


def polygamma(n: int, input: Node) -> Node:
    """The `n`-th derivative of digamma."""
    return special.polygamma(n, *floats(input))


def digamma(input: Node) -> Node:
    """The derivative of lgamma."""
    return special.digamma(*floats(input))
