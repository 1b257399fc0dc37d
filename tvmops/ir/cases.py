"""Builds something once with symbols for the numbers that vary, and finds it again for others that pass its guards."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from . import formulas, sizes
from .formulas import LEAST_SIZE, Formula, Term
from .sizes import Scope, Size

T = TypeVar("T")
_CASES_KEPT = 64
_MOST_ATTEMPTS = 16
_FREE_BUILDS, _BUILDS_PER_REUSE = 8, 1


class Narrowed(BaseException):
    """The symbols are less free than was taken for granted, so the build has to start again.

    It is no Exception, so that the program's own handlers let it through.
    """


class Symbols(Scope):
    """Gives a Size for each number of one call. It may be entered again after `Narrowed`, and then knows better.

    Two formulas that turn out to be equal become one, since the compiler tells sizes apart by their formulas.
    """

    is_users = True

    def __init__(self) -> None:
        super().__init__(())
        self.terms: list[Term] = []
        self.needed: set[int] = set()  # the numbers whose value was asked for, which no other call will change
        self.places: list[Hashable] = []
        self._attempts = self._count = 0
        self._is_narrowed = False

    def __enter__(self) -> Any:
        self.guards, self.results = {}, {}
        self._count, self._is_narrowed, self._attempts = 0, False, self._attempts + 1
        return super().__enter__()

    def size_for(self, value: int, place: Hashable = None, expected: Any = None) -> Any:
        """Equal numbers start as one symbol. With `expected`, the number is taken to be that size."""
        number, own, self._count = self._count, formulas.symbol(self._count), self._count + 1
        if number == len(self.terms):
            self.places.append(place)
            alike = (term for term, other in zip(self.terms, self.values) if other == value and type(term) is Formula)
            self.terms.append(value if value < LEAST_SIZE else next(alike, own))
            self.values.append(value)
        term = self.terms[number] if expected is None else sizes.term_of(expected)
        self.terms[number] = term
        for part in formulas.in_order([term]):
            if part.function == "symbol":
                self.holds(formulas.formula("le", (LEAST_SIZE, part), bool))
        if term is not own:
            self.holds(formulas.formula("eq", (own, term), bool))
        return sizes.size_of(term)

    def ignore(self, value: int) -> None:
        """For a number on which nothing depends."""
        self._count += 1
        if self._count > len(self.terms):
            self.places.append(None)
            self.terms.append(None)
            self.values.append(value)

    @property
    def is_general(self) -> bool:
        return any(type(term) is Formula for term in self.terms)

    @property
    def is_exhausted(self) -> bool:
        """Whether another attempt would have nothing to gain."""
        return bool(self.terms) and (not self.is_general or self._attempts >= _MOST_ATTEMPTS)

    def _narrow(self, replacements: dict[Formula, Term]) -> None:
        terms = [formulas.substituted(term, replacements) for term in self.terms]
        if terms != self.terms:
            self.terms, self._is_narrowed = terms, True
            raise Narrowed

    def _pin(self, numbers: Iterable[int], is_needed: bool) -> None:
        pinned, before = {formulas.symbol(number): self.values[number] for number in numbers}, self.terms
        try:
            self._narrow(pinned)
        finally:
            changed = (at for at, (old, new) in enumerate(zip(before, self.terms)) if type(old) is not type(new))
            self.needed.update(changed if is_needed else ())

    def pin_all(self, is_needed: bool = True) -> None:
        """For what cannot be done with symbols at all."""
        self._pin(range(len(self.values)), is_needed)

    def confirm(self) -> None:
        """At the end of an attempt, in case a bare `except` has swallowed `Narrowed`."""
        if self._is_narrowed:
            raise Narrowed

    def fixed(self, term: Formula) -> Any:
        self._pin(self.pinned_by(term), is_needed=True)
        return super().fixed(term)

    def _is_zero(self, term: Formula) -> bool:
        if self.value(term) == 0 and formulas.formula("eq", (term, 0), bool) not in self.guards:
            for atom, rest in _solutions(term):
                self._narrow({atom: rest})
            self._pin(self.pinned_by(term), is_needed=False)
        return super()._is_zero(term)


def _solutions(zero: Formula) -> list[tuple[Formula, Term]]:
    """Each atom for which `zero == 0` can be solved, and what it then is. Sums come before differences."""
    if zero.function == "mod":
        dividend, divisor = zero.operands
        zero = formulas.plus(dividend, formulas.times(formulas.formula("floordiv", zero.operands), divisor), -1)
    lone = [(x[0], weight) for x, weight in formulas.polynomial(zero).items() if len(x) == 1 and abs(weight) == 1]
    found = [(atom, formulas.plus(atom, zero, -weight)) for atom, weight in lone]
    return sorted(found, key=lambda pair: not formulas.is_never_negative(pair[1]))


class Case:
    """A value with Sizes in it, and the guards under which it was built."""

    def __init__(self, scope: Scope, value: Any) -> None:
        self.value, self.guards = value, dict(scope.guards)
        wanted: dict[Formula, int] = {}
        self._fill = _filler(value, wanted) or (lambda _: value)
        self._numbers = formulas.evaluator(self.guards, list(wanted))

    def at(self, values: Sequence[int]) -> Any:
        """The value with numbers in it, or None if a guard fails."""
        numbers = self._numbers(values)
        return None if numbers is None else self._fill(numbers)


def _filler(value: Any, wanted: dict[Formula, int]) -> Callable[[Sequence[Any]], Any] | None:
    """As `sizes.mapped`, but it visits only the places that have Sizes. None if there are none."""
    kind = type(value)
    if kind is Size:
        return operator.itemgetter(wanted.setdefault(value.formula, len(wanted)))
    if (parts := sizes.parts_of(value)) is None:
        return None
    items, make = parts
    fillers = [(at, found) for at, item in enumerate(items) if (found := _filler(item, wanted))]

    def fill(numbers: Sequence[Any]) -> Any:
        filled = list(items)
        for at, filler in fillers:
            filled[at] = filler(numbers)
        return make(filled)

    return fill if fillers else None


class Cases:
    """The first to hold is taken, so the same numbers keep getting the same. Threads may share it."""

    def __init__(self) -> None:
        self._cases: tuple[Case, ...] = ()

    def at(self, values: Sequence[int]) -> Any:
        for case in self._cases:
            if (found := case.at(values)) is not None:
                return found
        return None

    def added(self, scope: Scope, value: Any) -> Any:
        """Gives the value for the numbers that it was built with."""
        self._cases = *self._cases[1 - _CASES_KEPT :], (case := Case(scope, value))
        return case.at(scope.values)


class Variation:
    """Notes which numbers have been seen to change. A place is whatever its user tells them apart by."""

    def __init__(self) -> None:
        self._first: dict[Hashable, int] = {}
        self._varying: set[Hashable] = set()
        self._needed: set[Hashable] = set()
        self._credit = _FREE_BUILDS

    def varies(self, place: Hashable, value: int, is_declared: bool = False) -> bool:
        if self._first.setdefault(place, value) != value or is_declared:
            self._varying.add(place)
        return place in self._varying and place not in self._needed

    @property
    def pays(self) -> bool:
        """Whether to build with symbols. That takes longer, so it ends if other sizes keep failing the guards."""
        return self._credit > 0 and not self._varying <= self._needed

    def note_reuse(self) -> None:
        self._credit += _BUILDS_PER_REUSE

    def size_in(self, symbols: Symbols, place: Hashable, value: int) -> Any:
        """A symbol if the number varies, and otherwise the number."""
        return symbols.size_for(value, place, None if self.varies(place, value) else value)

    def generalised(self, build: Callable[[Symbols], T]) -> T | None:
        """None if it has to be built for these numbers alone, which is also the way to its errors."""
        symbols = Symbols()
        self._credit -= 1
        try:
            while not symbols.is_exhausted:
                with contextlib.suppress(Narrowed), symbols:
                    return build(symbols)
            return None
        finally:
            self._needed.update(symbols.places[number] for number in symbols.needed)
