"""The base of transforms. Between those of one list an image may stay in Pillow, which saves copies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from .._errors import explained, explaining
from ._chance import chance


class Transform:
    """Called with a row's values. It gives an image of the kind that it got: an array, or Pillow's."""

    _gives_pillow: bool | None = None  # if it is one of the few that decide that
    _decodes = _runs_users_code = False

    def _apply(self, *values: Any, **unused: Any) -> Any:
        """It may get an RGB array as a Pillow image, and give either."""
        raise NotImplementedError

    def _run(self, values: tuple[Any, ...], is_pillow: bool) -> tuple[tuple[Any, ...], bool]:
        """`is_pillow` is what the program would see."""
        with explaining(type(self).__name__):
            result = self._apply(*values)
        return _as_tuple(result), is_pillow if self._gives_pillow is None else self._gives_pillow

    def _called(self, values: tuple[Any, ...]) -> Any:
        results = _as_seen(*self._run(values, isinstance(values[0], Image.Image)))
        return results[0] if len(results) == 1 else results

    def __call__(self, *values: Any) -> Any:
        values = tuple([x if isinstance(x, Image.Image | np.ndarray | bytes) else np.asarray(x) for x in values])
        return self._called(values)


def _as_tuple(result: Any) -> tuple[Any, ...]:
    return result if type(result) is tuple else (result,)


def _as_seen(values: tuple[Any, ...], is_pillow: bool) -> tuple[Any, ...]:
    if is_pillow:
        return tuple([Image.fromarray(x) if isinstance(x, np.ndarray) else x for x in values])
    return tuple([np.array(x) if isinstance(x, Image.Image) else x for x in values])


class Several(Transform):
    """Runs those of its transforms or functions that `_picked` gives."""

    def __init__(self, transforms: Sequence[Any]) -> None:
        if not isinstance(transforms, tuple | list) or not all(map(callable, transforms)):
            raise explained(
                TypeError(f"got {transforms!r}. Pass a list of transforms or functions."), type(self).__name__
            )
        self.transforms = list(transforms)
        self._runs_users_code = any(not _is_ours(each) or each._runs_users_code for each in transforms)
        self._decodes = any(_is_ours(each) and each._decodes for each in transforms)

    def _picked(self) -> Sequence[Any]:
        return self.transforms

    def __call__(self, *values: Any) -> Any:
        return self._called(values)

    def _run(self, values: tuple[Any, ...], is_pillow: bool) -> tuple[tuple[Any, ...], bool]:
        for each in self._picked():
            if _is_ours(each):
                values, is_pillow = each._run(values, is_pillow)
            else:
                values = _as_tuple(each(*_as_seen(values, is_pillow)))
                is_pillow = isinstance(values[0], Image.Image)
        return values, is_pillow


def _is_ours(function: object) -> bool:
    """A subclass may have a call of its own."""
    return type(function).__call__ in (Transform.__call__, Several.__call__)


class Sometimes(Transform):
    """Applies `_changed` with the probability `prob`."""

    def __init__(self, prob: float = 0.5) -> None:
        self.prob = checked_probability(self, prob)

    def _changed(self, image: Any) -> Any:
        raise NotImplementedError

    def _apply(self, image: Any) -> Any:
        return self._changed(image) if chance().random() < self.prob else image


def checked_probability(transform: Transform, prob: float) -> float:
    if not 0 <= prob <= 1:
        raise explained(ValueError(f"`prob` is {prob}. Pass a number from 0 to 1."), type(transform).__name__)
    return prob
