"""Exchanges between the ranks of a job. Each op's first argument is the job's token, which it passes on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import prims
from .._mpi import REDUCTIONS, Ranks
from ..ir import dtypes
from ..ir.graph import Node
from .checks import require_choice, require_least_rank
from .shape import replace_axes
from .state import write

_BUCKET_BYTES = 1 << 21


def _sendable(x: Node) -> Node:
    """MPI has no halves, and does no arithmetic on Bools."""
    return prims.cast(x, dtypes.float32 if x.dtype.is_half else dtypes.int32 if x.dtype is dtypes.bool_ else x.dtype)


def _exchanged(prim: prims.Collective, token: Node, x: Node, ranks: Ranks, *options: Any) -> Node:
    following, result = prim([token, _sendable(x)], ranks, *options)
    write(token, following)
    return result


def _reduced(prim: prims.Collective, token: Node, x: Node, ranks: Ranks, op: str) -> Node:
    require_choice("op", op, REDUCTIONS)
    total = _exchanged(prim, token, x, ranks, "sum" if op == "avg" else op)
    return prims.cast(total / len(ranks) if op == "avg" else total, x.dtype)


def all_reduce(token: Node, x: Node, ranks: Ranks, op: str) -> Node:
    return _reduced(prims.all_reduce, token, x, ranks, op)


def all_gather(token: Node, x: Node, ranks: Ranks) -> Node:
    stacked = prims.cast(_exchanged(prims.all_gather, token, x, ranks), x.dtype)
    return replace_axes(stacked, 0, 2, [len(ranks) * x.shape[0]]) if x.ndim else stacked


def reduce_scatter(token: Node, x: Node, ranks: Ranks, op: str) -> Node:
    require_least_rank("input_x", x, 1)
    if x.shape[0] % len(ranks):
        raise ValueError(f"{x.shape[0]} rows do not divide among {len(ranks)} ranks. Pass a multiple.")
    return _reduced(
        prims.reduce_scatter, token, replace_axes(x, 0, 1, [len(ranks), x.shape[0] // len(ranks)]), ranks, op
    )


def broadcast(token: Node, x: Node, ranks: Ranks, root_rank: int) -> Node:
    require_choice("root_rank", root_rank, range(len(ranks)))
    return prims.cast(_exchanged(prims.broadcast_from, token, x, ranks, root_rank), x.dtype)


def _buckets(tensors: Sequence[Node]) -> list[list[int]]:
    """From the last on, which is the order in which a backward pass gives a network's gradients."""
    buckets: list[list[int]] = []
    filling, filled = dict[dtypes.DType, list[int]](), dict[dtypes.DType, int]()
    for at, x in reversed(list(enumerate(tensors))):
        if filled.get(x.dtype, _BUCKET_BYTES) >= _BUCKET_BYTES:
            filling[x.dtype], filled[x.dtype] = [], 0
            buckets.append(filling[x.dtype])
        filling[x.dtype].append(at)
        filled[x.dtype] += x.nbytes
    return buckets


def sum_in_buckets(token: Node, tensors: Sequence[Node], ranks: Ranks, divisor: int) -> tuple[Node, ...]:
    """Each tensor's sum over the ranks, over `divisor`. A bucket leaves as soon as it is computed."""
    sent, latest, tickets, sums = [_sendable(prims.stop_gradient(x)) for x in tensors], token, [], {}
    for bucket in (buckets := _buckets(sent)):
        (latest,) = prims.start_sum([latest, *(sent[at] for at in bucket)], ranks)
        tickets.append(latest)
    for bucket, ticket in zip(buckets, tickets):
        latest, total = prims.finish_sum([latest, ticket], sum(sent[at].size for at in bucket), sent[bucket[0]].dtype)
        start = 0
        for at in bucket:
            part = prims.reshape(
                prims.slice_axis(total, 0, range(start, start := start + sent[at].size)), sent[at].shape
            )
            sums[at] = prims.cast(part if divisor == 1 else part / divisor, tensors[at].dtype)
    write(token, latest)
    return tuple(sums[at] for at in range(len(tensors)))
