"""Makes every result a node of its own that a kernel computes, since each needs a buffer of its own.

return x, y, y  ->  return copy(x), y, copy(y)

An assignment of a tensor to itself is dropped.
"""

from __future__ import annotations

from ... import prims
from ...ir.graph import Graph, Node, as_origin
from .rewriting import Options


def separate_results(graph: Graph, options: Options) -> Graph:
    taken = set(graph.inputs)

    def separate(node: Node) -> Node:
        if node in taken or node.prim is prims.result:  # a host step leaves its results in NumPy's memory
            with as_origin(node.origin):
                return prims.copy(node)
        taken.add(node)
        return node

    writes = tuple((target, separate(value)) for target, value in graph.writes if value is not target)
    outputs = tuple(map(separate, graph.outputs))
    return graph if (outputs, writes) == (graph.outputs, graph.writes) else Graph(graph.inputs, outputs, writes)
