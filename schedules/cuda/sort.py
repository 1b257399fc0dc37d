"""Stable sorts: `Sorter` puts each line's keys in order, and a last launch stores their positions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Gpu
from ..analysis import count
from ..base import Launch, Params, ceil_divide
from .common import OrderedSchedule, index_bits, launch_of
from .sorter import FIRST_FREE_STAGE, THREADS, Sorter, plan_sort

if TYPE_CHECKING:
    from ...codegen.cuda.frame import GpuKernel
    from ...codegen.values import Val


class Sort(OrderedSchedule):
    name = "sort"

    def launch(self, kernel: Kernel, machine: Gpu, params: Params) -> Launch:
        instr, lines = kernel.body[kernel.stores[0].values[0]], count(kernel, kernel.kept)
        wanted, key_bytes = instr.attr[0], max(4, kernel.body[instr.args[1]].dtype.itemsize)
        plan = plan_sort(lines, count(kernel, kernel.reduced), wanted, key_bytes, index_bits(kernel) // 8)
        last = ceil_divide(lines * wanted, THREADS), {**plan.settings, "stage": FIRST_FREE_STAGE}
        return launch_of(kernel, {"threads": THREADS}, [*plan.phases, last], plan.scratch_bytes)

    def emit(self, code: GpuKernel, variant: Params) -> None:
        from ...codegen.ordering import key_type, sort_key

        root, kernel = code.frame, code.kernel
        (axis,), (ref,) = kernel.reduced, kernel.stores[0].values
        operand, descending = kernel.body[ref].args[1], kernel.body[ref].attr[1]
        dtype = kernel.body[operand].dtype

        def key_of(line: Val, position: Val) -> Val:
            point = root.child({**root.coordinates(kernel.kept, line), axis: position})
            return sort_key(point.value(operand), dtype, descending)

        sorter = Sorter(code, key_type(dtype))
        sorter.emit(key_of)
        with code.stage(FIRST_FREE_STAGE), code.each_of(root.setting("lines") * root.setting("wanted")) as number:
            line, rank = root.divmod(number, "wanted")
            point = root.child({**root.coordinates(kernel.kept, line), axis: rank})
            point.bind(ref, sorter.positions.load(sorter.start_of(line) + rank.to("int64")).to("int64"))
            point.store_all(kernel.stores)
