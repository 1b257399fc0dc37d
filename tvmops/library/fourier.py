"""Discrete Fourier transforms, which are host steps, and what goes with them.

A transform takes a float or complex tensor, its `axes`, the signal's `sizes` along those, and a `norm`: "backward",
"ortho" or "forward" says which direction divides by the size. The input is cropped, or padded with zeros, to fit.
Without `sizes` it fits as it is. Halves give complex64 or float32. Half a spectrum lies along the last of `axes`.
"""

from __future__ import annotations

from collections.abc import Sequence

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType
from ..ir.graph import Node
from .checks import axis_in, require_at_least, require_choice, require_least_rank
from .products import for_summing
from .slicing import roll

Sizes = Sequence[int] | None


def _transformed(transform: str, x: Node, axes: Sequence[int], sizes: Sizes, norm: str) -> Node:
    require_choice("norm", norm, prims.OPPOSITE_NORM)
    require_least_rank("input", x, 1)
    if not axes or (sizes is not None and len(sizes) != len(axes)):
        raise ValueError(f"got sizes {sizes} for axes {tuple(axes)}. Pass one or more axes, and a size for each.")
    if transform == "rfftn":
        prims.require_real(x)
    axes = [axis_in(axis, x.ndim) - x.ndim for axis in axes]
    if sizes is None:
        sizes = [x.shape[axis] for axis in axes]
        sizes[-1] = 2 * (sizes[-1] - 1) if transform == "irfftn" else sizes[-1]
    if any(size < 1 for size in sizes):
        raise ValueError(f"the signal has sizes {tuple(sizes)}. Pass one with at least 1 point along each axis.")
    if len(set(axes)) == len(axes):
        return prims.fourier(for_summing(x), transform, tuple(sizes), tuple(axes), norm)[0]
    # An axis that is named twice is transformed twice, in NumPy's order.
    steps = [(transform.replace("r", ""), axis, size) for axis, size in zip(axes, sizes)]
    steps[-1] = transform, axes[-1], sizes[-1]
    for each, axis, size in steps if transform == "irfftn" else reversed(steps):
        x = _transformed(each, x, [axis], [size], norm)
    return x


def _opposite(norm: str) -> str:
    return prims.OPPOSITE_NORM.get(norm, norm)


def fft(x: Node, axes: Sequence[int], sizes: Sizes = None, norm: str = "backward") -> Node:
    """The discrete Fourier transform."""
    return _transformed("fftn", x, axes, sizes, norm)


def ifft(x: Node, axes: Sequence[int], sizes: Sizes = None, norm: str = "backward") -> Node:
    """The inverse discrete Fourier transform."""
    return _transformed("ifftn", x, axes, sizes, norm)


def rfft(x: Node, axes: Sequence[int], sizes: Sizes = None, norm: str = "backward") -> Node:
    """The Fourier transform of a real signal, without the negative frequencies."""
    return _transformed("rfftn", x, axes, sizes, norm)


def irfft(x: Node, axes: Sequence[int], sizes: Sizes = None, norm: str = "backward") -> Node:
    """The real signal that has this half of a spectrum. Unless its size is given, that is even."""
    return _transformed("irfftn", x, axes, sizes, norm)


def hfft(x: Node, axes: Sequence[int], sizes: Sizes = None, norm: str = "backward") -> Node:
    """The real spectrum of a Hermitian signal, from half of that signal. Unless its size is given, that is even."""
    return irfft(prims.conj(x), axes, sizes, _opposite(norm))


def ihfft(x: Node, axes: Sequence[int], sizes: Sizes = None, norm: str = "backward") -> Node:
    """Half of the Hermitian signal that has this real spectrum."""
    return prims.conj(rfft(x, axes, sizes, _opposite(norm)))


def fftshift(x: Node, axes: Sequence[int]) -> Node:
    """Moves frequency 0 to the middle of each axis."""
    return roll(x, [x.shape[axis_in(axis, x.ndim)] // 2 for axis in axes], axes) if x.ndim else x


def ifftshift(x: Node, axes: Sequence[int]) -> Node:
    """Moves frequency 0 from the middle of each axis back to its start."""
    return roll(x, [-(x.shape[axis_in(axis, x.ndim)] // 2) for axis in axes], axes) if x.ndim else x


def frequencies(size: int, spacing: float, dtype: DType, half: bool = False) -> Node:
    """Those of the bins of `fft`, or of `rfft`, for samples that are `spacing` apart."""
    require_at_least("n", size, 1)
    bins = prims.iota((size // 2 + 1 if half else size,), 0)
    cycles = bins if half else prims.select(bins * 2 < size, bins, bins - size)
    return prims.cast(prims.cast(cycles, dtypes.float64) / (size * spacing), dtype)
