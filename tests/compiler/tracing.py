"""Gives the graph of a call as the passes get it."""

from tvmops.frontend.calls.compiled import call_argument, traced
from tvmops.frontend.tensors.foreign import holds_arrays, numpy_code
from tvmops.frontend.tracing.trace import Trace
from tvmops.ir.graph import Kind


def graph_of(function, *args):
    """Nothing is compiled. With arrays for arguments, the function is NumPy code."""
    kwargs = {}
    if holds_arrays(args):
        function, args, kwargs = numpy_code().as_tensor_call(function, args, kwargs)
    with traced(Trace(), function, args, kwargs, call_argument) as (recording, _):
        return recording.graph


def composites_in(graph):
    return sorted(node.prim.name for node in graph.nodes if node.prim.kind is Kind.COMPOSITE)
