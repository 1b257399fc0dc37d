"""Runs the compiler's phases."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable

from .._errors import CallingLine
from .._host import collection_paused
from ..ir.graph import Graph, Kind, Node, Origin
from ..runtime import cache
from ..runtime.plan import Plan
from .backend import Backend
from .link import link
from .passes import simplified
from .passes.rewriting import Options
from .program import Program, scheduled_program

_PLANS_KEPT = 256
_plans: OrderedDict[Hashable, Plan] = OrderedDict()
cache.on_clear.append(_plans.clear)


def plan_for(graph: Graph, backend: Backend, fuse: bool) -> Plan:
    """The plan that runs a traced graph. Graphs of one structure share a plan."""
    with collection_paused():
        key = backend, cache.current(), structure_of(graph, fuse)
        plan = _plans.pop(key, None) or link(program_of(graph, backend, fuse), backend)
    _plans[key] = plan
    if len(_plans) > _PLANS_KEPT:
        _plans.popitem(last=False)
    return plan


def program_of(graph: Graph, backend: Backend, fuse: bool) -> Program:
    """Rewrite, partition, lower and schedule a traced graph. That needs no TVM."""
    return scheduled_program(simplified(graph, Options(fuse)), backend, fuse)


def structure_of(graph: Graph, fuse: bool) -> Hashable:
    """All that a plan depends on, with the names and lines that its errors give."""
    numbers: dict[Node, int] = {node: number for number, node in enumerate(graph.inputs)}
    ops: dict[Origin, int] = {}
    parts: list[Hashable] = [fuse, *(node.type for node in graph.inputs)]
    for number, node in enumerate(graph.nodes, len(numbers)):
        prim, origin = node.prim, node.origin
        if prim.kind is Kind.MARKER:
            numbers[node] = numbers[node.inputs[0]]
            parts.append(None)
            continue
        numbers[node] = number
        parts += prim, node.attrs, node.shape, node.dtype, origin.op, fuse or ops.setdefault(origin, len(ops))
        parts += [numbers[operand] for operand in node.inputs]
        if prim.kind is Kind.HOST:
            parts += origin.line, isinstance(origin.line, CallingLine)
    results = (tuple([numbers[node] for node in nodes]) for nodes in (graph.outputs, *graph.writes))
    return *parts, *results
