"""Whether pointwise work that has one reader is cheaper within that reader, or stored before it."""

from __future__ import annotations

import heapq
import itertools
from collections import Counter
from typing import NamedTuple

from .. import prims
from ..ir.costs import EXPENSIVE, cost_of
from ..ir.expr import Position
from ..ir.graph import Graph, Kind, Node
from ..ir.sizes import greatest
from .positions import flat_index

_CHEAP_TO_REPEAT = 1 << 16  # elements: repeating anything this few times costs less than another kernel's compile
_MOST_NODES = 64


class _Cone(NamedTuple):
    """A node, and the pointwise work that nothing else needs."""

    nodes: list[Node]
    work: int
    producers: list[Node]  # of the same size and no smaller, so that one could store the node instead of itself


class Profit:
    def __init__(self, graph: Graph) -> None:
        self._readers = Counter(itertools.chain(graph.results, *(node.inputs for node in graph.nodes)))
        self._inlined: set[Node] = set()  # part of a larger cone that was cheaper within the same reader

    def why_store(self, node: Node, at: Position, reader: Kind, points: int) -> str:
        """The `reader` wants it `at` each of its `points`. Nothing, if it should compute it there."""
        is_in_step = points == node.size and not at.guards and at.flat == flat_index(points)
        if node in self._inlined or (is_in_step and reader is Kind.MAP):  # that reader can follow it anywhere
            return ""
        cone = self._cone(node)
        kinds = {producer.prim.kind for producer in cone.producers}
        # A reduction's reader can often share its kernel, but never under a guard.
        if (Kind.CONTRACT in kinds or (Kind.REDUCE in kinds and at.guards)) and 2 * points > node.size:
            return "it costs less in its producer's kernel"
        is_hoisted = all(digit.unit > 1 for digit in at.flat.digits())
        if not is_hoisted and cone.work >= EXPENSIVE and points > greatest(2 * node.size, _CHEAP_TO_REPEAT):
            return "it is costly, and its reader would compute each element many times"
        self._inlined.update(each for each in cone.nodes if each.size == node.size)
        return ""

    def _cone(self, root: Node) -> _Cone:
        nodes, producers, met = list[Node](), list[Node](), Counter[Node]()
        pending = [(-root.serial, root)]
        while pending and len(nodes) < _MOST_NODES:
            _, node = heapq.heappop(pending)
            if not (isinstance(node.prim, prims.Elementwise) or node.prim is prims.reshape):
                producers += [node] if node.nbytes >= root.nbytes else []
                continue
            nodes.append(node)
            for operand in node.inputs:
                met[operand] += 1
                if met[operand] == self._readers[operand] and operand.size == root.size:
                    heapq.heappush(pending, (-operand.serial, operand))
        return _Cone(nodes, sum(cost_of(node.prim.name) for node in nodes if node.prim.kind is Kind.MAP), producers)
