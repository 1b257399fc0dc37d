"""Transforms that move pixels. Sizes are (height, width), and an int is both unless it says otherwise."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from ..._errors import explaining
from .._chance import chance
from .._transform import Sometimes, Transform
from ._formats import Decode
from ._images import as_array, as_pair, in_pillow, size_of

__all__ = [
    *(
        "Affine",
        "Border",
        "CenterCrop",
        "Crop",
        "CutOut",
        "HorizontalFlip",
        "Inter",
        "Pad",
        "RandomAffine",
        "RandomCrop",
    ),
    *("RandomCropDecodeResize", "RandomErasing", "RandomHorizontalFlip", "RandomResizedCrop", "RandomRotation"),
    *("RandomVerticalFlip", "Resize", "Rotate", "VerticalFlip"),
]


class Inter(enum.IntEnum):
    """How pixels are blended."""

    NEAREST, ANTIALIAS, BILINEAR, BICUBIC, AREA, PILCUBIC = range(6)
    LINEAR, CUBIC = BILINEAR, BICUBIC


class Border(str, enum.Enum):
    """What padding holds."""

    CONSTANT, EDGE, REFLECT, SYMMETRIC = "constant", "edge", "reflect", "symmetric"


_FILTERS = dict(
    zip(Inter, (Image.Resampling[x] for x in ("NEAREST", "LANCZOS", "BILINEAR", "BICUBIC", "BOX", "BICUBIC")))
)


def _size(transform: Transform, size: Any) -> tuple[int, int]:
    with explaining(type(transform).__name__):
        if not all(isinstance(each, int | np.integer) and each > 0 for each in as_pair("size", size)):
            raise ValueError(f"`size` is {size}. Pass ints above 0.")
        return as_pair("size", size)


def _cropped(image: Any, top: int, left: int, height: int, width: int) -> Any:
    if isinstance(image, Image.Image):
        return image.crop((left, top, left + width, top + height))
    return image[top : top + height, left : left + width]


def _resized(image: Any, size: Sequence[int], interpolation: Inter) -> Any:
    return in_pillow(lambda x: x.resize((size[1], size[0]), _FILTERS[interpolation]), image)


def _padded(image: Any, widths: Sequence[int], fill: Any = 0, mode: Border = Border.CONSTANT) -> Any:
    """`widths` are for the left, top, right and bottom."""
    if not any(widths):
        return image
    (left, top, right, bottom), array = widths, as_array(image)
    if mode != Border.CONSTANT:
        return np.pad(array, [(top, bottom), (left, right), (0, 0)][: array.ndim], Border(mode).value)
    framed = np.full((top + len(array) + bottom, left + array.shape[1] + right, *array.shape[2:]), fill, array.dtype)
    framed[top : top + len(array), left : left + array.shape[1]] = array
    return framed


class Resize(Transform):
    """An int is the size of the shorter side."""

    def __init__(self, size: Any, interpolation: Inter = Inter.BILINEAR) -> None:
        self.size, self.interpolation = _size(self, size), Inter(interpolation)
        self._keeps_ratio = np.size(size) == 1

    def _apply(self, image: Any) -> Any:
        sides = size_of(image)
        size = [side * self.size[0] // min(sides) for side in sides] if self._keeps_ratio else self.size
        return _resized(image, size, self.interpolation)


class Pad(Transform):
    """`padding` is one width, those for the sides and for the top and bottom, or left, top, right and bottom."""

    def __init__(self, padding: Any, fill_value: Any = 0, padding_mode: Border = Border.CONSTANT) -> None:
        with explaining(type(self).__name__):
            self.padding = tuple(padding) if np.size(padding) == 4 else as_pair("padding", padding) * 2
        self.fill_value, self.padding_mode = fill_value, Border(padding_mode)

    def _apply(self, image: Any) -> Any:
        return _padded(image, self.padding, self.fill_value, self.padding_mode)


class Crop(Transform):
    """The part of `size` whose top and left are `coordinates`."""

    def __init__(self, coordinates: Sequence[int], size: Any) -> None:
        self.coordinates, self.size = coordinates, _size(self, size)

    def _apply(self, image: Any) -> Any:
        if any(not 0 <= at <= side - size for at, size, side in zip(self.coordinates, self.size, size_of(image))):
            raise ValueError(f"{self.size} at {self.coordinates} is not within {size_of(image)}. Pass a smaller part.")
        return _cropped(image, self.coordinates[0], self.coordinates[1], *self.size)


class CenterCrop(Transform):
    """A smaller image gets a black frame."""

    def __init__(self, size: Any) -> None:
        self.size = _size(self, size)

    def _apply(self, image: Any) -> Any:
        down, across = (side - size for side, size in zip(size_of(image), self.size))
        lacking = [max(-spare, 0) for spare in (across, down)]
        image = _padded(image, [*(each // 2 for each in lacking), *(each - each // 2 for each in lacking)])
        return _cropped(image, max(down, 0) // 2, max(across, 0) // 2, *self.size)


class RandomCrop(Pad):
    """After `padding`. With `pad_if_needed`, an image that is still too small gets more."""

    def __init__(
        self,
        size: Any,
        padding: Any = None,
        pad_if_needed: bool = False,
        fill_value: Any = 0,
        padding_mode: Border = Border.CONSTANT,
    ) -> None:
        super().__init__(padding or 0, fill_value, padding_mode)
        self.size, self.pad_if_needed = _size(self, size), pad_if_needed

    def _apply(self, image: Any) -> Any:
        image = super()._apply(image)
        lacking = [max(size - side, 0) for size, side in zip(self.size, size_of(image))]
        if any(lacking) and not self.pad_if_needed:
            raise ValueError(
                f"cannot take {self.size} from {size_of(image)}. Resize it first, or pass pad_if_needed=True."
            )
        image = _padded(image, lacking[::-1] * 2, self.fill_value, self.padding_mode)
        top, left = (chance().randint(0, side - size) for size, side in zip(self.size, size_of(image)))
        return _cropped(image, top, left, *self.size)


def _random_box(sides: Sequence[int], scale: Any, ratio: Any, attempts: int) -> tuple[int, int, int, int] | None:
    """Top, left, height and width. Its share of the area is within `scale`, its width over height within `ratio`."""
    source = chance()
    for _ in range(attempts):
        area, aspect = math.prod(sides) * source.uniform(*scale), math.exp(source.uniform(*map(math.log, ratio)))
        height, width = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
        if 0 < height <= sides[0] and 0 < width <= sides[1]:
            return source.randint(0, sides[0] - height), source.randint(0, sides[1] - width), height, width
    return None


class RandomResizedCrop(Transform):
    """A part with a random share of the area within `scale` and width over height within `ratio`, resized to `size`."""

    def __init__(
        self,
        size: Any,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Inter = Inter.BILINEAR,
        max_attempts: int = 10,
    ) -> None:
        self.size, self.scale, self.ratio = _size(self, size), scale, ratio
        self.interpolation, self.max_attempts = Inter(interpolation), max_attempts

    def _apply(self, image: Any) -> Any:
        rows, columns = size_of(image)
        height, width = (
            max(min(rows, round(columns / self.ratio[0])), 1),
            max(min(columns, round(rows * self.ratio[1])), 1),
        )
        middle = (rows - height) // 2, (columns - width) // 2, height, width
        box = _random_box((rows, columns), self.scale, self.ratio, self.max_attempts) or middle
        return _resized(_cropped(image, *box), self.size, self.interpolation)


class RandomCropDecodeResize(RandomResizedCrop):
    """Decode, and then RandomResizedCrop."""

    _decodes, _gives_pillow = True, False

    def _apply(self, image: Any) -> Any:
        return super()._apply(Decode()._apply(image))


class RandomHorizontalFlip(Sometimes):
    _axis = 1

    def _changed(self, image: Any) -> Any:
        if isinstance(image, Image.Image):
            return image.transpose((Image.Transpose.FLIP_TOP_BOTTOM, Image.Transpose.FLIP_LEFT_RIGHT)[self._axis])
        return np.flip(as_array(image), self._axis)


class RandomVerticalFlip(RandomHorizontalFlip):
    _axis = 0


class HorizontalFlip(RandomHorizontalFlip):
    def __init__(self) -> None:
        super().__init__(1)


class VerticalFlip(HorizontalFlip):
    _axis = 0


def _fill_for(image: Image.Image, fill: Any) -> Any:
    return (
        tuple(np.resize(fill, len(image.getbands())).tolist())
        if len(image.getbands()) > 1
        else np.ravel(fill)[0].item()
    )


def _range(bounds: Any) -> tuple[float, float]:
    return tuple(bounds) if isinstance(bounds, tuple | list) else (-bounds, bounds)


class RandomRotation(Transform):
    """Anticlockwise by some of `degrees`, a range or how far either way. With `expand` all of it stays in view."""

    def __init__(
        self,
        degrees: Any,
        resample: Inter = Inter.NEAREST,
        expand: bool = False,
        center: Any = None,
        fill_value: Any = 0,
    ) -> None:
        self.degrees, self.resample, self.expand = _range(degrees), Inter(resample), expand
        self.center, self.fill_value = center, fill_value

    def _apply(self, image: Any) -> Any:
        settings = chance().uniform(*self.degrees), _FILTERS[self.resample], self.expand, self.center
        return in_pillow(lambda x: x.rotate(*settings, fillcolor=_fill_for(x, self.fill_value)), image)


class Rotate(RandomRotation):
    """Anticlockwise by `degrees`."""

    def __init__(self, degrees: float, *args: Any, **kwargs: Any) -> None:
        super().__init__((degrees, degrees), *args, **kwargs)


class RandomAffine(Transform):
    """Shears, scales and turns clockwise about the centre, and then moves by shares of the width and the height.

    Each argument is a range. `translate` and `shear` may have a second one, for the vertical.
    """

    def __init__(
        self,
        degrees: Any,
        translate: Any = None,
        scale: Any = None,
        shear: Any = None,
        resample: Inter = Inter.NEAREST,
        fill_value: Any = 0,
    ) -> None:
        moves, slants = ((*_range(each or 0), 0, 0)[:4] for each in (translate, shear))
        self._ranges = _range(degrees), slants[:2], slants[2:], scale or (1, 1), moves[:2], moves[2:]
        self.resample, self.fill_value = Inter(resample), fill_value

    def _apply(self, image: Any) -> Any:
        source, sides = chance(), np.array(size_of(image)[::-1])
        *angles, scale, across, down = (source.uniform(*each) for each in self._ranges)
        turn, slant_x, slant_y = np.radians(angles)
        rotation = np.array([[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]])
        shear = np.array([[1, 0], [-math.tan(slant_y), 1]]) @ [[1, -math.tan(slant_x)], [0, 1]]
        back = np.linalg.inv(rotation @ shear * scale)
        matrix = np.column_stack([back, sides / 2 - back @ (sides * [0.5 + across, 0.5 + down])]).ravel().tolist()
        settings = Image.Transform.AFFINE, matrix, _FILTERS[self.resample]
        return in_pillow(lambda x: x.transform(x.size, *settings, fillcolor=_fill_for(x, self.fill_value)), image)


class Affine(RandomAffine):
    """RandomAffine with one value for each range."""

    def __init__(self, degrees: float, translate: Any, scale: float, shear: Any, *args: Any, **kwargs: Any) -> None:
        moves, slants = (np.repeat([*np.ravel(each), 0][:2], 2).tolist() for each in (translate, shear))
        super().__init__((degrees, degrees), moves, (scale, scale), slants, *args, **kwargs)


class CutOut(Transform):
    """Blacks out `num_patches` random squares."""

    _gives_pillow = False

    def __init__(self, length: int, num_patches: int = 1, is_hwc: bool = True) -> None:
        self.length, self.num_patches, self.is_hwc = length, num_patches, is_hwc

    def _apply(self, image: Any) -> Any:
        array = as_array(image).copy()
        view = array if self.is_hwc or array.ndim == 2 else array.transpose(1, 2, 0)
        for _ in range(self.num_patches):
            top, left = (chance().randrange(side) - self.length // 2 for side in view.shape[:2])
            view[max(top, 0) : top + self.length, max(left, 0) : left + self.length] = 0
        return array


class RandomErasing(Sometimes):
    """Fills a random box of a channels-first image: with `value`, one for each channel, or for "random" noise."""

    _gives_pillow = False

    def __init__(
        self,
        prob: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: Any = 0,
        inplace: bool = False,
        max_attempts: int = 10,
    ) -> None:
        super().__init__(prob)
        self.scale, self.ratio, self.value, self.max_attempts = scale, ratio, value, max_attempts

    def _changed(self, image: Any) -> Any:
        array = as_array(image).copy()
        if box := _random_box(array.shape[-2:], self.scale, self.ratio, self.max_attempts):
            part = array[..., box[0] : box[0] + box[2], box[1] : box[1] + box[3]]
            noise = np.random.default_rng(chance().getrandbits(64))
            part[...] = noise.normal(size=part.shape) if self.value == "random" else np.reshape(self.value, (-1, 1, 1))
        return array
