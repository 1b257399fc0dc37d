"""Depthwise convolution with the channels last. Vectors run along the channels, and a tile along a row of pixels.

Each input of a row of taps is loaded once, and serves every pixel of the tile whose window has it.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import count, points
from ..base import Launch, Params, Phase, Schedule, ceil_divide, power_of_two_below, round_up
from ..contraction import dot_of, epilogue
from .common import FEWEST_LANES, each_point, next_block, threads_for, updates_in_place
from .matmul_dataflow import is_plain_load, source_of
from .panel_form import bordered_load
from .panel_product import scratch_layout
from .panel_tiles import lanes_of
from .spans import at_origin

if TYPE_CHECKING:
    from ...codegen.memory import Array
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Val

_MOST_TAPS_UNROLLED = 13
_PRODUCTS_PER_TASK = 1 << 16


def fits_channel_stencil(kernel: Kernel) -> bool:
    if len(kernel.kept) < 2 or not kernel.reduced or updates_in_place(kernel):  # the last tiles overlap those before
        return False
    dot, (across, channels) = kernel.body[dot_of(kernel)], kernel.kept[-2:]
    load, weights = bordered_load(kernel, dot.args[0]), source_of(kernel, dot.args[1])
    if load is None or not dot.dtype.is_float or not is_plain_load(kernel, weights):
        return False
    if kernel.axes_of[weights] != {channels, *kernel.reduced} or kernel.loops[channels].extent < 2 * FEWEST_LANES:
        return False
    index, *conditions = kernel.body[load].args
    if any(channels in kernel.axes_of[each] for each in conditions) or count(kernel, kernel.reduced) > 1 << 10:
        return False
    slides = across in kernel.axes_of[index] and kernel.stride(index, across) is not None
    return slides and kernel.stride(index, channels) == kernel.stride(kernel.body[weights].args[0], channels) == 1


def _steps(kernel: Kernel) -> tuple[int, int]:
    """How many inputs further the next pixel and the next tap read; zeros if they share none."""
    load = bordered_load(kernel, kernel.body[dot_of(kernel)].args[0])
    assert load is not None
    index, *conditions = kernel.body[load].args
    indices = index, *(kernel.body[each].args[0] for each in conditions)
    strides = [(kernel.stride(each, kernel.kept[-2]), kernel.stride(each, kernel.reduced[-1])) for each in indices]
    if any(None in pair for pair in strides) or not all(strides[0]):
        return 0, 0
    pixel, tap = (each // math.gcd(*strides[0]) for each in strides[0])
    is_shared = all(along * tap == within * pixel for along, within in strides) and min(pixel, tap) > 0
    return (pixel, tap) if is_shared and max(pixel, tap) <= _MOST_TAPS_UNROLLED else (0, 0)


def _readers(variant: Params) -> list[list[tuple[int, int]]]:
    """For each distinct input of a tile's row of taps, the pixels and taps that read it."""
    found = defaultdict(list)
    for pixel, tap in itertools.product(range(variant["pixels"]), range(max(variant["taps"], 1))):
        found[pixel * variant["pixel_step"] + tap * variant["tap_step"] if variant["taps"] else pixel].append(
            (pixel, tap)
        )
    return [found[place] for place in sorted(found)]


class ChannelStencil(Schedule):
    """Parameters: the `pixels` of a tile, and `threads`."""

    name = "channel_stencil"

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return bool(kernel.find("dot")) and fits_channel_stencil(kernel)

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        width, lanes = kernel.loops[kernel.kept[-2]].extent, lanes_of(kernel.body[dot_of(kernel)].dtype, machine)
        pixels = min((7, 8, 6, 5), key=lambda pixels: round_up(width, pixels) * (1 + 2 / pixels))
        return {"pixels": pixels, "threads": threads_for(2 * points(kernel) / lanes, machine)}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {"pixels": (2, 4, 6, 7, 8), "threads": sorted({1, max(1, machine.threads // 2), machine.threads})}

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        dtype, (width, channels) = kernel.body[dot_of(kernel)].dtype, kernel.extents(kernel.kept[-2:]).values()
        (pixel_step, tap_step), taps = _steps(kernel), kernel.loops[kernel.reduced[-1]].extent
        variant = {
            "lanes": min(lanes_of(dtype, machine), power_of_two_below(channels)),
            "pixels": min(params["pixels"], width),
            "taps": taps if pixel_step and taps <= _MOST_TAPS_UNROLLED else 0,  # those that are unrolled
            "pixel_step": pixel_step,
            "tap_step": tap_step,
        }
        depth = count(kernel, kernel.reduced)
        inputs = depth // max(variant["taps"], 1) * len(_readers(variant))
        settings = scratch_layout({"inputs": 8 * inputs, "zeros": channels * dtype.itemsize})
        settings["tile_block"] = block = ceil_divide(_PRODUCTS_PER_TASK, variant["pixels"] * channels * depth)
        tasks = count(kernel, kernel.kept[:-2]) * ceil_divide(ceil_divide(width, variant["pixels"]), block)
        return Launch(
            variant, [Phase(tasks, params["threads"], settings)], params["threads"] * settings["worker_bytes"]
        )

    def slices(self, kernel: Kernel, launch: Launch) -> int:
        return count(kernel, kernel.kept[:-2])

    def emit(self, code: CpuKernel, variant: Params) -> None:
        from ...codegen.scalars import register_type
        from .panel_nest import tap_address, write_zeros

        b, root, kernel, settings = code.b, code.frame, code.kernel, code.settings
        (*outer, across, channels), dot = kernel.kept, kernel.body[dot_of(kernel)]
        load, readers, pixels = bordered_load(kernel, dot.args[0]), _readers(variant), variant["pixels"]
        assert load is not None
        own, image = (
            code.scratch + code.worker * settings["worker_bytes"],
            b.address(root.arrays[kernel.buffer_of(load)], 0),
        )
        inputs, zeros = b.array(own + settings["inputs_at"], "int64", "inputs"), own + settings["zeros_at"]
        write_zeros(code, zeros, root.extent(channels), register_type(dot.dtype), variant["lanes"])
        root.hoist(epilogue(kernel))
        with code.parallel() as task:
            task, left, right = next_block(task, root.extent(across), settings["tile_block"] * pixels)
            row = root.child(root.coordinates(outer, task))
            with b.loop(left, right, pixels, name="tile") as wanted:
                first = b.minimum(wanted, root.extent(across) - pixels)
                with each_point(at_origin(row, (channels,)), _looped(kernel, variant)) as (taps, number):
                    for place, ((pixel, tap), *_) in enumerate(readers):
                        point = taps.child({across: first + pixel} | _tap(taps, variant, tap))
                        inputs.store(number * len(readers) + place, tap_address(point, load, image, zeros))
                with b.loop(0, root.extent(channels), variant["lanes"], name="channel") as channel:
                    start = b.minimum(channel, root.extent(channels) - variant["lanes"])
                    _tile(row.vector(channels, start, variant["lanes"]), variant, inputs, start, first)


def _looped(kernel: Kernel, variant: Params) -> Sequence[int]:
    return kernel.reduced[:-1] if variant["taps"] else kernel.reduced


def _tap(frame: SimdFrame, variant: Params, tap: int) -> dict[int, Val]:
    return {frame.kernel.reduced[-1]: frame.b.const(tap, "int64")} if variant["taps"] else {}


def _tile(vector: SimdFrame, variant: Params, inputs: Array, channel: Val, first_pixel: Val) -> None:
    from ...codegen.scalars import register_type

    b, kernel, readers, dot = vector.b, vector.kernel, _readers(variant), dot_of(vector.kernel)
    dtype = register_type(kernel.body[dot].dtype)
    sums = [b.variable(b.spread(0, vector.lanes, dtype)) for _ in range(variant["pixels"])]
    with each_point(vector, _looped(kernel, variant)) as (taps, number):
        weights = [
            taps.child(_tap(taps, variant, tap)).full(kernel.body[dot].args[1]) for tap in range(variant["taps"] or 1)
        ]
        for place, users in enumerate(readers):
            value = b.array(inputs.load(number * len(readers) + place), dtype).load(channel, vector.lanes)
            for pixel, tap in users:
                sums[pixel].set(b.fma(value, weights[tap], sums[pixel].get()))
    vector.hoist(epilogue(kernel))
    for pixel, total in enumerate(sums):
        point = vector.child({kernel.kept[-2]: first_pixel + pixel})
        point.bind(dot, total.get())
        point.store_all(kernel.stores)
