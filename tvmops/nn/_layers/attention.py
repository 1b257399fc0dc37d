"""Attention."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ... import ops, prims
from ..._errors import explaining
from ...frontend.calls.eager import op
from ...frontend.cells.cell import Cell
from ...frontend.tensors.tensor import Tensor
from ...ir.dtypes import bool_, float32
from ...ir.graph import Node
from ...library.checks import require_probability
from ...library.composites import attention as composite
from ._settings import require_counts, weight
from .linear import Dense

__all__ = ["MultiheadAttention"]


def _scale_and_masks(query: Node, masks: Sequence[Node]) -> tuple[float, composite.Masks]:
    roles = [(composite.HIDE, x) if x.dtype is bool_ else (composite.ADD, prims.cast(x, query.dtype)) for x in masks]
    return 1 / math.sqrt(query.shape[-1]), roles


def attend(query: Node, key: Node, value: Node, masks: Sequence[Node], need_weights: bool) -> tuple[Node, Node | None]:
    mixed, weights = composite.attention(query, key, value, *_scale_and_masks(query, masks))
    return mixed, weights if need_weights else None


def weigh(query: Node, key: Node, masks: Sequence[Node]) -> Node:
    return composite.attention_weights(query, key, *_scale_and_masks(query, masks))


_attention, _attention_weights = op(attend, "Attention"), op(weigh, "Attention")


class MultiheadAttention(Cell):
    """Scaled dot-product attention with `num_heads` heads, between projections of its inputs.

    Inputs are (length, batch, features), with `batch_first` (batch, length, features), or (length, features).
    `add_bias_kv` and `add_zero_attn` each append a key and a value: learnt ones, and zeros.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        has_bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        dtype: Any = float32,
    ) -> None:
        super().__init__()
        self.kdim, self.vdim = (embed_dim if size is None else size for size in (kdim, vdim))
        with explaining(self.cls_name):
            require_counts(embed_dim=embed_dim, num_heads=num_heads, kdim=self.kdim, vdim=self.vdim)
            require_probability("dropout", dropout)
            if embed_dim % num_heads:
                raise ValueError(f"{embed_dim} features do not make {num_heads} heads. Pass a divisor.")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.dropout, self.add_zero_attn, self.batch_first = dropout, add_zero_attn, batch_first
        is_packed = self.kdim == self.vdim == embed_dim
        self.in_proj_weight = weight("xavier_uniform", (3 * embed_dim, embed_dim), dtype) if is_packed else None
        self.q_proj_weight, self.k_proj_weight, self.v_proj_weight = (
            None if is_packed else weight("xavier_uniform", (embed_dim, size), dtype)
            for size in (embed_dim, self.kdim, self.vdim)
        )
        self.in_proj_bias = weight("zeros", 3 * embed_dim, dtype) if has_bias else None
        self.out_proj = Dense(embed_dim, embed_dim, has_bias=has_bias, dtype=dtype)
        self.bias_k, self.bias_v = (
            weight("xavier_normal", (1, 1, embed_dim), dtype) if add_bias_kv else None for _ in range(2)
        )

    def construct(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
    ) -> tuple[Tensor, ...]:
        """The result, and with `need_weights` the attention. A Bool mask hides keys; a float one adds to the scores.

        A query from which every key is hidden attends to nothing.
        """
        with explaining(self.cls_name):
            if not query.ndim == key.ndim == value.ndim in (2, 3) or key.shape[:-1] != value.shape[:-1]:
                raise ValueError(
                    f"got shapes {query.shape}, {key.shape} and {value.shape}. "
                    "Pass 2 or 3 axes each, and one value for each key."
                )
            queries, keys, values = (self._heads(x, part) for part, x in enumerate((query, key, value)))
            masks = self._masks(queries, keys, attn_mask, key_padding_mask)
            if self.training and self.dropout:
                attention = ops.dropout(_attention_weights(queries, keys, masks), self.dropout, True)
                mixed = ops.matmul(attention, values)
            else:
                mixed, attention = _attention(queries, keys, values, masks, need_weights)
        order = (0, 2, 1, 3) if self.batch_first or query.ndim == 2 else (2, 0, 1, 3)
        result = self.out_proj(mixed.transpose(order).reshape(query.shape))
        if not need_weights:
            return (result,)
        attention = attention.mean(1) if average_attn_weights else attention
        return result, attention if query.ndim == 3 else attention[0]

    def _heads(self, x: Tensor, part: int) -> Tensor:
        """Projects the query, key or value to (batch, head, length, feature)."""
        rows = slice(part * self.embed_dim, (part + 1) * self.embed_dim)
        own = self.q_proj_weight, self.k_proj_weight, self.v_proj_weight
        matrix = own[part] if self.in_proj_weight is None else self.in_proj_weight[rows]
        x = ops.dense(x, matrix, None if self.in_proj_bias is None else self.in_proj_bias[rows])
        x = x[None] if x.ndim == 2 else x if self.batch_first else x.transpose(1, 0, 2)
        if (learnt := (None, self.bias_k, self.bias_v)[part]) is not None:
            x = ops.concat([x, ops.broadcast_to(learnt.astype(x.dtype), (len(x), 1, self.embed_dim))], 1)
        if part and self.add_zero_attn:
            x = ops.concat([x, ops.zeros((len(x), 1, self.embed_dim), x.dtype)], 1)
        return x.reshape(*x.shape[:2], self.num_heads, self.head_dim).transpose(0, 2, 1, 3)

    def _masks(
        self, queries: Tensor, keys: Tensor, attn_mask: Tensor | None, key_padding_mask: Tensor | None
    ) -> list[Tensor]:
        """Those that are given, shaped to broadcast to the scores."""
        (batch, heads, targets, _), masks = queries.shape, []
        added = (self.bias_k is not None) + bool(self.add_zero_attn)
        given = keys.shape[2] - added
        for name, mask, shapes in (
            (
                "attn_mask",
                attn_mask,
                {(targets, given): (1, 1, targets), (batch * heads, targets, given): (batch, heads, targets)},
            ),
            ("key_padding_mask", key_padding_mask, {(batch, given): (batch, 1, 1), (given,): (1, 1, 1)}),
        ):
            if mask is None:
                continue
            if mask.shape not in shapes or mask.dtype.is_integer:
                wanted = " or ".join(map(str, shapes))
                raise ValueError(
                    f"`{name}` is {mask.dtype} of shape {mask.shape}. Pass Bools or floats of shape {wanted}."
                )
            lead = shapes[mask.shape]
            mask = mask.reshape(*lead, given)
            if added:
                mask = ops.concat([mask, ops.zeros((*lead, added), mask.dtype)], -1)
            masks.append(mask)
        return masks
