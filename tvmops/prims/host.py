"""Primitives that NumPy computes between two kernels, because they are algorithms and not tensor expressions."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..ir.graph import Batch, Kind, Node, Prim, TensorType, TupleNode
from .tuples import results

__all__ = ["HostPrim"]


class HostPrim(Prim):
    """A subclass has `result_types`, `compute`, and where it is defined, `cotangents`.

    It treats leading axes, which all its operands have alike, as a batch. So its options count axes from the end.
    A node's attributes are the options, the operands' dtypes and the results' dtypes: once complex tensors have
    become pairs of real ones, those still say how NumPy is to read the memory.
    """

    kind = Kind.HOST

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        """The type rule. It raises for operands that will not do."""
        raise NotImplementedError

    def compute(self, operands: Sequence[np.ndarray[Any, Any]], *options: Any) -> Sequence[Any]:
        """An array for each result. The operands are read-only, and no result may be a view of one."""
        raise NotImplementedError

    def cotangents(
        self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Sequence[Node | None], *options: Any
    ) -> Sequence[Node | None]:
        """The cotangent of each operand, from those of the results. None stands for zero."""
        raise TypeError(f"{self.name} has no gradient. Pass its operands through `ops.stop_gradient`.")

    def __call__(self, operands: Sequence[Node], *options: Hashable) -> Any:
        """The results, as a sequence."""
        return results(self._node(operands, options))

    def _node(self, operands: Sequence[Node], options: tuple[Hashable, ...]) -> TupleNode:
        types = self.result_types([x.type for x in operands], *options)
        attrs = options, tuple(x.dtype for x in operands), tuple(each.dtype for each in types)
        return TupleNode(self, tuple(operands), attrs, types)

    def rebuilt(self, node: Node) -> Node:
        is_packed = tuple(x.dtype for x in node.inputs) != node.attrs[1]
        again = node if is_packed else self._node(node.inputs, node.attrs[0])
        return node if any(dtype.is_complex for dtype in node.attrs[2]) else again

    def gradients_of_several(
        self, node: TupleNode, cotangents: Sequence[Node | None], wanted: Sequence[bool]
    ) -> Sequence[Node | None]:
        return self.cotangents(node.inputs, results(node), cotangents, *node.attrs[0])

    def batched(self, node: Node, batch: Batch) -> Node:
        return self._node([batch.stacked(x) for x in node.inputs], node.attrs[0])
