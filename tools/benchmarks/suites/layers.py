"""Normalisation, losses and resizing, one op at a time in PyNative mode."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..case import Case, Suite, normal
from .indexed import op_case

_IMAGES, _SCORES = (16, 64, 32, 32), (2048, 1000)


def _functional(name: str, shapes: list[tuple[int, ...]], formula: Any, reference: Any) -> Case:
    """`formula` gets `tvmops.ops` or `torch.nn.functional`."""
    theirs = lambda torch, *tensors: formula(torch.nn.functional, *tensors)  # noqa: E731
    return op_case(name, [normal(*shapes)], formula, theirs, reference)


def _standard(x: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def _binned(x: np.ndarray, count: int) -> np.ndarray:
    length = x.shape[-1]
    bins = [slice(at * length // count, -(-(at + 1) * length // count)) for at in range(count)]
    return np.stack([np.stack([x[..., rows, columns].mean((2, 3)) for columns in bins], -1) for rows in bins], -2)


def _doubled(x: np.ndarray) -> np.ndarray:
    places = np.arange(2 * x.shape[-1]) / 2 - 0.25
    matrix = np.array([np.interp(places, np.arange(len(unit)), unit) for unit in np.eye(x.shape[-1])])
    return matrix.T @ x @ matrix


SUITE = Suite(
    "Normalisation, losses and resizing in PyNative mode",
    [
        _functional(
            "BatchNorm in training 16x64x32x32",
            [_IMAGES],
            lambda ops, x: ops.batch_norm(x, None, None, None, None, True),
            lambda x: _standard(x, (0, 2, 3)),
        ),
        _functional(
            "GroupNorm 16x64x32x32",
            [_IMAGES],
            lambda ops, x: ops.group_norm(x, 8),
            lambda x: _standard(x.reshape(16, 8, -1), (2,)).reshape(x.shape),
        ),
        _functional(
            "MSE 2048x1000", [_SCORES] * 2, lambda ops, x, y: ops.mse_loss(x, y), lambda x, y: np.mean((x - y) ** 2)
        ),
        _functional(
            "BCE with logits 2048x1000",
            [_SCORES] * 2,
            lambda ops, x, y: ops.binary_cross_entropy_with_logits(x, y),
            lambda x, y: np.mean(np.logaddexp(0, x) - x * y),
        ),
        _functional(
            "adaptive mean 32x32 to 7x7",
            [_IMAGES],
            lambda ops, x: ops.adaptive_avg_pool2d(x, 7),
            lambda x: _binned(x, 7),
        ),
        _functional(
            "bilinear 32x32 to 64x64", [_IMAGES], lambda ops, x: ops.interpolate(x, 64, mode="bilinear"), _doubled
        ),
    ],
    peers=["torch"],
    row_target=0.5,
    order=65,
)
