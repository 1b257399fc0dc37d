"""Scaled dot-product attention."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ... import prims
from ...ir.graph import Node
from .softmax import softmax

# What a mask does: a float one is added to the scores, and a Bool one says which keys to hide or to keep.
ADD, HIDE, KEEP = "add", "hide", "keep"
Masks = Sequence[tuple[str, Node]]


def attention(query: Node, key: Node, value: Node, scale: float, masks: Masks = ()) -> tuple[Node, Node]:
    """The result (..., L, V) and the weights (..., L, S), for shapes (..., L, E), (..., S, E) and (..., S, V).

    A query from which the masks hide every key attends to nothing, and gets zeros.
    """
    operands = query, key, value, *(mask for _, mask in masks)
    return ATTENTION(operands, scale, True, tuple(role for role, _ in masks), bool(masks))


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


@prims.composite("attention")
def ATTENTION(
    operands: Sequence[Node],
    scale: float,
    keys_are_rows: bool,
    roles: tuple[str, ...],
    allows_empty: bool,
    hidden: float = -math.inf,
) -> tuple[Node, Node]:
    """The results have the dtype of the values. In NumPy code that can be wider than that of the queries and keys."""
    query, key, value, *masks = operands
    scores = prims.cast(prims.matmul(query, key, transpose_b=keys_are_rows), value.dtype) * scale
    scores = masked(scores, [*zip(roles, masks)], hidden)
    weights = softmax(scores, [scores.ndim - 1], allows_empty)
    return prims.matmul(weights, value), weights
