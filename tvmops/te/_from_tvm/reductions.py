"""Turns a compute with a reducer into reductions and contractions."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...prims.views import with_units
from .elements import Elements
from .guards import ALWAYS
from .products import factors_of, sum_of_product
from .reducers import Locator, combiner_of, is_associative, is_neutral, locator_of, neutral
from .scalars import FUNCTIONS, applied
from .terms import Box, Reducer, Reduction, Term, fold, subterms

_REDUCTIONS = {
    "add": prims.reduce_sum,
    "mul": prims.reduce_prod,
    "maximum": prims.reduce_max,
    "minimum": prims.reduce_min,
}


class Totals:
    """Reduces `sources` over the axes `reduced`, none of them empty, at the points where `condition` holds."""

    def __init__(
        self,
        reduction: Reduction,
        sources: Sequence[Term],
        box: Box,
        reduced: Box,
        condition: Term | None,
        tensors: Sequence[Node],
    ) -> None:
        self._reducer, self._start, self._sources = reduction.reducer, reduction.start, sources
        guard = ALWAYS if condition is None else ALWAYS.under(condition, True)
        always = [*reduction.start, *([] if condition is None else [condition])]
        uses = [*((term, guard) for term in sources), *((term, ALWAYS) for term in always)]
        self._elements = Elements(uses, box | reduced, tensors, reduced)
        self._grid = self._elements.grid
        self._counts = None if condition is None else self._elements.node_of(condition)
        self._shape = with_units(self._grid.shape, self._grid.reduced)

    def nodes(self) -> list[Node]:
        """The results, on the grid with its reduced loops of size 1."""
        combiners = [found for part in range(len(self._sources)) if (found := combiner_of(self._reducer, part))]
        locator = locator_of(self._reducer) if self._counts is None else None
        if len(combiners) == len(self._sources):
            totals = [*map(self._plain, combiners, self._sources, self._start)]
        elif locator and is_neutral(self._start[locator.key], locator.extreme):
            totals = self._located(locator)
        else:
            totals = self._pairwise()
        return [prims.broadcast(total, self._shape) for total in totals]

    def _spread(self, x: Node) -> Node:
        """A value that does not vary along a reduced loop still counts once for each step."""
        axes, shape = self._grid.reduced, self._grid.shape
        return prims.broadcast(x, [shape[axis] if axis in axes else size for axis, size in enumerate(x.shape)])

    def _plain(self, combiner: str, source: Term, start: Term) -> Node:
        if combiner == "add" and source.op == "mul" and self._counts is None:
            total = sum_of_product(factors_of(source), self._elements)
        else:
            x = self._elements.node_of(source)
            x = x if self._counts is None else prims.select(self._counts, x, neutral(combiner, x.dtype))
            total = _REDUCTIONS[combiner](self._spread(x), self._grid.reduced)
        if is_neutral(start, combiner) and (self._counts is None or combiner in ("add", "mul")):
            return total
        return FUNCTIONS[combiner](total, self._elements.node_of(start))

    def _located(self, locator: Locator) -> list[Node]:
        """As in our own argmax, a NaN is the extreme."""
        parts = [self._spread(self._elements.node_of(source)) for source in self._sources]
        key, other = parts[locator.key], parts[1 - locator.key]
        best = _REDUCTIONS[locator.extreme](key, self._grid.reduced)
        ties = prims.select(
            prims.equal(key, best) | ~prims.equal(key, key), other, neutral(locator.among_ties, other.dtype)
        )
        found = _REDUCTIONS[locator.among_ties](ties, self._grid.reduced)
        return [found, best] if locator.key else [best, found]

    def _pairwise(self) -> list[Node]:
        """Any other reducer combines neighbours, level by level."""
        reducer = self._reducer
        if not is_associative(reducer):
            ops = ", ".join(dict.fromkeys(term.op for term in subterms(reducer.results) if term.args))
            raise ValueError(
                f"has a reducer (of {ops or 'one operand'}) that is not known to be associative. Use te.sum, te.max or "
                "te.min, or a comm_reducer that only combines two totals, and transform the elements before it."
            )
        axes, shape = self._grid.reduced, self._grid.shape
        order = [*axes, *(axis for axis in range(len(shape)) if axis not in axes)]
        row = (math.prod(shape[axis] for axis in axes), *self._shape)
        parts, total = ([*map(self._elements.node_of, terms)] for terms in (self._sources, self._start))
        if self._counts is not None:
            parts.append(self._counts)
            total.append(prims.constant(True, dtypes.bool_))
        parts = [prims.reshape(prims.transpose(prims.broadcast(part, shape), order), row) for part in parts]
        ends = []  # the last element of each level that has an odd number of them
        while count := parts[0].shape[0]:
            if count % 2:
                ends.append(_picked(parts, range(count - 1, count)))
            parts = _combined(reducer, _picked(parts, range(0, count - 1, 2)), _picked(parts, range(1, count, 2)))
        for end in reversed(ends):
            total = _combined(reducer, total, end)
        return [prims.reshape(part, self._shape) for part in total[: len(self._sources)]]


def _picked(parts: Sequence[Node], places: range) -> list[Node]:
    return [prims.slice_axis(part, 0, places) for part in parts]


def _combined(reducer: Reducer, left: Sequence[Node], right: Sequence[Node]) -> list[Node]:
    """A part beyond the reducer's says where the others count."""
    nodes = {**dict(zip(reducer.left, left)), **dict(zip(reducer.right, right))}
    shape = prims.broadcast_shapes(*(x.shape for x in (*left, *right)))
    results = [
        prims.broadcast(fold(result, lambda term: term.args, applied, nodes), shape) for result in reducer.results
    ]
    if len(left) == len(results):
        return results
    chosen = [prims.select(left[-1], prims.select(right[-1], both, x), y) for both, x, y in zip(results, left, right)]
    return [*chosen, left[-1] | right[-1]]
