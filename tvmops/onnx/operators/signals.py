"""Fourier transforms. ONNX keeps a signal's real part, or both its parts, along a last axis."""

from __future__ import annotations

from ... import prims
from ...ir.graph import Node
from ...library import complex_numbers, fourier, joining, shape
from ...library.checks import axis_in, require_at_least, require_least_rank, require_shape
from ...library.operands import working_dtype
from .table import number, op


def _joined(x: Node) -> Node:
    require_least_rank("the signal", x, 2)
    if x.shape[-1] not in (1, 2):
        raise ValueError(f"the signal has shape {x.shape}. Give it a last axis of 1 if it is real, or else of 2.")
    parts = joining.unstack(prims.cast(x, working_dtype(x.dtype)), -1)
    return complex_numbers.make_complex(*parts) if len(parts) == 2 else parts[0]


def _parted(z: Node, like: Node) -> Node:
    return prims.cast(complex_numbers.view_as_real(z) if z.dtype.is_complex else shape.expand_dims(z, -1), like.dtype)


@op("DFT", since=20)
def dft(x: Node, length: Node | None = None, axis: Node | int = -2, *, inverse: int = 0, onesided: int = 0) -> Node:
    transforms = (fourier.ifft, fourier.irfft) if inverse else (fourier.fft, fourier.rfft)
    axes, sizes = [axis_in(number(axis), x.ndim)], None if length is None else [number(length)]
    return _parted(transforms[bool(onesided)](_joined(x), axes, sizes), x)


@op("DFT")
def first_dft(x: Node, length: Node | None = None, *, axis: int = 1, inverse: int = 0, onesided: int = 0) -> Node:
    return dft(x, length, axis, inverse=inverse, onesided=onesided)


@op("STFT")
def stft(x: Node, step: Node, window: Node | None = None, length: Node | None = None, *, onesided: int = 1) -> Node:
    signal = _joined(shape.expand_dims(x, -1) if x.ndim == 2 else x)
    size = number(length) if length is not None else signal.shape[-1] if window is None else window.size
    require_at_least("frame_step and frame_length", (number(step), size), 1)
    frames = shape.swapaxes(prims.windows(signal, [prims.Window(size, number(step))]), -1, -2)
    if window is not None:
        require_shape("window", window, (size,))
        frames *= prims.cast(window, frames.dtype)
    return _parted((fourier.rfft if onesided else fourier.fft)(frames, [frames.ndim - 1]), x)
