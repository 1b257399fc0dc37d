"""Nodes that steer differentiation. Each equals its first operand, and the compiler removes it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from ..ir.graph import Batch, Kind, Node, Prim
from ..ir.walk import substituted
from .sources import placeholder


class _StopGradient(Prim):
    kind = Kind.MARKER

    def __call__(self, x: Node) -> Node:
        return Node(self, (x,), (), x.shape, x.dtype)

    def batched(self, node: Node, batch: Batch) -> Node:
        return self(batch.stacked(node.inputs[0]))


class _Alias(_StopGradient):
    """The same value as a node of its own, to tell two uses of one tensor apart."""

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        return cotangent


class _CustomGradient(Prim):
    kind = Kind.MARKER

    def __call__(
        self, result: Node, operands: Sequence[Node], rule: Callable[[Node, Node], Sequence[Node | None]]
    ) -> Node:
        """`result`, whose gradient with respect to `operands` is `rule(cotangent, result)` however it was computed."""
        return Node(self, (result, *operands), (rule,), result.shape, result.dtype)

    def gradients(self, node: Node, cotangent: Node, wanted: Sequence[bool]) -> Sequence[Node | None]:
        return [None, *node.attrs[0](cotangent, node)]

    def copied(self, node: Node, new: Mapping[Node, Node]) -> Node:
        """The rule knows only the old nodes, so what it makes is copied too."""

        def rule(cotangent: Node, _: Node) -> Sequence[Node | None]:
            parts = node.attrs[0](stand_in := placeholder(*node.type), node)
            copies = iter(substituted([part for part in parts if part is not None], {**new, stand_in: cotangent}))
            return [None if part is None else next(copies) for part in parts]

        copy = super().copied(node, new)
        copy.attrs = (rule,)
        return copy

    def rebuilt(self, node: Node) -> Node:
        return self(node.inputs[0], node.inputs[1:], *node.attrs)

    def batched(self, node: Node, batch: Batch) -> Node:
        operands = [batch.aligned(operand, operand.ndim) for operand in node.inputs[1:]]
        return self(batch.stacked(node.inputs[0]), operands, lambda cotangent, _: batch.pulled_back(node, cotangent))


stop_gradient, alias, custom_gradient = (
    _StopGradient("stop_gradient"),
    _Alias("alias"),
    _CustomGradient("custom_gradient"),
)
