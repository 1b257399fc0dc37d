"""Has a nested contraction write its result in the order that its reader wants, as when heads are put side by side.

transpose(nested(...))  ->  nested(...), with the transpose at the end of its body

The columns must stay last, since its stores run along them.
"""

from __future__ import annotations

from collections import Counter

from ... import prims
from ...ir.graph import Graph, Node, as_origin
from .rewriting import Options, rewritten


def transpose_nested(graph: Graph, options: Options) -> Graph:
    if not options.fuse or not {prims.nested, prims.transpose} <= graph.prims:
        return graph
    readers = Counter([*graph.results, *(operand for node in graph.nodes for operand in node.inputs)])
    # `rewritten` offers copies, in the same order.
    originals = (node for node in graph.nodes if node.prim is prims.transpose)

    def replace(node: Node) -> Node | None:
        if node.prim is not prims.transpose:
            return None
        (original,), (source,) = next(originals).inputs, node.inputs
        while source.prim is prims.reshape and readers[original] == 1:
            (original,), (source,) = original.inputs, source.inputs
        if original.prim is not prims.nested or readers[original] > 1 or node.attrs[-1] != node.ndim - 1:
            return None
        body, is_running = source.attrs
        if tuple(extent for extent in source.shape if extent > 1)[-2:] != node.inputs[0].shape[-2:]:
            return None
        with as_origin(source.origin):
            result = prims.transpose(prims.reshape(body.outputs[0], node.inputs[0].shape), node.attrs)
            return prims.nested(source.inputs, Graph(body.inputs, (result,)), is_running)

    return rewritten(graph, replace)
