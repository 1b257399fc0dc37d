"""The fused kernels that networks spend their time in."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..case import Case, Suite, normal

# Operations per element, counting exp and tanh as the polynomials that evaluate them.
_SOFTMAX_FLOPS = 24
_GELU_FLOPS = 30


def chain(xp: Any, x: Any, y: Any) -> Any:
    rectified = xp.relu((x - y) * x)
    total = rectified + rectified * rectified
    doubled = total + total
    return doubled + doubled


def softmax(xp: Any, x: Any) -> Any:
    return xp.softmax(x, -1)


def add_layer_norm(xp: Any, x: Any, residual: Any, scale: Any, bias: Any) -> Any:
    return xp.layer_norm(x + residual, scale, bias)


def bias_gelu(xp: Any, x: Any, bias: Any) -> Any:
    return xp.gelu(x + bias)


def adamw(xp: Any, weight: Any, gradient: Any, mean: Any, square: Any) -> Any:
    mean = 0.9 * mean + 0.1 * gradient
    square = 0.999 * square + 0.001 * (gradient * gradient)
    return weight - 1e-3 * (mean / (xp.sqrt(square) + 1e-6) + 0.01 * weight), mean, square


def _adamw_inputs() -> list[np.ndarray]:
    *others, root = normal(*[(2048, 2048)] * 4)()
    return [*others, root * root]


def _labelled_logits() -> list[np.ndarray]:
    labels = np.random.default_rng(0).integers(1000, size=4096)
    return [*normal((4096, 1000))(), np.eye(1000, dtype=np.float32)[labels]]


def _mlp(xp: Any, x: Any, first: Any, bias: Any, second: Any) -> Any:
    return xp.matmul(xp.gelu(xp.dense(x, first, bias)), second)


def _mlp_inputs() -> list[np.ndarray]:
    x, first, bias, second = normal((512, 768), (768, 3072), (3072,), (3072, 768))()
    return [x, first / math.sqrt(768), bias, second / math.sqrt(3072)]


def _attention(xp: Any, queries: Any, keys: Any, values: Any) -> Any:
    return xp.matmul(xp.softmax(xp.matmul(queries, keys, transpose_y=True) / 8, -1), values)


def _row(name: str, formula: Any, shapes: list[tuple[int, ...]], flops: int, inputs: Any = None) -> Case:
    """A row that makes `flops` operations for each element of its first input."""
    elements = math.prod(shapes[0])
    return Case(
        f"{name} {'x'.join(map(str, shapes[0]))}",
        inputs or normal(*shapes),
        formula,
        flops=flops * elements,
        memory_bound=elements > 1 << 20,
    )


SUITE = Suite(
    "Kernels",
    [
        *(_row("chain", chain, [shape] * 2, 7) for shape in [(2, 3, 4, 3), (256, 256), (4096, 4096)]),
        _row("broadcast Sub", lambda xp, x, y: x - y, [(32, 16, 64, 64), (32, 1, 64, 64)], 1),
        _row("MaximumGrad", lambda xp, *inputs: xp.maximum_grad(*inputs), [(4096, 1024), (1024,), (4096, 1024)], 4),
        *(_row("softmax", softmax, [shape], _SOFTMAX_FLOPS) for shape in [(4, 32, 48), (4096, 1024)]),
        _row("add, LayerNorm", add_layer_norm, [(4096, 768), (4096, 768), (768,), (768,)], 8),
        _row("bias, GELU", bias_gelu, [(4096, 3072), (3072,)], _GELU_FLOPS),
        _row("AdamW", adamw, [(2048, 2048)], 14, _adamw_inputs),
        _row(
            "cross-entropy, gradient",
            lambda xp, *inputs: xp.cross_entropy(*inputs),
            [(4096, 1000)],
            _SOFTMAX_FLOPS + 4,
            _labelled_logits,
        ),
        _row("mean, variance on axis 0", lambda xp, x: xp.moments(x, (0,)), [(8192, 1024)], 4),
        Case("MLP 512x768x3072x768", _mlp_inputs, _mlp, flops=4 * 512 * 768 * 3072),
        Case("attention 48x256x64", normal(*[(48, 256, 64)] * 3), _attention, flops=48 * 256 * 256 * (4 * 64 + 25)),
    ],
    mean_target=2.5,
    tuned_allocator_target=1.25,
    seconds=0.25,
    order=0,
)
