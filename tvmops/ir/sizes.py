"""A size is an int or a `Size`: a formula of symbols that behaves as the number that it is in the current `Scope`.

Arithmetic gives formulas. A comparison gives a bool and leaves a guard, and so does whatever needs the number itself.
So what is built within a scope holds for all values that pass its guards.
"""

from __future__ import annotations

import contextlib
import functools
import math
import operator
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from . import formulas
from .formulas import Formula, Term

T = TypeVar("T")
_NEIGHBOURS = (1, -1, 2**12 * 3**2 * 5 * 7)  # the last keeps the usual remainders as they are
_SLACK, _SLACK_OF_ESTIMATES = 3, 1.12


class Scope:
    """The symbols' `values`, and the `guards` that have been left: tests, each with its outcome."""

    is_users = False  # whether the program's own code meets the sizes
    goes_by_formula = False  # see `comparing_formulas`
    is_steering = False  # see `steering`

    def __init__(self, values: Sequence[int]) -> None:
        self.values, self.guards = list(values), dict[Formula, bool]()
        self.results: dict[Any, Any] = {}  # of `remembered` functions
        self._known: dict[Formula, Any] = {}
        self._outer: list[Scope | None] = []

    def __enter__(self) -> Any:
        self._outer.append(current.scope)
        current.scope = self
        return self

    def __exit__(self, *error: object) -> None:
        current.scope = self._outer.pop()

    def value(self, term: Term) -> Any:
        """It leaves no guard."""
        return formulas.evaluated(term, self.values, self._known)

    def holds(self, test: Formula) -> bool:
        if (outcome := self.guards.get(test)) is None:
            outcome = self.guards[test] = self.value(test)
        return outcome

    def is_zero(self, term: Formula, is_special: bool) -> bool:
        """For a difference of which that cannot be shown either way. It `is_special` if one side was 0 or 1."""
        if self.goes_by_formula and not is_special and (self.value(term) != 0 or self.pinned_by(term)):
            return False
        return self._is_zero(term)

    def _is_zero(self, term: Formula) -> bool:
        return self.holds(formulas.formula("eq", (term, 0), bool))

    def pinned_by(self, term: Formula) -> list[int]:
        """The numbers of the symbols that cannot change unless `term` does."""

        def stays(number: int, change: int) -> bool:
            values = [value + change * (at == number) for at, value in enumerate(self.values)]
            try:
                return bool(formulas.evaluated(term, values, {}) == self.value(term))
            except (ArithmeticError, ValueError):
                return False

        numbers = [each.operands[0] for each in formulas.in_order([term]) if each.function == "symbol"]
        return [number for number in numbers if not any(stays(number, change) for change in _NEIGHBOURS)]

    def fixed(self, term: Formula) -> Any:
        self.holds(formulas.formula("eq", (term, value := self.value(term)), bool))
        return value


class _Current(threading.local):
    scope: Any = None


current = _Current()


@contextlib.contextmanager
def _with_flag(name: str) -> Iterator[None]:
    scope = current.scope or Scope(())
    before = getattr(scope, name)
    try:
        setattr(scope, name, True)
        yield
    finally:
        setattr(scope, name, before)


def comparing_formulas() -> contextlib.AbstractContextManager[None]:
    """Within, sizes that are equal by chance count as different, as they do in the compiler's tables.

    It is for passes. The type rules have made one formula of those that have to be equal, so it only forgoes shortcuts.
    """
    return _with_flag("goes_by_formula")


def steering() -> contextlib.AbstractContextManager[None]:
    """For choices that change no bit of a result. An inequality of amounts that are not negative then has slack."""
    return _with_flag("is_steering")


def _is_asked_by_program() -> bool:
    """Of the special method that calls this. The watcher makes the program's loads and stores for it."""
    if current.scope is None or not current.scope.is_users:
        return False
    module = str(sys._getframe(2).f_globals.get("__name__"))
    return not module.startswith("tvmops.") or module.startswith("tvmops.frontend.effects")


class Size:
    """It is no subclass of int, so nothing gets at its value unnoticed. It may also stand for a float."""

    __slots__ = ("formula", "_hash")

    def __init__(self, formula: Formula) -> None:
        self.formula, self._hash = formula, hash((formula.serial, Size))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.formula.kind

    def __hash__(self) -> int:
        """Our own tables only save work, so there it is the formula that counts. The program's go by the value."""
        return hash(fixed(self)) if _is_asked_by_program() else self._hash

    def __repr__(self) -> str:
        """Our own text is for errors, after which the work is done again without symbols."""
        return repr(fixed(self) if _is_asked_by_program() else hint(self))

    def __format__(self, format_spec: str) -> str:
        return format(fixed(self) if _is_asked_by_program() else hint(self), format_spec)

    def __bool__(self) -> bool:
        return not _equal(self.formula, 0)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(self.formula.kind, name):
            raise AttributeError(f"{self.formula.kind.__name__!r} object has no attribute {name!r}")
        return getattr(fixed(self), name)

    def bit_length(self) -> Any:
        return applied("bit_length", self)

    def __neg__(self) -> Any:
        return applied("mul", self, -1)

    def __pos__(self) -> Any:
        return self

    def __invert__(self: Any) -> Any:
        return -1 - self if self.formula.kind is int else ~fixed(self)

    def __round__(self, *digits: int) -> Any:
        return round(fixed(self), *digits) if digits else applied("round", self)

    def __divmod__(self: Any, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Any) -> Any:
        return other // self, other % self

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(fixed(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if any(type(x) not in (Size, np.ndarray) and hasattr(type(x), "__array_ufunc__") for x in inputs):
            return NotImplemented
        return getattr(ufunc, method)(*map(fixed, inputs), **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.formula.kind, (fixed(self),)

    def __deepcopy__(self, memo: object = None) -> Size:
        return self

    __copy__ = __deepcopy__


def size_of(term: Term) -> Any:
    if type(term) is not Formula:
        return term
    if not hasattr(term, "size"):
        term.size = Size(term)
    return term.size


def term_of(value: Any) -> Term:
    return value.formula if type(value) is Size else int(value) if type(value) is bool else value


def type_of(value: Any) -> type:
    """As `type`."""
    return value.formula.kind if type(value) is Size else type(value)


def fixed(value: Any) -> Any:
    """The number itself."""
    return current.scope.fixed(value.formula) if type(value) is Size else value


def hint(value: Any) -> Any:
    """The number, with no guard: for a choice that cannot affect a result."""
    return current.scope.value(value.formula) if type(value) is Size else value


def chosen(value: Any) -> Any:
    """As `fixed`, where only some values need a case of their own, and the symbol is still of use for the rest."""
    return hint(value) if value == hint(value) else fixed(value)


def roughly(value: Any) -> Any:
    """The `hint`, for a choice of speed that stays good while the count is within a factor of two."""
    known = hint(value)
    if type(value) is Size and not known // 2 <= value <= known * 2:
        raise ValueError(f"{known} is no count.")
    return known


def applied(function: str, *operands: Any) -> Any:
    """One of `formulas.FUNCTIONS`. Where Python would raise for some values, a guard keeps those out."""
    if not any(type(each) is Size for each in operands):
        return formulas.FUNCTIONS[function](*operands)
    first: Any = operands[0]
    last: Any = operands[-1]
    is_doubtful = (function in ("truediv", "floordiv", "mod") and not last) or (function.endswith("shift") and last < 0)
    is_doubtful |= function in ("pow", "sqrt", "log", "log2") and not (
        first > 0 or (function == "pow" and _is_count(last))
    )
    if is_doubtful or (
        function == "pow" and type_of(last) is type_of(first) is int and last < 0 and type(last) is Size
    ):
        return formulas.FUNCTIONS[function](*map(fixed, operands))
    return size_of(formulas.applied(function, *map(term_of, operands)))


def _is_count(value: Any) -> bool:
    return type(value) is int and value >= 0


def _chooser(function: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    name = function.__name__
    return lambda x, y: applied(name, x, y) if type(x) is Size or type(y) is Size else function(x, y)


# For two ints. Unlike Python's own, they leave no guard.
least, greatest, gcd = _chooser(min), _chooser(max), _chooser(math.gcd)


def whole(value: Any) -> Any:
    """As `int`, for a number."""
    return applied("trunc", value) if type(value) is Size else int(value)


def is_nan(value: Any) -> bool:
    return bool(value != value)


def is_finite(value: Any) -> bool:
    return bool(abs(value) < math.inf)


def as_index(value: Any) -> Any:
    """As `operator.index`."""
    return value if type(value) is Size and value.formula.kind is int else operator.index(value)


def divides(divisor: Any, dividend: Any) -> bool:
    """Whether that is so for all values. It leaves no guard, so the other answer has to be right for any."""
    return type(rest := dividend % divisor) is int and not rest


def is_same(first: Any, second: Any) -> bool:
    """Likewise for equality."""
    return first is second or (type(first) is not Size and type(second) is not Size and first == second)


def are_same(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """And for two shapes."""
    if current.scope is None:
        return tuple(first) == tuple(second)
    return len(first) == len(second) and all(map(is_same, first, second))


def _equal(first: Term, second: Term) -> bool:
    if not formulas.kind_of(first) is formulas.kind_of(second) is int:
        return current.scope.holds(formulas.formula("eq", (first, second), bool))
    if type(difference := formulas.plus(first, second, -1)) is int:
        return not difference
    if any(formulas.is_never_negative(formulas.plus(-1, difference, sign)) for sign in (1, -1)):
        return False
    terms = formulas.polynomial(difference)
    offset, common = terms.pop((), 0), math.gcd(*terms.values()) * (1 if next(iter(terms.values())) > 0 else -1)
    if offset % common:
        return False
    reduced = formulas.summed({atoms: weight // common for atoms, weight in (*terms.items(), ((), offset))})
    return current.scope.is_zero(reduced, first in (0, 1, -1) or second in (0, 1, -1))


def _at_most(first: Term, second: Term, is_strict: bool = False) -> bool:
    if (scope := current.scope) is not None and scope.is_steering:
        known = scope.value(first), scope.value(second)
        outcome = known[0] < known[1] if is_strict else known[0] <= known[1]
        less, more = (first, second) if outcome else (second, first)
        if min(known) >= 0:
            slack = _SLACK if type(known[0]) is type(known[1]) is int else _SLACK_OF_ESTIMATES
            _is_at_most(less, formulas.applied("mul", more, slack), False)
            return bool(outcome)
    return _is_at_most(first, second, is_strict)


def _is_at_most(first: Term, second: Term, is_strict: bool) -> bool:
    if type(first) is not Formula and type(second) is not Formula:
        return bool(first <= second)
    if not formulas.kind_of(first) is formulas.kind_of(second) is int:
        return current.scope.holds(formulas.formula("lt" if is_strict else "le", (first, second), bool))
    if formulas.is_never_negative(room := formulas.plus(formulas.plus(second, first, -1), -is_strict)):
        return True
    if formulas.is_never_negative(formulas.plus(-1, room, -1)):
        return False
    return current.scope.holds(formulas.formula("le", (0, room), bool))


_COMPARISONS: dict[str, Callable[[Term, Term], bool]] = {
    "eq": _equal,
    "ne": lambda x, y: not _equal(x, y),
    "le": _at_most,
    "lt": lambda x, y: _at_most(x, y, True),
    "ge": lambda x, y: _at_most(y, x),
    "gt": lambda x, y: _at_most(y, x, True),
}


def _operator(name: str, is_reflected: bool = False) -> Callable[[Size, Any], Any]:
    comparison = _COMPARISONS.get(name)

    def method(self: Size, other: Any) -> Any:
        operands = (other, self) if is_reflected else (self, other)
        if type(other) in (int, Size, float, bool):
            return comparison(self.formula, term_of(other)) if comparison else applied(name, *operands)
        if issubclass(type(other), int | float | complex | np.generic):
            return getattr(operator, name)(*map(fixed, operands))
        return NotImplemented

    return method


for _name in _COMPARISONS:
    setattr(Size, f"__{_name}__", _operator(_name))
for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and_", "or_", "xor"):
    setattr(Size, f"__{_name.rstrip('_')}__", _operator(_name))
    setattr(Size, f"__r{_name.rstrip('_')}__", _operator(_name, is_reflected=True))
for _name in ("abs", "floor", "ceil", "trunc"):
    setattr(Size, f"__{_name}__", lambda self, name=_name: applied(name, self))
for _function in (int, float, complex, operator.index):
    setattr(Size, f"__{_function.__name__}__", lambda self, ask=_function: ask(fixed(self)))


class Span:
    """A `range` with a Size in it."""

    __slots__ = ("start", "count", "step")

    def __init__(self, start: Any, count: Any, step: Any) -> None:
        self.start, self.count, self.step = start, count, step

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return range

    @property
    def stop(self) -> Any:
        return self.start + self.count * self.step

    def __len__(self) -> int:
        return fixed(self.count)

    def __bool__(self) -> bool:
        return bool(self.count)

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.start, self.stop, self.step))

    def __getitem__(self, item: Any) -> Any:
        if type(item) is slice:
            return sliced(self, item)
        if not -self.count <= item < self.count:
            raise IndexError("range object index out of range")
        return self.start + (item + self.count if item < 0 else item) * self.step

    def __eq__(self, other: Any) -> bool:
        if not isinstance(other, range):
            return NotImplemented
        return (self.start, self.step, self.count) == (other.start, other.step, length(other))

    def __hash__(self) -> int:
        return hash((self.start, self.count, self.step))


def _run(start: Any, count: Any, step: Any) -> Any:
    is_sized = Size in (type(start), type(count), type(step))
    return Span(start, count, step) if is_sized else range(start, start + count * step, step)


def span(*bounds: Any) -> range:
    """As `range`."""
    if Size not in map(type, bounds):
        return range(*bounds)
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    count = -((start - stop) // step)
    return _run(start, count if count >= 0 else 0, step)


def length(values: Any) -> int:
    """As `len`."""
    return values.count if type(values) is Span else len(values)


def sliced(values: Any, item: slice) -> range:
    """`values[item]`, for a range."""
    if type(values) is range and Size not in map(type, (item.start, item.stop, item.step)):
        return values[item]
    count, step = length(values), 1 if item.step is None else item.step
    low, high = (0, count) if step > 0 else (-1, count - 1)

    def place(bound: Any, default: Any) -> Any:
        return default if bound is None else max(bound + count, low) if bound < 0 else min(bound, high)

    picked = span(place(item.start, low if step > 0 else high), place(item.stop, high if step > 0 else low), step)
    return _run(values.start + picked.start * values.step, length(picked), step * values.step)


def parts_of(value: Any) -> tuple[Sequence[Any], Callable[[list[Any]], Any]] | None:
    """For what may hold Sizes: its items, and what makes another such from a list of items."""
    kind = type(value)
    if issubclass(kind, list):
        return value, lambda items: items
    if issubclass(kind, tuple):
        return value, functools.partial(tuple.__new__, kind)
    if issubclass(kind, dict):
        return list(value.values()), lambda items: dict(zip(value, items))
    if kind is slice:
        return (value.start, value.stop, value.step), lambda items: slice(*items)
    return ((value.start, value.count, value.step), lambda items: _run(*items)) if kind is Span else None


def mapped(function: Callable[[Any], Any], value: Any, kind: type | tuple[type, ...] = Size) -> Any:
    """`value` with `function` of each Size in it, or of each thing of another `kind`."""
    if issubclass(type(value), kind):
        return function(value)
    if (parts := parts_of(value)) is None:
        return value
    items = [each if type(each) is int else mapped(function, each, kind) for each in parts[0]]
    return value if all(map(operator.is_, items, parts[0])) else parts[1](items)


def remembered(function: Callable[..., T]) -> Callable[..., T]:
    """As `functools.lru_cache`. A call with Sizes is remembered only by its scope, which then has its guards."""
    lasting = functools.lru_cache(maxsize=4096, typed=True)(function)

    @functools.wraps(function)
    def call(*args: Any) -> T:
        if (scope := current.scope) is None or not sizes_in(args):
            return lasting(*args)
        if (key := (function, mapped(term_of, args))) not in scope.results:
            scope.results[key] = function(*args)
        return scope.results[key]

    return call


def with_values(values: Sequence[int], value: Any) -> Any:
    """`value` with numbers for its Sizes."""
    with Scope(values):
        return mapped(hint, value)


def sizes_in(value: Any) -> list[Size]:
    found: list[Size] = []
    mapped(lambda size: found.append(size) or size, value)  # type: ignore[func-returns-value]
    return found
