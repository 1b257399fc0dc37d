"""Attention. Its rarer options run through the standard's definition."""

from __future__ import annotations

import math
from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library import joining, shape, sliding
from ...library.checks import require_float, require_rank
from ...library.composites import attention as composite
from ...library.products import for_summing
from ...library.repeating import broadcast_to
from .table import Context, op


def _by_heads(x: Node, heads: int) -> Node:
    """(batch, heads, length, size)."""
    require_rank("each of Q, K and V", x, 3, 4)
    return x if x.ndim == 4 else prims.transpose(shape.unflatten(x, 2, (heads, -1)), (0, 2, 1, 3))


def _grouped(x: Node, groups: int) -> Node:
    """With the heads that share their keys along an axis of their own."""
    return shape.unflatten(x, 1, (1, 1) if x.shape[1] == 1 else (groups, x.shape[1] // groups))


@op("Attention")
def attention(
    context: Context,
    q: Node,
    k: Node,
    v: Node,
    mask: Node | None = None,
    past_key: Node | None = None,
    past_value: Node | None = None,
    valid_lengths: Node | None = None,
    *,
    is_causal: int = 0,
    q_num_heads: int = 0,
    kv_num_heads: int = 0,
    scale: float | None = None,
    softcap: float = 0,
    softmax_precision: int = 1,
    qk_matmul_output_mode: int = 0,
) -> Any:
    if softcap or valid_lengths is not None or context.output_count > 3 or softmax_precision != 1:
        return NotImplemented
    require_float(q, k, v)
    query, key, value, seen = _by_heads(q, q_num_heads), _by_heads(k, kv_num_heads), _by_heads(v, kv_num_heads), 0
    if past_key is not None and past_value is not None:
        key, value, seen = joining.concat([past_key, key], 2), joining.concat([past_value, value], 2), past_key.shape[2]
    scores, groups = (*query.shape[:3], key.shape[2]), key.shape[1]
    operands = list(for_summing(query, prims.cast(key, q.dtype), prims.cast(value, q.dtype)))
    roles = []
    if mask is not None:
        is_bool, mask = mask.dtype is dtypes.bool_, joining.with_rank(mask, 4)
        mask = mask if is_bool else prims.cast(mask, operands[0].dtype)
        mask = sliding.padded(mask, [(0, scores[3] - mask.shape[3])], False if is_bool else -math.inf)
        broadcast_to(mask, scores)
        roles.append(composite.KEEP if is_bool else composite.ADD)
        operands.append(mask)
    if is_causal:
        roles.append(composite.KEEP)
        operands.append(prims.iota((1, 1, *scores[2:]), 3) <= prims.iota((1, 1, *scores[2:]), 2) + seen)
    if groups != scores[1]:
        operands = [_grouped(each, groups) for each in operands]
    factor = 1 / math.sqrt(query.shape[3]) if scale is None else scale
    y = composite.attention(operands[0], operands[1], operands[2], factor, [*zip(roles, operands[3:])])[0]
    y = prims.cast(shape.reshape(y, (*scores[:3], value.shape[3])), q.dtype)
    return y if q.ndim == 4 else shape.flatten(prims.transpose(y, (0, 2, 1, 3)), 2, 3), key, value
