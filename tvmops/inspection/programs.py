"""Finds the programs that a call compiles to."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .._errors import explained
from ..compiler.pipeline import Program, program_of
from ..compiler.simplify import simplified
from ..frontend.compiled import call_argument, traced
from ..frontend.foreign import holds_arrays, numpy_code
from ..frontend.parameter import Parameter
from ..frontend.trace import Trace
from ..ir.graph import Graph, Node


class Stretch(NamedTuple):
    """The part of a call between two reads of tensors' values."""

    program: Program
    input_names: Mapping[Node, str]


def stretch_of(trace: Trace, graph: Graph) -> Stretch:
    """For a graph of a trace that is still open."""
    names = {}
    for home in trace.homes.values():
        if isinstance(home.tensor, Parameter):
            names[home.placeholder] = home.tensor.name
        else:
            names[home.placeholder] = "captured" if home.argument is None else f"argument {home.argument}"
    program = program_of(simplified(graph, trace.fuse), trace.backend, trace.fuse)
    found = (names.get(node) or ("constant" if trace.is_constant(node) else "earlier value") for node in graph.inputs)
    return Stretch(program, dict(zip(program.graph.inputs, found)))


def stretches_of(net: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Stretch]:
    if not callable(net) or isinstance(net, type):
        message = f"got a {type(net).__name__}. Pass a Cell or a function, and then its arguments."
        raise explained(TypeError(message), "explain")
    if holds_arrays((*args, *kwargs.values())):
        net, args, kwargs = numpy_code().as_tensor_call(net, tuple(args), dict(kwargs))
    trace = Trace()
    graphs: list[Graph] = []
    trace.stretches = graphs
    with traced(trace, net, args, kwargs, call_argument) as (finished, _):
        return [stretch_of(trace, graph) for graph in (*graphs, finished.graph)]


def programs_of(net: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Program]:
    return [stretch.program for stretch in stretches_of(net, args, kwargs)]
