"""Reductions of a whole tensor, or of a few long rows: threads share each row, with one launch for each pass.

A task leaves its partial results in scratch space, and every later task combines them in the same order.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import cost_per_point, count, row_stores, sweeps
from ..base import Launch, Params, Phase, ceil_divide, round_up
from .accumulate import RowSweep, reducers
from .common import VectorSchedule, from_memory, next_block

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel

_LONG_ROW = 1 << 15
_MIN_CHUNK = 1 << 13
_PARTIAL_BYTES = 8
_STRANDS = 4
_CHEAP = 30  # instructions for each vector; a dearer kernel does not wait for memory


class FullReduction(VectorSchedule):
    """More parameters: the most `chunks` to cut a row into, and the `strands` of a chunk that are read together."""

    name = "full"
    peels = True

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        along_rows = bool(kernel.reduced) and kernel.loops[-1].reduced and not kernel.find("dot")
        few_rows = count(kernel, kernel.kept) < 4 * machine.threads
        return along_rows and (not kernel.kept or (few_rows and count(kernel, kernel.reduced) >= _LONG_ROW))

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        strands = _STRANDS if from_memory(kernel, machine) and cost_per_point(kernel) <= _CHEAP else 1
        chunks = max(32, 2 * machine.threads)
        return {**super().defaults(kernel, machine), "prefetch": 0, "chunks": chunks, "strands": strands}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        chunks = machine.threads, 4 * machine.threads, 64
        return {**super().space(kernel, machine), "chunks": chunks, "strands": (1, _STRANDS)}

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        rows, lines, columns = count(kernel, kernel.kept), count(kernel, kernel.reduced[:-1]), kernel.loops[-1].extent
        per_chunk = max(_MIN_CHUNK, ceil_divide(lines * columns, params["chunks"]))
        blocks = {"column_block": round_up(min(per_chunk, columns), 256), "line_block": max(1, per_chunk // columns)}
        chunks = ceil_divide(columns, blocks["column_block"]) * ceil_divide(lines, blocks["line_block"])
        settings, passes = {**blocks, "chunks": chunks}, len(sweeps(kernel))
        phases = [Phase(rows * chunks, params["threads"], {**settings, "pass": number}) for number in range(passes)]
        if row_stores(kernel):
            phases.append(Phase(rows, 1, {**settings, "pass": passes}))
        scratch = len(kernel.find("reduce")) * rows * chunks * _PARTIAL_BYTES
        return Launch({**self.variant(kernel, machine, params), "strands": params["strands"]}, phases, scratch)

    def emit_loops(self, code: CpuKernel, variant: Params) -> None:
        b, root, kernel = code.b, code.frame, code.kernel
        *outer, inner = kernel.reduced
        passes, current, chunks = sweeps(kernel), code.settings["pass"], code.settings["chunks"]
        everyone = reducers(root, kernel.find("reduce"))
        stride = root.count(kernel.kept) * chunks * _PARTIAL_BYTES
        partials = {each.ref: b.array(code.scratch + stride * i, each.stored_type) for i, each in enumerate(everyone)}
        with code.parallel() as task:
            row_number = b.select(current < len(passes), task // chunks, task)
            row = root.child(root.coordinates(kernel.kept, row_number))
            for reducer in everyone:
                total = reducer.start(1, wide=True)
                finished = b.select(current >= kernel.level_of[reducer.ref], chunks, 0)
                with b.loop(0, finished, name="chunk") as chunk:
                    reducer.add(total, partials[reducer.ref].load(row_number * chunks + chunk))
                row.bind(reducer.ref, reducer.result(total.get()))
            rest, start, stop = next_block(task, root.extent(inner), code.settings["column_block"])
            _, first_line, end_line = next_block(rest, root.count(outer), code.settings["line_block"])
            for number, sweep in enumerate(passes):
                with b.when(current.equals(number)):
                    running = RowSweep(row, sweep, variant["lanes"], variant["unroll"])
                    with ExitStack() as loops:
                        line = loops.enter_context(b.loop(first_line, end_line, name="line")) if outer else first_line
                        frame = row.child(root.coordinates(outer, line))
                        if variant["strands"] > 1 and not sweep.stores:
                            running.run_in_strands(frame, start, stop, variant["strands"])
                        else:
                            running.run(frame, start, stop)
                    for reducer, value in zip(running.reducers, running.totals()):
                        partials[reducer.ref].store(task, value.to(reducer.stored_type))
            with b.when(current.equals(len(passes))):
                row.child().store_all(row_stores(kernel))
