"""torch's `scaled_dot_product_attention` through the torch back end, beside torch's own fused kernel."""

from __future__ import annotations

import functools

import numpy as np

from ..case import Call, Case, Suite, normal


def _reference(is_causal: bool, has_gradient: bool, q: np.ndarray, k: np.ndarray, v: np.ndarray) -> list[np.ndarray]:
    """The result is its own cotangent."""
    scale = q.shape[-1] ** -0.5
    powers = np.exp(q @ k.swapaxes(2, 3) * scale)
    powers = np.tril(powers) if is_causal else powers
    y = (weights := powers / powers.sum(3, keepdims=True)) @ v
    if not has_gradient:
        return [y]
    dscores = weights * (y @ v.swapaxes(2, 3) - (y * y).sum(3, keepdims=True)) * scale
    return [dscores @ k, dscores.swapaxes(2, 3) @ q, weights.swapaxes(2, 3) @ y]


def _setup(is_ours: bool, is_causal: bool, has_gradient: bool, *arrays: np.ndarray) -> Call:
    import torch

    def attend(*operands: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.scaled_dot_product_attention(*operands, is_causal=is_causal)

    if is_ours:
        from tvmops.torch_backend import backend

        torch.compiler.reset()
        attend = torch.compile(attend, backend=backend, dynamic=False)
    operands = [torch.from_numpy(array).requires_grad_(has_gradient) for array in arrays]
    if has_gradient:
        return lambda: torch.autograd.grad(y := attend(*operands), operands, y.detach())
    return lambda: attend(*operands)


def _case(shape: tuple[int, ...], is_causal: bool = False, has_gradient: bool = False) -> Case:
    form = is_causal, has_gradient
    return Case(
        "x".join(map(str, shape)) + ", causal" * is_causal + ", with its gradient" * has_gradient,
        normal(shape, shape, shape),
        setups={engine: functools.partial(_setup, engine == "tvmops", *form) for engine in ("tvmops", "torch")},
        reference=functools.partial(_reference, *form),
    )


_SHORT, _LONG = (8, 12, 128, 32), (1, 4, 2048, 64)
SUITE = Suite(
    "Attention",
    [
        *map(_case, [(1, 12, 128, 64), (1, 6, 197, 64), _SHORT, _LONG]),
        _case(_LONG, is_causal=True),
        *(_case(shape, has_gradient=True) for shape in (_SHORT, _LONG)),
    ],
    peers=["torch"],
    in_turns=True,
    seconds=0.6,
    order=45,
)
