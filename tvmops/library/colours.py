"""Pixels whose last axis is red, green and blue, or hue, saturation and value."""

from __future__ import annotations

from collections.abc import Sequence

from .. import prims
from ..ir.graph import Node
from .checks import require_shape
from .combining import clamp
from .gathering import padded
from .joining import stack, unstack
from .operands import rounded_once
from .shape import reshape


def _channels(image: Node) -> Sequence[Node]:
    require_shape("image", image, (*image.shape[:-1], 3))
    return unstack(image, -1)


@rounded_once
def rgb_to_hsv(images: Node) -> Node:
    """Hue, saturation and value along the last axis. The first two run from 0 to 1."""
    red, green, blue = _channels(images)
    value = prims.maximum(red, prims.maximum(green, blue))
    spread = value - prims.minimum(red, prims.minimum(green, blue))
    turn = prims.select(green >= value, blue - red + spread * 2, red - green + spread * 4)
    turn = prims.select(red >= value, green - blue, turn) / prims.select(spread > 0, spread * 6, 1)
    saturation = prims.select(value > 0, spread / prims.select(value > 0, value, 1), 0)
    return stack([turn - prims.floor(turn), saturation, value], -1)


@rounded_once
def hsv_to_rgb(x: Node) -> Node:
    """Red, green and blue along the last axis, from hue, saturation and value."""
    hue, saturation, value = (padded(each, 1) for each in _channels(x))
    sector = prims.floor_mod(hue * 6 + prims.cast(5 - prims.iota((3,), 0) * 2, x.dtype), 6)
    return value * (1 - saturation * clamp(prims.minimum(sector, 4 - sector), 0, 1))


@rounded_once
def adjust_hue(image: Node, delta: Node) -> Node:
    """Turns the hue of RGB pixels by `delta` of a full circle."""
    hue, *others = _channels(rgb_to_hsv(image))
    return hsv_to_rgb(stack([hue + reshape(delta, ()), *others], -1))


@rounded_once
def adjust_saturation(image: Node, scale: Node) -> Node:
    """Multiplies the saturation of RGB pixels, up to 1."""
    hue, saturation, value = _channels(rgb_to_hsv(image))
    return hsv_to_rgb(stack([hue, clamp(saturation * reshape(scale, ()), 0, 1), value], -1))
