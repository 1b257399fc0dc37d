"""Tests of values that only MindSpore has."""

from __future__ import annotations

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library.checks import Value, require_float
from ...library.classify import isfinite
from .._promotion import floats, in_float


def float_status(x: Node) -> Node:
    """A float32 tensor of shape (1,): 1 if any element is NaN or an infinity, and otherwise 0."""
    require_float(x)
    if not x.size:
        return prims.constant(0, dtypes.float32, (1,))
    return prims.reshape(prims.reduce_max(prims.cast(~isfinite(x), dtypes.float32), range(x.ndim)), (1,))


def approximate_equal(x: Value, y: Value, tolerance: float = 1e-5) -> Node:
    """Whether `|x - y| < tolerance`."""
    return in_float(lambda x, y: prims.absolute(x - y) < tolerance)(*floats(x, y))
