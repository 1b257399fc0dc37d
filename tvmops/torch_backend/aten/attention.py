"""Scaled dot-product attention and its gradient, as torch names them on the CPU, and its fused layers."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library import activation, joining, normalization, products, reduction, shape
from ...library.composites import attention
from .table import direct, widened


class _Attention:
    """Its tensors are (batch, key heads, query heads for each, length, features), in float32 or float64."""

    def __init__(self, operands: Sequence[Node], *settings: Any) -> None:
        dropout, is_causal, mask, scale = settings
        if dropout:
            raise NotImplementedError("it has dropout")
        self._heads, self._dtype = operands[1].shape[1], widened(operands[0].dtype)
        self.query, self.key, self.value = map(self.grouped, operands)
        self.scale = 1 / math.sqrt(self.query.shape[-1]) if scale is None else scale
        self.masks: list[tuple[str, Node]] = []
        if mask is not None:
            mask = prims.reshape(mask, (1,) * (4 - mask.ndim) + mask.shape)
            self.masks.append((attention.ADD, self.grouped(mask)))
        if is_causal:
            pairs = self.query.shape[-2], self.key.shape[-2]
            self.masks.append((attention.KEEP, prims.iota(pairs, 1) <= prims.iota(pairs, 0)))

    def grouped(self, x: Node) -> Node:
        heads = min(self._heads, x.shape[1])
        return shape.unflatten(prims.cast(x, self._dtype), 1, (heads, x.shape[1] // heads))

    def scores(self) -> Node:
        return attention.masked(prims.matmul(self.query, self.key, transpose_b=True) * self.scale, self.masks)

    def attended(self) -> tuple[Node, Node]:
        return attention.attention_and_log_totals(self.query, self.key, self.value, self.scale, self.masks)


def _ungrouped(x: Node) -> Node:
    return shape.flatten(x, 1, 2)


def _forward(query: Node, key: Node, value: Node, *settings: object) -> tuple[Node, Node]:
    """Also the logarithm of each softmax's denominator, which is computed only if the gradient wants it."""
    heads = _Attention((query, key, value), *settings)
    mixed, log_total = heads.attended()
    return _ungrouped(mixed), _ungrouped(prims.reshape(log_total, log_total.shape[:-1]))


def _backward(dy: Node, query: Node, key: Node, value: Node, y: Node, log_total: Node, *settings: object) -> list[Node]:
    heads = _Attention((query, key, value), *settings)
    is_rounded = log_total.dtype is not heads.query.dtype  # torch 2.11 keeps it in float32 for float64 too
    dy, y, log_total = map(heads.grouped, (dy, y, shape.expand_dims(log_total, -1)))
    if is_rounded:
        _, log_total = heads.attended()
    weights = prims.exp_nonpositive(heads.scores() - log_total)
    drift = prims.reduce_sum(dy * y, [4])
    dscores = weights * (prims.matmul(dy, heads.value, transpose_b=True) - drift) * heads.scale
    dkey, dvalue = (
        prims.reduce_sum(prims.matmul(a, b, transpose_a=True), [2]) for a, b in ((dscores, heads.query), (weights, dy))
    )
    return list(map(_ungrouped, (prims.matmul(dscores, heads.key), dkey, dvalue)))


def _multi_head(query: Node, key: Node, value: Node, _: int, heads: int, *rest: Any) -> tuple[Node, Node | None]:
    """What `nn.MultiheadAttention` calls in inference. A mask hides keys; its kind 1 is (batch, keys)."""
    weights_in, biases_in, weight_out, bias_out, mask, wants_weights, averages, mask_kind = rest
    projections = zip((query, key, value), joining.chunk(weights_in, 3), joining.chunk(biases_in, 3))
    query, key, value = products.for_summing(
        *(shape.swapaxes(shape.unflatten(products.dense(*each), 2, (heads, -1)), 1, 2) for each in projections)
    )
    if mask is not None and mask.ndim == 2 and mask_kind == 1:
        mask = shape.unflatten(mask, 1, (1, 1, -1))
    masks = [] if mask is None else [(attention.HIDE, prims.cast(mask, dtypes.bool_))]
    mixed, weights = attention.attention(query, key, value, 1 / math.sqrt(query.shape[-1]), masks)
    y = products.dense(
        prims.cast(shape.flatten(shape.swapaxes(mixed, 1, 2), 2, 3), weight_out.dtype), weight_out, bias_out
    )
    if not wants_weights:
        return y, None
    return y, reduction.reduced(reduction.mean_over, weights, [1], keep_axes=False) if averages else weights


def _encoder_layer(x: Node, *args: Any) -> Node:
    """What `nn.TransformerEncoderLayer` calls in inference."""
    of_attention, (uses_gelu, norms_first, epsilon), norms, dense, (mask, mask_kind) = (
        args[start:end] for start, end in itertools.pairwise((0, 6, 9, 13, 17, 19))
    )

    def attend(x: Node) -> Node:
        return _multi_head(x, x, x, *of_attention, mask, False, False, mask_kind)[0]

    def feed_forward(x: Node) -> Node:
        return products.dense(
            (activation.gelu if uses_gelu else activation.relu)(products.dense(x, *dense[:2])), *dense[2:]
        )

    for block, scale, bias in zip((attend, feed_forward), norms[::2], norms[1::2]):
        norm = functools.partial(normalization.layer_norm, axes=[2], scale=scale, bias=bias, epsilon=epsilon)
        x = x + block(norm(x)[0]) if norms_first else norm(x + block(x))[0]
    return x


direct(
    {
        "_native_multi_head_attention": _multi_head,
        "_transformer_encoder_layer_fwd": _encoder_layer,
        "_scaled_dot_product_flash_attention_for_cpu": _forward,
        "_scaled_dot_product_flash_attention_for_cpu_backward": _backward,
    }
)
