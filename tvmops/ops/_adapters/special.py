"""Bessel functions, window functions and short-time spectra."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node
from ...library import bessel, complex_numbers, incomplete, padding, signals
from ...library.checks import require_choice, require_rank
from .._promotion import promoted

_KINDS: dict[str, tuple[Callable[..., Node], str]] = {
    "j": (bessel.bessel_j, "Bessel function of the first kind"),
    "y": (bessel.bessel_y, "Bessel function of the second kind"),
    "i": (bessel.bessel_i, "modified Bessel function of the first kind"),
    "k": (bessel.bessel_k, "modified Bessel function of the second kind"),
}


def bessel_function(name: str) -> Callable[[Node], Node]:
    """For a kind and an order, and "e" if it is scaled."""
    (compute, kind), order, scaling = _KINDS[name[0]], int(name[1]), [True] * name.endswith("e")

    def function(x: Node) -> Node:
        return compute(order, x, *scaling)

    function.__name__ = f"bessel_{name}"
    function.__doc__ = f"The {kind} and order {order}{', without its exponential factor' * len(scaling)}."
    return function


def igamma(input: Node, other: Node) -> Node:
    """The share of the gamma distribution of shape `input` that lies below `other`."""
    return incomplete.incomplete_gamma(input, other, is_upper=False)


def igammac(input: Node, other: Node) -> Node:
    """The share of the gamma distribution of shape `input` that lies above `other`."""
    return incomplete.incomplete_gamma(input, other, is_upper=True)


def bartlett_window(window_length: int, periodic: bool = True, *, dtype: DType | None = None) -> Node:
    """A triangle. A `periodic` window is one that is an element longer, without its last."""
    return signals.bartlett(window_length, periodic, dtype or dtypes.float32)


def blackman_window(window_length: int, periodic: bool = True, *, dtype: DType | None = None) -> Node:
    """Blackman's sum of three cosines."""
    return signals.raised_cosine(window_length, periodic, dtype or dtypes.float32, 0.42, 0.5, 0.08)


def hamming_window(
    window_length: int, periodic: bool = True, alpha: float = 0.54, beta: float = 0.46, *, dtype: DType | None = None
) -> Node:
    """`alpha` less `beta` times one period of a cosine."""
    return signals.raised_cosine(window_length, periodic, dtype or dtypes.float32, alpha, beta)


def hann_window(window_length: int, periodic: bool = True, *, dtype: DType | None = None) -> Node:
    """One period of a cosine, from 0 up to 1 and back."""
    return hamming_window(window_length, periodic, 0.5, 0.5, dtype=dtype)


def kaiser_window(window_length: int, periodic: bool = True, beta: float = 12.0, *, dtype: DType | None = None) -> Node:
    """Kaiser's window, which narrows as `beta` grows."""
    return signals.kaiser(window_length, periodic, dtype or dtypes.float32, beta)


def stft(
    x: Node,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Node | None = None,
    center: bool = True,
    pad_mode: str = "REFLECT",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
) -> Node:
    """The spectrum of each frame, as (..., frequency, frame). Unless it is complex, a last axis holds its parts."""
    require_rank("x", x, 1, 2)
    require_choice("pad_mode", pad_mode.lower(), ("reflect", "symmetric", "constant"))
    x, window = promoted(x, prims.constant(1, x.dtype, (win_length or n_fft,)) if window is None else window)
    if center:
        x = padding.padded(x, [(n_fft // 2, n_fft // 2)], pad_mode.lower())
    onesided = not x.dtype.is_complex if onesided is None else onesided
    spectra = signals.stft(x, n_fft, n_fft // 4 if hop_length is None else hop_length, window, normalized, onesided)
    is_complex = x.dtype.is_complex if return_complex is None else return_complex
    return spectra if is_complex else complex_numbers.view_as_real(spectra)


def unpadded_stft(x: Node, window: Node, **settings: Any) -> Node:
    """`ops.stft` without centring."""
    return stft(x, window=window, center=False, **settings)
