"""Finds the conditions under which TVM would evaluate each term. Our kernels evaluate both sides of a select."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...ir import dtypes
from .terms import Term

Condition = tuple[Term, bool]  # a term, and what it must be


class Guard(NamedTuple):
    """Every use of a term lies under `conditions`. If it `is_exact`, some use lies under no others."""

    conditions: tuple[Condition, ...] = ()
    is_exact: bool = True

    def under(self, condition: Term, holds: bool) -> Guard:
        return Guard((*self.conditions, (condition, holds)), self.is_exact)

    def either(self, other: Guard) -> Guard:
        pairs = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(self.conditions, other.conditions))
        common = tuple(condition for condition, _ in pairs)
        return Guard(common, Guard(common) in (self, other))


ALWAYS = Guard()


def _of_arguments(term: Term, guard: Guard) -> list[Guard]:
    if term.op == "select":
        return [guard, guard.under(term.args[0], True), guard.under(term.args[0], False)]
    if term.op in ("and", "or") and term.dtype is dtypes.bool_:
        return [guard, guard.under(term.args[0], term.op == "and")]
    return [guard] * len(term.args)


def guards_of(uses: Iterable[tuple[Term, Guard]], terms: Sequence[Term]) -> dict[Term, Guard]:
    """`uses` are the outermost terms with their guards. `terms` has all that are wanted, each after its arguments."""
    guards: dict[Term, Guard] = {}

    def note(uses: Iterable[tuple[Term, Guard]]) -> None:
        for term, guard in uses:
            guards[term] = guards[term].either(guard) if term in guards else guard

    note(uses)
    for term in reversed(terms):
        note(zip(term.args, _of_arguments(term, guards[term])))
    return guards
