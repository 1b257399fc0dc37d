"""Drops the nodes that only steered differentiation, and cuts the graph loose from what computed its inputs.

exp(stop_gradient(x))  ->  exp(x)
"""

from __future__ import annotations

from ... import prims
from ...ir.graph import Graph, Kind, Node, as_origin
from .rewriting import Options, rewritten


def drop_markers(graph: Graph, options: Options) -> Graph:
    inputs = {}
    for node in graph.inputs:
        with as_origin(node.origin):
            inputs[node] = prims.placeholder(*node.type)
    return rewritten(graph, unmarked, inputs)


def unmarked(node: Node) -> Node | None:
    return node.inputs[0] if node.prim.kind is Kind.MARKER else None
