"""The arithmetic of reductions: a short block is combined in the reduction's own type, and blocks in a wider one."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..codegen.frame import Frame
    from ..codegen.memory import Variable
    from ..codegen.values import Val


class Reducer:
    """One reduction's or scan's arithmetic."""

    def __init__(self, frame: Frame, ref: int) -> None:
        from ..codegen import scalars

        instr = frame.kernel.body[ref]
        self._b, self._scalars = frame.b, scalars
        self.ref, self._operand, self._combiner, self._dtype = ref, instr.args[-1], instr.attr, instr.dtype
        self._wide = scalars.running_type(instr.attr, instr.dtype)
        self.block_type = scalars.register_type(instr.dtype).replace("bool", "uint8")
        self.stored_type = scalars.register_type(self._wide).replace("bool", "uint8")

    def start(self, lanes: int = 1, wide: bool = False) -> Variable:
        identity = self._scalars.identity(self._b, self._combiner, self._wide if wide else self._dtype)
        return self._b.variable(self._b.spread(identity, lanes))

    def combine(self, left: Val, right: Val) -> Val:
        return self._scalars.compute(self._combiner, self._wide, left, right)

    def add(self, running: Variable, value: Val) -> None:
        running.set(self.combine(running.get(), value.to(running.dtype)))

    def result(self, running: Val) -> Val:
        """The reduction's value from a running one, which may have been in memory."""
        return self._scalars.cast(running, self._dtype)
