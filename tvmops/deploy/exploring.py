"""Stores a model with dynamic axes as graphs with symbols: one for each region of sizes in which its guards hold."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from .._errors import SourceLine, explained, user_line
from ..frontend.calls.signature import call_argument
from ..frontend.calls.stand_ins import traced
from ..frontend.tensors import tree
from ..frontend.tensors.tensor import Tensor
from ..ir.cases import Case, Narrowed, Symbols
from ..ir.formulas import Formula
from .examples import SPREAD, Examples, Sizes
from .recorder import Recorder, Weights

_MOST_CASES, _MOST_TRACES = 96, 400
_SCANNED = (*range(4100), *(size for size in SPREAD if size > 4100))
_UNROUND = (211, 223, 227, 229, 233, 239, 241, 251)  # nothing in a model is likely to equal these


class _Symbols(Symbols):
    line: SourceLine | None = None  # that last asked for a value

    def pin_all(self, is_needed: bool = True) -> None:
        self.line = user_line()
        super().pin_all(is_needed)

    def fixed(self, term: Formula) -> Any:
        self.line = user_line()
        return super().fixed(term)


class _SizeIsNeeded(ValueError):
    """No graph can serve two sizes."""


class Explorer:
    def __init__(self, net: Callable[..., Any], examples: Examples, weights: Weights) -> None:
        self._net, self._examples, self._weights = net, examples, weights
        self._cases: list[Case] = []  # each has its steps and its result
        self._found: list[Sizes] = []
        self._errors: list[Exception] = []

    def cases(self) -> list[tuple[Sizes, dict[str, Any]]]:
        """The steps and the result of each, with the sizes that it was found at."""
        examples, count = self._examples, len(self._examples.places)
        apart = tuple(itertools.islice(itertools.cycle(_UNROUND), count))
        for sizes in (apart, examples.by_position(apart), *examples.first()):
            self._visit(sizes)
        for sizes in examples.others(self._found[0] if self._found else apart):
            self._visit(sizes)
        if not self._cases:
            raise self._errors[-1]
        for start in self._found:  # which grows
            for moved in self._groups(start):
                self._scan(start, moved)
        return [(sizes, case.value()) for sizes, case in zip(self._found, self._cases)]

    def recorded(self) -> tuple[dict[str, Any], list[Tensor], Sizes]:
        """The manifest's steps and weights, the tensors of those weights, and sizes that the model takes."""
        first, *others = (case for _, case in self.cases())
        usable = next((sizes for sizes in self._examples.first() if self._is_covered(sizes)), self._found[0])
        return {**first, "cases": others, "weights": self._weights.described}, self._weights.tensors, usable

    def _groups(self, sizes: Sizes) -> Iterator[set[int]]:
        """Each axis alone, and with those that it equals."""
        alone = ((at,) for at in range(len(sizes)))
        together = (tuple(at for at, other in enumerate(sizes) if other == size) for size in sizes)
        return map(set, dict.fromkeys((*alone, *together)))

    def _scan(self, start: Sizes, moved: set[int]) -> None:
        """Guards are quick to ask. After a size that the model refuses, the next try is further on."""
        resume = 0
        for size in _SCANNED:
            if size >= resume and not self._visit(tuple([size if at in moved else x for at, x in enumerate(start)])):
                resume = 2 * size

    def _is_covered(self, sizes: Sizes) -> bool:
        return any(case.at(sizes) for case in self._cases)

    def _visit(self, sizes: Sizes) -> bool:
        """Whether the model takes these sizes."""
        if self._is_covered(sizes):
            return True
        if len(self._cases) >= _MOST_CASES or len(self._cases) + len(self._errors) >= _MOST_TRACES:
            return False
        symbols = _Symbols()
        try:
            while not self._is_covered(sizes):
                with contextlib.suppress(Narrowed), symbols:
                    self._cases.append(self._case(sizes, symbols))
                if symbols.needed:
                    message = (
                        "this line needs a dynamic axis's size as a plain number. Pass sizes to ops, or fix that axis."
                    )
                    raise explained(_SizeIsNeeded(message), "export", symbols.line)
        except _SizeIsNeeded:
            if not self._cases:
                raise
            self._errors.append(ValueError())
            return False
        except (ValueError, IndexError, ArithmeticError, MemoryError, AssertionError) as error:
            self._errors.append(error)
            return False
        self._found.append(sizes)
        return True

    def _case(self, sizes: Sizes, symbols: Symbols) -> Case:
        recorder, arguments, places = Recorder(self._weights), self._examples.stand_ins(sizes), self._examples.places
        given = dict(zip(places, map(symbols.size_for, sizes)))
        for number, tensor in enumerate(tree.leaves(arguments, Tensor)):
            recorder.declare(number, tensor, {axis: at for at, (own, axis) in enumerate(places) if own == number})
            recorder.vary(tensor, tuple([given.get((number, axis), size) for axis, size in enumerate(tensor.shape)]))
        with traced(recorder, self._net, arguments, {}, call_argument) as (finished, _):
            symbols.confirm()
            stored = {"result": recorder.encoded_result(finished), "steps": recorder.steps}
        return Case(symbols, lambda: stored)
