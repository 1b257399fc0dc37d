"""Passes images between NumPy and Pillow."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

Array = np.ndarray[Any, Any]


def as_array(image: Any) -> Array:
    if (array := np.asarray(image)).ndim not in (2, 3):
        raise ValueError(
            f"got shape {array.shape}. Pass an image (height, width, channels); a file's bytes need Decode."
        )
    return array


def size_of(image: Any) -> tuple[int, int]:
    """Its height and width."""
    return (image.height, image.width) if isinstance(image, Image.Image) else as_array(image).shape[:2]


def in_pillow(function: Callable[[Image.Image], Image.Image], image: Any) -> Any:
    """An array that is not 8-bit RGB goes through it channel by channel, and comes back as an array."""
    if isinstance(image, Image.Image):
        return function(image)
    array = as_array(image)
    if array.dtype == np.uint8 and array.shape[2:] == (3,):
        return function(Image.fromarray(array))
    planes = np.moveaxis(np.atleast_3d(array if array.dtype == np.uint8 else array.astype(np.float32)), 2, 0)
    changed = np.stack([np.asarray(function(Image.fromarray(plane))) for plane in planes], 2)
    changed = changed if array.dtype.kind == "f" or array.dtype == np.uint8 else np.rint(changed)
    return changed.astype(array.dtype, copy=False).reshape(changed.shape[: array.ndim])


def as_pair(name: str, value: Any) -> tuple[Any, Any]:
    pair = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(pair) not in (1, 2) or not all(isinstance(each, int | float | np.number) for each in pair):
        raise TypeError(f"`{name}` is {value!r}. Pass one number or two.")
    return pair[0], pair[-1]
