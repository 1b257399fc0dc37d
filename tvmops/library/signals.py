"""Window functions, and the spectra of a signal's stretches."""

from __future__ import annotations

import math
from collections.abc import Callable

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType
from ..ir.graph import Node
from . import fourier
from .bessel import bessel_i
from .checks import require_at_least, require_shape
from .sliding import window_counts


def _window(length: int, periodic: bool, dtype: DType, curve: Callable[[Node], Node]) -> Node:
    """`curve` gets places from -1 to 1. A periodic window lacks the last."""
    require_at_least("window_length", length, 0)
    if not dtype.is_float:
        raise TypeError(f"the dtype is {dtype}. Pass a float type.")
    if length < 2:
        return prims.constant(1, dtype, (length,))
    span = length - (not periodic)
    return prims.cast(curve(prims.cast(prims.iota((length,), 0) * 2 - span, dtypes.float64) / span), dtype)


def bartlett(length: int, periodic: bool, dtype: DType) -> Node:
    return _window(length, periodic, dtype, lambda place: 1 - prims.absolute(place))


def raised_cosine(length: int, periodic: bool, dtype: DType, *weights: float) -> Node:
    """A weighted sum of the harmonics of the window's length, from the constant one on."""

    def curve(place: Node) -> Node:
        waves = [prims.cos(place * (k * math.pi)) * weight for k, weight in enumerate(weights)]
        return sum(waves[1:], waves[0])

    return _window(length, periodic, dtype, curve)


def kaiser(length: int, periodic: bool, dtype: DType, beta: float) -> Node:
    def curve(place: Node) -> Node:
        top = prims.constant(abs(beta), place.dtype)
        height = prims.sqrt(1 - place * place) * top
        return bessel_i(0, height, True) / bessel_i(0, top, True) * prims.exp(height - top)

    return _window(length, periodic, dtype, curve)


def stft(x: Node, size: int, hop: int, window: Node, normalized: bool, onesided: bool) -> Node:
    """(..., frequency, frame) for frames of `size` along the last axis. `window` lies in the middle of each."""
    require_at_least("n_fft and hop_length", (size, hop), 1)
    require_shape("window", window, (min(window.size, size),))
    frame, spare = prims.Window(size, hop), size - window.size
    window_counts([frame], x.shape[-1:], [(0, 0)])
    weights = prims.reshape(prims.pad(window, [(spare // 2, spare - spare // 2, 0)], 0), (size, 1))
    transform = fourier.rfft if onesided else fourier.fft
    return transform(prims.windows(x, [frame]) * weights, [x.ndim - 1], None, "ortho" if normalized else "backward")
