"""The dtype in which an op computes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType
from ..ir.graph import Node
from .checks import Value, require_float

F = TypeVar("F", bound=Callable[..., Any])


def converted(operand: Value, dtype: DType) -> Node:
    return prims.cast(operand, dtype) if isinstance(operand, Node) else prims.constant(operand, dtype)


def as_node(value: Value) -> Node:
    """A number that has no tensor to go by is bool, int64, float32 or complex64."""
    return value if isinstance(value, Node) else prims.constant(value, dtypes.of_scalar(value))


def alike(*operands: Value) -> tuple[Node, ...]:
    """The operands as nodes. The tensors among them must have one dtype, which the numbers take."""
    return prims.same_dtype(operands, "biufc")


def working_dtype(dtype: DType) -> DType:
    """The dtype for the steps within a float op. It is real, so casting a complex tensor to it raises."""
    return dtype if dtype is dtypes.float64 else dtypes.float32


def tensors_among(args: Any, kwargs: Any) -> list[Node]:
    return [value for value in (*args, *kwargs.values()) if isinstance(value, Node)]


def rounded_to(dtype: DType, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Calls `function` with its tensors in the working dtype for `dtype`, and rounds its float results to `dtype`."""

    def widened(value: Any) -> Any:
        return prims.cast(value, working_dtype(dtype)) if isinstance(value, Node) else value

    def narrowed(node: Node) -> Node:
        return prims.cast(node, dtype) if node.dtype.is_float else node

    result = function(*map(widened, args), **{name: widened(value) for name, value in kwargs.items()})
    return tuple(map(narrowed, result)) if isinstance(result, tuple) else narrowed(result)


def rounded_once(function: F) -> F:
    """For a float op of several steps: it gets its tensors in float32 or float64, and its results are rounded once."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        first = alike(*tensors_among(args, kwargs))[0]
        prims.require_real(first)
        require_float(first)
        return rounded_to(first.dtype, function, args, kwargs)

    return call  # type: ignore[return-value]
