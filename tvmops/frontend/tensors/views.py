"""Makes the results of reshapes, slices and transposes without a kernel."""

from __future__ import annotations

import ctypes
import functools
import math
from ctypes import c_size_t, c_void_p

from ... import _settings
from ...ir.graph import Shape
from ...runtime.device import HOST
from .placement import row_major
from .sharing import on_copied_span, share
from .spec import Spec, Strided, spec_of
from .tensor import Tensor

_COPIED_AT_ONCE = 1 << 14  # bytes that the host copies in less time than it takes to share them
_new = object.__new__
# It keeps the interpreter's lock, which makes it three times as quick to call as `ctypes.memmove`.
_memmove = ctypes.PYFUNCTYPE(None, c_void_p, c_void_p, c_size_t)(ctypes.cast(ctypes.memmove, c_void_p).value or 0)


class Viewer:
    """Takes views of one shape and strides from tensors of one spec."""

    def __init__(self, base: Spec, shape: Shape, strides: tuple[int, ...]) -> None:
        assert base.memory is not None
        is_empty = not math.prod(shape)
        strides, dense = (_where_it_matters(each, shape) for each in (strides, row_major(shape)))
        reaches = [(size - 1) * stride for size, stride in zip(shape, strides)]
        before, span = -sum(reach for reach in reaches if reach < 0), sum(map(abs, reaches)) + 1
        is_dense = is_empty or strides == dense
        self._base, self._before, self._itemsize = base, before, 0 if is_empty else base.dtype.itemsize
        # By how many elements the view starts after an address that kernels take.
        self._specs = [
            spec_of(shape, base.dtype, base.memory)
            if is_empty or (is_dense and not skipped)
            else spec_of(shape, base.dtype, base.memory, Strided(strides, before + skipped, span + skipped))
            for skipped in range(max(base.memory.alignment // base.dtype.itemsize, 1))
        ]
        self._span_bytes = span * self._itemsize
        is_small = base.memory is HOST and self._span_bytes <= _COPIED_AT_ONCE
        self._allocate = HOST.allocator(self._span_bytes) if is_small else None

    def view(self, offset: int, base: Tensor) -> Tensor:
        """The view whose first element is `offset` elements into the base's memory."""
        view, first = _new(Tensor), offset - self._before
        if self._allocate is None:
            skipped = first % len(self._specs)
            view._spec = self._specs[skipped]
            share(base, self._base, view, (first - skipped) * self._itemsize)
        else:
            view._spec = spec = self._specs[0]
            span, source = self._allocate(), base._storage if self._base.strided is None else base._storage.span
            _memmove(span.address, source.address + first * self._itemsize, self._span_bytes)
            view._storage = span if spec.strided is None else on_copied_span(view, span)
        return view


def _where_it_matters(strides: tuple[int, ...], shape: Shape) -> tuple[int, ...]:
    return tuple([stride * (size > 1) for size, stride in zip(shape, strides)])


viewer_for = functools.lru_cache(maxsize=4096)(Viewer)
_settings.on_device_change.append(viewer_for.cache_clear)
