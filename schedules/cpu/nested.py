"""Nested contractions, such as attention and its gradient. This makes the choices, and `nested_nest` the loops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ...ir.sizes import Size
from ..analysis import count
from ..base import Launch, Params, Phase, Schedule, ceil_divide, round_up
from ..nested import Roles, crosswise_values, mix_of, products_of, roles_of
from .common import LINE_BYTES, threads_for
from .nested_form import CHUNK, TALLEST_TILE, holds_whole_rows, slot_count

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel

_LONGEST_ROW_BLOCK = 512
_SHORTEST_ROW_BLOCK = 64  # each task packs the keys and the values, which takes as long as a few rows do
_TASKS_PER_THREAD = 4
_MANY_STRIPS = 16  # a half-empty last one is then not worth code of its own
_SWEEP_COST = 24  # vector instructions for each weight, besides the products


class Nested(Schedule):
    """Vectors run along the rows, so what is taken along the keys needs no work across lanes.

    Parameters: `vectors` in a strip of rows, keys in a `key_block`, rows in a task's `row_block`, `threads`.
    The order of a sum does not depend on the number of threads.
    """

    name = "nested"

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return bool(kernel.find("mix"))

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        roles, lanes = roles_of(kernel), _lanes(kernel, machine)
        rows, _, features, keys = (kernel.loops[axis].extent for axis in roles)
        batch, depths = count(kernel, roles.batch(kernel)), [each.depth for each in products_of(kernel, roles)]
        per_weight = features + sum(kernel.loops[axis].extent for axis in depths) + _SWEEP_COST
        threads = threads_for(batch * rows * keys * per_weight / lanes, machine)
        shared = min(ceil_divide(_TASKS_PER_THREAD * threads, batch) if threads > 1 else 1, rows // _SHORTEST_ROW_BLOCK)
        vectors = 1 + (rows > lanes)
        return {
            "vectors": vectors,
            # A block's weights, and one chunk of its values, stay in the L1 cache.
            "key_block": machine.l1_bytes * 7 // 8 // ((vectors * lanes + CHUNK) * _itemsize(kernel)),
            "row_block": ceil_divide(rows, max(shared, ceil_divide(rows, _LONGEST_ROW_BLOCK))),
            "threads": threads,
        }

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {
            "vectors": (1, 2),
            "key_block": (48, 96, 192, 384),
            "row_block": (32, 64, 128, 256, 1024),
            "threads": sorted({1, max(1, machine.threads // 2), machine.threads}),
        }

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        roles, lanes = roles_of(kernel), _lanes(kernel, machine)
        rows, *_, keys = (kernel.loops[axis].extent for axis in roles)
        strip = lanes * params["vectors"]
        row_block = round_up(params["row_block"], strip)
        key_block = round_up(ceil_divide(keys, ceil_divide(keys, params["key_block"])), TALLEST_TILE)
        settings = {"row_block": row_block, "key_block": key_block}
        settings |= _scratch_layout(kernel, roles, strip, key_block)
        has_edge = strip > lanes and (type(rows) is Size or (0 < rows % strip <= lanes and rows < _MANY_STRIPS * strip))
        variant = {**roles._asdict(), "lanes": lanes, "strip": strip, "has_edge": int(has_edge)}
        tasks = count(kernel, roles.batch(kernel)) * ceil_divide(rows, row_block)
        threads = min(params["threads"], tasks)
        return Launch(variant, [Phase(tasks, threads, settings)], threads * settings["worker_bytes"])

    def emit(self, code: CpuKernel, variant: Params) -> None:
        from .nested_nest import emit_nest

        emit_nest(code, variant)


def _itemsize(kernel: Kernel) -> int:
    return kernel.body[mix_of(kernel)].dtype.itemsize


def _lanes(kernel: Kernel, cpu: Cpu) -> int:
    return cpu.isa.vector_bytes // _itemsize(kernel)


def _scratch_layout(kernel: Kernel, roles: Roles, strip: int, key_block: int) -> dict[str, int]:
    """Where each region lies in a thread's scratch space. A tile or a vector may reach past the last key."""
    itemsize, keys = _itemsize(kernel), kernel.loops[roles.keys].extent + CHUNK
    chunk_pitch = (keys | 1) * CHUNK  # an odd number of lines spreads the chunks over the cache

    def padded(axis: int) -> int:
        return round_up(kernel.loops[axis].extent, CHUNK)

    slot = (keys if holds_whole_rows(kernel) else key_block + CHUNK) * strip
    elements = {"values": padded(roles.features) // CHUNK * chunk_pitch}
    elements |= dict.fromkeys(("sums", "turned"), padded(roles.columns) * strip)
    elements |= {f"slot{number}": slot for number in range(slot_count(kernel))}
    elements |= {f"matrix{ref}": keys * strip * 8 // itemsize for ref in crosswise_values(kernel, roles)}
    for ref, _, _, depth in products_of(kernel, roles):
        elements |= {f"rows{ref}": padded(depth) * strip, f"keys{ref}": padded(depth) // CHUNK * chunk_pitch}
    settings, end = {"chunk_pitch": chunk_pitch}, 0
    for name, size in elements.items():
        settings[f"{name}_at"], end = end, end + round_up(size * itemsize, 2 * LINE_BYTES)
    return settings | {"worker_bytes": end}
