"""Lets Python's signal handlers run within a native loop, so that Ctrl-C stops it."""

from __future__ import annotations

import time

from .. import _system
from .llvm import LlvmBuilder
from .values import Val

_POLL_NANOSECONDS = 100_000_000  # each poll takes the interpreter's lock, which a busy thread keeps for 5 ms


def nanoseconds(b: LlvmBuilder, clock: int = time.CLOCK_MONOTONIC) -> Val:
    reading = b.local_array(2, "int64")
    b.call("clock_gettime", "int32", b.const(clock, "int32"), b.address(reading, 0))
    return reading.load(0) * 1_000_000_000 + reading.load(1)


class Signals:
    def __init__(self, b: LlvmBuilder) -> None:
        self._b, self._due = b, b.variable(b.const(0, "int64"))

    def raised(self) -> Val:
        """Runs the handlers now and then. It is 0, or the address of an exception, which the launch must return."""
        b, error = self._b, self._b.variable(self._b.const(0, "int64"))
        now, due = nanoseconds(b, _system.this.coarse_clock), self._due.get()
        with b.when(now >= due):
            self._due.set(now + _POLL_NANOSECONDS)
            with b.when(due > 0):
                lock = b.call("PyGILState_Ensure", "int32")
                with b.when(b.call("PyErr_CheckSignals", "int32") < 0):
                    error.set(self._taken())
                b.call("PyGILState_Release", "int32", lock)
        return error.get()

    def _taken(self) -> Val:
        """A TIR function cannot fail, so Python's pending error travels as a result."""
        b, parts = self._b, self._b.local_array(3, "int64")  # the class, the exception and the traceback
        for function in ("PyErr_Fetch", "PyErr_NormalizeException"):
            b.call(function, "int32", *(b.address(parts, at) for at in range(3)))
        for at in (0, 2):
            b.call("Py_DecRef", "int32", parts.load(at))
        return parts.load(1)
