"""Convolution and its gradients over any number of spatial axes, channels first, with checked arguments."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ... import prims
from ...ir.graph import Node, Shape
from ...ir.sizes import span
from ...prims import Window
from ..products import for_summing
from ..sliding import Padding, padded

_FEW_OUTPUTS = 4
_SHORT_ROW = 8
_NARROWEST_VECTOR = 4


class Geometry(NamedTuple):
    windows: Sequence[Window]
    padding: Padding
    groups: int = 1

    @property
    def attrs(self) -> tuple[Hashable, ...]:
        return tuple(self.windows), tuple(map(tuple, self.padding)), self.groups


def convolve(x: Node, weight: Node, geometry: Geometry) -> Node:
    """Cross-correlate (N, C, ...) with (O, C / groups, ...), giving (N, O, ...)."""
    return CONVOLUTION([x, weight], *geometry.attrs)


@prims.composite("convolution")
def CONVOLUTION(operands: Sequence[Node], windows: Sequence[Window], padding: Padding, groups: int) -> Node:
    (x, weight), geometry = operands, Geometry(windows, padding, groups)
    (image, factor), is_depthwise = for_summing(x, weight), weight.shape[1] == 1
    taps = _Taps(image, geometry, weight.shape[0], by_rows=is_depthwise)
    factor = prims.reshape(factor, (1, groups, weight.shape[0] // groups, *weight.shape[1:], *taps.units))
    sums = prims.contract(taps.view, factor, range(3, 2 + weight.ndim))
    result = prims.cast(taps.as_image(sums), x.dtype)

    # The gradient of the windows would write every tap to memory; a transposed convolution does not.
    def rule(cotangent: Node, marked: Node) -> list[Node]:
        x, weight = map(prims.conj, marked.inputs[1:])
        return [
            convolve_transposed(cotangent, weight, geometry, x.shape[2:]),
            weight_gradient(cotangent, x, geometry),
        ]

    return prims.custom_gradient(result, [x, weight], rule)


def weight_gradient(cotangent: Node, x: Node, geometry: Geometry) -> Node:
    """The gradient of `convolve(x, weight)` with respect to the weight."""
    return WEIGHT_GRADIENT([cotangent, x], *geometry.attrs)


@prims.composite("convolution_weight_gradient")
def WEIGHT_GRADIENT(operands: Sequence[Node], windows: Sequence[Window], padding: Padding, groups: int) -> Node:
    (cotangent, image), x = for_summing(*operands), operands[1]
    taps = _Taps(image, Geometry(windows, padding, groups), cotangent.shape[1])
    sums = prims.contract(taps.view, taps.per_window(cotangent), [0, *range(2 + x.ndim, taps.view.ndim)])
    return prims.cast(prims.reshape(sums, (cotangent.shape[1], *sums.shape[3 : 2 + x.ndim])), x.dtype)


def convolve_transposed(y: Node, weight: Node, geometry: Geometry, lengths: Shape) -> Node:
    """The gradient of `convolve(x, weight)` with respect to an `x` whose spatial axes have `lengths`.

    With a stride, neighbouring elements of `x` meet different taps. Each such phase is a convolution with stride 1,
    and all of them are computed as channels of one, so no zeros are put between the elements of `y`.
    """
    batch, groups, channels = y.shape[0], geometry.groups, weight.shape[1] * geometry.groups
    if not (y.size and weight.size and all(lengths)):
        return prims.constant(0, y.dtype, (batch, channels, *lengths))
    axes = [_Phases.of(*each) for each in zip(geometry.windows, geometry.padding, lengths, y.shape[2:])]
    phased = Geometry([axis.window for axis in axes], [axis.padding for axis in axes], groups)
    result = convolve(y, _phase_weights(weight, axes, groups), phased)

    rank, counts = len(axes), result.shape[2:]
    result = prims.reshape(result, (batch, channels, *(axis.phases for axis in axes), *counts))
    result = prims.transpose(result, (0, 1, *_interleaved(range(2 + rank, 2 + 2 * rank), range(2, 2 + rank))))
    result = padded(result, [width for axis in axes for width in ((0, 0), (0, axis.stride - axis.phases))])
    result = prims.reshape(result, (batch, channels, *(count * axis.stride for count, axis in zip(counts, axes))))
    crops = zip(axes, lengths, result.shape[2:])
    return padded(result, [(-axis.skipped, axis.skipped + length - extent) for axis, length, extent in crops])


class _Phases(NamedTuple):
    """One axis of a transposed convolution."""

    stride: int
    phases: int  # those that any tap falls on
    gaps: int  # zeros to put between the taps
    window: Window
    padding: tuple[int, int]
    skipped: int  # elements that are computed before the first wanted one

    @classmethod
    def of(cls, window: Window, padding: tuple[int, int], length: int, count: int) -> _Phases:
        stride = window.stride
        phased = window if stride == 1 else Window(-(-window.reach // stride))
        (first, skipped), last = divmod(padding[0], stride), (padding[0] + length - 1) // stride
        widths = phased.reach - 1 - first, last + 1 - count
        return cls(stride, min(stride, window.reach), window.dilation - phased.dilation, phased, widths, skipped)


def _phase_weights(weight: Node, axes: Sequence[_Phases], groups: int) -> Node:
    """(groups * O, C, taps...) as (groups * C * phases, O, each phase's taps backwards...)."""
    outputs, inputs, sizes = weight.shape[0] // groups, weight.shape[1], [axis.window.size for axis in axes]
    weight = prims.pad(weight, [(0, 0, 0)] * 2 + [(0, 0, axis.gaps) for axis in axes])
    weight = padded(weight, [(0, axis.window.size * axis.phases - taps) for axis, taps in zip(axes, weight.shape[2:])])
    weight = prims.reshape(weight, (groups, outputs, inputs, *_interleaved(sizes, [axis.phases for axis in axes])))
    weight = prims.transpose(weight, (0, 2, *range(4, weight.ndim, 2), 1, *range(3, weight.ndim, 2)))
    phases = math.prod(axis.phases for axis in axes)
    weight = prims.reshape(weight, (groups * inputs * phases, outputs, *sizes))
    weight = prims.strided_slice(weight, [*map(span, weight.shape[:2]), *(span(size)[::-1] for size in sizes)])
    return prims.copy(weight) if phases > 1 else weight  # in a view, phases and channels would not be one axis


class _Taps:
    """`view` has the windows as (N, groups, 1, C / groups, taps..., windows...).

    With few outputs per group, vectors have to run along the image, whose rows are short. Then each image counts as
    one long row, and the windows that straddle two of its rows are computed too, and dropped.
    That is not worth a pass to drop them where sums are short, so `by_rows` keeps rows that can fill a vector.
    """

    def __init__(self, x: Node, geometry: Geometry, outputs: int, by_rows: bool = False) -> None:
        (batch, channels, *lengths), (windows, padding, groups) = x.shape, geometry
        rank, spans = len(windows), [length + sum(widths) for length, widths in zip(lengths, padding)]
        self._lead = batch, groups, outputs // groups
        self._counts = self._grid = [window.count(span) for window, span in zip(windows, spans)]
        stride = windows[0].stride
        is_flat = rank > 1 and outputs <= _FEW_OUTPUTS * groups and {window.stride for window in windows} <= {stride}
        is_flat &= stride <= 2 and x.size > 0 and not (by_rows and self._counts[-1] >= _NARROWEST_VECTOR)
        if any(map(any, padding)) and spans[-1] < _SHORT_ROW and not is_flat:  # a whole vector is quicker to write
            padding = [*padding[:-1], (padding[-1][0], padding[-1][1] + _SHORT_ROW - spans[-1])]
        image = padded(prims.reshape(x, (batch, groups, 1, channels // groups, *lengths)), padding)
        if is_flat:
            self._grid = [self._counts[0], *spans[1:]]
            pitches = [math.prod(spans[axis + 1 :]) for axis in range(rank)]
            view = prims.reshape(image, (*image.shape[:4], math.prod(spans)))
            for window, pitch in zip(windows, pitches):
                view = prims.windows(view, [Window(window.size, 1, window.dilation * pitch)])
            wanted = 1 + sum((count - 1) * pitch for count, pitch in zip(self._counts, pitches))
            self.view = prims.slice_axis(view, view.ndim - 1, span(0, wanted * stride, stride))
        else:
            view = prims.windows(image, windows)
            view = prims.slice_axis(view, view.ndim - 1, span(self._counts[-1]))
            self.view = prims.transpose(view, (0, 1, 2, 3, *range(4, view.ndim, 2), *range(5, view.ndim, 2)))
        self._windows_shape = self.view.shape[4 + rank :]
        self.units = (1,) * len(self._windows_shape)
        self._missing = math.prod(self._grid) - math.prod(self._windows_shape)
        self._dropped = [width - count for width, count in zip(self._grid, self._counts)]

    def as_image(self, sums: Node) -> Node:
        """One value for each of the view's windows, as (N, O, ...)."""
        batch, groups, outputs = self._lead
        grid = prims.reshape(padded(sums, [(0, self._missing)]), (batch, groups * outputs, *self._grid))
        return padded(grid, [(0, -dropped) for dropped in self._dropped])

    def per_window(self, image: Node) -> Node:
        """The transpose of `as_image`, shaped to broadcast over the channels and the taps."""
        grid = padded(image, [(0, dropped) for dropped in self._dropped])
        flat = padded(prims.reshape(grid, (*self._lead, math.prod(self._grid))), [(0, -self._missing)])
        return prims.reshape(flat, (*self._lead, 1, *[1] * len(self._grid), *self._windows_shape))


def _interleaved(first: Sequence[int], second: Sequence[int]) -> list[int]:
    return [number for pair in zip(first, second) for number in pair]
