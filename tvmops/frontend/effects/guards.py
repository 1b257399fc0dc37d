"""The conditions under which a trace holds, as generated Python.

Only numbers and identifiers go into the text. Every object, and any other text of the user's, is passed in as a value.
"""

from __future__ import annotations

import functools
import itertools
import keyword
import operator
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from types import CodeType
from typing import Any, NamedTuple

from .sites import MISSING
from .swapping import is_copy_of
from .trust import is_value

STALE: Any = object()  # returned by generated code whose guards fail
ANY: Any = object()  # among expected items, one that has guards of its own
Fetch = Callable[[Any, Any, Any], Any]  # such as `getattr`: from a holder, a key and a default, the value
_FACTS_WRITTEN_OUT = 256  # more go into tables, since Python is slow to compile long functions


@functools.lru_cache(maxsize=512)
def _compiled(text: str) -> CodeType:
    return compile(text, "<tvmops entry>", "exec")


def is_same(now: Any, expected: Any) -> bool:
    if now is expected or expected is ANY:
        return True
    if type(expected) is CodeType:
        return is_copy_of(now, expected)
    # 0.0 equals -0.0 and 1 equals True, while NaN does not equal itself.
    return type(now) is type(expected) and is_value(expected) and repr(now) == repr(expected)


def are_same(items: Iterable[Any], expected: Sequence[Any]) -> bool:
    now = tuple(items)
    return len(now) == len(expected) and (all(map(operator.is_, now, expected)) or all(map(is_same, now, expected)))


class Script:
    """Names for the values that generated code uses."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {"STALE": STALE, "MISSING": MISSING, "is_same": is_same}
        self._names: dict[int, str] = {}
        self._variables = itertools.count()

    def constant(self, value: object) -> str:
        if (name := self._names.get(id(value))) is None:
            name = self._names[id(value)] = f"c{len(self._names)}"
            self.values[name] = value
        return name

    def variable(self) -> str:
        return f"v{next(self._variables)}"

    def fetched(self, fetch: Fetch, holder: str, key: Any, may_be_absent: bool = False) -> str:
        """The expression for `fetch(holder, key, MISSING)`."""
        is_name = type(key) is str and key.isascii() and key.isidentifier() and not keyword.iskeyword(key)
        if fetch is getattr and is_name and not may_be_absent:
            return f"{holder}.{key}"
        if fetch is dict.get and type(self.values.get(holder)) is dict and not may_be_absent:
            return f"{holder}[{self.constant(key)}]"
        return f"{self.constant(fetch)}({holder}, {self.constant(key)}, MISSING)"

    def comparison(self, expression: str, expected: Any) -> str:
        name = self.constant(expected)
        if type(expected) is not CodeType and (type(expected) in (bool, type(None)) or not is_value(expected)):
            return f"{expression} is {name}"
        return f"(now := {expression}) is {name} or is_same(now, {name})"

    def function(self, parameters: Sequence[str], lines: Iterable[str]) -> Callable[..., Any]:
        defined: dict[str, Any] = {}
        exec(_compiled("\n    ".join([f"def entry({', '.join(parameters)}):", *lines])), self.values, defined)
        return defined["entry"]


class _Fact(NamedTuple):
    """About a holder that is always the same object. Most guards are of this kind."""

    fetch: Fetch
    holder: Any
    key: Any
    expected: Any
    subject: str


def _all_hold(fetch: Fetch, holders: Sequence[Any], keys: Sequence[Any], expected: Sequence[Any]) -> bool:
    return are_same(map(fetch, holders, keys, itertools.repeat(MISSING)), expected)


class Guards:
    """They are checked in the state from before the call. One may also fail by raising."""

    def __init__(self, argument_count: int) -> None:
        self.script = Script()
        self.parameters = [f"a{number}" for number in range(argument_count)]
        self._facts: list[_Fact] = []
        self._steps: list[tuple[str, str]] = []  # a line of code, and what it is about

    def fact(self, fetch: Fetch, holder: Any, key: Any, expected: Any, subject: str) -> None:
        self._facts.append(_Fact(fetch, holder, key, expected, subject))

    def drop_facts(self, holder_ids: Container[int]) -> None:
        self._facts = [fact for fact in self._facts if id(fact.holder) not in holder_ids]

    def require(self, condition: str, subject: str) -> None:
        self._steps.append((f"if not ({condition}): return STALE", subject))

    def assign(self, variable: str, expression: str, subject: str) -> None:
        self._steps.append((f"{variable} = {expression}", subject))

    def lines(self) -> list[str]:
        """The start of a function. It returns STALE, or goes on with every variable set."""
        checks = [*(f"if not ({each}): return STALE" for each in self._conditions()), *(x for x, _ in self._steps)]
        return ["try:", *(f"    {line}" for line in checks), "except Exception: return STALE"] if checks else []

    def _conditions(self) -> Iterator[str]:
        script = self.script
        if len(self._facts) <= _FACTS_WRITTEN_OUT:
            for fetch, holder, key, expected, _ in self._facts:
                if fetch is dict.get and expected is MISSING and type(holder) is dict:
                    yield f"{script.constant(key)} not in {script.constant(holder)}"
                else:
                    fetched = script.fetched(fetch, script.constant(holder), key, expected is MISSING)
                    yield script.comparison(fetched, expected)
            return
        tables: defaultdict[Fetch, list[tuple[Any, ...]]] = defaultdict(list)
        for fact in self._facts:
            tables[fact.fetch].append(fact[1:4])
        for fetch, rows in tables.items():
            yield f"{script.constant(functools.partial(_all_hold, fetch, *zip(*rows)))}()"

    def failures(self, arguments: Sequence[Any]) -> list[str]:
        """What the guards that fail are about."""
        failed: list[str] = []
        lines: list[str] = []
        for line, subject in self._steps:
            noting = f"failed.append({self.script.constant(subject)})"
            lines += "try:", f"    {line.replace('return STALE', noting)}", "except Exception:", f"    return {noting}"
        for fetch, holder, key, expected, subject in self._facts:
            failed += [subject] * (not is_same(fetch(holder, key, MISSING), expected))
        self.script.function(["failed", *self.parameters], [*lines, "pass"])(failed, *arguments)
        return failed
