"""The primitives through which a node has several results."""

from __future__ import annotations

from collections.abc import Sequence

from ..ir.graph import Batch, Kind, Node, Prim, TupleNode, as_origin

__all__ = ["pack", "result", "results"]


class _Pack(Prim):
    """Replaces a node that has several results. It never stays in a graph, since `result` reaches through it."""

    kind = Kind.TUPLE

    def __call__(self, *values: Node) -> TupleNode:
        return TupleNode(self, values, (), (value.type for value in values))


class _Result(Prim):
    kind = Kind.RESULT

    def __call__(self, several: Node, number: int) -> Node:
        assert isinstance(several, TupleNode)
        if several.prim is pack:
            return several.inputs[number]
        with as_origin(several.origin):  # so that equal results are merged in every mode
            return Node(self, (several,), (number,), *several.types[number])

    def batched(self, node: Node, batch: Batch) -> Node:
        return self(batch.stacked(node.inputs[0]), *node.attrs)


pack, result = _Pack("pack"), _Result("result")


def results(node: Node) -> Sequence[Node]:
    """Each tensor that a node gives."""
    return [result(node, number) for number in range(len(node.types))] if isinstance(node, TupleNode) else [node]
