"""Primitives that NumPy computes between two kernels, because they are algorithms and not tensor expressions."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..ir import dtypes
from ..ir.graph import Batch, Kind, Node, Prim, TensorType, TupleNode, building
from .elementwise import select
from .reduce import reduce_sum
from .tuples import results
from .views import reshape

__all__ = ["HostPrim", "packed_type", "verified"]

Array = np.ndarray[Any, Any]
Cotangents = Sequence[Node | None]


def packed_type(of: TensorType) -> TensorType:
    """How a tensor lies in memory: a complex one as a real one with a last axis of 2."""
    return TensorType((*of.shape, 2), dtypes.part_of(of.dtype)) if of.dtype.is_complex else of


class HostPrim(Prim):
    """A subclass has `result_types`, `compute`, and where it is defined, `cotangents`.

    It treats leading axes, which all its operands have alike, as a batch. So its options count axes from the end.
    A node's attributes are the options and the operands' dtypes, which still say how NumPy is to read the memory
    once complex tensors are packed.
    """

    kind = Kind.HOST
    cure = ""  # if some values make it raise LinAlgError, what to do about them
    starts_early = False  # whether it goes on beside the kernels that follow, and so should run as soon as it can
    is_storable = True  # in an exported model

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        """The type rule. It raises for operands that will not do."""
        raise NotImplementedError

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        """A new array for each result. The operands are read-only."""
        raise NotImplementedError

    def cotangents(
        self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Cotangents, *options: Any
    ) -> Cotangents:
        """The cotangent of each operand, from those of the results. None stands for zero."""
        raise TypeError(f"{self.name} has no gradient. Pass its operands through `ops.stop_gradient`.")

    def __call__(self, operands: Sequence[Node], *options: Hashable) -> Any:
        """The results, as a sequence."""
        made = results(self._node(operands, options))
        if self.cure:
            building.may_raise(made[0])
        return made

    def _node(self, operands: Sequence[Node], options: tuple[Hashable, ...]) -> TupleNode:
        types = self.result_types([x.type for x in operands], *options)
        return TupleNode(self, tuple(operands), (options, tuple(x.dtype for x in operands)), types)

    def signature(self, node: Node) -> tuple[Sequence[TensorType], Sequence[TensorType]]:
        """The types of the operands and of the results as NumPy sees them, whether or not `node` is packed."""
        options, declared = node.attrs
        operands = [
            x.type if x.dtype is dtype else TensorType(x.shape[:-1], dtype) for x, dtype in zip(node.inputs, declared)
        ]
        return operands, self.result_types(operands, *options)

    def rebuilt(self, node: Node) -> Node:
        pairs = zip(results(node), self.signature(node)[1], strict=True)
        types = (wanted if made.dtype.is_complex else packed_type(wanted) for made, wanted in pairs)
        return TupleNode(self, node.inputs, node.attrs, types)

    def gradients_of_several(self, node: TupleNode, cotangents: Cotangents, wanted: Sequence[bool]) -> Cotangents:
        return self.cotangents(node.inputs, results(node), cotangents, *node.attrs[0])

    def batched(self, node: Node, batch: Batch) -> Node:
        return self._node([batch.stacked(x) for x in node.inputs], node.attrs[0])


class _Refusal(HostPrim):
    """Raises with the message that is its option, if its operand is true."""

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        return operands

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        if operands[0].any():
            raise ValueError(*options)
        return operands


_refusal = _Refusal("refusal")


def verified(x: Node, holds: Node, message: str) -> Node:
    """`x`, but a plan that computes it raises ValueError unless all of `holds` is true. It costs a host step."""
    (fails,) = _refusal([reshape(reduce_sum(~holds, range(holds.ndim)), ())], message)
    building.may_raise(fails)
    return select(fails, 0, x)
