"""Transforms of any column, and lists of transforms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._exports import also_under as _also_under
from .._exports import export as _export
from ..ir import dtypes
from ._chance import chance
from ._stages import stacked
from ._transform import Several, Transform, checked_probability

__all__ = [
    *("Compose", "Concatenate", "Duplicate", "Fill", "OneHot", "PadEnd", "RandomApply", "RandomChoice", "RandomOrder"),
    *("Slice", "TypeCast"),
]


class Compose(Several):
    """All of them, in turn."""


class RandomApply(Several):
    """All of them with the probability `prob`, and otherwise none."""

    def __init__(self, transforms: Sequence[Any], prob: float = 0.5) -> None:
        super().__init__(transforms)
        self.prob = checked_probability(self, prob)

    def _picked(self) -> Sequence[Any]:
        return self.transforms if chance().random() < self.prob else ()


class RandomChoice(Several):
    """One of them."""

    def _picked(self) -> Sequence[Any]:
        return [chance().choice(self.transforms)]


class RandomOrder(Several):
    """All of them, in a random order."""

    def _picked(self) -> Sequence[Any]:
        return chance().sample(self.transforms, len(self.transforms))


class TypeCast(Transform):
    """Casts to a dtype of ours or of NumPy's."""

    _gives_pillow = False

    def __init__(self, data_type: Any) -> None:
        self.data_type = dtypes.to_numpy(dtypes.as_dtype(data_type))

    def _apply(self, value: Any) -> Any:
        return np.asarray(value).astype(self.data_type)


class OneHot(Transform):
    """A row for each label, with 1 at its class. With `smoothing_rate`, that share is spread over all classes."""

    def __init__(self, num_classes: int, smoothing_rate: float = 0.0) -> None:
        self.num_classes, self.smoothing_rate = num_classes, smoothing_rate

    def _apply(self, label: Any) -> Any:
        label = np.squeeze(label)
        if label.min() < 0 or label.max() >= self.num_classes:
            raise ValueError(f"the label is {label}. Pass classes from 0 to {self.num_classes - 1}.")
        rows = (label[..., None] == np.arange(self.num_classes)).astype(label.dtype)
        return (
            rows * (1 - self.smoothing_rate) + self.smoothing_rate / self.num_classes if self.smoothing_rate else rows
        )


class Duplicate(Transform):
    """Makes two columns of one."""

    def _apply(self, value: Any) -> Any:
        return value, value.copy()


class Fill(Transform):
    """Sets every element."""

    def __init__(self, fill_value: Any) -> None:
        self.fill_value = fill_value

    def _apply(self, value: Any) -> Any:
        return np.full_like(value, self.fill_value)


class Slice(Transform):
    """Takes an int, a list, a slice or None for each axis, which stays."""

    def __init__(self, *slices: Any) -> None:
        self.slices = [slice(None) if x is None or x is ... else [x] if isinstance(x, int) else x for x in slices]

    def _apply(self, value: Any) -> Any:
        for axis, key in enumerate(self.slices):
            value = np.asarray(value)[(*[slice(None)] * axis, key)]
        return value


class PadEnd(Transform):
    """Fills up or cuts to `pad_shape`, in which None keeps an axis."""

    def __init__(self, pad_shape: Sequence[int | None], pad_value: Any = None) -> None:
        self.pad_shape, self.pad_value = pad_shape, pad_value

    def _apply(self, value: Any) -> Any:
        return stacked("", [np.asarray(value)], (self.pad_shape, self.pad_value))[0]


class Concatenate(Transform):
    """Joins vectors, between `prepend` and `append`."""

    def __init__(self, axis: int = 0, prepend: Any = None, append: Any = None) -> None:
        self.axis, self.prepend, self.append = axis, prepend, append

    def _apply(self, *values: Any) -> Any:
        return np.concatenate([each for each in (self.prepend, *values, self.append) if each is not None], self.axis)


__getattr__ = _export(globals())
_also_under(globals(), "c_transforms py_transforms transforms")
