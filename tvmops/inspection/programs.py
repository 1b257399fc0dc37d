"""Finds the programs that a call compiles to."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .._errors import explained
from ..compiler.backend import Backend
from ..compiler.pipeline import program_of
from ..compiler.program import Program
from ..frontend.calls.compiled import Compiled
from ..frontend.effects.uses import Unaccounted
from ..frontend.tensors import foreign
from ..frontend.tensors.foreign import holds_arrays
from ..frontend.tensors.parameter import Parameter
from ..frontend.tracing.trace import Trace
from ..ir.graph import Graph, Node
from ..onnx import InferenceSession
from ..onnx.tracing import TensorCall

Net = Callable[..., Any] | InferenceSession


class Segment(NamedTuple):
    """The part of a call between two reads of tensors' values."""

    program: Program
    input_names: Mapping[Node, str]
    backend: Backend
    unaccounted: Unaccounted | None = None  # of the whole call; its last segment has it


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


def segments_of(net: Net, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Segment]:
    if isinstance(net, InferenceSession):
        call = TensorCall(net, args, kwargs)
        net, args, kwargs = call, call.examples(), {}
    if not callable(net) or isinstance(net, type):
        message = f"got a {type(net).__name__}. Pass a Cell, a function or a session, and then its arguments."
        raise explained(TypeError(message), "explain")
    has_arrays = holds_arrays((*args, *kwargs.values()))
    name = getattr(net, "__name__", type(net).__name__)
    compiled = foreign.numpy_door().ArrayCall(net, name) if has_arrays else Compiled(net, name)
    trace = Trace()
    graphs: list[Graph] = []
    trace.segments = graphs
    with compiled.rehearsed(trace, tuple(args), dict(kwargs)) as traced:
        assert traced.watcher is not None
        *earlier, last = (segment_of(trace, graph) for graph in (*graphs, traced.finished.graph))
        return [*earlier, last._replace(unaccounted=traced.watcher.unaccounted)]


def programs_of(net: Net, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Program]:
    return [segment.program for segment in segments_of(net, args, kwargs)]
