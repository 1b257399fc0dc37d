"""Activations made of straight or quadratic pieces."""

from __future__ import annotations

from ... import prims
from ...ir.graph import Node
from ...library.checks import Value
from .combining import clamp


def hardtanh(input: Node, min_val: Value = -1.0, max_val: Value = 1.0) -> Node:
    """`input` clamped to [min_val, max_val], in its own dtype."""
    return prims.cast(clamp(input, min_val, max_val), input.dtype)
