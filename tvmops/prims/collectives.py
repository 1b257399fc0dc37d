"""Exchanges between the ranks of a job, as host steps.

Each takes a token first and gives one first. Passing those on keeps them in the plan, in one order on every rank.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _mpi
from ..ir.graph import Batch, Node, TensorType
from .elementwise import equal, select
from .host import Array, Cotangents, HostPrim

__all__ = ["Collective", "all_gather", "all_reduce", "broadcast_from", "finish_sum", "reduce_scatter", "start_sum"]


class Collective(HostPrim):
    """Its first option is the ranks that take part."""

    is_storable = False

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        return operands

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        return operands[0], getattr(_mpi.current(), self.name.removesuffix("_from"))(
            options[0], operands[1], *options[1:]
        )

    def batched(self, node: Node, batch: Batch) -> Node:
        raise TypeError("a collective cannot be mapped. Call it on the whole batch, outside `vmap`.")


class _AllReduce(Collective):
    def cotangents(
        self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Any, *options: Any
    ) -> Cotangents:
        (_, x), (token, y), (ranks, reduction) = operands, outputs, options
        total = self([token, cotangents[1] * y if reduction == "prod" else cotangents[1]], ranks, "sum")[1]
        if reduction == "sum":
            return None, total
        return None, total / x if reduction == "prod" else select(equal(x, y), total, 0)


class _AllGather(Collective):
    """Gives a new first axis, along the ranks."""

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        return operands[0], TensorType((len(options[0]), *operands[1].shape), operands[1].dtype)

    def cotangents(
        self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Any, *options: Any
    ) -> Cotangents:
        return None, reduce_scatter([outputs[0], cotangents[1]], options[0], "sum")[1]


class _ReduceScatter(Collective):
    """Takes a first axis along the ranks."""

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        return operands[0], TensorType(operands[1].shape[1:], operands[1].dtype)

    def cotangents(
        self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Any, *options: Any
    ) -> Cotangents:
        (_, x), (ranks, reduction) = operands, options
        token, spread = all_gather([outputs[0], cotangents[1]], ranks)
        if reduction == "sum":
            return None, spread
        y = all_gather([token, outputs[1]], ranks)[1]
        return None, spread * y / x if reduction == "prod" else select(equal(x, y), spread, 0)


class _Broadcast(Collective):
    def cotangents(
        self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Any, *options: Any
    ) -> Cotangents:
        ranks, root = options
        return None, all_reduce([outputs[0], cotangents[1]], ranks, "sum")[1] * int(ranks[root] == _mpi.current().rank)


class _StartSum(Collective):
    """Sends its operands off as one vector. The token that it gives is also the ticket for their sum."""

    starts_early = True

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        return operands[:1]

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        return [_mpi.current().start_sum(options[0], np.concatenate(operands[1:], None))]


class _FinishSum(Collective):
    """Takes a ticket. Its options are the vector's size and dtype."""

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        return operands[0], TensorType(options[:1], options[1])

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        return operands[0], _mpi.current().finished_sum(int(operands[1]))


all_reduce, all_gather = _AllReduce("all_reduce"), _AllGather("all_gather")
reduce_scatter, broadcast_from = _ReduceScatter("reduce_scatter"), _Broadcast("broadcast_from")
start_sum, finish_sum = _StartSum("start_sum"), _FinishSum("finish_sum")
