"""Big ops that keep their names until the passes have seen them.

A composite is defined by its decomposition into other primitives. Its type rule, its gradient and its batching rule
all follow from that.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ..ir.graph import Batch, Graph, Kind, Node, Prim, TensorType, TupleNode, as_origin
from ..ir.sizes import remembered
from .sources import placeholder
from .tuples import pack, results

__all__ = ["Composite", "composite"]

# Called with the operands and then each attribute. It gives one node, or a tuple of them.
Decomposition = Callable[..., Any]


class Composite(Prim):
    """A node that a pass found spelled out has that spelling, a Graph, as one more attribute."""

    kind = Kind.COMPOSITE

    def __init__(self, name: str, decomposition: Decomposition) -> None:
        super().__init__(name)
        self._decomposition, self.__doc__ = decomposition, decomposition.__doc__

    def __call__(self, operands: Sequence[Node], *attrs: Hashable) -> Any:
        """The result, or a tuple of them, as the decomposition has it."""
        types = _result_types(self._decomposition, tuple([x.type for x in operands]), attrs)
        if isinstance(types, TensorType):
            return Node(self, tuple(operands), attrs, *types)
        return tuple(results(TupleNode(self, tuple(operands), attrs, types)))

    def spelled(self, spelling: Graph, *attrs: Hashable) -> Node:
        """The op as a program wrote it. Unless a pass picks an algorithm for it, it keeps that program's rounding."""
        types = [output.type for output in spelling.outputs]
        if len(types) == 1:
            return Node(self, spelling.inputs, (*attrs, spelling), *types[0])
        return TupleNode(self, spelling.inputs, (*attrs, spelling), types)

    def decomposed(self, node: Node) -> Node:
        """An equal node that is made of other primitives. Several results come as a `pack`."""
        if node.attrs and isinstance(spelling := node.attrs[-1], Graph):
            made = spelling.applied(node.inputs)
            return pack(*made) if isinstance(node, TupleNode) else made[0]
        with as_origin(node.origin):
            decomposed = self._decomposition(node.inputs, *node.attrs)
            return pack(*decomposed) if isinstance(node, TupleNode) else decomposed

    def rebuilt(self, node: Node) -> Node:
        return self.decomposed(node)

    def batched(self, node: Node, batch: Batch) -> Node:
        stacked = [batch.stacked(each) for each in results(self.decomposed(node))]
        return pack(*stacked) if isinstance(node, TupleNode) else stacked[0]


@remembered
def _result_types(
    decomposition: Decomposition, operands: tuple[TensorType, ...], attrs: tuple[Hashable, ...]
) -> TensorType | tuple[TensorType, ...]:
    made = decomposition([placeholder(*each) for each in operands], *attrs)
    return made.type if isinstance(made, Node) else tuple(each.type for each in made)


def composite(name: str) -> Callable[[Decomposition], Composite]:
    """Makes a composite of a decomposition, which must go by its operands' types and its attributes alone."""
    return functools.partial(Composite, name)
