"""Transforms of an image's colours, which have 8 bits. A factor of 1 changes nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from .._chance import chance
from .._transform import Sometimes, Transform
from ._images import as_pair, in_pillow

__all__ = [
    *("AdjustBrightness", "AdjustContrast", "AdjustGamma", "AdjustHue", "AdjustSaturation", "AdjustSharpness"),
    *("AutoContrast", "Equalize", "GaussianBlur", "Grayscale", "Invert", "Posterize", "RandomAdjustSharpness"),
    *("RandomAutoContrast", "RandomColor", "RandomColorAdjust", "RandomEqualize", "RandomGrayscale", "RandomInvert"),
    *("RandomPosterize", "RandomSharpness", "RandomSolarize", "Solarize"),
]


def _recoloured(function: Callable[[Image.Image], Image.Image], image: Any) -> Any:
    if isinstance(image, np.ndarray) and image.dtype != np.uint8:
        raise TypeError(
            f"the image is {image.dtype}. Change its colours while it is uint8, before Rescale or Normalize."
        )
    return in_pillow(function, image)


class _Enhance(Transform):
    _kind: Any
    factor: float

    def _factor(self) -> float:
        return self.factor

    def _apply(self, image: Any) -> Any:
        factor = self._factor()
        return image if factor == 1 else _recoloured(lambda x: self._kind(x).enhance(factor), image)


class AdjustBrightness(_Enhance):
    _kind = ImageEnhance.Brightness

    def __init__(self, brightness_factor: float) -> None:
        self.factor = brightness_factor


class AdjustContrast(_Enhance):
    _kind = ImageEnhance.Contrast

    def __init__(self, contrast_factor: float) -> None:
        self.factor = contrast_factor


class AdjustSaturation(_Enhance):
    _kind = ImageEnhance.Color

    def __init__(self, saturation_factor: float) -> None:
        self.factor = saturation_factor


class AdjustSharpness(_Enhance):
    _kind = ImageEnhance.Sharpness

    def __init__(self, sharpness_factor: float) -> None:
        self.factor = sharpness_factor


class RandomColor(_Enhance):
    """Multiplies the saturation by a factor within `degrees`."""

    _kind: Any = ImageEnhance.Color

    def __init__(self, degrees: Sequence[float] = (0.1, 1.9)) -> None:
        self.degrees = degrees

    def _factor(self) -> float:
        return chance().uniform(*self.degrees)


class RandomSharpness(RandomColor):
    """Multiplies the sharpness by a factor within `degrees`."""

    _kind = ImageEnhance.Sharpness


class AdjustHue(Transform):
    """Turns the hue by a share of a full circle."""

    def __init__(self, hue_factor: float) -> None:
        self.hue_factor = hue_factor

    def _turned(self, image: Image.Image) -> Image.Image:
        hue, *others = image.convert("HSV").split()
        turned = hue.point([(value + round(self.hue_factor * 255)) % 256 for value in range(256)])
        return Image.merge("HSV", [turned, *others]).convert(image.mode)

    def _apply(self, image: Any) -> Any:
        return _recoloured(self._turned, image) if self.hue_factor else image


class RandomColorAdjust(Transform):
    """Changes all four, in a random order. Each is a range, or how far it may go either way."""

    def __init__(self, brightness: Any = (1, 1), contrast: Any = (1, 1), saturation: Any = (1, 1), hue: Any = (0, 0)):
        factors = {AdjustBrightness: brightness, AdjustContrast: contrast, AdjustSaturation: saturation}
        self._ranges: dict[Any, Any] = {
            kind: x if np.ndim(x) else (max(1 - x, 0), 1 + x) for kind, x in factors.items()
        }
        self._ranges[AdjustHue] = hue if np.ndim(hue) else (-hue, hue)

    def _apply(self, image: Any) -> Any:
        source = chance()
        for kind, bounds in source.sample(list(self._ranges.items()), 4):
            image = kind(source.uniform(*bounds))._apply(image)
        return image


class _ByTable(Transform):
    """`_levels` gives the new level for each of the 256."""

    def _levels(self, levels: Any) -> Any:
        raise NotImplementedError

    def _apply(self, image: Any) -> Any:
        table = self._levels(np.arange(256)).tolist()
        return _recoloured(lambda x: x.point(table * len(x.getbands())), image)


class AdjustGamma(_ByTable):
    def __init__(self, gamma: float, gain: float = 1) -> None:
        self.gamma, self.gain = gamma, gain

    def _levels(self, levels: Any) -> Any:
        return np.minimum((levels / 255) ** self.gamma * self.gain * 255 + 1e-9, 255).astype(int)


class Invert(_ByTable):
    def _levels(self, levels: Any) -> Any:
        return 255 - levels


class Solarize(_ByTable):
    """Inverts the levels within a range, or from one on."""

    def __init__(self, threshold: Any) -> None:
        self.threshold = threshold if np.ndim(threshold) else (threshold, 255)

    def _levels(self, levels: Any) -> Any:
        return np.where((levels >= self.threshold[0]) & (levels <= self.threshold[1]), 255 - levels, levels)


class RandomSolarize(Solarize):
    """Inverts the levels between two random ones within `threshold`."""

    def __init__(self, threshold: Sequence[int] = (0, 255)) -> None:
        super().__init__(threshold)

    def _levels(self, levels: Any) -> Any:
        low, high = sorted(chance().randint(*self.threshold) for _ in range(2))
        return Solarize((low, high if low < high else 255))._levels(levels)


class RandomPosterize(_ByTable):
    """Keeps a number of top bits within `bits`."""

    def __init__(self, bits: Any = (8, 8)) -> None:
        self.bits = as_pair("bits", bits)

    def _levels(self, levels: Any) -> Any:
        return levels & -(256 >> chance().randint(*self.bits))


class Posterize(RandomPosterize):
    """Keeps the top `bits`."""


class AutoContrast(Transform):
    """Stretches each channel over all levels, without the outer `cutoff` percent and the levels to `ignore`."""

    def __init__(self, cutoff: float = 0.0, ignore: Any = None) -> None:
        self.cutoff, self.ignore = cutoff, ignore

    def _apply(self, image: Any) -> Any:
        return _recoloured(lambda x: ImageOps.autocontrast(x, self.cutoff, self.ignore), image)


class Equalize(Transform):
    """Makes the levels of each channel about equally common."""

    def _apply(self, image: Any) -> Any:
        return _recoloured(ImageOps.equalize, image)


class Grayscale(Transform):
    """The brightness, as one channel or as three equal ones."""

    def __init__(self, num_output_channels: int = 1) -> None:
        self.num_output_channels = num_output_channels

    def _apply(self, image: Any) -> Any:
        return _recoloured(lambda x: x.convert("L").convert(x.mode if self.num_output_channels == 3 else "L"), image)


class GaussianBlur(Transform):
    """By default `sigma` follows from `kernel_size`. Both are (width, height)."""

    def __init__(self, kernel_size: Any, sigma: Any = None) -> None:
        pairs = zip(as_pair("kernel_size", kernel_size), as_pair("sigma", sigma or 0))
        self.sigma = tuple(given or 0.15 * size + 0.35 for size, given in pairs)

    def _apply(self, image: Any) -> Any:
        return _recoloured(lambda x: x.filter(ImageFilter.GaussianBlur(self.sigma)), image)


class _Maybe(Sometimes):
    _transform: Transform

    def _changed(self, image: Any) -> Any:
        return self._transform._apply(image)


class RandomEqualize(_Maybe):
    _transform = Equalize()


class RandomInvert(_Maybe):
    _transform = Invert()


class RandomGrayscale(_Maybe):
    _transform = Grayscale(3)

    def __init__(self, prob: float = 0.1) -> None:
        super().__init__(prob)


class RandomAutoContrast(_Maybe):
    def __init__(self, cutoff: float = 0.0, ignore: Any = None, prob: float = 0.5) -> None:
        super().__init__(prob)
        self._transform = AutoContrast(cutoff, ignore)


class RandomAdjustSharpness(_Maybe):
    def __init__(self, degree: float, prob: float = 0.5) -> None:
        super().__init__(prob)
        self._transform = AdjustSharpness(degree)
