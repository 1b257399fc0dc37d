"""The first values of Parameters. The random ones follow `set_seed`, and also `np.random.seed`."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from .._errors import explained
from ..frontend.tensors import filling
from ..frontend.tensors.arrays import Array
from ..frontend.tensors.filling import Initializer
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing.seeds import host_generator
from ..ir import dtypes
from ..library.checks import require_choice

__all__ = [
    "Constant",
    "Dirac",
    "HeNormal",
    "HeUniform",
    "Identity",
    "Initializer",
    "Normal",
    "One",
    "Orthogonal",
    "Sparse",
    "TruncatedNormal",
    "Uniform",
    "VarianceScaling",
    "XavierNormal",
    "XavierUniform",
    "Zero",
    "initializer",
]

_LINEAR = ("linear", "sigmoid", *(f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)))
_GAINS = {**dict.fromkeys(_LINEAR, 1.0), "tanh": 5 / 3, "relu": math.sqrt(2)}
# The standard deviation of a standard normal that is cut off at -2 and 2.
_CUT_DEVIATION = math.sqrt(1 - 4 * math.exp(-2) / math.sqrt(2 * math.pi) / math.erf(math.sqrt(2)))


def initializer(init: Any, shape: Any = None, dtype: Any = dtypes.float32) -> Tensor:
    """A Tensor filled by `init`: an Initializer, its name or a number. A Tensor of that shape is returned as it is."""
    try:
        if not isinstance(init, Tensor):
            dtype = dtypes.as_dtype(dtype)
            return Tensor(filling.filled(init, shape, dtype), dtype)
        if shape is not None and init.shape != filling.checked_shape(shape):
            raise ValueError(f"the Tensor has shape {init.shape}, and {shape} is needed. Reshape it.")
        return init
    except (TypeError, ValueError, MemoryError) as error:
        raise explained(error, "initializer") from None


def _drawn_dtype(arr: Array) -> Any:
    return np.float64 if arr.dtype == np.float64 else np.float32


def _require_deviation(sigma: float) -> None:
    if not sigma >= 0:
        raise ValueError(f"the standard deviation is {sigma}. Pass 0 or more.")


def _fill_normal(arr: Array, sigma: float, mean: float = 0) -> None:
    _require_deviation(sigma)
    arr[...] = host_generator().standard_normal(arr.shape, _drawn_dtype(arr)) * sigma + mean


def _fill_uniform(arr: Array, bound: float) -> None:
    arr[...] = (host_generator().random(arr.shape, _drawn_dtype(arr)) * 2 - 1) * bound


def _fill_truncated(arr: Array, sigma: float, mean: float, low: float, high: float) -> None:
    _require_deviation(sigma)
    if not low < high:
        raise ValueError(f"the bounds are {low} and {high}. Pass the lower one first.")
    if sigma == 0:
        arr[...] = min(max(mean, low), high)
        return
    generator, values, missing = host_generator(), np.empty(arr.size), np.arange(arr.size)
    while missing.size:
        drawn, accepted = _proposal(generator, missing.size, (low - mean) / sigma, (high - mean) / sigma)
        values[missing] = drawn
        missing = missing[~accepted]
    arr[...] = np.clip(values * sigma + mean, low, high).reshape(arr.shape)


def _proposal(generator: np.random.Generator, count: int, low: float, high: float) -> tuple[Array, Array]:
    """Candidates for a standard normal within bounds, and which to keep. Wherever the bounds lie, many are kept."""
    if high < 0:
        drawn, accepted = _proposal(generator, count, -high, -low)
        return -drawn, accepted
    nearest = max(low, 0)
    if (high - low) * max(nearest, 1) < 2:
        drawn = generator.uniform(low, high, count)
        chance = np.exp((nearest - drawn) * (nearest + drawn) / 2)
    elif low < 0.5:
        drawn, chance = generator.standard_normal(count), np.ones(count)
    else:
        excess = generator.exponential(1 / low, count)
        drawn, chance = low + excess, np.exp(-excess * excess / 2)
    return drawn, (low <= drawn) & (drawn <= high) & (generator.random(count) < chance)


def _require_rank(arr: Array, ranks: Collection[int], wanted: str) -> None:
    if arr.ndim not in ranks:
        raise ValueError(f"this initializer cannot fill shape {arr.shape}. Pass a shape with {wanted} axes.")


def _fan(arr: Array, mode: str) -> float:
    """How many inputs feed an output, or outputs an input feeds, for weights of shape (outputs, inputs, *taps)."""
    _require_rank(arr, range(2, arr.ndim + 1), "2 or more")
    fan_in, fan_out = arr.size / arr.shape[0], arr.size / arr.shape[1]
    return {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[mode]


class Constant(Initializer):
    """`value` everywhere."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def _initialize(self, arr: Array) -> None:
        arr[...] = self.value


class Zero(Initializer):
    """0 everywhere."""

    def _initialize(self, arr: Array) -> None:
        arr[...] = 0


class One(Initializer):
    """1 everywhere."""

    def _initialize(self, arr: Array) -> None:
        arr[...] = 1


class Identity(Initializer):
    """A matrix with 1 on its diagonal."""

    def _initialize(self, arr: Array) -> None:
        _require_rank(arr, [2], "2")
        arr[...] = np.eye(*arr.shape)


class Dirac(Initializer):
    """Weights with which a convolution passes its input's channels through, in each of `groups`."""

    def __init__(self, groups: int = 1) -> None:
        self.groups = groups

    def _initialize(self, arr: Array) -> None:
        _require_rank(arr, [3, 4, 5], "3 to 5")
        if self.groups < 1 or len(arr) % self.groups:
            raise ValueError(f"{len(arr)} channels do not make {self.groups} groups. Pass a divisor.")
        arr[...] = 0
        centre = arr[(..., *(extent // 2 for extent in arr.shape[2:]))]
        centre[...] = np.tile(np.eye(len(arr) // self.groups, arr.shape[1]), (self.groups, 1))


class Uniform(Initializer):
    """Uniform from `-scale` to `scale`."""

    def __init__(self, scale: float = 0.07) -> None:
        self.scale = scale

    def _initialize(self, arr: Array) -> None:
        _fill_uniform(arr, self.scale)


class Normal(Initializer):
    """Normal with standard deviation `sigma`."""

    def __init__(self, sigma: float = 0.01, mean: float = 0.0) -> None:
        self.sigma, self.mean = sigma, mean

    def _initialize(self, arr: Array) -> None:
        _fill_normal(arr, self.sigma, self.mean)


class TruncatedNormal(Initializer):
    """Normal, but only values from `a` to `b`. The bounds are values, not multiples of `sigma`."""

    def __init__(self, sigma: float = 0.01, mean: float = 0.0, a: float = -2.0, b: float = 2.0) -> None:
        self.sigma, self.mean, self.a, self.b = sigma, mean, a, b

    def _initialize(self, arr: Array) -> None:
        _fill_truncated(arr, self.sigma, self.mean, self.a, self.b)


class Sparse(Initializer):
    """A normal matrix in which the share `sparsity` of each column is 0."""

    def __init__(self, sparsity: float, sigma: float = 0.01) -> None:
        self.sparsity, self.sigma = sparsity, sigma

    def _initialize(self, arr: Array) -> None:
        _require_rank(arr, [2], "2")
        _fill_normal(arr, self.sigma)
        arr[np.argsort(host_generator().random(arr.shape), 0) < math.ceil(self.sparsity * len(arr))] = 0


class Orthogonal(Initializer):
    """`gain` times a random matrix with orthonormal rows or columns. The axes after the first count as one."""

    def __init__(self, gain: float = 1.0) -> None:
        self.gain = gain

    def _initialize(self, arr: Array) -> None:
        rows, columns = len(arr), int(_fan(arr, "fan_in"))
        basis, triangle = np.linalg.qr(host_generator().standard_normal((max(rows, columns), min(rows, columns))))
        basis *= np.copysign(self.gain, triangle.diagonal())  # QR's own choice of signs is biased
        arr[...] = (basis.T if rows < columns else basis).reshape(arr.shape)


class _Xavier(Initializer):
    def __init__(self, gain: float = 1) -> None:
        self.gain = gain

    def _deviation(self, arr: Array) -> float:
        return self.gain / math.sqrt(_fan(arr, "fan_avg"))


class XavierNormal(_Xavier):
    """Normal with variance `gain**2` over the mean of the fan-in and the fan-out."""

    def _initialize(self, arr: Array) -> None:
        _fill_normal(arr, self._deviation(arr))


class XavierUniform(_Xavier):
    """Uniform with variance `gain**2` over the mean of the fan-in and the fan-out."""

    def _initialize(self, arr: Array) -> None:
        _fill_uniform(arr, math.sqrt(3) * self._deviation(arr))


class _He(Initializer):
    def __init__(self, negative_slope: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu") -> None:
        self.negative_slope, self.mode, self.nonlinearity = negative_slope, mode, nonlinearity

    def _deviation(self, arr: Array) -> float:
        slope = 0.01 if self.negative_slope is None else self.negative_slope
        if isinstance(slope, bool) or not isinstance(slope, int | float):
            raise ValueError(f"`negative_slope` is {slope!r}. Pass a number.")
        gains = {**_GAINS, "leaky_relu": math.sqrt(2 / (1 + slope * slope))}
        require_choice("nonlinearity", self.nonlinearity, gains)
        require_choice("mode", self.mode.lower(), ("fan_in", "fan_out"))
        return gains[self.nonlinearity] / math.sqrt(_fan(arr, self.mode.lower()))


class HeNormal(_He):
    """Normal with the variance that keeps a signal's size through `nonlinearity`."""

    def _initialize(self, arr: Array) -> None:
        _fill_normal(arr, self._deviation(arr))


class HeUniform(_He):
    """Uniform with the variance that keeps a signal's size through `nonlinearity`."""

    def _initialize(self, arr: Array) -> None:
        _fill_uniform(arr, math.sqrt(3) * self._deviation(arr))


class VarianceScaling(Initializer):
    """Values with variance `scale` over the fan that `mode` names."""

    def __init__(self, scale: float = 1.0, mode: str = "fan_in", distribution: str = "truncated_normal") -> None:
        try:
            if not scale > 0:
                raise ValueError(f"`scale` is {scale}. Pass a number above 0.")
            require_choice("mode", mode, ("fan_in", "fan_out", "fan_avg"))
            require_choice("distribution", distribution, ("uniform", "truncated_normal", "untruncated_normal"))
        except ValueError as error:
            raise explained(error, "VarianceScaling") from None
        self.scale, self.mode, self.distribution = scale, mode, distribution

    def _initialize(self, arr: Array) -> None:
        deviation = math.sqrt(self.scale / _fan(arr, self.mode))
        if self.distribution == "uniform":
            _fill_uniform(arr, math.sqrt(3) * deviation)
        elif self.distribution == "untruncated_normal":
            _fill_normal(arr, deviation)
        else:
            sigma = deviation / _CUT_DEVIATION
            _fill_truncated(arr, sigma, 0, -2 * sigma, 2 * sigma)


_NAMED = set(__all__) - {"Constant", "Initializer", "Sparse", "initializer"}  # those that need no arguments
filling.BY_NAME.update({name.lower(): globals()[name] for name in sorted(_NAMED)}, zeros=Zero, ones=One)
