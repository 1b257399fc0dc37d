"""Makes every result a node of its own, since each needs a buffer of its own.

return x, y, y  ->  return copy(x), y, copy(y)

An assignment of a tensor to itself is dropped. What a host step makes can be returned as it is, but only a kernel
can assign it.
"""

from __future__ import annotations

from ... import prims
from ...ir.graph import Graph, Kind, Node, as_origin
from ..stages import holder_of, is_made_by_host, is_worth_swapping
from .rewriting import Options


def _is_left_by_loop(node: Node) -> bool:
    """One that scatters into a tensor, or only runs once, has nothing to exchange."""
    if node.prim is not prims.result or node.inputs[0].prim is not prims.repeat or not is_worth_swapping(node):
        return False
    (body,) = node.inputs[0].attrs
    return body.writes[0][0] is body.inputs[0] and body.writes[node.attrs[0]][1].prim.kind is not Kind.SCATTER


def separate_results(graph: Graph, options: Options) -> Graph:
    taken = set(graph.inputs)

    def separate(node: Node, is_assigned: bool = False) -> Node:
        holder = holder_of(node)
        # A loop exchanges its buffers, which a result's memory cannot take part in.
        is_carried = not (is_assigned) and _is_left_by_loop(node)
        if is_carried or holder in taken or (is_assigned and is_made_by_host(holder)):
            with as_origin(node.origin):
                return prims.copy(node)
        taken.add(holder)
        return node

    writes = tuple((target, separate(value, is_assigned=True)) for target, value in graph.writes if value is not target)
    outputs = tuple(map(separate, graph.outputs))
    return graph if (outputs, writes) == (graph.outputs, graph.writes) else Graph(graph.inputs, outputs, writes)
