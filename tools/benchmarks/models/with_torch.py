"""The models in PyTorch, with its fused operators wherever it has one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.nn import functional

from .with_numpy import Weights

Function = Callable[..., Any]


def digits_step(weights: Weights, compiler: Callable[[Function], Function] = lambda function: function) -> Function:
    """A function of images and labels that takes one step of Adam, and returns the loss."""
    own = {name: torch.tensor(array, requires_grad=True) for name, array in weights.items()}
    statistics = {n: (torch.zeros(width), torch.ones(width)) for n, width in ((1, 32), (2, 64))}
    optimizer = torch.optim.Adam(own.values(), 1e-3, fused=True)

    @compiler
    def loss_of(x: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        for n in (1, 2):
            x = functional.conv2d(x, own[f"conv{n}.weight"], padding=1)
            x = functional.batch_norm(x, *statistics[n], own[f"norm{n}.gamma"], own[f"norm{n}.beta"], True).relu()
        x = _dense(own, "hidden", functional.max_pool2d(x, 2).flatten(1)).relu()
        return functional.cross_entropy(_dense(own, "head", x), labels.long())

    def step(images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        optimizer.zero_grad()
        loss = loss_of(images, labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def _dense(own: Mapping[str, torch.Tensor], name: str, x: torch.Tensor) -> torch.Tensor:
    return functional.linear(x, own[f"{name}.weight"], own[f"{name}.bias"])


def minilm(config: Mapping[str, Any], weights: Weights) -> Function:
    """A function of tokens and their mask that returns the embeddings."""
    own = {name: torch.tensor(array) for name, array in weights.items()}

    def norm(name: str, x: torch.Tensor) -> torch.Tensor:
        return functional.layer_norm(
            x, x.shape[-1:], own[f"{name}.gamma"], own[f"{name}.beta"], config["layer_norm_eps"]
        )

    def embed(tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        x = functional.embedding(tokens, own["words.embedding_table"])
        x, visible = norm("norm", x + own["token_types"][0] + own["positions"][: x.shape[1]]), mask[:, None, None] > 0
        for number in range(config["num_hidden_layers"]):
            layer = f"layers.{number}"
            heads = [
                _dense(own, f"{layer}.{name}", x).unflatten(2, (config["num_attention_heads"], -1)).transpose(1, 2)
                for name in ("query", "key", "value")
            ]
            mixed = functional.scaled_dot_product_attention(*heads, visible).transpose(1, 2).flatten(2)
            x = norm(f"{layer}.attention_norm", x + _dense(own, f"{layer}.merge", mixed))
            inner = functional.gelu(_dense(own, f"{layer}.expand", x))
            x = norm(f"{layer}.norm", x + _dense(own, f"{layer}.shrink", inner))
        return functional.normalize((x * mask[:, :, None]).sum(1))

    return embed
