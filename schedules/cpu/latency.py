"""Long chains of instructions that each wait for the one before. Only several vectors in flight keep the units busy."""

from __future__ import annotations

from collections.abc import Callable

from ...ir.costs import EXPENSIVE, cost_of
from ...ir.kernel import MEMORY_READS, REDUCTIONS, Instr, Kernel
from ..analysis import cost_per_point

_LONG_CHAIN = 24  # dependent instructions: four vectors of these in flight leave the multipliers waiting
_BETWEEN_MEETINGS = 6  # the processor looks far enough ahead to overlap so many of each vector's
_SHORT_CODE, _LONG_CODE = 40, 400  # instructions; longer code takes too long to compile several times over


def _longest_chain(kernel: Kernel, cost: Callable[[str], int] = cost_of) -> int:
    """The cost of the dearest chain. A reduction ends one."""
    finished: list[int] = []
    for instr in kernel.body:
        before = max((finished[arg] for arg in instr.args), default=0)
        finished.append(0 if instr.op in REDUCTIONS else before + cost(instr.op))
    return max(finished)


def vectors_in_flight(kernel: Kernel) -> int:
    """As many as a kernel that is mostly one chain needs, and 1 for any other."""
    chain, cost = _longest_chain(kernel), cost_per_point(kernel)
    if chain < _LONG_CHAIN or cost > min(2 * chain, _LONG_CODE):
        return 1
    needs_registers = any(cost_of(instr.op) > EXPENSIVE for instr in kernel.body) or cost > 1.5 * chain
    return 4 if needs_registers and (cost >= _SHORT_CODE or kernel.reduced) else 8


def meeting_points(kernel: Kernel) -> frozenset[Instr]:
    """Where the vectors in flight must wait for each other.

    Short of registers, LLVM would take one vector down a whole chain before it starts the next. An elementary
    function has parallel work within it, so it counts as one link.
    """
    if _longest_chain(kernel, lambda op: min(cost_of(op), 1)) < _LONG_CHAIN:
        return frozenset()
    since: list[int] = []
    chosen = set()
    for instr in kernel.body:
        since.append(max((since[arg] for arg in instr.args), default=0) + cost_of(instr.op))
        if since[-1] >= _BETWEEN_MEETINGS and instr.dtype.is_float and instr.op not in (*MEMORY_READS, *REDUCTIONS):
            chosen.add(instr)
            since[-1] = 0
    return frozenset(chosen)
