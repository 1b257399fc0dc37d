"""What rewritten code calls. Outside a trace that compiles control flow, each does what Python would."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..tensors.active import this_thread
from . import branches, loops
from .flow import Flow, Pass
from .state import Variables
from .values import as_flag, is_traced

__all__ = ["Choice", "FlowSite", "For", "If", "Truth", "Variables", "While"]


def _flow() -> Flow | None:
    return getattr(this_thread.trace, "flow", None)


class FlowSite:
    """Code evaluates `operands @ site`, as it does to report its effects."""


@dataclass(frozen=True, eq=False)
class If(FlowSite):
    variables: Variables
    is_guard: bool  # whether it only skips what follows an exit
    raises: bool | None  # the arm, if any, that does nothing but raise

    def __rmatmul__(self, operands: tuple[Any]) -> Any:
        if not is_traced(operands[0]) or (flow := _flow()) is None:
            return (Pass(operands[0]),)
        return branches.statement(flow, self, sys._getframe(1), operands[0])


@dataclass(frozen=True, eq=False)
class For(FlowSite):
    variables: Variables
    flag: str | None  # the variable that says whether it goes on
    owns_iterator: bool
    has_loops: bool  # over ranges; unrolling it would compile each of those several times

    def __rmatmul__(self, operands: tuple[Any]) -> Iterator[Pass]:
        return loops.for_loop(_flow(), self, sys._getframe(1), operands[0])


@dataclass(frozen=True, eq=False)
class While(FlowSite):
    variables: Variables
    flag: str

    def __rmatmul__(self, operands: tuple[()]) -> Iterator[Pass]:
        return loops.while_loop(_flow(), self, sys._getframe(1))


@dataclass(frozen=True, eq=False)
class Truth(FlowSite):
    is_negated: bool = False

    def __rmatmul__(self, operands: tuple[Any]) -> Any:
        (value,), flow = operands, _flow()
        if flow is not None and is_traced(value) and (flag := as_flag(value)) is not None:
            return flag ^ True if self.is_negated else flag
        return bool(value if flow is None else flow.account.tested(value)) != self.is_negated


@dataclass(frozen=True, eq=False)
class Choice(FlowSite):
    goes_on_if: bool | None = None  # True for `and`, False for `or`, and None for `a if c else b`

    def __rmatmul__(self, operands: tuple[Any, ...]) -> Any:
        (test, *arms), flow = operands, _flow()
        if self.goes_on_if is not None:
            arms.insert(self.goes_on_if, lambda: test)
        if flow is not None and is_traced(test):
            return branches.expression(flow, self, test, arms)
        return arms[not (test if flow is None else flow.account.tested(test))]()
