"""Runs the compiler's phases."""

from __future__ import annotations

from array import array
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence

from .._errors import CallingLine
from .._host import collection_paused
from ..ir.graph import Graph, Kind, Node, Origin
from ..runtime import cache
from ..runtime.plan import Plan
from .backend import Backend
from .link import link
from .naming import own_line
from .passes import simplified
from .program import Program, scheduled_program

_PLANS_KEPT = 256
_plans: OrderedDict[Hashable, Plan] = OrderedDict()
cache.on_clear.append(_plans.clear)
# Told by a door that builds a graph without a trace: its name, the graph, its inputs' names, the back end and the plan.
door_observers: list[Callable[[str, Graph, Sequence[str], Backend, Plan], None]] = []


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
    return scheduled_program(simplified(graph, backend.options(fuse)), backend, fuse)


def structure_of(graph: Graph, fuse: bool) -> Hashable:
    """All that a plan depends on, with the names and lines that its errors give.

    It lives as long as the plan, so each distinct form of node is listed once, and the rest is packed numbers.
    """
    numbers: dict[Node, int] = {node: number for number, node in enumerate(graph.inputs)}
    forms: dict[Hashable, int] = {}
    ops: dict[Origin, int] = {}
    wiring = [forms.setdefault((node.shape, node.dtype), len(forms)) for node in graph.inputs]
    marker, host, control, number_of = Kind.MARKER, Kind.HOST, Kind.CONTROL, numbers.__getitem__
    for node in graph.nodes:
        prim, origin = node.prim, node.origin
        if prim.kind is marker:
            numbers[node] = numbers[node.inputs[0]]
            continue
        line = prim.kind is host and (origin.line, isinstance(origin.line, CallingLine))
        attrs = tuple([structure_of(body, fuse) for body in node.attrs]) if prim.kind is control else node.attrs
        form = prim, attrs, node.shape, node.dtype, len(node.inputs), origin.op, line
        numbers[node] = len(wiring)
        wiring.append(forms.setdefault(form, len(forms)))
        wiring += map(number_of, node.inputs)
        op = ops.setdefault(origin, len(ops))
        if not fuse:
            wiring.append(op)
    results = (tuple(map(number_of, nodes)) for nodes in (graph.outputs, *graph.writes))
    # A profile shows these. They are too many to keep, and a collision would cost only a label.
    places = hash(tuple([(own_line(origin), origin.layer) for origin in ops]))
    return fuse, tuple(forms), array("i", wiring).tobytes(), places, *results
