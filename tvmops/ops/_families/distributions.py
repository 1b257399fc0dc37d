"""Further distributions, and random choices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...frontend.tensors.tensor import Tensor
from ...ir.dtypes import float32, int32, int64
from ...library import random as library
from .._adapters import distributions as adapters
from .._bind import REQUIRED, Primitive, exported, methods
from .._drawing import drawing, random_primitive

_SEEDS = {"seed": 0, "seed2": 0}

Bernoulli = random_primitive("Bernoulli", library.bernoulli, seed=-1, offset=0)
Cauchy = random_primitive("Cauchy", adapters.cauchy_of_size, size=REQUIRED, median=0.0, sigma=1.0)
Gamma = random_primitive("Gamma", adapters.gamma, **_SEEDS)
LogNormalReverse = random_primitive("LogNormalReverse", adapters.log_normal, mean=1.0, std=2.0)
Multinomial = random_primitive("Multinomial", adapters.weighted_choices, **_SEEDS, dtype=int32)
Poisson = random_primitive("Poisson", adapters.poisson, **_SEEDS)
RandomChoiceWithMask = random_primitive("RandomChoiceWithMask", adapters.choice_with_mask, count=256, **_SEEDS)
RandomGamma = random_primitive("RandomGamma", adapters.random_gamma, **_SEEDS)
RandomPoisson = random_primitive("RandomPoisson", adapters.random_poisson, **_SEEDS, dtype=int64)
RandomShuffle = random_primitive("RandomShuffle", adapters.shuffle, **_SEEDS)
Randperm = random_primitive("Randperm", adapters.padded_randperm, max_length=1, pad=-1, dtype=int32)
RandpermV2 = random_primitive("RandpermV2", adapters.randperm, seed=0, offset=0, dtype=int64)
StandardLaplace = random_primitive("StandardLaplace", adapters.standard_laplace, **_SEEDS)
TruncatedNormal = random_primitive("TruncatedNormal", adapters.truncated_normal, dtype=float32, **_SEEDS)

choice_with_mask = drawing(adapters.choice_with_mask, 2)
gamma = drawing(adapters.gamma, 3)
laplace = drawing(adapters.laplace, 3)
multinomial = drawing(adapters.multinomial, 3)
poisson = drawing(adapters.poisson, 2)
random_gamma = drawing(adapters.random_gamma, 2)
random_poisson = drawing(adapters.random_poisson, 2)
shuffle = drawing(adapters.shuffle, 1)
standard_laplace = drawing(adapters.standard_laplace, 1)
_categorical, _randperm = drawing(adapters.random_categorical), drawing(adapters.randperm)
_uniform = drawing(adapters.uniform, name="Tensor.uniform")


def _own_seed(seed: int, offset: int = 0) -> int | None:
    """Where MindSpore's default is a number, 0 and -1 stand for no seed."""
    return max(int(seed), 0) + (int(offset) << 32) or None


@exported
def randperm(n: int | Tensor, seed: int = 0, offset: int = 0, dtype: Any = int64, *, generator: Any = None) -> Tensor:
    """The numbers below `n`, in a random order."""
    return _randperm(n, dtype=dtype, seed=_own_seed(seed, offset), generator=generator)


@exported
def random_categorical(logits: Tensor, num_sample: int, seed: int = 0, dtype: Any = int64) -> Tensor:
    """For each row, `num_sample` positions, each as likely as its softmax."""
    return _categorical(logits, num_sample, dtype=dtype, seed=_own_seed(seed))


@exported
def multinomial_with_replacement(x: Tensor, seed: int, offset: int, numsamples: int, replacement: bool = False) -> Any:
    """For each row, `numsamples` int64 positions, each as likely as its weight."""
    return multinomial(x, numsamples, replacement, _own_seed(seed, offset)).astype(int64)


class RandomCategorical(Primitive):
    """Called with scores, a count and a seed, it is `ops.random_categorical`."""

    def __init__(self, dtype: Any = int64) -> None:
        self.dtype = dtype

    def __call__(self, logits: Tensor, num_sample: int, seed: int = 0) -> Tensor:
        return random_categorical(logits, num_sample, seed, self.dtype)


class MultinomialWithReplacement(Primitive):
    """Called with weights, a seed and an offset, it is `ops.multinomial_with_replacement`."""

    def __init__(self, numsamples: int, replacement: bool = False) -> None:
        self.numsamples, self.replacement = numsamples, replacement

    def __call__(self, x: Tensor, seed: int, offset: int) -> Tensor:
        return multinomial_with_replacement(x, seed, offset, self.numsamples, self.replacement)


def _filling(function: Any) -> Callable[..., Tensor]:
    run = drawing(function)

    def fill(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        run(self, *args, **kwargs)
        return self

    fill.__name__, fill.__doc__ = function.__name__, function.__doc__
    return fill


methods(multinomial, random_categorical, *map(drawing, (adapters.cauchy, adapters.log_normal)))
methods(uniform=lambda self, from_=0.0, to=1.0, generator=None: _uniform(self, from_, to, generator=generator))
methods(*map(_filling, (adapters.uniform_, adapters.normal_, adapters.exponential_, adapters.bernoulli_)))
