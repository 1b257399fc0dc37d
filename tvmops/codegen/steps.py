"""How a launcher goes from one step of a program to the next."""

from __future__ import annotations

from collections.abc import Callable

from ..ir.abi import Jump
from .llvm import LlvmBuilder
from .memory import Array
from .signals import Signals
from .values import Val


class Cursor:
    """A step's `number`, and the `position` of its first word."""

    def __init__(self, b: LlvmBuilder, program: Array, first: int) -> None:
        self._b, self._program, self._signals = b, program, Signals(b)
        self.number, self.position = (b.variable(b.const(start, "int64")) for start in (0, first))

    def advance(
        self, run: Callable[[Val], Val], flag_at: Callable[[Val], Val], on_signal: Callable[[Val], None]
    ) -> None:
        """`run` launches a step and gives its end. `on_signal` gets the exception that a handler has raised."""
        b, program, step = self._b, self._program, self.position.get()
        is_jump = program.load(step + Jump.FUNCTION).equals(0)
        with b.when(is_jump):
            is_taken = (flag_at(step + Jump.ARGUMENT) > 0).to("int64").equals(program.load(step + Jump.WHEN))
            ahead = b.select(is_taken, program.load(step + Jump.STEPS_AHEAD), 1)
            with b.when(ahead <= 0), b.when((error := self._signals.raised()) > 0):
                on_signal(error)
            self._move(step + b.select(is_taken, program.load(step + Jump.WORDS_AHEAD), Jump.SIZE), ahead)
        with b.when(~is_jump):
            self._move(run(step), 1)

    def _move(self, position: Val, steps: Val | int) -> None:
        self.position.set(position)
        self.number.set(self.number.get() + steps)
