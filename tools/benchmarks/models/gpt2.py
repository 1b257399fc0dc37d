"""GPT-2's weights under their published names, and its forward pass in NumPy as the reference."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .with_numpy import Weights

DISTILGPT2 = {
    "layer_norm_epsilon": 1e-5,
    "n_embd": 768,
    "n_head": 12,
    "n_layer": 6,
    "n_positions": 1024,
    "vocab_size": 50257,
}


def shapes(config: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    width = config["n_embd"]
    layer = {"ln_1": (width,), "attn.c_attn": (width, 3 * width), "attn.c_proj": (width, width)}
    layer |= {"ln_2": (width,), "mlp.c_fc": (width, 4 * width), "mlp.c_proj": (4 * width, width)}
    parts = {f"h.{number}.{name}": shape for number in range(config["n_layer"]) for name, shape in layer.items()}
    found = {"wte.weight": (config["vocab_size"], width), "wpe.weight": (config["n_positions"], width)}
    for name, shape in (parts | {"ln_f": (width,)}).items():
        found |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    return found


def weights(config: Mapping[str, Any]) -> dict[str, np.ndarray]:
    random, scale = np.random.default_rng(0), config["n_embd"] ** -0.5
    drawn = {name: random.standard_normal(shape, np.float32) * scale for name, shape in shapes(config).items()}
    return {name: x + 1 if x.ndim == 1 and name.endswith("weight") else x for name, x in drawn.items()}


def next_scores(config: Mapping[str, Any], weights: Weights, tokens: np.ndarray) -> np.ndarray:
    """Of the token after `tokens`, with no cache."""

    def affine(name: str, x: np.ndarray) -> np.ndarray:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def norm(name: str, x: np.ndarray) -> np.ndarray:
        standard = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + config["layer_norm_epsilon"])
        return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    x = weights["wte.weight"][tokens].astype(np.float64) + weights["wpe.weight"][: len(tokens)]
    for layer in (f"h.{number}" for number in range(config["n_layer"])):
        heads = affine(f"{layer}.attn.c_attn", norm(f"{layer}.ln_1", x)).reshape(len(x), 3, config["n_head"], -1)
        query, key, value = heads.transpose(1, 2, 0, 3)
        powers = np.tril(np.exp(query @ key.swapaxes(1, 2) / math.sqrt(key.shape[-1])))
        mixed = powers / powers.sum(2, keepdims=True) @ value
        x = x + affine(f"{layer}.attn.c_proj", mixed.swapaxes(0, 1).reshape(x.shape))
        inner = affine(f"{layer}.mlp.c_fc", norm(f"{layer}.ln_2", x))
        gate = (1 + np.tanh(math.sqrt(2 / math.pi) * (inner + 0.044715 * inner**3))) / 2
        x = x + affine(f"{layer}.mlp.c_proj", inner * gate)
    return norm("ln_f", x[-1:]) @ weights["wte.weight"].T
