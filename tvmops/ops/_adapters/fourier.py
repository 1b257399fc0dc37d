"""Fourier transforms. Integers and halves are transformed as float32."""

from __future__ import annotations

from collections.abc import Callable

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node
from ...library import fourier as library
from ...library.checks import Ints, as_tuple, axes_in, require_choice, require_least_rank
from .._promotion import floats

Transform = Callable[..., Node]
_PAIR = (-2, -1)


def forms_of(transform: Transform) -> tuple[Transform, Transform, Transform]:
    """MindSpore's functions for one axis, for two, and for any number."""

    def along_any(input: Node, s: Ints | None = None, dim: Ints | None = None, norm: str | None = None) -> Node:
        sizes = None if s is None else as_tuple(s)
        axes = range(-(input.ndim if sizes is None else len(sizes)), 0) if dim is None else as_tuple(dim)
        return transform(floats(input)[0], axes_in(axes, input.ndim), sizes, "backward" if norm is None else norm)

    def along_two(input: Node, s: Ints | None = None, dim: Ints | None = _PAIR, norm: str | None = None) -> Node:
        return along_any(input, s, _PAIR if dim is None else dim, norm)

    def along_one(input: Node, n: int | None = None, dim: int = -1, norm: str | None = None) -> Node:
        return along_any(input, n, dim, norm)

    for form, suffix, sizes in ((along_one, "", "n"), (along_two, "2", "s"), (along_any, "n", "s")):
        form.__name__ = transform.__name__ + suffix
        form.__doc__ = f"{transform.__doc__} It runs along `dim`, on a signal that is cropped or padded to `{sizes}`."
    return along_one, along_two, along_any


def fft_with_size(
    x: Node,
    signal_ndim: int,
    inverse: bool,
    real: bool,
    norm: str = "backward",
    onesided: bool = True,
    signal_sizes: Ints = (),
) -> Node:
    """The Fourier transform of the last `signal_ndim` axes. A `real` signal's `onesided` spectrum is half as long."""
    require_choice("signal_ndim", signal_ndim, (1, 2, 3))
    require_least_rank("x", x, signal_ndim)
    (x,), axes = floats(x), range(-signal_ndim, 0)
    if real and onesided:
        sizes = as_tuple(signal_sizes) or None
        return library.irfft(x, axes, sizes, norm) if inverse else library.rfft(x, axes, None, norm)
    found = (library.ifft if inverse else library.fft)(x, axes, None, norm)
    return prims.real(found) if real and inverse else found


def fftshift(input: Node, dim: Ints | None = None) -> Node:
    """Moves frequency 0 to the middle of the axes `dim`, or of all."""
    return library.fftshift(input, range(input.ndim) if dim is None else as_tuple(dim))


def ifftshift(input: Node, dim: Ints | None = None) -> Node:
    """Undoes `fftshift`."""
    return library.ifftshift(input, range(input.ndim) if dim is None else as_tuple(dim))


def fftfreq(n: int, d: float = 1.0, dtype: DType | None = None) -> Node:
    """The frequency of each bin of `fft`, for `n` samples that are `d` apart."""
    return library.frequencies(n, d, dtype or dtypes.float32)


def rfftfreq(n: int, d: float = 1.0, dtype: DType | None = None) -> Node:
    """The frequency of each bin of `rfft`, for `n` samples that are `d` apart."""
    return library.frequencies(n, d, dtype or dtypes.float32, half=True)
