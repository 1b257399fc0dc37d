"""Applies a function on nodes to traced Tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import prims
from ..._errors import explained
from ...ir.graph import Node, building
from ...ir.sizes import hint
from ..tensors import tree
from ..tensors.foreign import is_array
from ..tensors.tensor import Tensor
from .coercion import coerced
from .precision import in_precision
from .te_body import open_body
from .trace import Trace
from .variables import Variable
from .weak_operands import with_numbers_as_tensors

OPS: dict[str, tuple[str, Callable[..., Any]]] = {}  # every op's name and library function, by its key


def key_for(function: Callable[..., Any], name: str) -> str:
    """Names an op in stored models, so neither part may change; see tests/deploy/op_keys.txt."""
    return f"{name}/{getattr(function, '__name__', '')}"


def apply(trace: Trace, function: Callable[..., Any], name: str, args: Any, kwargs: Any) -> Any:
    """Record one op."""
    if trace.has_numbers:
        args, kwargs = with_numbers_as_tensors(trace, function, args, kwargs)
    result = trace.record(functools.partial(_applied, trace, function, name), function, name, args, kwargs)
    if (body := open_body.get()) is not None:
        body.check(trace, name, (args, kwargs), result)
    return result


def _applied(trace: Trace, function: Callable[..., Any], name: str, args: Any, kwargs: Any) -> Any:
    variables: dict[Node, Variable] = {}
    parameters: set[Node] = set()

    def node_for(leaf: Any) -> Any:
        if not isinstance(leaf, Tensor):
            if isinstance(leaf, np.generic):
                return float(leaf) if leaf.dtype.kind == "V" else leaf.item()  # bfloat16 is of kind V
            if not is_array(leaf):
                return leaf
            leaf = Tensor(leaf)
        variable = trace.variable_of(leaf)
        node = variable.node
        if variables.get(node, variable) is not variable:
            node = prims.alias(node)  # an assignment has to find its own tensor
        variables[node] = variable
        if type(leaf) is not Tensor:
            parameters.add(node)
        return node

    outer = building.origin, building.evaluate, building.may_raise
    try:
        building.origin = origin = trace.enclosing or trace.new_origin(name)
        building.evaluate, building.may_raise = trace.evaluate, trace.may_raise
        trace.count_op()
        args, kwargs = coerced(function, *tree.mapped(node_for, (args, kwargs)))
        precision = trace.precision
        result = in_precision(precision, name, function, args, kwargs) if precision else function(*args, **kwargs)
        origin.note_shapes(variables, result if isinstance(result, tuple | list) else (result,))
        if trace.flow is not None and origin is not trace.last_origin:
            trace.last_origin = origin
            trace.flow.on_op(max([hint(node.size) for node in variables], default=0))
        for target, value in origin.writes:
            if target in parameters and trace.open_transforms > trace.open_maps:
                # A Parameter's gradient counts every read of it, and does not reach what was assigned to it.
                value = prims.custom_gradient(value, [target], lambda cotangent, _: [cotangent])
            variables[target].write(value)
        origin.writes.clear()
        if trace.without_gradient_at and trace.without_gradient_at == trace.open_transforms:
            result = tree.mapped(lambda leaf: prims.stop_gradient(leaf) if isinstance(leaf, Node) else leaf, result)
        return tree.mapped(lambda leaf: trace.tensor_for(leaf) if isinstance(leaf, Node) else leaf, result)
    except (TypeError, ValueError, IndexError, OverflowError, MemoryError, ZeroDivisionError) as error:
        raise explained(error, name) from None
    finally:
        building.origin, building.evaluate, building.may_raise = outer
