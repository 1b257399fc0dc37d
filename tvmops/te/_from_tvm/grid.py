"""The points at which a compute is evaluated, as axes of nodes.

An axis that an index divides is cut into loops, so that the index is a weighted sum of loops. A grouped convolution
reads channel `f // 4 * 2 + c` for filter `f`: that axis becomes one loop over groups and one within a group.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...ir.index import Axis, Digit, Index, flatten
from .known import Array
from .terms import Box, Term, fold

Weights = dict[int, int]  # by the loop's position


class Grid:
    """A value on the grid has one axis for each loop, of size 1 where it does not vary."""

    def __init__(self, box: Box, reduced: Collection[Term], reads: Sequence[Term], tensors: Sequence[Node]) -> None:
        axes = {term: Axis(str(number), len(values)) for number, (term, values) in enumerate(box.items())}
        self._indices: dict[Term, Index | None] = {
            term: Index.over(axis, axis.extent) * box[term].step + box[term].start for term, axis in axes.items()
        }
        self._cuts = {axis: {1, axis.extent} for axis in axes.values()}
        places = [(place, tensors[read.value].shape) for read in reads if (place := self.place_of(read))]
        for place, shape in places:
            self._cut_for(flatten(place, shape))
        self._loops = self._loops_of(axis for term, axis in axes.items() if term not in reduced)
        summed = self._loops_of(axes[term] for term in reduced)
        self._insert(summed, [place for place, _ in places])
        self.shape = tuple(loop.size for loop in self._loops)
        self.reduced = [self._loops.index(loop) for loop in summed]  # in the order of TVM's loop nest

    def _cut_for(self, index: Index) -> None:
        for digit, _ in index.terms:
            if isinstance(digit.base, Axis):
                cuts = self._cuts[digit.base] | {digit.unit, digit.unit * digit.size}
                if all(upper % lower == 0 for lower, upper in itertools.pairwise(sorted(cuts))):
                    self._cuts[digit.base] = cuts

    def _loops_of(self, axes: Iterable[Axis]) -> list[Digit]:
        return [
            Digit(axis, lower, upper // lower)
            for axis in axes
            for upper, lower in itertools.pairwise(sorted(self._cuts[axis], reverse=True))
        ]

    def _insert(self, summed: Sequence[Digit], places: Sequence[Sequence[Index]]) -> None:
        """Put each reduced loop where the operands have it, so that neither they nor their gradients are transposed."""
        followers: dict[object, set[object]] = {}  # the axes that some read has beside or after an axis
        for place in places:
            seen: set[object] = set()
            for index in reversed(place):
                axes = {digit.base for digit in index.digits()}
                seen |= axes
                for axis in axes:
                    followers.setdefault(axis, set()).update(seen)
        for loop in summed:
            later = followers.get(loop.base, set())
            before = (at for at, other in enumerate(self._loops) if other.base in later and other not in summed)
            self._loops.insert(next(before, len(self._loops)), loop)

    def index_of(self, term: Term) -> Index | None:
        """An integer term as index arithmetic, if it is no more than that."""
        return fold(term, lambda term: () if term.reads_tensors else term.args, _index, self._indices)

    def place_of(self, read: Term) -> list[Index] | None:
        place = [index for arg in read.args if (index := self.index_of(arg)) is not None]
        return place if len(place) == len(read.args) else None

    def weights_of(self, index: Index) -> Weights | None:
        """The index, less its offset, as a weighted sum of loops."""
        weights: Weights = {}
        for (base, unit, size), weight in index.terms:
            if not isinstance(base, Axis) or not {unit, unit * size} <= self._cuts[base]:
                return None
            for at, loop in enumerate(self._loops):
                if loop.base == base and unit <= loop.unit < unit * size:
                    weights[at] = weights.get(at, 0) + weight * (loop.unit // unit)
        return {at: weight for at, weight in weights.items() if weight}

    def bounds_of(self, offset: int, weights: Weights) -> tuple[int, int]:
        """The least and the greatest value of a weighted sum. Unlike those of an Index, both are reached."""
        return Index([(self._loops[at], weight) for at, weight in weights.items()], offset).bounds

    def shape_along(self, loop: int) -> tuple[int, ...]:
        return tuple(size if at == loop else 1 for at, size in enumerate(self.shape))

    def _counted(self, axis: Term, counter: Any) -> list[Any]:
        """The parts whose sum is an axis, given what counts along one loop."""
        index = self._indices[axis]
        assert index is not None
        weights = self.weights_of(index) or {}
        parts = [counter(at) if weight == 1 else counter(at) * weight for at, weight in weights.items()]
        return [*parts, index.offset] if index.offset or not parts else parts

    def node_of(self, axis: Term) -> Node:
        total = functools.reduce(operator.add, self._counted(axis, lambda at: prims.iota(self.shape_along(at), at)))
        return prims.cast(total, axis.dtype) if isinstance(total, Node) else prims.constant(total, axis.dtype)

    def arrays(self, axes: Iterable[Term]) -> dict[Term, Array]:
        counter = lambda at: np.arange(self.shape[at]).reshape(self.shape_along(at))  # noqa: E731
        return {axis: np.asarray(sum(self._counted(axis, counter))) for axis in axes}


def _index(term: Term, operands: list[Index | None]) -> Index | None:
    if term.reads_tensors or not term.dtype.is_integer or any(operand is None for operand in operands):
        return None
    index = Index((), term.value) if term.op == "constant" else _arithmetic(term.op, *operands)
    least, greatest = dtypes.integer_range(term.dtype)
    return index if index is not None and least <= index.bounds[0] and index.bounds[1] <= greatest else None


def _arithmetic(op: str, left: Any, right: Any = None, *_: Any) -> Index | None:
    if right is None:
        return left if op == "cast" else None
    if op in ("add", "sub"):
        return left + right if op == "add" else left - right
    if op in ("minimum", "maximum"):
        least, greatest = (left - right).bounds
        ordered = (left, right) if greatest <= 0 else (right, left) if least >= 0 else (None, None)
        return ordered[op == "maximum"]
    if op == "mul" and not left.terms:
        left, right = right, left
    if right.terms:
        return None
    if op == "mul":
        return left * right.offset
    floors = op in ("floor_div", "floor_mod") or (op in ("div", "rem") and left.bounds[0] >= 0)
    return divmod(left, right.offset)[op in ("floor_mod", "rem")] if floors and right.offset > 0 else None
