"""Replaces each composite for which no pass has picked an algorithm by its decomposition.

softmax(x)  ->  e * (1 / reduce_sum(e)), where e = exp(x - reduce_max(x))

Concatenations stay, for `plan_joins`.
"""

from __future__ import annotations

from ... import prims
from ...ir.graph import Graph, Node, Prim
from .drop_markers import unmarked
from .rewriting import Options, rewritten


def expand_composites(graph: Graph, options: Options) -> Graph:
    return rewritten(graph, _expanded) if any(map(_expands, graph.prims)) else graph


def _expands(prim: Prim) -> bool:
    return isinstance(prim, prims.Composite) and prim is not prims.concat


def _expanded(node: Node) -> Node | None:
    """A decomposition may have markers and composites of its own."""
    if not (isinstance(node.prim, prims.Composite) and _expands(node.prim)):
        return unmarked(node)
    return rewritten(Graph(node.inputs, (node.prim.decomposed(node),)), _expanded).outputs[0]
