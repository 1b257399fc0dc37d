"""Makes each collective wait for the one before it, as the program's own already do.

Those that a gradient adds have only their operands to wait for. Ranks with batches of different sizes could then fuse
differently, and meet in different collectives.

    t1, a = all_reduce(t0, x)      t1, a = all_reduce(t0, x)
    t2, b = all_reduce(t0, y)  ->  t2, b = all_reduce(t1, y)
"""

from __future__ import annotations

from ... import prims
from ...ir.graph import Graph, Node, as_origin
from .rewriting import Options, rewritten


def order_collectives(graph: Graph, options: Options) -> Graph:
    latest: list[Node] = []

    def chained(node: Node) -> Node | None:
        if not isinstance(node.prim, prims.Collective):
            return None
        if latest and latest[-1].serial > node.inputs[0].serial:
            with as_origin(latest[-1].origin):
                node = node.with_inputs((prims.result(latest[-1], 0), *node.inputs[1:]))
        latest.append(node)
        return node

    return rewritten(graph, chained) if any(isinstance(prim, prims.Collective) for prim in graph.prims) else graph
