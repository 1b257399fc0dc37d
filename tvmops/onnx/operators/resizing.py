"""Resize. Where each new element lies depends only on shapes, so the taps are tables made at compile time."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import prims
from ...frontend.tensors.arrays import Array
from ...ir import dtypes
from ...ir.graph import Node, checked_size
from ...library import combining, gathering, repeating
from ...library.checks import axes_in
from ...library.operands import working_dtype
from .table import Context, chosen, ints, numbers, op

_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda places: np.ceil(places - 0.5),
    "round_prefer_ceil": lambda places: np.floor(places + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
_TIE = 1e-9  # a place this close to a whole or a half is on it, and only rounding has moved it


class _Axis(NamedTuple):
    length: int
    new_length: int
    scale: float
    region: tuple[float, float]

    def places(self, transformation: str) -> Array:
        """In the input, of each new element."""
        (length, count, scale, (start, end)), new = self, np.arange(self.new_length, dtype=np.float64)
        centres, stretched = (new + 0.5) / scale - 0.5, length * scale
        shares = new / max(count - 1, 1)
        places = {
            "half_pixel": centres,
            "half_pixel_symmetric": centres + length / 2 * (1 - count / stretched),
            "pytorch_half_pixel": centres if count > 1 else new,
            "tf_half_pixel_for_nn": centres + 0.5,
            "align_corners": shares * (length - 1),
            "asymmetric": new / scale,
            "tf_crop_and_resize": (start + (shares if count > 1 else new + 0.5) * (end - start)) * (length - 1),
        }
        found = chosen("coordinate_transformation_mode", transformation, places)
        halves = np.round(found * 2) / 2
        return np.where(abs(found - halves) < _TIE, halves, found)


class _Method(NamedTuple):
    mode: str = "nearest"
    coordinate_transformation_mode: str = "half_pixel"
    nearest_mode: str = "round_prefer_floor"
    cubic_coeff_a: float = -0.75
    exclude_outside: int = 0
    antialias: int = 0
    extrapolation_value: float = 0

    def taps(self, axis: _Axis, places: Array) -> tuple[Array, Array]:
        """Indices and weights, with a row for each tap."""
        radius = chosen("mode", self.mode, {"nearest": 0, "linear": 1, "bilinear": 1, "cubic": 2})
        if not radius:
            indices = chosen("nearest_mode", self.nearest_mode, _ROUNDINGS)(places)[None]
            return indices.clip(0, axis.length - 1).astype(np.int64), np.ones(indices.shape)
        squeeze = min(axis.scale, 1) if self.antialias else 1
        reach = math.ceil(radius / squeeze)
        indices = np.floor(places) + np.arange(1 - reach, 1 + reach)[:, None]
        d, a = np.minimum(abs(indices - places) * squeeze, radius), self.cubic_coeff_a
        weights = (
            1 - d if radius == 1 else np.where(d <= 1, ((a + 2) * d - a - 3) * d * d + 1, a * (d - 1) * (d - 2) ** 2)
        )
        if self.exclude_outside:
            weights *= (indices >= 0) & (indices < axis.length)
        totals = weights.sum(0)
        used = weights.any(1) if weights.any() else slice(1)
        return indices.clip(0, axis.length - 1).astype(np.int64)[used], (weights / np.where(totals, totals, 1))[used]


def _along(context: Context, x: Node, axis: int, indices: Array, weights: Array) -> Node:
    def table(values: Array) -> Node:
        return gathering.padded(context.literal(values.astype(dtypes.to_numpy(x.dtype))), x.ndim - 1 - axis)

    if len(indices) > 1 or (weights != 1).any():
        terms = (gathering.gather(x, context.literal(at), axis) * table(weight) for at, weight in zip(indices, weights))
        return functools.reduce(operator.add, terms)
    copies = indices.size // x.shape[axis]
    if np.array_equal(indices[0], np.arange(x.shape[axis]).repeat(copies)):
        return repeating.repeat_elements(x, copies, axis)
    return gathering.gather(x, context.literal(indices[0]), axis)


def _resized(context: Context, x: Node, axes: dict[int, _Axis], method: _Method) -> Node:
    shape = tuple(axes[axis].new_length if axis in axes else length for axis, length in enumerate(x.shape))
    if not checked_size(shape):
        return prims.constant(0, x.dtype, shape)
    y, outside = x if method.mode == "nearest" else prims.cast(x, working_dtype(x.dtype)), []
    for axis, each in sorted(axes.items(), reverse=True):  # the last goes first, while the tensor is small
        if each.scale != 1 or each.region != (0, 1):
            places = each.places(method.coordinate_transformation_mode)
            y = _along(context, y, axis, *method.taps(each, places))
            if method.coordinate_transformation_mode == "tf_crop_and_resize":
                is_outside = context.literal((places < 0) | (places > each.length - 1))
                outside.append(gathering.padded(is_outside, x.ndim - 1 - axis))
    if outside:
        y = prims.select(functools.reduce(operator.or_, outside), method.extrapolation_value, y)
    if x.dtype.is_integer and y.dtype.is_float:
        y = combining.clamp(prims.rint(y), *dtypes.integer_range(x.dtype))
    return prims.cast(y, x.dtype)


@op("Resize", since=11, shared=_Method._fields)
def resize(
    context: Context,
    x: Node,
    roi: Node | None = None,
    scales: Node | Sequence[float] | None = None,
    sizes: Node | None = None,
    *,
    axes: Sequence[int] = (),
    keep_aspect_ratio_policy: str = "stretch",
    **shared: Any,
) -> Node:
    method, resized = _Method(**shared), axes_in(axes, x.ndim) if axes else range(x.ndim)
    lengths, factors = [x.shape[axis] for axis in resized], [] if scales is None else numbers(scales)
    counts = [] if sizes is None else ints(sizes)
    if (
        sorted((len(factors), len(counts))) != [0, len(lengths)]
        or min(counts, default=0) < 0
        or not all(0 < factor < math.inf for factor in factors)
    ):
        raise ValueError(f"`scales` is {factors} and `sizes` is {counts}. Pass one, positive for {len(lengths)} axes.")
    if factors:  # the product is rounded to float32, so that 10 elements at a scale of 0.7 become 7
        counts = [int(np.float32(length * factor)) for length, factor in zip(lengths, factors)]
    else:
        factors = [count / length if length else 1 for count, length in zip(counts, lengths)]
        policies = {"stretch": None, "not_larger": min, "not_smaller": max}
        if pick := chosen("keep_aspect_ratio_policy", keep_aspect_ratio_policy, policies):
            factors = [pick(factors)] * len(lengths)
            counts = [int(length * factors[0] + 0.5) for length in lengths]
    is_cropping = roi is not None and method.coordinate_transformation_mode == "tf_crop_and_resize"
    ends = numbers(roi) if roi is not None and is_cropping else [0] * len(lengths) + [1] * len(lengths)
    described = zip(lengths, counts, factors, zip(ends, ends[len(lengths) :]), strict=True)
    return _resized(context, x, {axis: _Axis(*each) for axis, each in zip(resized, described)}, method)


@op("Resize Upsample")
def upsample(context: Context, x: Node, scales: Node | Sequence[float], *, mode: str = "nearest") -> Node:
    """The first form enlarges by rounding down, and shrinks by rounding up."""
    factors = numbers(scales)
    for rounding, pick in (("floor", max), ("ceil", min)):
        some = [pick(factor, 1) for factor in factors]
        x = resize(
            context, x, None, some, mode=mode, coordinate_transformation_mode="asymmetric", nearest_mode=rounding
        )
    return x
