"""Which of the values that a loop or a branch carries are of any use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable

from ..ir.graph import Graph, Kind, Node, ancestors
from .control import branch, loop
from .tuples import result


class Liveness:
    """The `nodes` that `roots` need, which a loop's unused results do not add to."""

    def __init__(self, roots: Iterable[Node], leaves: Container[Node]) -> None:
        self.nodes = set(roots)
        self.results: defaultdict[Node, set[int]] = defaultdict(set)  # for each loop and branch, those to compute
        for node in reversed(ancestors(self.nodes, leaves)):
            if node not in self.nodes or node in leaves:
                continue
            if node.prim is result and node.inputs[0].prim.kind is Kind.CONTROL:
                self.results[node.inputs[0]].add(node.attrs[0])
            if node.prim is loop:
                self.nodes.update(node.inputs[at] for at in _needed_by_loop(node.attrs[0], self.results[node]))
            elif node.prim is branch:
                needed = (at for arm in node.attrs for at in _needed_inputs(arm, self.results[node]))
                self.nodes.update((node.inputs[0], *(node.inputs[at + 1] for at in needed)))
            else:
                self.nodes.update(node.inputs)


def _needed_inputs(body: Graph, outputs: Iterable[int]) -> set[int]:
    live = Liveness((body.outputs[at] for at in outputs), set(body.inputs)).nodes
    return {at for at, node in enumerate(body.inputs) if node in live}


def _needed_by_loop(body: Graph, carried: set[int]) -> set[int]:
    """Adds to `carried` what those need in turn. Place 0 is that of the count, the counter and `go`."""
    needed, new = {0, *carried}, {0, *carried}
    while new:
        found = _needed_inputs(body, new) - needed
        needed |= found
        new = {at for at in found if at < len(body.outputs)}
    carried.update(at for at in needed if at < len(body.outputs))
    return needed
