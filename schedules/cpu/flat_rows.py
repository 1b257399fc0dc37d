"""Pointwise work on very short rows that lie end to end: vectors run on through them, as if they were one.

So most of the data is never shuffled. What is the same in every row is laid out once in the pattern of the vectors, and
what is the same along a row is computed for a vector of rows and then repeated.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.costs import cost_of
from ...ir.kernel import MEMORY_READS, Kernel
from ...ir.machine import Cpu
from ..analysis import accesses, count, points
from ..base import Launch, Params, Phase, ceil_divide, round_up
from .common import WORTH_A_VARIANT, VectorSchedule, next_block, updates_in_place

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel
    from ...codegen.values import Val

_WIDEST = 24
_MAX_COST = 400
_FEWEST_ROWS = 64
_POINTS_PER_TASK = 8192


def _lanes(kernel: Kernel, cpu: Cpu) -> int:
    return cpu.isa.vector_bytes // max(4, *(dtype.itemsize for dtype in kernel.buffers))


def _flat_indices(kernel: Kernel) -> set[int]:
    """The indices that vary along both of the last two axes."""
    both = set(kernel.kept[-2:])
    return {ref for ref in kernel.find("index") if both <= kernel.axes_of[ref]}


def _repeated(kernel: Kernel, axis: int) -> list[int]:
    """The values that flat work takes, and that vary along `axis` but not along the other of the last two."""
    both, flat = set(kernel.kept[-2:]), _flat_indices(kernel)
    users = (instr for ref, instr in enumerate(kernel.body) if both <= kernel.axes_of[ref] and ref not in flat)
    taken = {arg for instr in users for arg in instr.args}.union(*(store.values for store in kernel.stores))
    return sorted(ref for ref in taken if kernel.axes_of[ref] & both == {axis})


def has_flat_rows(kernel: Kernel, cpu: Cpu) -> bool:
    if kernel.reduced or len(kernel.loops) < 2 or kernel.find("dot", "record", "scatter", "checked"):
        return False
    *_, rows, columns = kernel.kept
    width, flat = kernel.loops[columns].extent, _flat_indices(kernel)
    cost = width * sum(cost_of(instr.op) for instr in kernel.body)
    return (
        width <= _WIDEST
        and width % _lanes(kernel, cpu) != 0
        and cost <= _MAX_COST
        and kernel.loops[rows].extent >= _FEWEST_ROWS
        and points(kernel) >= WORTH_A_VARIANT
        and not updates_in_place(kernel)
        and all(store.at in flat and len(store.values) == 1 for store in kernel.stores)
        and all((kernel.stride(ref, rows), kernel.stride(ref, columns)) == (width, 1) for ref in flat)
        and all(instr.op in MEMORY_READS for instr in kernel.body if flat.intersection(instr.args))
        and all(each.at in flat or not {rows, columns} <= kernel.axes_of[each.at] for each in accesses(kernel))
    )


class FlatRows(VectorSchedule):
    name = "flat_rows"

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return has_flat_rows(kernel, machine)

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        return {**super().defaults(kernel, machine), "unroll": 1}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {**super().space(kernel, machine), "unroll": (1,), "stream": (0, 1)}

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        (*_, rows, width), lanes = (loop.extent for loop in kernel.loops), _lanes(kernel, machine)
        row_block = round_up(ceil_divide(rows, ceil_divide(rows * width, _POINTS_PER_TASK)), lanes)
        tasks = count(kernel, kernel.kept[:-2]) * ceil_divide(rows, row_block)
        variant = {**self.variant(kernel, machine, params), "lanes": lanes, "width": width}
        variant["streamed"] = sum({1 << store.buffer for store in kernel.stores}) if params["stream"] else 0
        return Launch(variant, [Phase(tasks, params["threads"], {"row_block": row_block})])

    def emit_loops(self, code: CpuKernel, variant: Params) -> None:
        from ...codegen.simd import Ramp

        b, root, kernel, lanes, width = code.b, code.frame, code.kernel, variant["lanes"], variant["width"]
        *outer, rows, columns = kernel.kept
        spans = [range(first, first + lanes) for first in range(0, lanes * width, lanes)]
        with code.parallel() as task:
            number, top, bottom = next_block(task, root.extent(rows), code.settings["row_block"])
            plane = root.child(root.coordinates(outer, number))
            plane.hoist(range(len(kernel.body)))
            each_column = [plane.child({columns: b.const(column, "int64")}) for column in range(width)]
            patterns: dict[int, list[Val]] = {}
            for ref in _repeated(kernel, columns):
                row = b.join([column.value(ref) for column in each_column])
                patterns[ref] = [b.shuffle([row], [at % width for at in span]) for span in spans]
            with b.loop(top, bottom, lanes, name="rows") as wanted:
                first = b.minimum(wanted, root.extent(rows) - lanes)  # the last rows may be done twice
                each_row, corner = plane.vector(rows, first, lanes), each_column[0].child({rows: first})
                for position, span in enumerate(spans):
                    vector = plane.child()
                    vector.lanes = lanes
                    for ref in _flat_indices(kernel):
                        vector.bind(ref, Ramp(corner.value(ref) + span.start, 1))
                    for ref in _repeated(kernel, rows):
                        vector.bind(ref, b.shuffle([each_row.full(ref)], [at // width for at in span]))
                    for ref, pattern in patterns.items():
                        vector.bind(ref, pattern[position])
                    vector.store_all(kernel.stores)
