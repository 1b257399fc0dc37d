"""Recognises what a `te.comm_reducer` does."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ...ir import dtypes
from ...ir.dtypes import Scalar
from .known import Array, known
from .terms import Reducer, Term, subterms

_ORDERINGS = {"less": False, "less_equal": False, "greater": True, "greater_equal": True}  # whether the first is larger
_ONLY_COMPARING = {*_ORDERINGS, "equal", "not_equal", "and", "or", "not", "select", "maximum", "minimum", "variable"}
_OF_BOOLS = {"or": "maximum", "add": "maximum", "and": "minimum", "mul": "minimum"}
_LARGEST = {"float16": 65504.0, "bfloat16": 3.38e38, "float32": 3.4028234e38, "float64": sys.float_info.max}
_TRIALS = 256


def combiner_of(reducer: Reducer, part: int) -> str | None:
    """Whether one part of the tuple is reduced by add, mul, maximum or minimum, without regard to the others."""
    result, operands = reducer.results[part], {reducer.left[part], reducer.right[part]}
    if result.op == "select":
        condition, *choices = result.args
        if condition.op not in _ORDERINGS or not set(condition.args) == set(choices) == operands:
            return None
        return "maximum" if _ORDERINGS[condition.op] == (condition.args[0] is choices[0]) else "minimum"
    op = _OF_BOOLS.get(result.op, result.op) if result.dtype is dtypes.bool_ else result.op
    return op if op in ("add", "mul", "maximum", "minimum") and set(result.args) == operands else None


def neutral(combiner: str, dtype: dtypes.DType) -> Scalar:
    low, high = (-np.inf, np.inf) if dtype.is_float else dtypes.integer_range(dtype)
    return {"add": 0, "mul": 1, "maximum": low, "minimum": high}[combiner]


def is_neutral(start: Term, combiner: str) -> bool:
    """TVM starts an extreme from the last finite float, where it means infinity."""
    if start.op != "constant":
        return False
    if start.dtype.is_float and combiner in ("maximum", "minimum"):
        return (start.value if combiner == "minimum" else -start.value) >= _LARGEST[start.dtype.name]
    return start.value == neutral(combiner, start.dtype)


def _combined(reducer: Reducer, left: Iterable[Any], right: Iterable[Any]) -> list[Array] | None:
    values = dict(zip((*reducer.left, *reducer.right), (*left, *right)))
    results = [found for result in reducer.results if (found := known(result, values)) is not None]
    return results if len(results) == len(reducer.results) else None


class Locator(NamedTuple):
    """A reducer of pairs, such as argmax. It keeps the pair whose part `key` is the `extreme`."""

    key: int
    extreme: str
    among_ties: str  # the extreme of the other part


def locator_of(reducer: Reducer) -> Locator | None:
    """A reducer that only compares is known by what it does for each order of its operands."""
    terms = subterms(reducer.results)
    if len(reducer.results) != 2 or any(term.op not in _ONLY_COMPARING for term in terms):
        return None
    cases = np.array([*itertools.product(range(4), repeat=4)]).T
    found, signs = _combined(reducer, cases[:2], cases[2:]), {"maximum": 1, "minimum": -1}
    for key, extreme, among_ties in itertools.product((0, 1), signs, signs) if found is not None else ():
        lead = cases[:2] - cases[2:]
        keeps_left = np.where(lead[key], lead[key] * signs[extreme], lead[1 - key] * signs[among_ties]) > 0
        if np.array_equal(found or (), np.where(keeps_left, cases[:2], cases[2:])):
            return Locator(key, extreme, among_ties)
    return None


def is_associative(reducer: Reducer) -> bool:
    """Tries it on a fixed sample of small numbers. TVM does not check, and its serial loop hides the mistake."""
    sample = np.random.RandomState(0).randint(-3, 5, (3, len(reducer.left), _TRIALS))
    first, second, third = sample
    front, back = _combined(reducer, first, second), _combined(reducer, second, third)
    if front is None or back is None:
        return False
    one, other = (
        np.array([np.broadcast_to(part, _TRIALS) for part in _combined(reducer, *operands) or ()], np.float64)
        for operands in ((front, third), (first, back))
    )
    finite = np.isfinite(one).all(0) & np.isfinite(other).all(0)
    tolerance = 0.1 if any(result.dtype.is_half for result in reducer.results) else 1e-3
    return bool(finite.any()) and np.allclose(one[:, finite], other[:, finite], tolerance, tolerance)
