"""Fourier transforms."""

from __future__ import annotations

from ...library import fourier as library
from .._adapters import fourier as adapters
from .._bind import REQUIRED, function, primitive

FFTWithSize = primitive(
    "FFTWithSize",
    adapters.fft_with_size,
    signal_ndim=REQUIRED,
    inverse=REQUIRED,
    real=REQUIRED,
    norm="backward",
    onesided=True,
    signal_sizes=(),
)
fft, fft2, fftn = map(function, adapters.forms_of(library.fft))
ifft, ifft2, ifftn = map(function, adapters.forms_of(library.ifft))
rfft, rfft2, rfftn = map(function, adapters.forms_of(library.rfft))
irfft, irfft2, irfftn = map(function, adapters.forms_of(library.irfft))
hfft, hfft2, hfftn = map(function, adapters.forms_of(library.hfft))
ihfft, ihfft2, ihfftn = map(function, adapters.forms_of(library.ihfft))
fftshift = function(adapters.fftshift)
ifftshift = function(adapters.ifftshift)
fftfreq = function(adapters.fftfreq)
rfftfreq = function(adapters.rfftfreq)
