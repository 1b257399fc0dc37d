"""Slices, reversals and rotations."""

from __future__ import annotations

from typing import Any

from ...library import slicing as library
from .._adapters import slicing as adapters
from .._bind import REQUIRED, function, grad_primitive, methods, primitive

_MASKS = dict.fromkeys(("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"), 0)

Slice = primitive("Slice", adapters.slice_box)
SliceGrad = grad_primitive("SliceGrad", adapters.slice_grad)
StridedSlice = primitive("StridedSlice", adapters.strided_slice, **_MASKS)
StridedSliceGrad = grad_primitive("StridedSliceGrad", adapters.strided_slice_grad, **_MASKS)
ReverseV2 = primitive("ReverseV2", library.flip, axis=REQUIRED)
_Roll: Any = primitive("Roll", adapters.roll, shifts=REQUIRED, dims=None)


class Roll(_Roll):
    """Moves elements forwards along `dims`; those that leave come back at the front. It also takes `shift`, `axis`."""

    def __init__(self, shifts: Any = REQUIRED, dims: Any = None, *, shift: Any = None, axis: Any = None) -> None:
        super().__init__(shifts if shift is None else shift, dims if axis is None else axis)


slice = tensor_slice = function(adapters.slice_box, "slice")
strided_slice = function(adapters.strided_slice)
narrow = function(library.narrow)
flip = reverse = function(library.flip)
flipud = function(library.flipud)
fliplr = function(library.fliplr)
rot90 = function(library.rot90)
roll = function(adapters.roll)

methods(narrow, flip, flipud, fliplr, rot90, roll, reverse=flip)
