"""What optimisers' update rules share: checks, the working dtype and the assignments."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from ... import prims
from ...ir.graph import Node
from ...library.checks import require_float, require_shape
from ...library.operands import converted, working_dtype
from ...library.state import assign

Rule = Callable[..., Any]
Number = Node  # within a rule; its caller may also pass a Python number


def update_rule(function: Rule, returns_all: bool = True, takes_integers: bool = False) -> Rule:
    """`function` gives new values for its first arguments, and gets all its arguments as float32 or float64 nodes.

    Those annotated `Node` must have the shape of the first, and each `Number` must be one value. With
    `takes_integers`, an integer variable is updated in its own dtype.
    """
    annotations = {name: each.annotation for name, each in inspect.signature(function).parameters.items()}

    def prepared(name: str, value: Any, variable: Node) -> Any:
        annotation = annotations.get(name)
        if annotation not in ("Node", "Number"):
            return value
        if not isinstance(value, Node | int | float):
            raise TypeError(f"`{name}` got a {type(value).__name__}. Pass a number or a Tensor.")
        node = converted(value, variable.dtype if variable.dtype.is_integer else working_dtype(variable.dtype))
        if annotation == "Node":
            require_shape(name, node, variable.shape)
            return node
        if node.size != 1:
            raise ValueError(f"`{name}` has shape {node.shape}. Pass a number, or a Tensor with one element.")
        return prims.reshape(node, ())

    @functools.wraps(function)
    def update(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip(annotations, args)) | {name: kwargs[name] for name in annotations if name in kwargs}
        tensors = list(given.values())
        if not (takes_integers and tensors[0].dtype.is_integer):
            require_float(tensors[0])
        values = function(**{name: prepared(name, value, tensors[0]) for name, value in given.items()})
        results = tuple(assign(variable, value) for variable, value in zip(tensors, values))
        return results if returns_all else results[0]

    return update


rule_returning_var = functools.partial(update_rule, returns_all=False)


def averaged(average: Node, sample: Node, decay: Node) -> Node:
    return average * decay + sample * (1 - decay)
