"""The host step for discrete Fourier transforms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ir import dtypes
from ..ir.graph import Node, Shape, TensorType
from ..ir.sizes import span
from .complex_parts import imag, make_complex, real
from .elementwise import equal, select
from .host import Array, Cotangents, HostPrim
from .matrices import require_wide_floats
from .sources import constant, iota
from .views import pad, reshape, strided_slice

__all__ = ["OPPOSITE_NORM", "fourier"]

OPPOSITE_NORM = {"backward": "forward", "ortho": "ortho", "forward": "backward"}
_OPPOSITE = {"fftn": "ifftn", "ifftn": "fftn", "rfftn": "irfftn", "irfftn": "rfftn"}


class _Fourier(HostPrim):
    """Its options are the name of one of NumPy's four transforms, the signal's sizes, distinct axes and the norm.

    The operand is cropped, or padded with zeros, to fit those sizes.
    """

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        (x,), (transform, sizes, axes, _) = operands, options
        require_wide_floats(x)
        shape = list(x.shape)
        for axis, size in zip(axes, sizes, strict=True):
            shape[axis] = size // 2 + 1 if transform == "rfftn" and axis == axes[-1] else size
        return [TensorType(tuple(shape), (dtypes.part_of if transform == "irfftn" else dtypes.complex_of)(x.dtype))]

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        transform, sizes, axes, norm = options
        if len(axes) == 1:  # which spares NumPy's handling of several
            return [getattr(np.fft, transform.removesuffix("n"))(*operands, *sizes, *axes, norm)]
        return [getattr(np.fft, transform)(*operands, sizes, axes, norm)]

    def cotangents(
        self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Any, *options: Any
    ) -> Cotangents:
        (x,), (cotangent,), (transform, sizes, axes, norm) = operands, cotangents, options
        if transform == "rfftn":
            cotangent = _with_mirrored_bins_times(0.5, cotangent, axes[-1], sizes[-1])
        (found,) = self([cotangent], _OPPOSITE[transform], sizes, axes, OPPOSITE_NORM[norm])
        if transform == "irfftn":
            found = _with_mirrored_bins_times(2, found, axes[-1], sizes[-1])
        return [_resized(found if x.dtype.is_complex else real(found), x.shape)]


def _with_mirrored_bins_times(factor: float, half: Node, axis: int, size: int) -> Node:
    """Most bins of half a spectrum stand for two of the whole one."""
    place = reshape(iota((half.shape[axis],), 0), (half.shape[axis], *[1] * (-1 - axis)))
    weight = select(equal(place, 0) | equal(place * 2, size), 1, constant(factor, dtypes.part_of(half.dtype)))
    return make_complex(real(half) * weight, imag(half) * weight)


def _resized(x: Node, shape: Shape) -> Node:
    kept = strided_slice(x, [span(min(pair)) for pair in zip(x.shape, shape)])
    return pad(kept, [(0, wanted - size, 0) for size, wanted in zip(kept.shape, shape)])


fourier = _Fourier("fourier")
