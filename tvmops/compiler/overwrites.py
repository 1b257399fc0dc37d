"""Finds the values that have to be computed early, if a loop's step is to update a tensor without copying it."""

from __future__ import annotations

from collections.abc import Sequence

from .. import prims
from ..ir.graph import Graph, Kind, Node

_SMALL_SHARE = 8


def overwritten_by(node: Node) -> Sequence[Node]:
    """The operands whose memory its results may take over."""
    if node.prim is prims.repeat:
        return [node.inputs[at] for at in prims.repeat.assigned(node.attrs[0])]
    return node.inputs[:1] if node.prim.kind is Kind.SCATTER else ()


def overwrite_deadlines(graph: Graph) -> dict[Node, int]:
    """For each node that reads such an operand, perhaps through pointwise work, the serial of what overwrites that."""
    overwriters = {base: node.serial for node in graph.nodes for base in overwritten_by(node) if base.size > 1}
    assigners = {target: value.serial for target, value in graph.writes}
    deadlines: dict[Node, int] = {}
    for node in graph.nodes:
        inlined = (x for x in node.inputs if x.prim.kind in (Kind.VIEW, Kind.MAP))
        serials = [*(overwriters.get(x, 0) for x in node.inputs), *(deadlines.get(x, 0) for x in inlined)]
        if node.prim is prims.gather and node.size * _SMALL_SHARE <= node.inputs[0].size:  # as a row that all rows meet
            serials.append(assigners.get(node.inputs[0], 0))
        if later := [serial for serial in serials if serial > node.serial]:
            deadlines[node] = min(later)
    return deadlines
