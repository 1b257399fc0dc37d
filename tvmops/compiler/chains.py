"""Finds neighbouring kernels that can run slice by slice, so that what passes between them stays in the cache.

For one matrix of a batch after another, a thread may multiply, normalise the rows and multiply again. The kernels are
the usual ones. Only the order of their tasks changes, and what they share needs room for one slice per thread.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from ..ir import abi
from ..ir.graph import Node
from ..ir.kernel import Kernel
from ..ir.sizes import gcd
from ..schedules.analysis import Access, accesses
from .backend import Scheduled

_MAX_MEMBERS = 6
_SLICES_PER_THREAD = 4  # with fewer, threads would wait for each other's last slice

Member = tuple[Scheduled, Sequence[Node]]  # a kernel and its buffers


class Chain(NamedTuple):
    members: range
    slices: int
    threads: int
    shared: frozenset[Node]  # written by one member and used by another


class _Slicing:
    """Into how many slices a kernel can be cut. Equal groups share a Scheduled, which is asked once."""

    def __init__(self, may_reschedule: bool) -> None:
        self._known: dict[int, int] = {}
        self.may_reschedule = may_reschedule

    def of(self, scheduled: Scheduled) -> int:
        if id(scheduled) not in self._known:
            schedule, given = scheduled.schedule, (scheduled.kernel, scheduled.launch)
            machine = scheduled.backend.device.machine
            count = schedule.possible_slices(*given, machine) if self.may_reschedule else schedule.slices(*given)
            self._known[id(scheduled)] = count
        return self._known[id(scheduled)]


def chains_in(kernels: Sequence[Member], within: range, may_reschedule: bool = False) -> list[Chain]:
    """Each starts at a batch of contractions, or at the padding before one, and is as long as it can be."""
    found, start, slicing = [], within.start, _Slicing(may_reschedule)
    while start < within.stop:
        longest = None
        first, *following = (each.kernel for each, _ in kernels[start : start + 2])
        if first.find("dot") or (first.find("within") and any(kernel.find("dot") for kernel in following)):
            for stop in range(start + 2, min(start + _MAX_MEMBERS, within.stop) + 1):
                if (chain := _chain(kernels, range(start, stop), slicing)) is None:
                    break
                longest = chain
        found += [longest] if longest else []
        start = longest.members.stop if longest else start + 1
    return found


def _chain(kernels: Sequence[Member], members: range, slicing: _Slicing) -> Chain | None:
    linked = kernels[members.start : members.stop]
    writers = {nodes[store.buffer]: each for each, nodes in linked for store in each.kernel.stores}
    shared = {node for each, nodes in linked for node in nodes if writers.get(node, each) is not each}
    last, last_nodes = linked[-1]
    cache_bytes = last.backend.device.machine.l2_bytes
    if not any(node.nbytes > cache_bytes for node in shared.intersection(last_nodes)):
        return None
    slices = functools.reduce(gcd, (slicing.of(each) for each, _ in linked))
    if slices == 1 or any(each.kernel.find("checked") for each, _ in linked):
        return None
    for each, nodes in linked:
        for access in accesses(each.kernel):
            if nodes[access.buffer] in shared:
                slices = gcd(slices, _slices_of(each.kernel, access, nodes[access.buffer].size))
    threads = [each.launch.phases[0].threads for each, _ in linked]
    fits = sum(len(nodes) + 1 for _, nodes in linked) <= abi.MAX_POINTERS
    if slicing.may_reschedule and any(each.kernel.find("panel") for each, _ in linked):
        slices = _coarsened(slices, max(node.nbytes for node in shared), threads[0], cache_bytes)
    if fits and all(each == threads[0] for each in threads) and slices >= _SLICES_PER_THREAD * threads[0]:
        return Chain(members, slices, threads[0], frozenset(shared))
    return None


def _coarsened(slices: int, nbytes: int, threads: int, cache_bytes: int) -> int:
    """A divisor whose slices of `nbytes` fit the cache if any do, and are still worth their launches; or 1."""
    wanted = max(_SLICES_PER_THREAD * threads, 2 * nbytes // cache_bytes)
    return next((count for count in range(min(wanted, slices), 8 * wanted) if slices % count == 0), 1)


def _slices_of(kernel: Kernel, access: Access, size: int) -> int:
    """Into how many equal parts the first kept axes cut a buffer, if they walk it in order."""
    conditions = () if access.read is None else kernel.body[access.read].args[1:]
    slices = 1
    for axis in kernel.kept:
        stride, extent = kernel.stride(access.at, axis), kernel.loops[axis].extent
        is_tested = any(axis in kernel.axes_of[each] for each in conditions)  # its index may reach into the next part
        if is_tested or stride is None or stride * extent * slices != size:
            break
        slices *= extent
    return slices
