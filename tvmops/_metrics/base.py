"""The base of metrics, and those that are a mean over the samples."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._errors import explained, explaining
from ..frontend.tensors.tensor import Tensor

__all__ = ["MAE", "MSE", "Loss", "Metric", "rearrange_inputs"]

Array = np.ndarray[Any, Any]


def rearrange_inputs(func: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a metric's `update`, which then gets the inputs that its `indexes` name."""

    @functools.wraps(func)
    def update(self: Any, *inputs: Any) -> Any:
        return func(self, *([inputs[at] for at in self.indexes] if self.indexes else inputs))

    return update


class Metric(abc.ABC):
    """`update` takes one batch after another, `eval` gives the measure of all since `clear`."""

    _indexes: Sequence[int] | None = None

    def __init__(self) -> None:
        self._indexes = None

    def _convert_data(self, data: Any) -> Array:
        if not isinstance(data, Tensor | list | np.ndarray):
            raise TypeError(f"got a {type(data).__name__}. Pass a Tensor, a list or an array.")
        return np.asarray(data.float() if isinstance(data, Tensor) and data.dtype.is_half else data)

    @property
    def indexes(self) -> Sequence[int] | None:
        return self._indexes

    def set_indexes(self, indexes: Sequence[int]) -> Metric:
        """Choose which of its inputs `update` uses, and their order."""
        self._indexes = list(indexes)
        return self

    def __call__(self, *inputs: Any) -> Any:
        """The measure of just these."""
        self.clear()
        self.update(*inputs)
        return self.eval()

    @abc.abstractmethod
    def clear(self) -> None: ...

    @abc.abstractmethod
    def update(self, *inputs: Any) -> Any: ...

    @abc.abstractmethod
    def eval(self) -> Any: ...


class Summed(Metric):
    """`_sums` gives some numbers or arrays for a batch, and `_measure` gets their totals."""

    _takes_arrays = True
    _totals: Sequence[Any] = ()

    def _sums(self, *inputs: Any, **unused: Any) -> Sequence[Any]:
        raise NotImplementedError

    def _measure(self, *totals: Any, **options: Any) -> Any:
        return totals[0] / totals[1]

    def clear(self) -> None:
        self._totals = ()

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        with explaining(type(self).__name__):
            sums = self._sums(*(map(self._convert_data, inputs) if self._takes_arrays else inputs))
            self._totals = [old + new for old, new in zip(self._totals, sums)] if self._totals else sums

    def eval(self, *args: Any, **kwargs: Any) -> Any:
        if not self._totals:
            raise explained(RuntimeError("it has no samples. Call `update` first."), type(self).__name__)
        return self._measure(*self._totals, *args, **kwargs)


class Loss(Summed):
    """The mean of the batches' mean losses."""

    def _sums(self, loss: Array) -> Sequence[Any]:
        return float(loss.mean()), 1


class MAE(Summed):
    """The mean over the samples of their summed absolute errors."""

    _power = 1

    def _sums(self, y_pred: Array, y: Array) -> Sequence[Any]:
        return float((abs(y_pred.astype(np.float64) - y.reshape(y_pred.shape)) ** self._power).sum()), len(y)


class MSE(MAE):
    """The mean over the samples of their summed squared errors."""

    _power = 2
