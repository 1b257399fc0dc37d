"""Removes markers, common subexpressions and dead values, and decides how each join is computed."""

from __future__ import annotations

from collections.abc import Hashable

from .. import prims
from ..ir.graph import Graph, Kind, Node, Prim
from .joins import Joins


def simplified(graph: Graph, fuse: bool) -> Graph:
    """A fresh graph in which every result is a distinct computed node, since each needs a buffer of its own.

    Nodes in `graph.inputs` are leaves, whatever computed them. Without `fuse`, ops share nothing.
    """
    new = {node: _like(node, prims.placeholder, (), ()) for node in graph.inputs}
    first: dict[Hashable, Node] = {}
    # Equal constants count as one when their users are compared, but stay separate arguments of the kernel.
    same_as: dict[Node, Node] = {}
    joins, results = Joins(), set(graph.results)
    for node in _live(graph):
        if node.prim.kind is Kind.MARKER:
            new[node] = new[node.inputs[0]]
            continue
        inputs = tuple(new[operand] for operand in node.inputs)
        operands = tuple(same_as.get(operand, operand) for operand in inputs)
        key = node.prim, operands, node.attrs, node.shape, node.dtype, None if fuse else node.origin
        if key in first and node.prim is not prims.constant:
            new[node] = first[key]
        else:
            made = _like(node, node.prim, inputs, node.attrs)
            new[node] = joins.planned(made, fuse and node not in results) if node.prim is prims.concat else made
            same_as[new[node]] = first.setdefault(key, new[node])
    taken = {new[node] for node in graph.inputs}

    def own(result: Node) -> Node:
        node = new[result]
        if node in taken:
            node = _like(node if node.inputs else result, prims.copy, (node,), ())
        taken.add(node)
        return node

    writes = tuple((new[target], own(value)) for target, value in graph.writes if new[value] is not new[target])
    return Graph(tuple(new[node] for node in graph.inputs), tuple(map(own, graph.outputs)), writes)


def _live(graph: Graph) -> list[Node]:
    """The computed nodes that the results need, in order."""
    seen = set(graph.inputs)
    found, pending = [], list(graph.results)
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            found.append(node)
            pending += node.inputs[:1] if node.prim.kind is Kind.MARKER else node.inputs
    return sorted(found, key=lambda node: node.serial)


def _like(node: Node, prim: Prim, inputs: tuple[Node, ...], attrs: tuple[object, ...]) -> Node:
    made = Node(prim, inputs, attrs, node.shape, node.dtype)
    made.origin = node.origin
    return made
