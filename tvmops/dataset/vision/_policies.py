"""Augmentations that choose among other transforms, or mix the images of a batch."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._chance import chance
from .._transform import Transform
from . import _colour
from ._geometry import Affine, Inter

__all__ = ["MixUpBatch", "RandAugment", "TrivialAugmentWide"]


class RandAugment(Transform):
    """`num_ops` of fourteen changes, each at `magnitude` out of `num_magnitude_bins` and in either direction."""

    # At full strength: the shear, the move, the turn, the change of a factor, and the bits dropped.
    _MOST = 0.3, 150 / 331, 30.0, 0.9, 4

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Inter = Inter.NEAREST,
        fill_value: Any = 0,
    ) -> None:
        self.num_ops, self.magnitude, self.num_magnitude_bins = num_ops, magnitude, num_magnitude_bins
        self._affine = functools.partial(Affine, resample=interpolation, fill_value=fill_value)

    def _level(self) -> int:
        return self.magnitude

    def _change(self) -> Transform:
        source, strength = chance(), self._level() / (self.num_magnitude_bins - 1)
        shear, move, turn, factor = (most * strength * source.choice((-1, 1)) for most in self._MOST[:4])
        slant, affine = np.degrees(np.arctan(shear)), self._affine
        enhancers = _colour.AdjustBrightness, _colour.AdjustSaturation, _colour.AdjustContrast, _colour.AdjustSharpness
        changes: list[Callable[[], Transform]] = [
            *(functools.partial(affine, 0, (0, 0), 1, pair) for pair in ((slant, 0), (0, slant))),
            *(functools.partial(affine, 0, pair, 1, 0) for pair in ((move, 0), (0, move))),
            functools.partial(affine, turn, (0, 0), 1, 0),
            *(functools.partial(kind, 1 + factor) for kind in enhancers),
            functools.partial(_colour.AdjustBrightness, 1),
            functools.partial(_colour.Posterize, 8 - round(self._MOST[4] * strength)),
            functools.partial(_colour.Solarize, 255 * (1 - strength)),
            _colour.AutoContrast,
            _colour.Equalize,
        ]
        return source.choice(changes)()

    def _apply(self, image: Any) -> Any:
        for _ in range(self.num_ops):
            image = self._change()._apply(image)
        return image


class TrivialAugmentWide(RandAugment):
    """One of RandAugment's changes, at a random strength and over a wider range."""

    _MOST = 0.99, 32 / 224, 135.0, 0.99, 6

    def __init__(self, num_magnitude_bins: int = 31, interpolation: Inter = Inter.NEAREST, fill_value: Any = 0) -> None:
        super().__init__(1, 0, num_magnitude_bins, interpolation, fill_value)

    def _level(self) -> int:
        return chance().randrange(self.num_magnitude_bins)


class MixUpBatch(Transform):
    """Blends each image of a batch, and its one-hot label, with another, by a share from Beta(`alpha`, `alpha`)."""

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def _apply(self, images: Any, labels: Any) -> Any:
        source = chance()
        share, order = source.betavariate(self.alpha, self.alpha), source.sample(range(len(images)), len(images))
        mixed, soft = (each * share + each[order] * (1 - share) for each in (images, labels))
        return mixed.astype(images.dtype), soft.astype(np.float32)
