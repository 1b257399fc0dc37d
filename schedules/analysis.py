"""Questions about a kernel that the schedules of every device ask."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from ..ir import dtypes
from ..ir.costs import cost_of
from ..ir.kernel import MEMORY_READS, Kernel, Store


class Access(NamedTuple):
    """A load or a store."""

    buffer: int
    at: int
    width: int
    read: int | None  # the instruction, for a load


def accesses(kernel: Kernel) -> list[Access]:
    found = []
    for ref in kernel.find(*MEMORY_READS):
        instr = kernel.body[ref]
        found.append(Access(kernel.buffer_of(ref), instr.args[0], 1 if instr.op == "load" else instr.attr[1], ref))
    return found + [Access(store.buffer, store.at, len(store.values), None) for store in kernel.stores]


def count(kernel: Kernel, axes: Iterable[int]) -> int:
    """The number of points along `axes`."""
    return math.prod(kernel.loops[axis].extent for axis in axes)


def points(kernel: Kernel) -> int:
    return count(kernel, range(len(kernel.loops)))


def footprint(kernel: Kernel, access: Access) -> int:
    """The bytes that an access touches, at most."""
    return count(kernel, kernel.axes_of[access.at]) * access.width * kernel.buffers[access.buffer].itemsize


def bytes_moved(kernel: Kernel) -> int:
    """Bytes read plus bytes written, counting each buffer once each way."""
    largest: dict[tuple[int, bool], int] = {}
    for access in accesses(kernel):
        key = access.buffer, access.read is None
        largest[key] = max(largest.get(key, 0), footprint(kernel, access))
    return sum(largest.values())


def contiguous_axis(kernel: Kernel) -> int:
    """The axis along which the most bytes lie side by side; of several, the last."""

    def contiguous_bytes(axis: int) -> int:
        found = (access for access in accesses(kernel) if kernel.stride(access.at, axis) in (1, -1))
        return sum(footprint(kernel, access) for access in found)

    return max(reversed(range(len(kernel.loops))), key=contiguous_bytes)


def cost_per_point(kernel: Kernel) -> int:
    """Roughly the instructions in the innermost loop."""
    inner = len(kernel.loops) - 1
    varying = (instr for instr, axes in zip(kernel.body, kernel.axes_of) if inner in axes or instr.op == "reduce")
    return sum(cost_of(instr.op) for instr in varying) + sum(len(store.values) for store in kernel.stores)


def may_regroup_scan(kernel: Kernel) -> bool:
    """Regrouping must not show: sums of positive numbers have to ascend, and products must not overflow early."""
    instr = kernel.body[kernel.stores[0].values[0]]
    rounds = instr.dtype.is_float and instr.attr in ("add", "mul")
    return not rounds or (instr.attr == "add" and instr.dtype is not dtypes.float64)


class Sweep(NamedTuple):
    """One pass over the reduced axes."""

    reductions: list[int]
    stores: list[Store]

    def roots(self, kernel: Kernel) -> list[int]:
        """The instructions to compute at each point."""
        operands = [arg for ref in self.reductions for arg in kernel.body[ref].args]
        return operands + [ref for store in self.stores for ref in (store.at, *store.values)]


def sweeps(kernel: Kernel) -> list[Sweep]:
    """The passes that a stitched kernel makes, each using the reductions of those before."""
    stores = [store for store in kernel.stores if store not in row_stores(kernel)]
    level = {store: max(kernel.level_of[ref] for ref in store.values) for store in stores}
    reductions = kernel.find("reduce")
    last = max([*level.values(), *(kernel.level_of[ref] - 1 for ref in reductions)])
    return [
        Sweep([ref for ref in reductions if kernel.level_of[ref] == i + 1], [s for s in stores if level[s] == i])
        for i in range(last + 1)
    ]


def row_stores(kernel: Kernel) -> list[Store]:
    """Stores made once for all points of the reduced axes. They must come after every sweep: they may be in place."""
    return [store for store in kernel.stores if kernel.axes_of[store.at].isdisjoint(kernel.reduced)]


def worth_keeping(kernel: Kernel) -> dict[int, int]:
    """Values that a later sweep should read back rather than compute again, each with the sweep that computes it."""
    computed: dict[int, int] = {}
    kept: dict[int, int] = {}
    for number, sweep in enumerate(sweeps(kernel)):
        pending, seen = sweep.roots(kernel), set()
        while pending:
            ref = pending.pop()
            if ref in seen or ref in kept or kernel.axes_of[ref].isdisjoint(kernel.reduced):
                continue
            seen.add(ref)
            if ref in computed and _is_costly_data(kernel, ref, kept):
                kept[ref] = computed[ref]
            else:
                pending += kernel.body[ref].args
        computed = dict.fromkeys(seen, number) | computed
    return kept


def _is_costly_data(kernel: Kernel, ref: int, kept: Iterable[int]) -> bool:
    instr = kernel.body[ref]
    if instr.op in ("axis", "index", "record", "cast") or instr.dtype.kind == "b":
        return False
    if instr.dtype.itemsize > max(4, *(dtype.itemsize for dtype in kernel.buffers)):
        return False  # a widened value: its narrow source takes half the room
    uniform = {step for step, axes in enumerate(kernel.axes_of) if axes.isdisjoint(kernel.reduced)}
    return sum(cost_of(kernel.body[step].op) for step in kernel.needed([ref], uniform.union(kept))) >= 3
