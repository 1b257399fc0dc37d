"""Says in a few words and numbers what a kernel does."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .. import prims
from .._errors import SourceLine
from ..ir.graph import Node, Origin, Shape, TensorType, TupleNode
from ..ir.kernel import MEMORY_READS, REDUCTIONS, Kernel
from ..ir.sizes import hint, least
from ..runtime.device import HOST
from ..runtime.plan import KernelSummary
from .backend import Backend
from .lower import Lowered
from .naming import Naming, own_line, users_shape
from .partition import Group
from .stages import Stage

_NO_ARITHMETIC = (*MEMORY_READS, "field", "zero", "scalar", "copy", "cast", "bitcast", "select", "sort")


def type_of(node: Node) -> str:
    if isinstance(node, TupleNode):
        return f"({', '.join(map(type_of, prims.results(node)))})"
    return str(node.type)


def _users_type(node: Node) -> TensorType:
    return TensorType(users_shape(node), node.dtype)


class _Counts(NamedTuple):
    bytes_read: int
    bytes_written: int
    flops: int


class Summaries:
    """Those of the kernels of one program's `groups`. A Kernel object that several share is counted once."""

    def __init__(self, groups: Iterable[Group | None]) -> None:
        self._naming = Naming(groups)
        self._counts: dict[int, _Counts] = {}
        self._types: dict[tuple[TensorType, ...], tuple[TensorType, ...]] = {}  # a big network repeats a few

    def of(self, group: Group | None, lowered: Lowered, schedule: str) -> KernelSummary:
        kernel = lowered.kernel
        if id(kernel) not in self._counts:
            self._counts[id(kernel)] = _Counts(*_traffic(lowered), _flops(kernel))
        ops, main = self._naming.of(group)
        results = tuple(
            [_users_type(lowered.buffers[at]) for at in dict.fromkeys(each.buffer for each in kernel.stores)]
        )
        results = self._types.setdefault(results, results)
        return KernelSummary(ops, schedule, results, *self._counts[id(kernel)], *_place(main))


def _place(origin: Origin | None) -> tuple[str, SourceLine | None, tuple[Shape, ...]]:
    return ("", None, ()) if origin is None else (origin.layer, own_line(origin), origin.operands)


def _flops(kernel: Kernel) -> int:
    """An operation on floats, even `exp`, counts once at each point where it varies. A product's step counts twice."""
    total = 0
    for ref, instr in enumerate(kernel.body):
        if instr.dtype.is_float and instr.op not in _NO_ARITHMETIC:
            axes = kernel.axes_of[ref].union(*(kernel.axes_of[arg] for arg in instr.args))
            total += math.prod(kernel.extents(axes).values()) * (1 + (instr.op in REDUCTIONS and instr.op != "reduce"))
    return total


def _traffic(lowered: Lowered) -> tuple[int, int]:
    """An element counts once however often it is read, and a buffer only as far as the loops reach into it."""
    kernel, buffers = lowered.kernel, lowered.buffers

    def reach(index: int) -> int:
        return math.prod(kernel.loops[axis].extent for axis in kernel.axes_of[index])

    def nbytes(elements: Counter[int]) -> int:
        return sum(least(count, buffers[at].size) * buffers[at].dtype.itemsize for at, count in elements.items())

    read, written = Counter[int](), Counter[int]()
    for ref in kernel.find(*MEMORY_READS):
        read[kernel.buffer_of(ref)] += reach(kernel.body[ref].args[0])
    for store in kernel.stores:
        written[store.buffer] += reach(store.at)
        value = kernel.body[store.values[0]]
        if value.op == "scatter" and value.attr != "update":
            read[store.buffer] += reach(store.at)
    return nbytes(read), nbytes(written)


def host_summary(stage: Stage, backend: Backend) -> KernelSummary:
    where = "host step" if backend.device.memory is HOST else "host step, data crosses to the host and back"
    assert isinstance(stage.node.prim, prims.HostPrim)
    types = stage.node.prim.signature(stage.node)[1]
    results = tuple(types[at] for at in sorted(node.attrs[0] for node in stage.made))
    read, written = sum(node.nbytes for node, _ in stage.reads), sum(node.nbytes for node in stage.made)
    return KernelSummary((stage.node.origin.op,), where, results, read, written, 0, *_place(stage.node.origin))


def joined(members: Sequence[KernelSummary]) -> KernelSummary:
    """For kernels that take turns within one launch."""
    ops, schedules, results, read, written, flops, *_ = zip(*members)
    main = max(members, key=lambda member: hint(member.flops))
    totals = sum(read), sum(written), sum(flops)
    return KernelSummary(sum(ops, ()), "+".join(schedules), results[-1], *totals, main.layer, main.line, main.operands)


def nest_summary(loop: Stage, members: Sequence[KernelSummary]) -> KernelSummary:
    """How much it moves and computes depends on counts that only the run knows."""
    ops = tuple(dict.fromkeys(op for member in members for op in member.ops))
    return KernelSummary(ops, "loop nest", tuple(x.type for x in loop.made[2:]), 0, 0, 0, *_place(loop.node.origin))
