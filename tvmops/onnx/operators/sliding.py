"""Convolution and pooling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node, Shape
from ...library import convolution, elementary, gathering, norms, reduction, selection, sliding
from ...library.checks import require_at_least, require_least_rank, require_rank, require_shape
from ...library.composites.convolution import Geometry
from ...library.composites.pooling import Pool
from ...library.operands import rounded_once
from ...library.scattering import scatter_elements
from ...library.shape import ravel
from ...library.sliding import Padding
from ...prims import Window
from .table import Context, chosen, ints, op


class Sliding(NamedTuple):
    """The attributes that these ops share."""

    kernel_shape: Sequence[int] = ()
    strides: Sequence[int] = ()
    dilations: Sequence[int] = ()
    pads: Sequence[int] = ()
    auto_pad: str = "NOTSET"

    def windows(self, sizes: Sequence[int] = ()) -> list[Window]:
        sizes = self.kernel_shape or sizes
        columns = sizes, self.strides or [1] * len(sizes), self.dilations or [1] * len(sizes)
        if not sizes or {*map(len, columns), len(self.pads) / 2 or len(sizes)} != {len(sizes)}:
            raise ValueError(f"{self} does not describe {len(sizes)} spatial axes. Give each its numbers.")
        require_at_least("kernel_shape, strides and dilations", [number for each in columns for number in each], 1)
        require_at_least("pads", self.pads, 0)
        return [*map(Window, *columns)]

    def split(self, totals: Sequence[int]) -> Padding:
        """Each axis's padding in two halves. The odd element comes after only for SAME_UPPER."""
        return [(x // 2, x - x // 2) if self.auto_pad == "SAME_UPPER" else (x - x // 2, x // 2) for x in totals]

    @property
    def is_same(self) -> bool:
        modes = {"NOTSET": False, "VALID": False, "SAME_UPPER": True, "SAME_LOWER": True}
        return bool(chosen("auto_pad", self.auto_pad or "NOTSET", modes))

    def padding(self, windows: Sequence[Window], lengths: Shape) -> Padding:
        if self.is_same:
            return self.split([*map(sum, sliding.same_padding(windows, lengths))])
        pads = self.pads if self.pads and self.auto_pad != "VALID" else [0] * 2 * len(windows)
        return [*zip(pads, pads[len(windows) :])]


SLIDING = Sliding._fields


def geometry_of(x: Node, weight: Node, group: int, attributes: Sliding) -> Geometry:
    windows = attributes.windows(weight.shape[2:])
    require_rank("X", x, len(windows) + 2)
    return Geometry(windows, attributes.padding(windows, x.shape[2:]), group)


@op("Conv", shared=SLIDING)
def conv(x: Node, weight: Node, bias: Node | None = None, *, group: int = 1, **shared: Any) -> Node:
    return convolution.convolution(x, weight, bias, geometry_of(x, weight, group, Sliding(**shared)))


@op("ConvTranspose", shared=SLIDING)
def conv_transpose(
    x: Node,
    weight: Node,
    bias: Node | None = None,
    *,
    group: int = 1,
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    **shared: Any,
) -> Node:
    attributes = Sliding(**shared)
    windows, padding, _ = geometry_of(x, weight, group, attributes)
    extras = output_padding or [0] * len(windows)
    spans = [
        convolution.transposed_length(count, window, (0, 0)) + extra
        for count, window, extra in zip(x.shape[2:], windows, extras, strict=True)
    ]
    if output_shape or attributes.is_same:
        lengths = output_shape[-len(windows) :] or [n * window.stride for n, window in zip(x.shape[2:], windows)]
        padding = attributes.split([max(span - length, 0) for span, length in zip(spans, lengths, strict=True)])
    else:
        lengths = [span - sum(widths) for span, widths in zip(spans, padding)]
    return convolution.transposed_convolution(x, weight, bias, Geometry(windows, padding, group), tuple(lengths))


def _pool(x: Node, ceil_mode: int, attributes: Sliding) -> Pool:
    windows = attributes.windows()
    require_rank("X", x, len(windows) + 2)
    rounds_up = bool(ceil_mode) and not attributes.is_same and attributes.auto_pad != "VALID"
    return Pool(x.shape, windows, attributes.padding(windows, x.shape[2:]), rounds_up)


@op("MaxPool", shared=SLIDING)
def max_pool(
    context: Context, x: Node, *, ceil_mode: int = 0, storage_order: int = 0, **shared: Any
) -> Node | tuple[Node, Node]:
    pool, lengths = _pool(x, ceil_mode, Sliding(**shared)), x.shape[2:]
    if context.output_count == 1:
        return pool.max(x)
    positions = prims.cast(pool.argmax(x), dtypes.int64)
    if storage_order:
        places = enumerate(selection.unravelled(positions, lengths))
        positions = sum((place * math.prod(lengths[:axis]) for axis, place in places), positions * 0)
    planes = prims.iota(positions.shape, 0) * x.shape[1] + prims.iota(positions.shape, 1)
    return pool.max(x), planes * math.prod(lengths) + positions


@op("AveragePool", shared=SLIDING)
def average_pool(x: Node, *, ceil_mode: int = 0, count_include_pad: int = 0, **shared: Any) -> Node:
    attributes = Sliding(**shared)
    pool, is_dilated = _pool(x, ceil_mode, attributes), max(attributes.dilations, default=1) > 1
    if ceil_mode and count_include_pad and is_dilated and pool.result_shape != _pool(x, 0, attributes).result_shape:
        raise NotImplementedError(
            "the standard's tests and ONNX Runtime disagree on whether a dilated window counts what hangs over the "
            "end. Pad the input instead of setting `ceil_mode`."
        )
    return pool.average(x, bool(count_include_pad))


@op("LpPool", shared=SLIDING)
@rounded_once
def lp_pool(x: Node, *, ceil_mode: int = 0, p: int = 2, **shared: Any) -> Node:
    powers = elementary.pow(prims.absolute(x), p)
    return elementary.pow(_pool(x, ceil_mode, Sliding(**shared)).average(powers, divisor=1), 1 / p)


def _spatial_axes(x: Node) -> range:
    require_least_rank("X", x, 2)
    return range(2, x.ndim)


@op("GlobalAveragePool")
def global_average_pool(x: Node) -> Node:
    return reduction.mean_over(x, _spatial_axes(x))


@op("GlobalMaxPool")
def global_max_pool(x: Node) -> Node:
    return prims.reduce_max(x, _spatial_axes(x))


@op("GlobalLpPool")
@rounded_once
def global_lp_pool(x: Node, *, p: int = 2) -> Node:
    return norms.vector_norm(x, _spatial_axes(x), p)


@op("MaxUnpool", shared=SLIDING)
def max_unpool(x: Node, indices: Node, output_shape: Node | None = None, **shared: Any) -> Node:
    attributes = Sliding(**shared)
    windows = attributes.windows()
    require_rank("X", x, len(windows) + 2)
    lengths = map(convolution.transposed_length, x.shape[2:], windows, attributes.padding(windows, x.shape[2:]))
    shape = gathering.as_shape((*x.shape[:2], *lengths) if output_shape is None else ints(output_shape))
    zeros = prims.constant(0, x.dtype, (math.prod(shape),))
    return prims.reshape(scatter_elements(zeros, 0, ravel(indices), ravel(x), "update"), shape)


@op("Col2Im", shared=SLIDING)
def col2im(x: Node, image_shape: Node, block_shape: Node, **shared: Any) -> Node:
    attributes, lengths = Sliding(**shared), gathering.as_shape(ints(image_shape))
    windows = attributes.windows(ints(block_shape))
    padding, sizes = attributes.padding(windows, lengths), [window.size for window in windows]
    spans = [length + sum(widths) for length, widths in zip(lengths, padding, strict=True)]
    counts, rank = sliding.window_counts(windows, lengths, padding), len(windows)
    require_rank("input", x, 3)
    lead = x.shape[0], x.shape[1] // math.prod(sizes)
    require_shape("input", x, (lead[0], lead[1] * math.prod(sizes), math.prod(counts)))
    paired = (axis for tap in range(2, 2 + rank) for axis in (tap, tap + rank))
    taps = prims.transpose(prims.reshape(x, (*lead, *sizes, *counts)), (0, 1, *paired))
    return sliding.padded(prims.overlap_add(taps, windows, (*lead, *spans)), [(-a, -b) for a, b in padding])
