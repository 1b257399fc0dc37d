"""Assignments that combine the old value with a new one."""

from __future__ import annotations

from ...ir.graph import Node
from ...library.checks import Value
from ...library.state import assign
from .arithmetic import add, sub


def assign_add(variable: Node, value: Value) -> Node:
    """Adds `value` to `variable` in place, and returns the sum."""
    return assign(variable, add(variable, value))


def assign_sub(variable: Node, value: Value) -> Node:
    """Subtracts `value` from `variable` in place, and returns the difference."""
    return assign(variable, sub(variable, value))
