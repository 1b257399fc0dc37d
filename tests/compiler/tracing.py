"""Gives the graph of a call as the passes get it."""

from tvmops.frontend.calls.compiled import Compiled
from tvmops.frontend.tensors.foreign import holds_arrays, numpy_door
from tvmops.frontend.tracing.trace import Trace
from tvmops.ir.graph import Kind


def graph_of(function, *args):
    """Nothing is compiled. With arrays for arguments, the function is NumPy code."""
    compiled = (numpy_door().ArrayCall if holds_arrays(args) else Compiled)(function, "function")
    with compiled.rehearsed(Trace(), args, {}) as traced:
        return traced.finished.graph


def composites_in(graph):
    return sorted(node.prim.name for node in graph.nodes if node.prim.kind is Kind.COMPOSITE)
