"""Tensors as small integers with a scale: finds those that a model brings, and makes others."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node, Shape
from ...ir.sizes import span
from .patterns import Anything, Number, Op

_BYTES = (dtypes.int8, dtypes.uint8)
_REARRANGING = (prims.reshape, prims.transpose, prims.copy)
_VIEWS = (*_REARRANGING, prims.strided_slice, prims.bordered, prims.windows)
_SMALLEST = 2.0**-100  # of a greatest magnitude, so that its reciprocal stays finite
_CODES = Op(prims.cast, Op(prims.rint, Op(prims.mul, Anything("x"), Op(prims.div, Number(1), Anything("scale")))))


class Quantised(NamedTuple):
    """`(codes - zero) * scale`. The others broadcast to the codes, and None stands for 0 and for 1."""

    codes: Node
    zero: Node | None  # int32, within the range of the codes' type
    scale: Node | None  # float32

    def steps(self) -> Node:
        wide = prims.cast(self.codes, dtypes.int32)
        return wide if self.zero is None else wide - self.zero

    def signed(self) -> Quantised:
        if self.codes.dtype is dtypes.int8:
            return self
        zero = prims.constant(-128, dtypes.int32) if self.zero is None else self.zero - 128
        return Quantised(prims.cast(prims.cast(self.codes, dtypes.int32) - 128, dtypes.int8), zero, self.scale)


def rounded(x: Node, axes: Sequence[int], limit: int) -> tuple[Node, Node]:
    """Whole numbers of at most `limit`, still as floats, and a scale for all along `axes`, which a NaN reaches."""
    x = prims.cast(x, dtypes.float32)
    scale = prims.maximum(prims.reduce_max(prims.absolute(x), axes), _SMALLEST) / limit
    return prims.rint(x * (1 / scale)), scale


def rounded_from(codes: Node) -> tuple[Node, Node] | None:
    """What `rounded` was given, as float32, and its scale, if `codes` are a cast of its whole numbers."""
    found = next(iter(_CODES.matches(codes, {})), None)
    return None if found is None else (found["x"], found["scale"])


def beneath_views(x: Node) -> tuple[Node, list[Node]]:
    """What `x` is a view of, and the views from there up. Casts between floats are passed over."""
    views = []
    while x.prim in _VIEWS or (x.prim is prims.cast and x.dtype.is_float and x.inputs[0].dtype.is_float):
        views += [x] * (x.prim not in (prims.cast, prims.copy))
        x = x.inputs[0]
    return x, views[::-1]


def viewed(x: Node, views: Sequence[Node]) -> Node:
    """The same views of another tensor."""
    for view in views:
        rest = (prims.constant(0, x.dtype),) if view.prim is prims.bordered else ()
        x = Node(view.prim, (x, *rest), view.attrs, view.shape, x.dtype)
    return x


def viewed_compactly(small: Node, shape: Shape, views: Sequence[Node]) -> Node:
    """`small`, broadcast to `shape` and then viewed, with one element along each axis that it cannot vary along."""
    small = prims.reshape(small, (*[1] * (len(shape) - small.ndim), *small.shape))
    varying, whole = {axis for axis, extent in enumerate(small.shape) if extent > 1}, prims.broadcast(small, shape)
    for view in views:
        if view.prim is prims.bordered and all(not any(view.attrs[axis]) for axis in varying):
            ranges = [span(extent if axis in varying else 1) for axis, extent in enumerate(whole.shape)]
            whole = prims.broadcast(prims.strided_slice(whole, ranges), view.shape)
        else:
            varying, whole = _varying_after(view, varying), viewed(whole, [view])
    return prims.strided_slice(whole, [span(n if axis in varying else 1) for axis, n in enumerate(whole.shape)])


def _varying_after(view: Node, varying: set[int]) -> set[int]:
    before = view.inputs[0].shape
    if view.prim is prims.transpose:
        return set(map(view.attrs.index, varying))
    if view.prim is prims.strided_slice:
        return varying
    if view.prim is prims.reshape:
        spans = [(math.prod(before[axis + 1 :]), math.prod(before[axis:])) for axis in varying]
        return {
            axis
            for axis in range(view.ndim)
            for low, high in spans
            if math.prod(view.shape[axis + 1 :]) % high and low % math.prod(view.shape[axis:])
        }
    is_untouched = view.prim is prims.windows and max(varying, default=-1) < len(before) - len(view.attrs)
    return varying if is_untouched else set(range(view.ndim))


def dequantised(x: Node) -> Quantised | None:
    """What `x` is computed from, if it is `(cast(bytes) - zero) * scale`, with or without either step."""
    if x.prim is prims.mul and x.dtype.is_float:
        for steps, scale in (x.inputs, x.inputs[::-1]):
            if steps.shape == x.shape and (found := _centred(steps)) is not None:
                return found._replace(scale=prims.cast(scale, dtypes.float32))
    return _centred(x)


def _centred(x: Node) -> Quantised | None:
    wide, zero = x.inputs if x.prim is prims.sub else (x, None)
    if x.dtype not in (dtypes.float32, dtypes.int32) or wide.prim is not prims.cast or wide.shape != x.shape:
        return None
    (codes,) = wide.inputs
    if codes.dtype not in _BYTES or (zero is not None and not _holds_only(zero, codes.dtype)):
        return None
    return Quantised(codes, None if zero is None else prims.cast(zero, dtypes.int32), None)


def _holds_only(x: Node, dtype: dtypes.DType) -> bool:
    while x.prim in _REARRANGING:
        (x,) = x.inputs
    return x.prim is prims.cast and x.inputs[0].dtype is dtype
