"""Decoding, and changes of an image's type, scale and layout."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from ..._errors import explained
from .._transform import Transform
from ..transforms import TypeCast
from ._images import as_array

__all__ = ["HWC2CHW", "Decode", "Normalize", "Rescale", "ToNumpy", "ToPIL", "ToTensor", "ToType"]


class Decode(Transform):
    """From a file's bytes to upright RGB pixels, whatever colours the file has."""

    _decodes = True

    def __init__(self, to_pil: bool = False) -> None:
        self._gives_pillow = to_pil

    def _apply(self, data: Any) -> Any:
        if np.ndim(data) > 1:
            raise TypeError(f"got shape {np.shape(data)}. Pass a file's bytes; this image is decoded already.")
        try:
            image: Any = Image.open(io.BytesIO(data))
            ImageOps.exif_transpose(image, in_place=True)
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            reason = "its format is unknown" if isinstance(error, Image.UnidentifiedImageError) else error
            raise ValueError(f"this is not a whole image ({reason}). Replace the file, or remove it.") from None
        if image.mode.startswith("I"):  # 16 bits, which Pillow would clip
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return image if image.mode == "RGB" else image.convert("RGB")


class ToPIL(Transform):
    _gives_pillow = True

    def _apply(self, image: Any) -> Any:
        return image[..., 0] if isinstance(image, np.ndarray) and image.shape[2:] == (1,) else image


class ToNumpy(Transform):
    _gives_pillow = False

    def _apply(self, image: Any) -> Any:
        return image


class ToType(TypeCast):
    """Casts to a dtype of ours or of NumPy's."""


class HWC2CHW(ToNumpy):
    """Moves the channels to the front."""

    def _apply(self, image: Any) -> Any:
        return array.transpose(2, 0, 1) if (array := as_array(image)).ndim == 3 else array


class ToTensor(ToNumpy):
    """Channels first, and from 0 to 1 in place of 255."""

    def __init__(self, output_type: Any = np.float32) -> None:
        self._cast = TypeCast(output_type)

    def _apply(self, image: Any) -> Any:
        return self._cast(
            np.divide(np.atleast_3d(as_array(image)).transpose(2, 0, 1), 255, dtype=np.float32, order="C")
        )


class Rescale(ToNumpy):
    """`image * rescale + shift`, in float32."""

    def __init__(self, rescale: float, shift: float) -> None:
        self.rescale, self.shift = np.float32(rescale), np.float32(shift)

    def _apply(self, image: Any) -> Any:
        return np.asarray(image, np.float32) * self.rescale + self.shift


class Normalize(ToNumpy):
    """`(image - mean) / std` in float32, with one value for each channel or for all. Those are last, if `is_hwc`."""

    def __init__(self, mean: Sequence[float], std: Sequence[float], is_hwc: bool = True) -> None:
        self.mean, self.std, self.is_hwc = np.ravel(mean).astype(np.float32), np.ravel(std).astype(np.float32), is_hwc
        if self.mean.shape != self.std.shape or not (self.std > 0).all():
            raise explained(
                ValueError(f"got {mean} and {std}. Pass as many of each, and deviations above 0."), "Normalize"
            )

    def _apply(self, image: Any) -> Any:
        array = as_array(image)
        channels = 1 if array.ndim == 2 else array.shape[-1 if self.is_hwc else 0]
        if len(self.mean) not in (1, channels):
            raise ValueError(f"got shape {array.shape} for {len(self.mean)} means. Check the channels, and `is_hwc`.")
        # NumPy is slow along an axis as short as the channels', so they stay or become the first in memory.
        planes = array[None] if array.ndim == 2 else array.transpose(2, 0, 1) if self.is_hwc else array
        planes = np.array(planes, np.float32, order="C")
        planes -= self.mean[:, None, None]
        planes /= self.std[:, None, None]
        return planes[0] if array.ndim == 2 else planes.transpose(1, 2, 0) if self.is_hwc else planes
