"""Arithmetic on symbols. Equal formulas are one object, and an integer one is a polynomial in a normal form.

The polynomial's atoms are symbols, and calls of `FUNCTIONS` that could not be simplified.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
import weakref
from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from typing import Any

from . import dtypes

LEAST_SIZE = 2  # sizes of 0 and 1 change what ops mean, so they are never symbols
_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**"}
_OPERATORS |= {"lshift": "<<", "rshift": ">>", "and_": "&", "or_": "|", "xor": "^", "eq": "==", "lt": "<", "le": "<="}
# Exported models name these.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in _OPERATORS},
    **{each.__name__: each for each in (min, max, abs, round, float, int.bit_length)},
    **{name: getattr(math, name) for name in ("floor", "ceil", "trunc", "sqrt", "log", "log2", "exp", "gcd")},
    "represent": lambda value, name: dtypes.represent(value, dtypes.named(name)),
    "word": lambda value, name: dtypes.to_word(value, dtypes.named(name)),
}


class Formula:
    """`function` is one of `FUNCTIONS`; "symbol" or "free", of a number; or "sum", of (atoms, weight) pairs."""

    __slots__ = ("function", "operands", "kind", "low", "high", "serial", "size", "__weakref__")
    low: Any
    high: Any
    size: Any  # the `Size` that stands for it, once there is one

    def __init__(self, function: str, operands: tuple[Any, ...], kind: type) -> None:
        self.function, self.operands, self.kind, self.serial = function, operands, kind, next(_serials)
        self.low, self.high = _bounds_of(self) if kind is int else (-math.inf, math.inf)

    @property
    def parts(self) -> list[Formula]:
        if self.function == "sum":
            return [atom for atoms, _ in self.operands for atom in atoms]
        return [each for each in self.operands if type(each) is Formula]


Term = Any  # a Formula or a number
Polynomial = dict[tuple[Formula, ...], int]
_serials = itertools.count()
_serial = operator.attrgetter("serial")
_formulas: weakref.WeakValueDictionary[Any, Formula] = weakref.WeakValueDictionary()
_remembered = functools.lru_cache(maxsize=1 << 14, typed=True)


def formula(function: str, operands: tuple[Any, ...], kind: type = int) -> Formula:
    """Just as it is given."""
    key = function, *[x.hex() if type(x) is float else x for x in operands]  # 1.0 equals 1, and 0.0 equals -0.0
    return _formulas.get(key) or _formulas.setdefault(key, Formula(function, operands, kind))


def symbol(number: int) -> Formula:
    return formula("symbol", (number,))


def kind_of(term: Term) -> type:
    return term.kind if type(term) is Formula else type(term)


def bounds(term: Term) -> tuple[Any, Any]:
    return (term.low, term.high) if type(term) is Formula else (term, term)


def _times(first: tuple[Any, Any], second: tuple[Any, Any]) -> tuple[Any, Any]:
    corners = [x * y if x and y else 0 for x in first for y in second]
    return min(corners), max(corners)


def _bounds_of(made: Formula) -> tuple[Any, Any]:
    if made.function == "sum":
        terms = [functools.reduce(_times, map(bounds, atoms), (weight, weight)) for atoms, weight in made.operands]
        return sum(low for low, _ in terms), sum(high for _, high in terms)
    if made.function == "symbol":
        return LEAST_SIZE, math.inf
    if made.function in ("min", "max"):
        lows, highs = zip(*map(bounds, made.operands))
        return FUNCTIONS[made.function](lows), FUNCTIONS[made.function](highs)
    if made.function in ("floordiv", "mod") and (divisor := bounds(made.operands[1]))[0] > 0:
        if made.function == "mod":
            return 0, divisor[1] - 1
        if (dividend := bounds(made.operands[0]))[0] >= 0:
            return int(dividend[0] // divisor[1]), dividend[1] // divisor[0] if dividend[1] < math.inf else math.inf
    return 0 if made.function in ("abs", "bit_length", "gcd") else -math.inf, math.inf


def polynomial(term: Term) -> Polynomial:
    if type(term) is not Formula:
        return {(): term} if term else {}
    return dict(term.operands) if term.function == "sum" else {(term,): 1}


def _rank(atoms: tuple[Formula, ...]) -> tuple[int, ...]:
    return len(atoms), *map(_serial, reversed(atoms))


def summed(terms: Polynomial) -> Term:
    ordered = sorted((atoms for atoms, weight in terms.items() if weight), key=_rank, reverse=True)
    if ordered in ([], [()]):
        return terms.get((), 0)
    if len(ordered) == len(ordered[0]) == terms[ordered[0]] == 1:
        return ordered[0][0]
    return formula("sum", tuple([(atoms, terms[atoms]) for atoms in ordered]))


@_remembered
def plus(first: Term, second: Term, factor: int = 1) -> Term:
    """`first + factor * second`."""
    terms = polynomial(first)
    for atoms, weight in polynomial(second).items():
        terms[atoms] = terms.get(atoms, 0) + factor * weight
    return summed(terms)


@_remembered
def times(first: Term, second: Term) -> Term:
    terms: Polynomial = {}
    for (atoms, weight), (others, factor) in itertools.product(polynomial(first).items(), polynomial(second).items()):
        product = tuple(sorted(atoms + others, key=_serial))
        terms[product] = terms.get(product, 0) + weight * factor
    return summed(terms)


@_remembered
def is_never_negative(term: Term) -> bool:
    """As far as can be shown. With each atom counted from its least value, `n * n - n` has no negative weight."""
    low, high = bounds(term)
    if low >= 0 or high < 0 or term.function != "sum":
        return bool(low >= 0)
    if (unrounded := _without_a_quotient(term)) is not None and is_never_negative(unrounded):
        return True
    if any(atom.low == -math.inf for atom in term.parts) or sum(weight for atoms, weight in term.operands if atoms) < 0:
        return False
    total = 0
    for atoms, weight in term.operands:
        total = plus(total, functools.reduce(times, [plus(atom, atom.low) for atom in atoms], weight))
    return all(weight > 0 for weight in polynomial(total).values())


def _without_a_quotient(term: Formula) -> Term | None:
    """A multiple of a sum, in which `k * (n // k)` has become `n - n % k`."""
    atom = max(term.parts, key=_serial)
    is_quotient = atom.function == "floordiv" and type(divisor := atom.operands[1]) is int and divisor > 0
    if not is_quotient or term.parts.count(atom) > 1 or (weight := polynomial(term).get((atom,))) is None:
        return None
    exact = plus(atom.operands[0], formula("mod", atom.operands), -1)
    return plus(times(plus(term, atom, -weight), divisor), exact, weight)


def _without(atoms: Sequence[Formula], factors: Sequence[Formula]) -> tuple[Formula, ...] | None:
    rest = list(atoms)
    for factor in factors:
        if factor not in rest:
            return None
        rest.remove(factor)
    return tuple(rest)


def _long_division(dividend: Term, divisor: Term) -> tuple[Term, Term]:
    (factors, scale), quotient, rest = next(iter(polynomial(divisor).items())), 0, 0
    while terms := polynomial(dividend):
        atoms, weight = next(iter(terms.items()))
        if (others := _without(atoms, factors)) is None or (atoms and weight % scale):
            rest, dividend = plus(rest, part := summed({atoms: weight})), plus(dividend, part, -1)
        elif not atoms:
            return plus(quotient, weight // scale), plus(rest, weight % scale)
        else:
            quotient = plus(quotient, part := summed({others: weight // scale}))
            dividend = plus(dividend, times(part, divisor), -1)
    return quotient, rest


@_remembered
def divided(dividend: Term, divisor: Term) -> tuple[Term, Term]:
    """As `divmod`, for a divisor that is not zero."""
    quotient, rest = _long_division(dividend, divisor)
    if rest == 0:
        return quotient, 0
    for carry in (0, -1):
        if is_never_negative(left := plus(rest, divisor, -carry)) and is_never_negative(
            plus(divisor, plus(left, 1), -1)
        ):
            return plus(quotient, carry), left
    weights = [polynomial(rest), polynomial(divisor)]
    common = math.gcd(*(weight for terms in weights for weight in terms.values()))
    operands = tuple([summed({atoms: weight // common for atoms, weight in terms.items()}) for terms in weights])
    return plus(quotient, formula("floordiv", operands)), times(formula("mod", operands), common)


def applied(function: str, *operands: Term) -> Term:
    """One of `FUNCTIONS`, simplified."""
    if not any(type(each) is Formula for each in operands):
        return FUNCTIONS[function](*operands)
    kinds, first, last = set(map(kind_of, operands)), operands[0], operands[-1]
    if kinds == {int}:
        if function in ("add", "sub"):
            return plus(first, last, 1 if function == "add" else -1)
        if function == "mul":
            return times(first, last)
        if function in ("floordiv", "mod"):
            return divided(first, last)[function == "mod"]
        if function in ("floor", "ceil", "trunc", "round") or (function == "abs" and is_never_negative(first)):
            return first
        if function == "pow" and type(last) is int and 0 <= last <= 8:
            return functools.reduce(times, [first] * last, 1)
        for low, high in itertools.permutations(operands) if function in ("min", "max", "gcd") else ():
            if function == "gcd" and bounds(low)[0] > 0 and divided(high, low)[1] == 0:
                return low
            if function != "gcd" and is_never_negative(plus(high, low, -1)):
                return low if function == "min" else high
    return formula(function, operands, _result_kind(function, operands, kinds))


def _result_kind(function: str, operands: Sequence[Term], kinds: set[type]) -> type:
    if function in ("eq", "lt", "le"):
        return bool
    if function == "represent":
        return float if dtypes.named(operands[1]).is_float else int
    if function in ("floor", "ceil", "trunc", "round", "word"):
        return int
    is_float = function in ("truediv", "float", "sqrt", "log", "log2", "exp") or float in kinds
    return float if is_float or (function == "pow" and bounds(operands[1])[1] < 0) else int


def in_order(roots: Iterable[Term], known: Mapping[Formula, Any] = {}) -> list[Formula]:
    """The formulas within `roots` that are not `known`, each after its parts."""
    seen = {root for root in roots if type(root) is Formula and root not in known}
    pending = list(seen)
    while pending:
        found = {part for part in pending.pop().parts if part not in seen and part not in known}
        seen |= found
        pending += found
    return sorted(seen, key=_serial)


def evaluated(term: Term, values: Sequence[Any], known: MutableMapping[Formula, Any]) -> Any:
    """With `values` for the symbols. It adds to `known`."""
    if type(term) is not Formula:
        return term
    for each in () if term in known else in_order([term], known):
        if each.function == "sum":
            known[each] = sum(math.prod(map(known.__getitem__, atoms), start=x) for atoms, x in each.operands)
        elif each.function in ("symbol", "free"):
            known[each] = values[each.operands[0]]
        else:
            known[each] = FUNCTIONS[each.function](*[known[x] if type(x) is Formula else x for x in each.operands])
    return known[term]


def substituted(term: Term, replacements: Mapping[Formula, Term]) -> Term:
    new = dict(replacements)
    for each in in_order([term], replacements):
        if each.function == "sum":
            products = (functools.reduce(times, map(new.__getitem__, atoms), x) for atoms, x in each.operands)
            new[each] = functools.reduce(plus, products)
        elif each.function in FUNCTIONS:
            new[each] = applied(each.function, *[new[x] if type(x) is Formula else x for x in each.operands])
        else:
            new[each] = each
    return new[term] if type(term) is Formula else term


def evaluator(guards: Mapping[Formula, bool], results: Sequence[Term]) -> Callable[[Sequence[int]], list[Any] | None]:
    """From the symbols' values it gives the `results`, or None unless each guard has its outcome."""
    names: dict[Formula, str] = {}
    scope: dict[str, Any] = {f"_{name}": function for name, function in FUNCTIONS.items()}
    lines = ["def evaluate(values):"]

    def text(term: Term) -> str:
        if type(term) is Formula:
            return names[term]
        if type(term) is not int:
            scope[name := f"c{len(scope)}"] = term
        return f"({term})" if type(term) is int else name

    def compute(roots: Iterable[Term]) -> None:
        for each in in_order(roots, names):
            if each.function == "sum":
                code = "+".join("*".join(map(text, (weight, *atoms))) for atoms, weight in each.operands)
            elif each.function in ("symbol", "free"):
                code = f"values[{each.operands[0]:d}]"
            elif each.function in _OPERATORS:
                code = _OPERATORS[each.function].join(map(text, each.operands))
            else:
                code = f"_{each.function}({','.join(map(text, each.operands))})"
            names[each] = f"v{len(names)}"
            lines.append(f"{names[each]}={code}")

    for test, outcome in guards.items():  # in their order, since one may keep a later one from dividing by zero
        compute([test])
        lines.append(f"if {'not ' * outcome}{names[test]}: return None")
    compute(results)
    exec("\n ".join([*lines, f"return [{','.join(map(text, results))}]"]), scope)
    return scope["evaluate"]
