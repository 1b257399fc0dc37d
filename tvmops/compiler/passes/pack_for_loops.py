"""Packs a matrix that is copied for a loop into panels, if each step multiplies by it.

loop(n, x, copy(w)){contract(x, w)}  ->  loop(n, x, w){contract(x, panels(copy(in_panels(w))))}

`lower_control` then moves the packing out of the loop, where it costs what the copy did.
"""

from __future__ import annotations

from ... import prims
from ...ir.graph import Graph, Node, TupleNode
from .pack_weights import pack_weights
from .rewriting import Options, rewritten


def pack_for_loops(graph: Graph, options: Options) -> Graph:
    if options.cpu is None or prims.loop not in graph.prims:
        return graph

    def packed(node: Node) -> Node | None:
        if node.prim is not prims.loop:
            return None
        (body,) = node.attrs
        captured = list(zip(body.inputs, node.inputs))[len(body.outputs) :]
        sources = {
            inner: outer.inputs[0] for inner, outer in captured if outer.prim is prims.copy and not inner.has_sizes
        }
        if not sources or (new := pack_weights(body, options._replace(constants=frozenset(sources)))) is body:
            return None
        assert isinstance(node, TupleNode)
        return TupleNode(prims.loop, tuple(map(sources.get, body.inputs, node.inputs)), (new,), node.types)

    return rewritten(graph, packed)
