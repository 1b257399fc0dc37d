"""Checks that a graph is well formed, and that the passes so far have removed what they promise to.

Tests run it after every pass: `passes.after_each.append(verify)`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from ... import prims
from ...ir.graph import Graph, Kind, Node, TupleNode
from . import Pass
from .drop_markers import drop_markers
from .expand_complex import expand_complex
from .expand_composites import expand_composites
from .lower_control import lower_control
from .plan_joins import plan_joins
from .separate_results import separate_results

_GONE_AFTER: dict[Pass, Callable[[Node], bool]] = {
    drop_markers: lambda node: node.prim.kind is Kind.MARKER,
    lower_control: lambda node: node.prim in (prims.loop, prims.branch),
    expand_composites: lambda node: node.prim.kind is Kind.COMPOSITE and node.prim is not prims.concat,
    plan_joins: lambda node: node.prim is prims.concat,
    expand_complex: lambda node: node.dtype.is_complex,
}


class MalformedGraph(AssertionError):
    """A fault of the compiler, never of the program."""


def verify(graph: Graph, done: Sequence[Pass] = ()) -> None:
    repeated = len(set(graph.inputs)) < len(graph.inputs)  # a subgraph may list one twice, as self-attention does
    for problem in ["the inputs are not distinct"] if repeated else _problems(graph, done):
        raise MalformedGraph(f"after {done[-1].__name__}: {problem}" if done else problem)


def _problems(graph: Graph, done: Sequence[Pass]) -> Iterator[str]:
    removers = [each for each in done if each in _GONE_AFTER]
    for node in graph.nodes:
        yield from (f"{node.prim}, {node!r}, {problem}" for problem in _problems_of(node))
        yield from (f"{each.__name__} has left {node.prim}" for each in removers if _GONE_AFTER[each](node))
    if any(isinstance(node, TupleNode) for node in (*graph.inputs, *graph.results)):
        yield "an input or a result is not a tensor"
    targets = [target for target, _ in graph.writes]
    if len(set(targets)) < len(targets) or not set(targets) <= set(graph.inputs):
        yield "the assigned tensors are not distinct inputs"
    if any(target.type != value.type for target, value in graph.writes):
        yield "an assignment changes its tensor's type"
    if separate_results in done and len({*graph.inputs, *graph.results}) < len(graph.inputs) + len(graph.results):
        yield "a result has no node of its own"


def _problems_of(node: Node) -> Iterator[str]:
    if node.prim.kind in (Kind.INPUT, Kind.TUPLE):
        yield "is neither computed nor one of the graph's inputs"
    if any(operand.serial >= node.serial for operand in node.inputs):
        yield "is older than an operand"
    if any(isinstance(operand, TupleNode) != (node.prim is prims.result) for operand in node.inputs):
        yield "takes a tuple for a tensor, or a tensor for a tuple"
        return
    for body in (attr for attr in node.attrs if isinstance(attr, Graph)):
        yield from (f"has a subgraph in which {problem}" for problem in _problems(body, ()))
    try:
        expected = [each.type for each in prims.results(node.prim.rebuilt(node))]
    except (TypeError, ValueError, IndexError) as error:
        yield f"breaks its type rule: {error}"
    else:
        if expected != [each.type for each in prims.results(node)]:
            yield f"should have the type {expected}"
