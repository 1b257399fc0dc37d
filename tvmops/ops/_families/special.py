"""Bessel and incomplete functions, window functions and short-time spectra."""

from typing import Any

from ...ir.dtypes import float32
from ...library import incomplete, special
from .._adapters import special as adapters
from .._adapting import floating
from .._bind import REQUIRED, both_forms, function, methods, primitive
from .._promotion import in_float


def _bessel(name: str) -> Any:
    return both_forms(f"Bessel{name.capitalize()}", in_float(adapters.bessel_function(name)))


(BesselI0, bessel_i0), (BesselI0e, bessel_i0e) = _bessel("i0"), _bessel("i0e")
(BesselI1, bessel_i1), (BesselI1e, bessel_i1e) = _bessel("i1"), _bessel("i1e")
(BesselK0, bessel_k0), (BesselK0e, bessel_k0e) = _bessel("k0"), _bessel("k0e")
(BesselK1, bessel_k1), (BesselK1e, bessel_k1e) = _bessel("k1"), _bessel("k1e")
(BesselJ0, bessel_j0), (BesselJ1, bessel_j1) = _bessel("j0"), _bessel("j1")
(BesselY0, bessel_y0), (BesselY1, bessel_y1) = _bessel("y0"), _bessel("y1")
i0 = bessel_i0

Igamma, igamma = both_forms("Igamma", floating(adapters.igamma))
Igammac, igammac = both_forms("Igammac", floating(adapters.igammac))
Betainc = primitive("Betainc", floating(incomplete.betainc))
Zeta, zeta = both_forms("Zeta", floating(special.zeta))
methods(igamma, igammac, i0=i0)

BartlettWindow, bartlett_window = both_forms("BartlettWindow", adapters.bartlett_window, periodic=True, dtype=float32)
BlackmanWindow, blackman_window = both_forms("BlackmanWindow", adapters.blackman_window, periodic=True, dtype=float32)
HammingWindow, hamming_window = both_forms(
    "HammingWindow", adapters.hamming_window, periodic=True, alpha=0.54, beta=0.46, dtype=float32
)
hann_window = function(adapters.hann_window)
kaiser_window = function(adapters.kaiser_window)

_FRAMES = dict.fromkeys(("n_fft", "hop_length", "win_length", "normalized", "onesided", "return_complex"), REQUIRED)
STFT = primitive("STFT", adapters.unpadded_stft, **_FRAMES)
stft = function(adapters.stft)
