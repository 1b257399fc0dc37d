"""Makes every result a node of its own, since each needs a buffer of its own.

return x, y, y  ->  return copy(x), y, copy(y)

An assignment of a tensor to itself is dropped. What a host step makes can be returned as it is, but only a kernel
can assign it.
"""

from __future__ import annotations

from ... import prims
from ...ir.graph import Graph, Node, as_origin
from ..stages import holder_of, is_made_by_host
from .rewriting import Options


def separate_results(graph: Graph, options: Options) -> Graph:
    taken = set(graph.inputs)

    def separate(node: Node, is_assigned: bool = False) -> Node:
        holder = holder_of(node)
        if holder in taken or (is_assigned and is_made_by_host(holder)):
            with as_origin(node.origin):
                return prims.copy(node)
        taken.add(holder)
        return node

    writes = tuple((target, separate(value, is_assigned=True)) for target, value in graph.writes if value is not target)
    outputs = tuple(map(separate, graph.outputs))
    return graph if (outputs, writes) == (graph.outputs, graph.writes) else Graph(graph.inputs, outputs, writes)
