"""The two example models, whole. The weights are random, so that nothing is downloaded."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..case import Call, Case, Suite
from ..models import with_numpy
from ..models.with_numpy import MINILM, Weights


def _case(name: str, data: Any, weights: Callable[[], Weights], ours: Any, theirs: Any, reference: Any) -> Case:
    """`ours(weights)` and `theirs(models, weights, compiler)` give the function to call on `data()`."""

    def with_tvmops(*inputs: np.ndarray) -> Call:
        import tvmops

        tvmops.set_context(mode=tvmops.GRAPH_MODE, enable_graph_kernel=True)
        return functools.partial(ours(weights()), *map(tvmops.Tensor, inputs))

    def with_torch(compiles: bool, *inputs: np.ndarray) -> Call:
        import torch

        from ..models import with_torch

        compiler = functools.partial(torch.compile, dynamic=False, fullgraph=True) if compiles else lambda eager: eager
        return functools.partial(theirs(with_torch, weights(), compiler), *map(torch.tensor, inputs))

    setups = {name: functools.partial(with_torch, name != "torch") for name in ("torch", "torch.compile")}
    return Case(
        name,
        data,
        setups={"tvmops": with_tvmops, **setups},
        reference=lambda *inputs: reference(weights(), *inputs),
        tolerance=1e-3,
    )


def _loaded(net: Any, weights: Weights) -> Any:
    import tvmops

    tvmops.load_param_into_net(net, weights, allow_missing=True)  # BatchNorm's statistics keep their first values
    return net


def _our_step(weights: Weights) -> Any:
    from examples.digits import DigitsNet, training_step

    return training_step(_loaded(DigitsNet(), weights))


def _our_minilm(weights: Weights) -> Any:
    from examples.minilm import MiniLM

    return _loaded(MiniLM(MINILM), weights)


def _digits(count: int) -> Case:
    def data() -> list[np.ndarray]:
        random = np.random.default_rng(0)
        return [random.random((count, 1, 8, 8), np.float32), random.integers(0, 10, count, np.int32)]

    return _case(
        f"digits CNN, training step on {count} images",
        data,
        with_numpy.digits_weights,
        _our_step,
        lambda models, weights, compiler: models.digits_step(weights, compiler),
        with_numpy.digits_loss,
    )


def _minilm(sentences: int, length: int) -> Case:
    def data() -> list[np.ndarray]:
        random = np.random.default_rng(0)
        mask = np.arange(length) < random.integers(length // 2, length + 1, (sentences, 1))
        return [random.integers(0, MINILM["vocab_size"], mask.shape, np.int32), mask.astype(np.float32)]

    return _case(
        f"MiniLM, {sentences} x {length} tokens",
        data,
        functools.partial(with_numpy.minilm_weights, MINILM),
        _our_minilm,
        lambda models, weights, compiler: compiler(models.minilm(MINILM, weights)),
        functools.partial(with_numpy.minilm_embeddings, MINILM),
    )


SUITE = Suite(
    "Whole models",
    [_digits(64), _minilm(1, 16), _minilm(8, 128)],
    peers=["torch", "torch.compile"],
    mean_target=1.2,
    row_target=1.2,
    footprint=True,
    seconds=2,
    order=30,
)
