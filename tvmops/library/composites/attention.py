"""Scaled dot-product attention."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ... import prims
from ...ir.graph import Batch, Node
from ..classify import isnan
from .softmax import Exponentials, exponentials, softmax, widened

# What a mask does: a float one is added to the scores, and a Bool one says which keys to hide or to keep.
ADD, HIDE, KEEP = "add", "hide", "keep"
Masks = Sequence[tuple[str, Node]]
_LONG = 1 << 18  # scores in one head
_LONG_RATIO = 4


class Sizes(NamedTuple):
    """Those of one head."""

    rows: int
    keys: int
    depth: int
    columns: int

    @property
    def is_long(self) -> bool:
        """Whether the scores so outweigh the operands that they are better computed again than stored."""
        operands = (self.rows + self.keys) * max(self.depth, self.columns)
        return self.rows * self.keys > max(_LONG, _LONG_RATIO * operands)


def sizes_of(query: Node, value: Node) -> Sizes:
    return Sizes(query.shape[-2], value.shape[-2], query.shape[-1], value.shape[-1])


def attention(query: Node, key: Node, value: Node, scale: float, masks: Masks = ()) -> tuple[Node, Node]:
    """The result (..., L, V) and the weights (..., L, S), for shapes (..., L, E), (..., S, E) and (..., S, V).

    A query from which the masks hide every key attends to nothing, and gets zeros.
    """
    mixed, weights, *_ = _attention(query, key, value, scale, masks, has_totals=sizes_of(query, value).is_long)
    return mixed, weights


def attention_and_log_totals(query: Node, key: Node, value: Node, scale: float, masks: Masks) -> tuple[Node, Node]:
    """The result, and the logarithm of each softmax's denominator (..., L, 1), which is 0 if every key is hidden."""
    mixed, _, shift, total = _attention(query, key, value, scale, masks, has_totals=True)
    return mixed, prims.select(prims.equal(total, 0), 0, shift + prims.log(total))


def _attention(query: Node, key: Node, value: Node, scale: float, masks: Masks, has_totals: bool) -> tuple[Node, ...]:
    settings = Attributes(scale, True, tuple(role for role, _ in masks), bool(masks), has_totals=has_totals)
    return ATTENTION((query, key, value, *(mask for _, mask in masks)), *settings)


def attention_weights(query: Node, key: Node, scale: float, masks: Masks = ()) -> Node:
    """The weights alone, for a caller that changes them before they mix the values."""
    scores = masked(prims.matmul(query, key, transpose_b=True) * scale, masks)
    return softmax(scores, [scores.ndim - 1], bool(masks))


def masked(scores: Node, masks: Masks, hidden: float = -math.inf) -> Node:
    """A key that a Bool mask hides gets the score `hidden`."""
    for role, mask in masks:
        if role == ADD:
            scores = scores + prims.cast(mask, scores.dtype)
        else:
            scores = prims.select(mask, hidden, scores) if role == HIDE else prims.select(mask, scores, hidden)
    return scores


class Attributes(NamedTuple):
    """Those of an `ATTENTION` node."""

    scale: float
    keys_are_rows: bool
    roles: tuple[str, ...]
    allows_empty: bool
    hidden: float = -math.inf
    has_totals: bool = False
    zeroes_nans: bool = False  # among the weights, as exported models do for rows that are wholly masked

    def scores(self, query: Node, key: Node, value: Node, *masks: Node) -> Node:
        products = prims.cast(prims.matmul(query, key, transpose_b=self.keys_are_rows), value.dtype)
        return masked(products * self.scale, [*zip(self.roles, masks)], self.hidden)

    def guarded(self, weights: Node) -> Node:
        return prims.select(isnan(weights), 0, weights) if self.zeroes_nans else weights

    def exponentials(self, operands: Sequence[Node]) -> Exponentials:
        """Halves do not round on the way to these."""
        scores = self.scores(*map(widened, operands))
        return exponentials(scores, [scores.ndim - 1], self.allows_empty)


class _Attention(prims.Composite):
    def batched(self, node: Node, batch: Batch) -> Node:
        """The examples are one more batch axis, so it stays an attention. Every result follows the queries."""
        rank, (query, *others) = max(x.ndim for x in node.inputs), node.inputs
        queries = prims.reshape(batch.stacked(query), (batch.size, *[1] * (rank - query.ndim), *query.shape))
        made = self([queries, *(batch.aligned(x, rank) for x in others)], *node.attrs)
        return prims.pack(*(prims.reshape(x, (batch.size, *one.shape)) for x, one in zip(made, prims.results(node))))


def _decomposed(operands: Sequence[Node], *attrs: object) -> tuple[Node, ...]:
    """The result and the weights, in the dtype of the values. In NumPy code that can be wider than the others'.

    One that `has_totals` also gives what each row's softmax subtracts, and what it divides by. Its gradient computes
    the weights again from those two, so that nothing as large as the scores has to last until then.
    """
    settings, value = Attributes(*attrs), operands[2]  # type: ignore[arg-type]
    if not settings.has_totals:
        scores = settings.scores(*operands)
        weights = settings.guarded(softmax(scores, [scores.ndim - 1], settings.allows_empty))
        return prims.matmul(weights, value), weights
    parts = settings.exponentials(operands)
    mixed = prims.cast(prims.matmul(parts.softmax, widened(value)), value.dtype)
    mixed = prims.custom_gradient(mixed, operands, lambda dy, _: _gradients(operands, settings, widened(dy)))
    return mixed, prims.cast(parts.softmax, value.dtype), parts.shift, parts.total


ATTENTION = _Attention("attention", _decomposed)


def _gradients(operands: Sequence[Node], settings: Attributes, dy: Node) -> list[Node | None]:
    query, key, value, *masks = wide = [widened(x) for x in operands]
    mixed, _, shift, total = ATTENTION(operands, *settings)  # this merges with the node that is being differentiated
    share = 1 / (prims.select(prims.equal(total, 0), 1, total) if settings.allows_empty else total)
    weights = prims.exp_nonpositive(settings.scores(*wide) - shift) * share
    drift = prims.reduce_sum(dy * widened(mixed), [dy.ndim - 1])
    dscores, dmasks = weights * (prims.matmul(dy, value, transpose_b=True) - drift), list[Node | None]()
    for role, mask in reversed([*zip(settings.roles, masks)]):
        dmasks.insert(0, dscores if role == ADD else None)
        dscores = dscores if role == ADD else masked(dscores, [(role, mask)], hidden=0)
    dscores = dscores * settings.scale
    dkey, dvalue = (prims.matmul(a, b, transpose_a=True) for a, b in ((dscores, query), (weights, dy)))
    found = prims.matmul(dscores, key), dkey, dvalue, *dmasks
    return [None if part is None else prims.cast(part, x.dtype) for part, x in zip(found, operands)]
