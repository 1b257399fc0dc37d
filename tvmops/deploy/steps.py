"""The steps of a stored model. Each takes `args` and adds its results to the model's values.

| `kind` | Does |
|---|---|
| graph | applies primitives, whose shapes and attributes may refer to numbers |
| op | calls an op by its key in `frontend.op.OPS`, so that its shape rule runs for the sizes at hand |
| onnx | translates an ONNX model's operations, for the sizes at hand |
| shape | gives a tensor's sizes |
| number | does arithmetic on sizes, or compares them |
| require | fails unless a number is what it was at export, since the trace went by it |

A model may have other steps to try when one fails.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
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
from ..ir.sizes import applied, type_of
from .values import Refer, Tables, decoded, encoded

Instruction = dict[str, Any]
_BY_OPERATOR = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge", "neg")}


class FixedSize(ValueError):
    """The model's Python code went by a size that has now changed."""


def graph_step(graph: Graph, args: Any, refer: Refer) -> Instruction:
    """`graph` has no markers, and `args` refers to the tensors for its inputs. `refer` is for its Sizes."""
    return {"kind": "graph", "args": args, **_stored_graph(graph, refer)}


def _stored_graph(graph: Graph, refer: Refer) -> Instruction:
    if local := [node.origin.op for node in graph.nodes if not getattr(node.prim, "is_storable", True)]:
        raise ValueError(f"{local[0]} belongs to this job's ranks, and cannot be stored. Export the network alone.")
    number = {node: position for position, node in enumerate((*graph.inputs, *graph.nodes))}.__getitem__
    origins = {origin: position for position, origin in enumerate(dict.fromkeys(node.origin for node in graph.nodes))}
    nodes = [
        [
            node.prim.name,
            [*map(number, node.inputs)],
            _stored_attrs(node, refer),
            *_stored_type(node, refer),
            origins[node.origin],
        ]
        for node in graph.nodes
    ]
    return {
        "ops": [origin.op for origin in origins],
        "nodes": nodes,
        "outputs": [*map(number, graph.outputs)],
        "writes": [[*map(number, write)] for write in graph.writes],
    }


def _stored_attrs(node: Node, refer: Refer) -> Any:
    """A loop's and a branch's are subgraphs, which are stored as a step's graph is."""
    if node.prim.kind is not Kind.CONTROL:
        return encoded(node.attrs, refer)
    return [_stored_graph(simplified(body, Options(fuse=True), CLEANING), refer) for body in node.attrs]


def _stored_type(node: Node, refer: Refer) -> tuple[Any, Any]:
    """The shape and the dtype, or for several results a list of each."""
    types = node.types if isinstance(node, TupleNode) else [node.type]
    shapes, names = [encoded(each.shape, refer)[1:] for each in types], [each.dtype.name for each in types]
    return (shapes, names) if isinstance(node, TupleNode) else (shapes[0], names[0])


def _nodes(trace: Trace, stored: Instruction, given: Sequence[Node], tables: Tables) -> list[Node]:
    nodes, origins = list(given), list(map(trace.new_origin, stored["ops"]))
    for name, inputs, attrs, shape, dtype, origin in stored["nodes"]:
        prim, operands = PRIMS[PRIMITIVES.get(name, name)], tuple(nodes[at] for at in inputs)
        if prim.kind is Kind.CONTROL:
            head = (
                prim,
                operands,
                tuple(_subgraph(trace, body, operands[prim is prims.branch :], tables) for body in attrs),
            )
        else:
            head = prim, operands, decoded(attrs, tables)
        if isinstance(dtype, list):
            shapes = (decoded(["tuple", *each], tables) for each in shape)
            nodes.append(TupleNode(*head, map(TensorType, shapes, map(dtypes.named, dtype))))
        else:
            nodes.append(Node(*head, decoded(["tuple", *shape], tables), dtypes.named(dtype)))
        nodes[-1].origin = origins[origin]
    return nodes


def _subgraph(trace: Trace, stored: Instruction, like: Sequence[Node], tables: Tables) -> Graph:
    nodes = _nodes(trace, stored, [prims.placeholder(*each.type) for each in like], tables)
    return Graph(tuple(nodes[: len(like)]), tuple(nodes[at] for at in stored["outputs"]))


def _graph(trace: Trace, step: Instruction, tables: Tables, *tensors: Tensor) -> list[Any]:
    nodes = _nodes(trace, step, [trace.node_of(tensor) for tensor in tensors], tables)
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
    return [leaf for leaf in tree.leaves(result) if isinstance(leaf, Tensor) or type_of(leaf) is int]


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
    name = step["function"]
    return [_BY_OPERATOR[name](*operands) if name in _BY_OPERATOR else applied(name, *operands)]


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


def replay(trace: Trace, steps: Sequence[Instruction], result: Any, given: Tables) -> Any:
    """Record `steps` in `trace`, for the inputs and weights that are `given`."""
    values: list[Any] = []
    tables = {**given, "value": values}
    for step in steps:
        values += _RUN[step["kind"]](trace, step, *[tables] * (step["kind"] == "graph"), *decoded(step["args"], tables))
    return decoded(result, tables)
