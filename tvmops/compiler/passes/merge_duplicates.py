"""Computes equal values once.

exp(x) + exp(x)  ->  y + y, where y = exp(x)
"""

from __future__ import annotations

from collections.abc import Hashable

from ... import prims
from ...ir.graph import Graph, Node
from .rewriting import Options, rewritten


def merge_duplicates(graph: Graph, options: Options) -> Graph:
    first: dict[Hashable, Node] = {}
    # Equal constants count as one when their readers are compared. They stay apart, as arguments of the kernel: were
    # two merged that are equal only by chance, other values would need another kernel.
    first_constant: dict[Node, Node] = {}
    known_as = first_constant.get

    def earlier(node: Node) -> Node | None:
        operands = map(known_as, node.inputs, node.inputs)
        key = node.prim, node.attrs, node.shape, node.dtype, options.fuse or node.origin, *operands
        found = first.setdefault(key, node)
        if node.prim is not prims.constant:
            return found
        first_constant[node] = found
        return None

    return rewritten(graph, earlier)
