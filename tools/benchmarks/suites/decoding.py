"""One token of `examples/decode.py`, with random weights. Those are the row's inputs, so they count as its bytes."""

from __future__ import annotations

import functools

import numpy as np

from ..case import Call, Case, Suite
from ..models import gpt2

_CAPACITY = 128
_CONFIG = {**gpt2.DISTILGPT2, "n_positions": _CAPACITY}
_TOKENS = np.arange(_CAPACITY // 2) * 701


def _named(arrays: tuple[np.ndarray, ...]) -> dict[str, np.ndarray]:
    return dict(zip(gpt2.shapes(_CONFIG), arrays, strict=True))


def _with_tvmops(precision: str, *weights: np.ndarray) -> Call:
    import tvmops
    from examples import decode

    net = decode.frozen(_CONFIG, _named(weights), _CAPACITY, precision)
    _, position, _ = net(tvmops.Tensor(_TOKENS[:-1]), tvmops.Tensor(0))
    token = tvmops.Tensor(_TOKENS[-1:])
    return lambda: net(token, position)[2]


def _with_torch(*weights: np.ndarray) -> Call:
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    net, tokens = GPT2LMHeadModel(GPT2Config(**_CONFIG)).eval().requires_grad_(False), torch.tensor(_TOKENS[None])
    net.transformer.load_state_dict({name: torch.from_numpy(array) for name, array in _named(weights).items()})
    cache = net(tokens).past_key_values

    def step() -> torch.Tensor:
        cache.crop(-1)
        return net(tokens[:, -1:], past_key_values=cache).logits[0]

    return step


def _case(precision: str, tolerance: float) -> Case:
    return Case(
        f"distilgpt2, one token, {precision}",
        lambda: list(gpt2.weights(_CONFIG).values()),
        setups={"tvmops": functools.partial(_with_tvmops, precision), "torch": _with_torch},
        reference=lambda *weights: gpt2.next_scores(_CONFIG, _named(weights), _TOKENS),
        memory_bound=precision == "float32",
        tolerance=tolerance,
    )


SUITE = Suite(
    "Decoding",
    [_case("float32", 1e-3), _case("int8", 0.25)],
    peers=["torch"],
    in_turns=True,
    only_reads=True,
    seconds=1.5,
    order=4,
)
