"""Assignment. The graph stays pure: the frontend lets the assigned tensor stand for the new node."""

from __future__ import annotations

from .. import prims
from ..ir.graph import Node, building
from .checks import Value
from .operands import converted


def assign(variable: Node, value: Value) -> Node:
    """Overwrites `variable` with `value`, converted to its dtype and broadcast to its shape, and returns that."""
    new = converted(value, variable.dtype)
    if new.size == variable.size == 1:
        new = prims.reshape(new, variable.shape)
    if prims.broadcast_shapes(variable.shape, new.shape) != variable.shape:
        raise ValueError(f"a value of shape {new.shape} does not fit shape {variable.shape}. Reshape or reduce it.")
    new = prims.broadcast(new, variable.shape)
    building.origin.writes.append((variable, new))
    return new


def write(variable: Node, value: Value) -> None:
    """`assign` without a result, which saves a copy."""
    assign(variable, value)
