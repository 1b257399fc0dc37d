"""The steps of a stored model. Each takes `args` and adds its results to the model's values.

| `kind` | Does |
|---|---|
| graph | applies primitives of fixed shapes; a model without dynamic axes is one such step |
| op | calls an op by its key in `frontend.op.OPS`, so that its shape rule runs for the sizes at hand |
| onnx | translates an ONNX model's operations, for the sizes at hand |
| shape | gives a tensor's sizes |
| number | does arithmetic on sizes, or compares them |
| require | fails unless a number is what it was at export, since Python code went by it |
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import prims
from .._old_names import PRIMITIVES
from ..compiler.passes import CLEANING, simplified
from ..compiler.passes.rewriting import Options
from ..frontend.tensors import tree
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing.op import OPS, apply
from ..frontend.tracing.trace import Trace
from ..ir import dtypes
from ..ir.graph import PRIMS, Graph, Kind, Node, TensorType, TupleNode
from .values import decoded, encoded

Instruction = dict[str, Any]
ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
NUMBER_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in (*ARITHMETIC, *COMPARISONS, "neg", "abs")},
    "floor": math.floor,
    "ceil": math.ceil,
}


class FixedSize(ValueError):
    """The model's Python code went by a size that has now changed."""


def graph_step(graph: Graph, args: Any) -> Instruction:
    """`graph` has no markers, and `args` refers to the tensors for its inputs."""
    return {"kind": "graph", "args": args, **_stored_graph(graph)}


def _stored_graph(graph: Graph) -> Instruction:
    number = {node: position for position, node in enumerate((*graph.inputs, *graph.nodes))}.__getitem__
    origins = {origin: position for position, origin in enumerate(dict.fromkeys(node.origin for node in graph.nodes))}
    nodes = [
        [node.prim.name, [*map(number, node.inputs)], _stored_attrs(node), *_stored_type(node), origins[node.origin]]
        for node in graph.nodes
    ]
    return {
        "ops": [origin.op for origin in origins],
        "nodes": nodes,
        "outputs": [*map(number, graph.outputs)],
        "writes": [[*map(number, write)] for write in graph.writes],
    }


def _stored_attrs(node: Node) -> Any:
    """A loop's and a branch's are subgraphs, which are stored as a step's graph is."""
    if node.prim.kind is not Kind.CONTROL:
        return encoded(node.attrs)
    return [_stored_graph(simplified(body, Options(fuse=True), CLEANING)) for body in node.attrs]


def _stored_type(node: Node) -> tuple[Any, Any]:
    """The shape and the dtype, or for several results a list of each."""
    if isinstance(node, TupleNode):
        return [each.shape for each in node.types], [each.dtype.name for each in node.types]
    return node.shape, node.dtype.name


def _nodes(trace: Trace, stored: Instruction, given: Sequence[Node]) -> list[Node]:
    nodes, origins = list(given), list(map(trace.new_origin, stored["ops"]))
    for name, inputs, attrs, shape, dtype, origin in stored["nodes"]:
        prim, operands = PRIMS[PRIMITIVES.get(name, name)], tuple(nodes[at] for at in inputs)
        if prim.kind is Kind.CONTROL:
            head = prim, operands, tuple(_subgraph(trace, body, operands[prim is prims.branch :]) for body in attrs)
        else:
            head = prim, operands, decoded(attrs)
        if isinstance(dtype, list):
            nodes.append(TupleNode(*head, map(TensorType, map(tuple, shape), map(dtypes.named, dtype))))
        else:
            nodes.append(Node(*head, tuple(shape), dtypes.named(dtype)))
        nodes[-1].origin = origins[origin]
    return nodes


def _subgraph(trace: Trace, stored: Instruction, like: Sequence[Node]) -> Graph:
    nodes = _nodes(trace, stored, [prims.placeholder(*each.type) for each in like])
    return Graph(tuple(nodes[: len(like)]), tuple(nodes[at] for at in stored["outputs"]))


def _graph(trace: Trace, step: Instruction, *tensors: Tensor) -> list[Any]:
    nodes = _nodes(trace, step, [trace.node_of(tensor) for tensor in tensors])
    for node in nodes[len(tensors) :]:
        if isinstance(node.prim, prims.HostPrim) and node.prim.cure:
            trace.may_raise(prims.result(node, 0))
    for target, value in step["writes"]:
        trace.variable_of(tensors[target]).node = nodes[value]
    if step.get("traps"):
        trace.assume(prims.equal(nodes[step["outputs"][-1]], 0))
    return [trace.tensor_for(nodes[at]) for at in step["outputs"]]


def computed_leaves(result: Any) -> list[Any]:
    """The parts of an op's result that may change with the sizes."""
    return [leaf for leaf in tree.leaves(result) if isinstance(leaf, Tensor) or type(leaf) is int]


def _op(trace: Trace, step: Instruction, args: Any, kwargs: Any) -> list[Any]:
    name, function = OPS[step["op"]]
    outer = trace.precision
    trace.precision = dtypes.named(step["precision"]) if "precision" in step else outer  # from `Cell.to_float`
    try:
        results = computed_leaves(apply(trace, function, name, args, kwargs))
    finally:
        trace.precision = outer
    _require(trace, step, len(results), step["count"])
    return results


def _onnx(trace: Trace, step: Instruction, *args: Any) -> list[Any]:
    from ..onnx import stored  # other models have no use for its table of ops

    return stored.replay(trace, *args)


def _shape(trace: Trace, step: Instruction, tensor: Tensor) -> list[Any]:
    _require(trace, step, tensor.ndim, step["count"])
    return list(tensor.shape)


def _number(trace: Trace, step: Instruction, *operands: Any) -> list[Any]:
    return [NUMBER_FUNCTIONS[step["function"]](*operands)]


def _require(trace: Trace, step: Instruction, actual: Any, expected: Any) -> list[Any]:
    if actual != expected:
        raise FixedSize(
            f"the model's Python code at {step['line']} went by a size, and got {expected} where these inputs give "
            f"{actual}. Pass sizes to ops, rather than to `if`, `range`, `len` or NumPy; or declare that axis fixed."
        )
    return []


_RUN: dict[str, Callable[..., list[Any]]] = {
    "graph": _graph,
    "op": _op,
    "onnx": _onnx,
    "shape": _shape,
    "number": _number,
    "require": _require,
}


def replay(trace: Trace, steps: Sequence[Instruction], result: Any, given: Mapping[str, Sequence[Any]]) -> Any:
    """Record `steps` in `trace`, for the inputs and weights that are `given`."""
    values: list[Any] = []
    tables = {**given, "value": values}
    for step in steps:
        values += _RUN[step["kind"]](trace, step, *decoded(step["args"], tables))
    return decoded(result, tables)
