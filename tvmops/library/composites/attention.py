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
    return _weights(prims.matmul(query, key, transpose_b=True) * scale, masks, bool(masks))


def masked(scores: Node, masks: Masks) -> Node:
    for role, mask in masks:
        if role == ADD:
            scores = scores + mask
        else:
            scores = prims.select(mask, -math.inf, scores) if role == HIDE else prims.select(mask, scores, -math.inf)
    return scores


def _weights(scores: Node, masks: Masks, allows_empty: bool) -> Node:
    scores = masked(scores, masks)
    return softmax(scores, [scores.ndim - 1], allows_empty)


@prims.composite("attention")
def ATTENTION(
    operands: Sequence[Node], scale: float, keys_are_rows: bool, roles: tuple[str, ...], allows_empty: bool
) -> tuple[Node, Node]:
    query, key, value, *masks = operands
    weights = _weights(prims.matmul(query, key, transpose_b=keys_are_rows) * scale, [*zip(roles, masks)], allows_empty)
    return prims.matmul(weights, value), weights
