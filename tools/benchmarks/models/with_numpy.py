"""Seeded weights, and the forward passes in NumPy as the reference."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Weights = Mapping[str, np.ndarray]
MINILM = {
    "hidden_size": 384,
    "intermediate_size": 1536,
    "layer_norm_eps": 1e-12,
    "max_position_embeddings": 512,
    "num_attention_heads": 12,
    "num_hidden_layers": 6,
    "type_vocab_size": 2,
    "vocab_size": 30522,
}


def _drawn(shapes: Mapping[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
    random, weights = np.random.default_rng(0), {}
    for name, shape in shapes.items():
        weights[name] = random.standard_normal(shape, np.float32)
        weights[name] *= math.prod(shape[1:]) ** -0.5 if len(shape) > 1 else 0.1
        weights[name] += name.endswith("gamma")
    return weights


def _dense_shapes(name: str, inputs: int, outputs: int) -> dict[str, tuple[int, ...]]:
    return {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}


def _norm_shapes(name: str, width: int) -> dict[str, tuple[int, ...]]:
    return {f"{name}.gamma": (width,), f"{name}.beta": (width,)}


def digits_weights() -> dict[str, np.ndarray]:
    shapes = {"conv1.weight": (32, 1, 3, 3), "conv2.weight": (64, 32, 3, 3)}
    shapes |= _norm_shapes("norm1", 32) | _norm_shapes("norm2", 64)
    return _drawn(shapes | _dense_shapes("hidden", 1024, 128) | _dense_shapes("head", 128, 10))


def minilm_weights(config: Mapping[str, Any]) -> dict[str, np.ndarray]:
    width, inner = config["hidden_size"], config["intermediate_size"]
    tables = {"words.embedding_table": "vocab_size", "positions": "max_position_embeddings"}
    shapes = {name: (config[rows], width) for name, rows in {**tables, "token_types": "type_vocab_size"}.items()}
    shapes |= _norm_shapes("norm", width)
    for layer in (f"layers.{number}" for number in range(config["num_hidden_layers"])):
        for name in ("query", "key", "value", "merge"):
            shapes |= _dense_shapes(f"{layer}.{name}", width, width)
        shapes |= _dense_shapes(f"{layer}.expand", width, inner) | _dense_shapes(f"{layer}.shrink", inner, width)
        shapes |= _norm_shapes(f"{layer}.attention_norm", width) | _norm_shapes(f"{layer}.norm", width)
    return _drawn(shapes)


def _dense(weights: Weights, name: str, x: np.ndarray) -> np.ndarray:
    return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def _norm(weights: Weights, name: str, x: np.ndarray, axes: Any, epsilon: float) -> np.ndarray:
    standard = (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)
    return standard * weights[f"{name}.gamma"] + weights[f"{name}.beta"]


def _softmax(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def digits_loss(weights: Weights, images: np.ndarray, labels: np.ndarray) -> np.ndarray:
    x = images.transpose(0, 2, 3, 1)
    for number in (1, 2):
        windows = sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))
        x = np.tensordot(windows, weights[f"conv{number}.weight"], [(3, 4, 5), (1, 2, 3)])
        x = np.maximum(_norm(weights, f"norm{number}", x, (0, 1, 2), 1e-5), 0)
    pooled = x.reshape(len(x), 4, 2, 4, 2, -1).max((2, 4)).transpose(0, 3, 1, 2).reshape(len(x), -1)
    chances = _softmax(_dense(weights, "head", np.maximum(_dense(weights, "hidden", pooled), 0)))
    return np.asarray(-np.log(chances[np.arange(len(x)), labels]).mean())


def minilm_embeddings(config: Mapping[str, Any], weights: Weights, tokens: np.ndarray, mask: np.ndarray) -> np.ndarray:
    erf, epsilon = np.vectorize(math.erf), config["layer_norm_eps"]
    x = weights["words.embedding_table"][tokens] + weights["token_types"][0] + weights["positions"][: tokens.shape[1]]
    x = _norm(weights, "norm", x, -1, epsilon)
    for layer in (f"layers.{number}" for number in range(config["num_hidden_layers"])):
        query, key, value = (
            _dense(weights, f"{layer}.{name}", x).reshape(*tokens.shape, config["num_attention_heads"], -1)
            for name in ("query", "key", "value")
        )
        scores = np.einsum("bqhd,bkhd->bhqk", query, key) / math.sqrt(key.shape[-1])
        mixed = np.einsum("bhqk,bkhd->bqhd", _softmax(np.where(mask[:, None, None] > 0, scores, -np.inf)), value)
        x = x + _dense(weights, f"{layer}.merge", mixed.reshape(x.shape))
        x = _norm(weights, f"{layer}.attention_norm", x, -1, epsilon)
        inner = _dense(weights, f"{layer}.expand", x)
        x = x + _dense(weights, f"{layer}.shrink", inner * (1 + erf(inner / math.sqrt(2))) / 2)
        x = _norm(weights, f"{layer}.norm", x, -1, epsilon)
    total = (x * mask[:, :, None]).sum(1)
    return total / np.linalg.norm(total, axis=1, keepdims=True)
