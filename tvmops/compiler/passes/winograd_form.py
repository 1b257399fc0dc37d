"""Decides which convolutions take Winograd's algorithm, and transforms their weights."""

from __future__ import annotations

import functools
import itertools
import math
import operator

from ... import prims
from ...ir import dtypes, winograd
from ...ir.graph import Node
from ...ir.machine import Cpu
from ...prims import Window
from ...schedules.cpu.panel_tiles import lanes_of, panel_width

_TRANSFORM_CYCLES = 120  # for one vector of a tile's inputs or results
_BYTES_PER_CYCLE = 6  # from memory, where a whole network's weights lie
_WORTHWHILE = 0.75  # of the direct time, since the weights take five times the room


def suits_winograd(convolution: Node, cpu: Cpu) -> bool:
    (windows, _, groups), (outputs, channels, *_) = convolution.attrs, convolution.inputs[1].shape
    lanes = lanes_of(dtypes.float32, cpu)
    if convolution.dtype is not dtypes.float32 or tuple(windows) != (Window(winograd.TAPS),) * 2:
        return False
    if min(channels, outputs // groups) < lanes or min(convolution.shape[2:]) < winograd.RESULTS:
        return False
    batch, _, *lengths = convolution.shape
    tiles, pairs = batch * math.prod(-(-length // winograd.RESULTS) for length in lengths), outputs * channels
    direct = batch * math.prod(lengths) * winograd.TAPS**2 * pairs / 2 / lanes
    arithmetic = tiles * (winograd.PLANES * pairs / 2 + _TRANSFORM_CYCLES * (groups * channels + outputs)) / lanes
    return max(arithmetic, winograd.PLANES * pairs * 4 / _BYTES_PER_CYCLE) < _WORTHWHILE * direct


def with_winograd_form(weights: Node, cpu: Cpu) -> Node:
    """For (groups, outputs, 3, 3, channels). It is packed as a direct convolution's weights are, and beside them."""
    groups, outputs, *taps, channels = weights.shape
    matrices = prims.transpose(prims.reshape(weights, (groups, outputs, math.prod(taps) * channels)), (0, 2, 1))
    packed = prims.copy(prims.in_panels(matrices, panel_width(outputs, weights.dtype, cpu)))
    direct = prims.transpose(prims.panels(packed, outputs), (0, 2, 1))
    first_plane = prims.slice_axis(prims.panels(prims.copy(_transformed(packed)), outputs), 1, range(channels))
    first_plane = prims.reshape(prims.transpose(first_plane, (0, 2, 1)), (groups, outputs, 1, 1, channels))
    return prims.with_winograd_form(prims.reshape(direct, weights.shape), first_plane)


def _transformed(packed: Node) -> Node:
    """Each panel's 9 planes become 36, computed in float64."""
    groups, count, _, width = packed.shape
    planes = prims.reshape(packed, (groups * count, winograd.TAPS, winograd.TAPS, packed.size // (groups * count * 9)))
    factors = [
        prims.concat([prims.constant(each, dtypes.float64, (1,)) for each in winograd.tap_factors(tap)], 0)
        for tap in range(winograd.TAPS)
    ]
    terms = (
        prims.reshape(factors[down], (winograd.POINTS, 1, 1))
        * prims.reshape(factors[across], (winograd.POINTS, 1))
        * prims.cast(_plane(planes, down, across), dtypes.float64)
        for down, across in itertools.product(range(winograd.TAPS), repeat=2)
    )
    total = functools.reduce(operator.add, terms)
    return prims.cast(
        prims.reshape(total, (groups, count, total.size // (groups * count * width), width)), packed.dtype
    )


def _plane(planes: Node, down: int, across: int) -> Node:
    return prims.slice_axis(prims.slice_axis(planes, 1, range(down, down + 1)), 2, range(across, across + 1))
