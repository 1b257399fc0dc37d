"""One trace's speculations, and its account of the loops that Python runs."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, Protocol

from ..._errors import SourceLine
from ...ir.graph import Node
from ..tracing.numbers import Hint
from ..tracing.trace import MAX_OPS, Trace
from ..tracing.variables import Journal, Variable

# Rough costs, in microseconds: of tracing and compiling, and of NumPy.
_OP_COST, _READ_COST, _STEP_COST, _NUMPY_OP_COST, _ELEMENTS_PER_MICROSECOND = 300, 10_000, 10, 1, 1000
_PATIENCE_ON_EACH_CALL = 100_000
_MOST_SECONDS = 8
_NODE_COST = 20_000  # a loop's or a branch's
_PATIENCE, _WORTH_WAITING = 1_500_000, 10


class Abandoned(BaseException):
    """A speculation cannot go on. It is no Exception, so that the program's own handlers let it through."""

    def __init__(self, reason: str, may_settle: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.may_settle = reason, may_settle  # whether one step in Python may remove the reason


class Redo(BaseException):
    """The trace is of no use. The call is made again, once its writes have been taken back."""


class Faulted(Redo):
    """Compiled Python has met an error, which only Python can raise at the right place."""


class Retrace(Redo):
    """The trace has shown how the next should differ, as when the program needs the value of a varying argument."""


class Stalled(Redo):
    def __init__(self, line: SourceLine, reason: str) -> None:
        super().__init__(line, reason)
        self.line, self.reason = line, reason


class Account(Protocol):
    """What the watcher of the trace knows."""

    def is_outer(self, value: Any) -> bool: ...
    def can_undo(self) -> bool: ...
    def hand_over(self) -> None: ...
    def on_real_write(self) -> None: ...
    def require_hint(self, hint: Hint) -> None: ...
    def line(self) -> SourceLine: ...
    def use(self, value: Any) -> Any: ...
    def tested(self, value: Any) -> Any: ...
    def iterated(self, value: Any) -> Any: ...
    def left_in_outer_objects(self) -> Iterable[Any]: ...


class Pass:
    """One run of a block. A speculative one keeps its error for the driver."""

    __slots__ = ("value", "is_speculative", "error")

    def __init__(self, value: Any = None, is_speculative: bool = False) -> None:
        self.value, self.is_speculative = value, is_speculative
        self.error: BaseException | None = None

    def __enter__(self) -> Any:
        value, self.value = self.value, None
        return value

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self.error = error if self.is_speculative else None
        return self.is_speculative


class Flow:
    def __init__(self, trace: Trace, account: Account) -> None:
        self.trace, self.account = trace, account
        self.open_sites: list[object] = []  # those that are being speculated on
        self.open_loops = 0  # how many of them are loops
        self.unrolled = 1  # how many times the short loops around will repeat what is traced now
        self.has_compiled = False
        self.last_written: dict[object, list[Variable]] = {}  # by each loop, when it was last recorded
        self.stalled: Stalled | None = None
        self.reasons: dict[object, str] = {}
        self.given_up = Counter[object]()  # how often each loop has been left to Python
        self._abandoned: Abandoned | None = None
        self._python_loops: list[tuple[SourceLine, str]] = []
        self._spent = self._numpy_spent = 0.0
        self._deadline = time.monotonic() + _MOST_SECONDS

    @property
    def may_fault(self) -> bool:
        """Whether the plan has Python of the program's in it, which alone can tell what a fault means."""
        return self.has_compiled or self.trace.has_assumptions

    def _redoes_faults(self) -> bool:
        return self.may_fault and self.account.can_undo() and self.trace.can_be_redone

    def abandon(self, reason: str, may_settle: bool = False) -> NoReturn:
        self._abandoned = self._abandoned or Abandoned(reason, may_settle)
        raise self._abandoned

    def before_speech(self, what: str = "prints or logs") -> None:
        """Told of what must not happen twice."""
        if self.open_sites:
            self.abandon(what)
        for fix in self.trace.varying_numbers.values():
            fix()
        self.trace.pin_sizes()

    def before_effect(self, what: str) -> None:
        """Told of what cannot be taken back. Earlier faults have to show while the call can still be made again."""
        self.before_speech(what)
        if self._redoes_faults():
            self.trace.run_pending()

    def on_read(self) -> None:
        if self.open_sites:
            self.abandon("needs a value in Python")
        self._spend(_READ_COST)

    def on_fault(self) -> None:
        if self._redoes_faults():
            raise Faulted

    @contextmanager
    def speculation(self, site: object, is_loop: bool) -> Iterator[Journal]:
        """Afterwards each tensor is as it was, and those made within are void. Any error becomes `Abandoned`."""
        if site in self.open_sites:
            self.abandon("calls itself")
        self.open_sites.append(site)
        self.open_loops += is_loop
        unrolled, self.unrolled = self.unrolled, 1 if is_loop else self.unrolled
        try:
            with self.trace.journal() as journal:
                yield journal
                if self._abandoned:  # the program has swallowed it
                    raise self._abandoned
        except (Exception, SystemExit) as error:
            raise Abandoned(f"raises {type(error).__name__}: {str(error).partition(chr(10))[0].rstrip('.')}") from None
        finally:
            self.open_sites.pop()
            self.open_loops -= is_loop
            self.unrolled, self._abandoned = unrolled, None

    def accept(self, changes: Iterable[tuple[Variable, Node]]) -> None:
        """Gives tensors the values that a loop or a branch leaves them with."""
        self.has_compiled = True
        self._spent += 0 if self.open_sites else _NODE_COST
        for variable, node in changes:
            variable.node = node

    def holds(self, results: Iterable[Node]) -> bool:
        """Once the call cannot be made again, a loop or a branch has to prove itself where it stands."""
        if self.open_sites or self.account.can_undo() or self.trace.open_maps or not self.trace.has_values:
            return True
        try:
            self.trace.computed_now(results)
        except (IndexError, ValueError):
            return False
        return True

    # Loops that Python runs

    @contextmanager
    def python_loop(self, reason: str) -> Iterator[None]:
        self._python_loops.append((self.account.line(), reason))
        try:
            yield
        finally:
            self._python_loops.pop()

    def on_op(self, elements: int) -> None:
        self._numpy_spent += _NUMPY_OP_COST + elements / _ELEMENTS_PER_MICROSECOND
        self._spend(_OP_COST)

    def on_step(self) -> None:
        if self.trace.flow is not self:
            return
        self._spend(_STEP_COST)
        if self.trace.is_dynamic and time.monotonic() > self._deadline and self._numpy_spent < _PATIENCE:
            self.stall()  # each read has called for other kernels
        if self.trace.op_count > MAX_OPS // 2 and not (self.open_sites or self.trace.open_transforms):
            self.trace.run_pending()
        self.go_on_in_numpy()

    def _spend(self, microseconds: float) -> None:
        self._spent += microseconds
        is_repeated = self.trace.is_dynamic and any(reason for _, reason in self._python_loops)
        if (
            self._spent > (_PATIENCE_ON_EACH_CALL if is_repeated else _PATIENCE)
            and self._spent > _WORTH_WAITING * self._numpy_spent
        ):
            self.stall()

    def foresee(self, steps: int, ops: int) -> None:
        """For a loop that Python is about to run."""
        if steps * ops * _OP_COST > _PATIENCE and self._spent > _WORTH_WAITING * self._numpy_spent:
            self.stall()

    def stall(self) -> None:
        if not self.trace.may_stall or self.trace.open_transforms:
            return
        loops = [each for each in self._python_loops if each[1]]
        stall = Stalled(*(loops[-1] if loops else (self.account.line(), "is made of too many small steps")))
        if self.account.can_undo():
            raise stall
        self.stalled = stall

    def go_on_in_numpy(self) -> None:
        """For a call that has stalled, and cannot be made again. It is between two steps of a loop."""
        if self.stalled is not None and not self.open_sites and self.trace.flow is self:
            self.account.hand_over()
