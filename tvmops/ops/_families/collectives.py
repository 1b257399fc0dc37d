"""Exchanges between the ranks of a job. Every rank of the group has to make the same ones, in the same order."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import _mpi
from ..._errors import explained, explaining
from ...frontend.calls.eager import op
from ...frontend.tensors.active import recording
from ...frontend.tensors.parameter import Parameter
from ...frontend.tensors.tensor import Tensor
from ...library import collectives as library
from ...library.checks import require_choice
from .._bind import Primitive, exported


@functools.cache
def _token() -> Parameter:
    with recording(None):
        return Parameter(np.int64(0), "collectives", requires_grad=False)


def among_ranks(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """The op, which takes a group's name in place of its ranks, and no token."""
    run = op(function, name, is_storable=False)

    def call(x: Any, group: str, *options: Any) -> Any:
        try:
            ranks = _mpi.members(group)
        except (RuntimeError, ValueError) as error:
            raise explained(error, name) from None
        return run(_token(), x, ranks, *options)

    return call


_all_reduce, _all_gather = among_ranks(library.all_reduce, "AllReduce"), among_ranks(library.all_gather, "AllGather")
_reduce_scatter = among_ranks(library.reduce_scatter, "ReduceScatter")
_broadcast = among_ranks(library.broadcast, "Broadcast")


@exported
class ReduceOp:
    """The ways to combine the ranks' tensors."""

    SUM, AVG, PROD, MAX, MIN = "sum", "avg", "prod", "max", "min"


class _Reducing(Primitive):
    def __init__(self, op: str = ReduceOp.SUM, group: str = _mpi.WORLD) -> None:
        with explaining(self.name):
            require_choice("op", op, _mpi.REDUCTIONS)
        self.op, self.group = op, group


class AllReduce(_Reducing):
    """Gives every rank the combination of all their tensors."""

    def __call__(self, input_x: Tensor) -> Tensor:
        return _all_reduce(input_x, self.group, self.op)


class ReduceScatter(_Reducing):
    """Combines the ranks' tensors, and gives each rank its share of the rows."""

    def __call__(self, input_x: Tensor) -> Tensor:
        return _reduce_scatter(input_x, self.group, self.op)


class AllGather(Primitive):
    """Gives every rank all their tensors, joined along the first axis."""

    def __init__(self, group: str = _mpi.WORLD) -> None:
        self.group = group

    def __call__(self, input_x: Tensor) -> Tensor:
        return _all_gather(input_x, self.group)


class Broadcast(Primitive):
    """Gives every rank the tuple of tensors that `root_rank` of the group has."""

    def __init__(self, root_rank: int, group: str = _mpi.WORLD) -> None:
        self.root_rank, self.group = root_rank, group

    def __call__(self, input_x: Sequence[Tensor]) -> tuple[Tensor, ...]:
        if not isinstance(input_x, tuple | list):
            raise explained(TypeError(f"got a {type(input_x).__name__}. Pass a tuple of Tensors."), self.name)
        return tuple([_broadcast(each, self.group, self.root_rank) for each in input_x])


class Barrier(AllGather):
    """Returns once every rank has called it."""

    def __call__(self) -> None:  # type: ignore[override]
        _all_gather(_token(), self.group)
