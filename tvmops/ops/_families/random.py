"""Random tensors and dropout."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._errors import explained
from ...frontend.tensors.tensor import Tensor
from ...ir import dtypes
from ...library import random as library
from ...library import random_activations
from ...library.checks import require_probability
from .._adapters import random as adapters
from .._bind import exported, grad_primitive, methods
from .._drawing import RandomPrimitive, drawing

DropoutGrad = grad_primitive("DropoutGrad", adapters.dropout_grad, keep_prob=0.5)


class StandardNormal(RandomPrimitive, function=adapters.standard_normal):
    """Called with a shape, it gives standard normal float32 values."""


class UniformReal(RandomPrimitive, function=adapters.rand):
    """Called with a shape, it gives float32 values from 0 up to 1."""


class UniformInt(RandomPrimitive, function=adapters.uniform_int):
    """Called with a shape, `minval` and `maxval`, it gives int32 values from the one up to the other."""


class _Dropout(RandomPrimitive):
    def __init__(self, keep_prob: float = 0.5, Seed0: int = 0, Seed1: int = 0) -> None:
        super().__init__(Seed0, Seed1)
        try:
            require_probability("keep_prob", keep_prob)
        except (TypeError, ValueError) as error:
            raise explained(error, self.name) from None
        self.keep_prob = keep_prob


class Dropout(_Dropout, function=adapters.dropout_with_mask):
    """Keeps each element with `keep_prob`, divided by that. Also returns the mask of 1s and 0s, in the same dtype."""

    def __call__(self, x: Tensor) -> Any:
        return super().__call__(x, self.keep_prob)


class Dropout2D(_Dropout, function=adapters.channel_dropout_with_mask):
    """Keeps each channel of an NCHW tensor with `keep_prob`, divided by that. Also returns the Bool mask."""

    def __call__(self, x: Tensor) -> Any:
        return super().__call__(x, self.keep_prob, 2)


class Dropout3D(_Dropout, function=adapters.channel_dropout_with_mask):
    """Keeps each channel of an NCDHW tensor with `keep_prob`, divided by that. Also returns the Bool mask."""

    def __call__(self, x: Tensor) -> Any:
        return super().__call__(x, self.keep_prob, 3)


rand = drawing(adapters.rand)
randn = drawing(adapters.randn)
randint = drawing(adapters.randint, 3)
rand_like = drawing(adapters.rand_like, 1)
randn_like = drawing(adapters.randn_like, 1)
randint_like = drawing(adapters.randint_like, 3)
standard_normal = drawing(adapters.standard_normal, 1)
normal = drawing(adapters.normal, 3)
bernoulli = drawing(library.bernoulli, 2)
methods(bernoulli)
rrelu = drawing(random_activations.rrelu)
gumbel_softmax = drawing(random_activations.gumbel_softmax)
_uniform = drawing(adapters.uniform)
_uniform_integers = drawing(adapters.randint, name="uniform")
_dropout = drawing(adapters.dropout)


@exported
def uniform(shape: Any, minval: Any, maxval: Any, seed: int | None = None, dtype: Any = dtypes.float32) -> Tensor:
    """Uniform from `minval` up to `maxval`. For a float type they broadcast with `shape`."""
    if dtypes.as_dtype(dtype).is_float:
        return _uniform(shape, minval, maxval, seed=seed, dtype=dtype)
    return _uniform_integers(minval, maxval, shape, seed=seed, dtype=dtype)


def _is_training(training: object, name: str) -> bool:
    if not isinstance(training, bool):
        raise explained(TypeError(f"`training` is {training!r}. Pass True or False."), name)
    return training


@exported
def dropout(input: Tensor, p: float = 0.5, training: bool = True, seed: int | None = None) -> Tensor:
    """While `training`, zeroes each element with probability `p` and divides the rest by `1 - p`."""
    return _dropout(input, p, seed=seed) if _is_training(training, "dropout") else input


def _channel_dropout(rank: int) -> Callable[..., Tensor]:
    run = drawing(adapters.channel_dropout, name=f"dropout{rank}d")

    def call(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
        return run(input, p, rank) if _is_training(training, run.__name__) else input

    call.__name__ = call.__qualname__ = run.__name__
    call.__doc__ = run.__doc__
    return exported(call)


dropout1d: Callable[..., Tensor] = _channel_dropout(1)
dropout2d: Callable[..., Tensor] = _channel_dropout(2)
dropout3d: Callable[..., Tensor] = _channel_dropout(3)
