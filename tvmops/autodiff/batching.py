"""`vmap` on graphs: asks each primitive for its node for all examples, which lie along a new first axis."""

from __future__ import annotations

from collections.abc import Mapping

from .. import prims
from ..ir.graph import Kind, Node, TupleNode, as_origin
from ..ir.walk import between
from .control_batching import batched_control
from .reverse import fitted


class Batching:
    """An `ir.graph.Batch`. `sources` gives, for placeholders that stand for one example, the tensors of all."""

    def __init__(self, size: int, sources: Mapping[Node, Node]) -> None:
        self.size = size
        self._sources = list(sources)
        self._batched: dict[Node, Node | None] = dict(sources)  # None for what all examples share

    def varies(self, node: Node) -> bool:
        for each in between(self._sources, [node], done=self._batched):
            if not any(self._batched.get(operand) is not None for operand in each.inputs):
                self._batched[each] = None
            else:
                with as_origin(each.origin):
                    self._batched[each] = self._for_all(each)
        return self._batched.get(node) is not None

    def _for_all(self, node: Node) -> Node:
        if not self.size:
            return _for_no_examples(node)
        return (
            batched_control(node, self, Batching) if node.prim.kind is Kind.CONTROL else node.prim.batched(node, self)
        )

    def stacked(self, node: Node) -> Node:
        batched = self._batched[node] if self.varies(node) else None
        return prims.broadcast(node, (self.size, *node.shape)) if batched is None else batched

    def aligned(self, node: Node, rank: int) -> Node:
        if not self.varies(node):
            return node
        return prims.reshape(self.stacked(node), (self.size, *[1] * (rank - node.ndim), *node.shape))

    def pulled_back(self, node: Node, cotangent: Node) -> list[Node | None]:
        example = prims.placeholder(node.shape, node.dtype)
        self._batched[example] = cotangent
        parts = zip(node.attrs[0](example, node), node.inputs[1:])
        return [None if part is None else self.stacked(fitted(part, operand)) for part, operand in parts]


def _for_no_examples(node: Node) -> Node:
    empty = [prims.constant(0, each.dtype, (0, *each.shape)) for each in prims.results(node)]
    return prims.pack(*empty) if isinstance(node, TupleNode) else empty[0]
