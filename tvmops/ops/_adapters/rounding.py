"""Signs."""

from __future__ import annotations

from ...ir.graph import Node
from ...library import rounding as library
from ...library.checks import Value
from .._promotion import floats, promoted


def copysign(x: Value, other: Value) -> Node:
    """The size of `x` with the sign of `other`, in the float dtype of `x`."""
    return library.copysign(*floats(x), *promoted(other))
