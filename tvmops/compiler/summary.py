"""Says in a few words and numbers what a kernel does."""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Sequence

from .. import prims
from ..ir.graph import Node, TupleNode
from ..ir.kernel import MEMORY_READS
from ..runtime.device import HOST
from ..runtime.plan import KernelSummary
from .backend import Backend
from .lower import Lowered
from .partition import Group
from .stages import Stage


def type_of(node: Node) -> str:
    if isinstance(node, TupleNode):
        return f"({', '.join(map(type_of, prims.results(node)))})"
    return f"{node.dtype}{list(node.shape)}"


def nodes_of(group: Group | None) -> list[Node]:
    """All that a group computes, in the program's order. A copy has no group."""
    nodes = {node for stage in (group.stages if group else ()) for node in stage.nodes}
    return sorted(nodes, key=operator.attrgetter("serial"))


class Summaries:
    """Those of one program's kernels. A Kernel object that several groups share is looked at once."""

    def __init__(self) -> None:
        self._by_kernel: dict[int, KernelSummary] = {}

    def of(self, group: Group | None, lowered: Lowered, schedule: str) -> KernelSummary:
        if id(lowered.kernel) not in self._by_kernel:
            self._by_kernel[id(lowered.kernel)] = summary_of(group, lowered, schedule)
        return self._by_kernel[id(lowered.kernel)]._replace(ops=_ops_of(group))


def _ops_of(group: Group | None) -> tuple[str, ...]:
    return tuple([origin.op for origin in dict.fromkeys([node.origin for node in nodes_of(group)])]) or ("Assign",)


def summary_of(group: Group | None, lowered: Lowered, schedule: str) -> KernelSummary:
    """An element counts once however often it is read, and a buffer only as far as the loops reach into it."""
    kernel, buffers = lowered.kernel, lowered.buffers

    def reach(index: int) -> int:
        return math.prod(kernel.loops[axis].extent for axis in kernel.axes_of[index])

    def nbytes(elements: Counter[int]) -> int:
        return sum(min(count, buffers[at].size) * buffers[at].dtype.itemsize for at, count in elements.items())

    read, written = Counter[int](), Counter[int]()
    for ref in kernel.find(*MEMORY_READS):
        read[kernel.buffer_of(ref)] += reach(kernel.body[ref].args[0])
    for store in kernel.stores:
        written[store.buffer] += reach(store.at)
        value = kernel.body[store.values[0]]
        if value.op == "scatter" and value.attr != "update":
            read[store.buffer] += reach(store.at)
    results = tuple(type_of(buffers[at]) for at in written)
    return KernelSummary(_ops_of(group), schedule, results, nbytes(read), nbytes(written))


def host_summary(stage: Stage, backend: Backend) -> KernelSummary:
    where = "host step" if backend.device.memory is HOST else "host step, data crosses to the host and back"
    assert isinstance(stage.node.prim, prims.HostPrim)
    types = stage.node.prim.signature(stage.node)[1]
    results = tuple(f"{types[at].dtype}{list(types[at].shape)}" for at in sorted(node.attrs[0] for node in stage.made))
    read, written = sum(node.nbytes for node, _ in stage.reads), sum(node.nbytes for node in stage.made)
    return KernelSummary((stage.node.origin.op,), where, results, read, written)


def joined(members: Sequence[KernelSummary]) -> KernelSummary:
    """For kernels that take turns within one launch."""
    ops, schedules, results, read, written = zip(*members)
    return KernelSummary(sum(ops, ()), "+".join(schedules), results[-1], sum(read), sum(written))
