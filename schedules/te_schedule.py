"""What the schedules of the TE route share."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..ir.kernel import ORDERED, Arg, Kernel
from .base import Schedule


class TeSchedule(Schedule):
    """Its variant has "lanes", for `stages_of`, and its launch a phase for each stage, numbered by "stage"."""

    def accepts(self, kernel: Kernel, machine: Any) -> bool:
        return not kernel.find(*ORDERED)

    def generic(self, kernel: Kernel) -> tuple[Kernel, list[int]]:
        """TVM schedules well only what it knows the size of, so constants are the only arguments."""
        constants, body = kernel.find("scalar"), list(kernel.body)
        for slot, ref in enumerate(constants):
            body[ref] = body[ref]._replace(attr=Arg(slot))
        return replace(kernel, body=tuple(body)), [kernel.body[ref].attr for ref in constants]
