"""Finds the programs that a call compiles to."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .._errors import explained
from ..compiler.backend import Backend
from ..compiler.pipeline import program_of
from ..compiler.program import Program
from ..frontend.calls.compiled import call_argument, traced
from ..frontend.tensors.foreign import holds_arrays, numpy_code
from ..frontend.tensors.parameter import Parameter
from ..frontend.tracing.trace import Trace
from ..ir.graph import Graph, Node


class Segment(NamedTuple):
    """The part of a call between two reads of tensors' values."""

    program: Program
    input_names: Mapping[Node, str]
    backend: Backend


def segment_of(trace: Trace, graph: Graph) -> Segment:
    """For a graph of a trace that is still open."""
    names = {}
    for outer in trace.outer_tensors.values():
        if isinstance(outer.tensor, Parameter):
            names[outer.placeholder] = outer.tensor.name
        else:
            names[outer.placeholder] = "captured" if outer.argument is None else f"argument {outer.argument}"
    program = program_of(graph, trace.backend, trace.fuse)
    found = (names.get(node) or ("constant" if trace.is_constant(node) else "earlier value") for node in graph.inputs)
    return Segment(program, dict(zip(program.graph.inputs, found)), trace.backend)


def segments_of(net: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Segment]:
    if not callable(net) or isinstance(net, type):
        message = f"got a {type(net).__name__}. Pass a Cell or a function, and then its arguments."
        raise explained(TypeError(message), "explain")
    if holds_arrays((*args, *kwargs.values())):
        net, args, kwargs = numpy_code().as_tensor_call(net, tuple(args), dict(kwargs))
    trace = Trace()
    graphs: list[Graph] = []
    trace.segments = graphs
    with traced(trace, net, args, kwargs, call_argument) as (finished, _):
        return [segment_of(trace, graph) for graph in (*graphs, finished.graph)]


def programs_of(net: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Program]:
    return [segment.program for segment in segments_of(net, args, kwargs)]
