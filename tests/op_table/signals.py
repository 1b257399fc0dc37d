"""Bessel and incomplete functions, window functions and short-time spectra."""

import numpy as np
from scipy import signal, special

from tests.op_table.row import WIDE, Error, Row, Sample, T

ABOVE_ZERO = T(5, 37, low=0.05, high=30)
PAIRS = [Sample(T(9, 1, low=0.1, high=40), T(13, low=0.05, high=40))]


def bessel(name):
    x = (
        T(5, 37, low=0.05, high=9 if len(name) == 2 and "k" in name else 30)
        if name[0] in "ky"
        else T(5, 37, low=-30, high=30)
    )
    names = f"Bessel{name.capitalize()} ops.bessel_{name}" + " ops.i0 Tensor.i0" * (name == "i0")
    return Row(names, getattr(special, name), [Sample(x)], tolerance=10)


def window(names, kind):
    def reference(length, periodic=True):
        return signal.get_window(kind, length, periodic)

    return Row(names, reference, [Sample(9), Sample(8, periodic=False), Sample(1)], ["float32"], gradient=False)


def spectra(x, window, n_fft, hop_length):
    frames = np.lib.stride_tricks.sliding_window_view(x, n_fft, -1)[..., ::hop_length, :]
    found = np.fft.rfft(frames * window).swapaxes(-1, -2)
    return np.stack([found.real, found.imag], -1)


ROWS = [
    *map(bessel, ["i0", "i0e", "i1", "i1e", "k0", "k0e", "k1", "k1e", "j0", "j1", "y0", "y1"]),
    Row("Igamma ops.igamma Tensor.igamma nn.IGamma", special.gammainc, PAIRS, tolerance=10),
    Row("Igammac ops.igammac Tensor.igammac", special.gammaincc, PAIRS, tolerance=10),
    Row(
        "Betainc",
        special.betainc,
        [Sample(T(7, 1, low=0.2, high=20), T(9, low=0.2, high=20), T(7, 9, low=0.01, high=0.99))],
        WIDE,
        gradient=False,
        tolerance=10,
    ),
    Row("Zeta ops.zeta", special.zeta, [Sample(T(7, 1, low=1.2, high=9), T(9, low=0.3, high=9))], WIDE, gradient=False),
    Row("nn.LGamma", special.gammaln, [Sample(ABOVE_ZERO)], WIDE),
    Row("nn.DiGamma", special.digamma, [Sample(ABOVE_ZERO)], WIDE),
    Row("nn.LBeta", special.betaln, PAIRS, WIDE, tolerance=10),
    window("BartlettWindow ops.bartlett_window", "bartlett"),
    window("BlackmanWindow ops.blackman_window", "blackman"),
    window("HammingWindow ops.hamming_window", "hamming"),
    window("ops.hann_window", "hann"),
    window("ops.kaiser_window", ("kaiser", 12.0)),
    Row(
        "ops.stft",
        lambda x, n_fft, return_complex: spectra(np.pad(x, [(0, 0), (4, 4)], "reflect"), 1, n_fft, 2),
        [Sample(T(2, 30), 8, return_complex=False)],
        WIDE,
        errors=[Error(ValueError, "pad_mode", Sample(T(30), 8, pad_mode="edge"))],
    ),
    Row(
        "STFT",
        lambda x, window, n_fft, hop_length, **_: spectra(x, window, n_fft, hop_length),
        [
            Sample(
                T(2, 30),
                T(8),
                n_fft=8,
                hop_length=3,
                win_length=8,
                normalized=False,
                onesided=True,
                return_complex=False,
            )
        ],
        WIDE,
    ),
]
