"""What passes are written with."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ... import prims
from ...ir.graph import Graph, Node, Prim, ancestors, as_origin
from ...ir.machine import Cpu
from .patterns import Op

Replace = Callable[[Node], Node | None]


class Options(NamedTuple):
    """What a pass may go by besides the graph."""

    fuse: bool  # if not, nodes of different ops must stay apart
    frozen: bool = False  # if so, the user has allowed algorithms that round differently
    nests: bool = False  # whether the target can run nested contractions
    constants: frozenset[Node] = frozenset()  # the inputs that never change, while a graph is being frozen
    cpu: Cpu | None = None  # the processor that it is compiled for, unless that is a GPU
    precision: str = "float32"  # of its weights; this one leaves them as they are


class Rule(NamedTuple):
    """`replacement` gets the matched node, and as keywords those that the pattern names. None leaves the node."""

    pattern: Op
    replacement: Callable[..., Node | None]


class Constness:
    """Tells which nodes follow from the constants alone, those that a pass makes included."""

    def __init__(self, graph: Graph, options: Options) -> None:
        self._known = {node: node in options.constants for node in graph.inputs}

    def __contains__(self, node: Node) -> bool:
        for each in () if node in self._known else ancestors([node], self._known):
            self._known.setdefault(
                each, all(self._known.get(operand) for operand in each.inputs) and not each.has_sizes
            )
        return self._known[node]


def rewritten(graph: Graph, replace: Replace, inputs: Mapping[Node, Node] = {}) -> Graph:
    """Offers each node to `replace`, producers first, with its operands already replaced."""
    new = dict(inputs)
    latest, result = new.get, prims.result
    for node in graph.nodes:
        # From the first change on every node is made anew, since the order of creation is the program's order.
        made = node.with_inputs(tuple(map(latest, node.inputs, node.inputs))) if new else node
        if made.prim is result and made.inputs[0].prim is prims.pack:
            new[node] = result(made.inputs[0], *made.attrs)
        elif (replacement := replace(made)) is not None and replacement is not node:
            new[node] = replacement
        elif new:
            new[node] = made
    if not new:
        return graph
    given, outputs = (tuple([latest(node, node) for node in nodes]) for nodes in (graph.inputs, graph.outputs))
    return Graph(given, outputs, tuple((latest(at, at), latest(value, value)) for at, value in graph.writes))


def with_rules(graph: Graph, *rules: Rule) -> Graph:
    """Each node is replaced by the first rule that takes it. New nodes belong to the op of the one they replace."""
    possible: dict[Prim, list[Rule]] = {}
    for rule in rules:
        if rule.pattern.may_occur(graph.prims):
            possible.setdefault(rule.pattern.prim, []).append(rule)

    def replace(node: Node) -> Node | None:
        for pattern, replacement in possible.get(node.prim, ()):
            for named in pattern.matches(node, {}):
                with as_origin(node.origin):
                    if (made := replacement(node, **named)) is not None:
                        return made
        return None

    return rewritten(graph, replace) if possible else graph
