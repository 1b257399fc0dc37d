"""Chooses between the two ways to join tensors.

concatenate(a, b)  ->  piecewise(a, b), or scatter(scatter(unset, a), b)

As one pointwise expression a join fuses with its readers, but every element tests every piece. Written piece by piece
into the result, it costs one copy however many pieces there are, and none for a piece that a contraction stores there.
A join that a later one holds whole, as in a densely connected network, is a slice of that one.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from ... import prims
from ...ir.graph import Graph, Node, Shape, as_origin
from ...ir.sizes import span
from .rewriting import Options, rewritten

_MAX_TESTED_PIECES = 8
_FEW_PIECES = 3  # testing these costs less than the pass over memory that fusion saves
_SMALL_JOIN = 1 << 12  # elements; below this the launches cost more than the tests
# Neighbouring elements from one piece. Shorter runs do not fill a vector. Beside longer ones, the masked loads of the
# other pieces point far outside their buffers, which processors handle slowly.
_SHORT_RUN, _LONG_RUN = 16, 2048
_LONGEST_EPILOGUE = 16


class _Place(NamedTuple):
    """Within the outermost join that holds a tensor, where its first element lies."""

    outermost: Node
    corner: Shape


def plan_joins(graph: Graph, options: Options) -> Graph:
    if prims.concat not in graph.prims:
        return graph
    originals = [node for node in graph.nodes if node.prim is prims.concat]
    joins, upcoming = _Joins(originals, set(graph.results), options.fuse), iter(originals)
    return rewritten(graph, lambda node: joins.planned(next(upcoming), node) if node.prim is prims.concat else None)


def _pieces_of(join: Node, place: _Place) -> Iterator[tuple[Node, _Place]]:
    (axis,), corner = join.attrs, place.corner
    starts = itertools.accumulate((piece.shape[axis] for piece in join.inputs), initial=corner[axis])
    for piece, start in zip(join.inputs, starts):
        yield piece, place._replace(corner=(*corner[:axis], start, *corner[axis + 1 :]))


class _Joins:
    def __init__(self, joins: list[Node], results: set[Node], fuse: bool) -> None:
        self._places: dict[Node, _Place] = {}  # of the joins
        self._pieces: dict[Node, dict[_Place, Node]] = {}  # of each outermost join, those that are no joins
        self._fuse, first_places = fuse, dict[Node, _Place]()
        for join in reversed(joins):
            if join not in self._places:
                self._places[join] = self._place_among(join, first_places) or _Place(join, (0,) * join.ndim)
            pieces = self._pieces.setdefault(self._places[join].outermost, {})
            for piece, place in _pieces_of(join, self._places[join]):
                may_share = fuse or piece.origin is join.origin
                if piece.prim is not prims.concat or not may_share or self._places.setdefault(piece, place) != place:
                    pieces[place] = piece
                    first_places.setdefault(piece, place)
        self._placed = {join for join in self._pieces if self._is_better_placed(join, fuse and join not in results)}
        self._written: set[_Place] = set()
        self._states: dict[Node, Node] = {}

    def _place_among(self, join: Node, first_places: dict[Node, _Place]) -> _Place | None:
        """Where a later join has the same pieces side by side."""
        if not self._fuse or (start := first_places.get(join.inputs[0])) is None:
            return None
        pieces = self._pieces[start.outermost]
        return start if all(pieces.get(place) is piece for piece, place in _pieces_of(join, start)) else None

    def _is_better_placed(self, join: Node, may_fuse: bool) -> bool:
        pieces = self._pieces[join].values()
        if len(pieces) > _MAX_TESTED_PIECES:
            return True
        is_free = self._fuse and 2 * sum(piece.size for piece in pieces if _is_contracted(piece)) >= join.size
        run = math.prod(join.shape[join.attrs[0] :]) // len(pieces)
        is_tested_cheaply = may_fuse and len(pieces) <= _FEW_PIECES and not is_free
        return join.size >= _SMALL_JOIN and run >= (_LONG_RUN if is_tested_cheaply else _SHORT_RUN)

    def planned(self, original: Node, join: Node) -> Node:
        """One expression, or a slice of a chain of scatters. `join` is the `original` with its new operands."""
        outermost, corner = self._places[original]
        if outermost not in self._placed:
            return prims.concat.decomposed(join)
        with as_origin(join.origin):
            state = self._states.get(outermost)
            state = prims.unset(0, join.dtype, outermost.shape) if state is None else state
            for (piece, place), now in zip(_pieces_of(original, self._places[original]), join.inputs):
                if self._pieces[outermost].get(place) is piece and place not in self._written:
                    self._written.add(place)
                    state = prims.scatter(state, range(join.ndim), now, window=_window(place.corner, piece))
            self._states[outermost] = state
            return prims.strided_slice(state, _window(corner, join))


def _window(corner: Shape, piece: Node) -> list[range]:
    return [span(start, start + size) for start, size in zip(corner, piece.shape)]


def _is_contracted(piece: Node) -> bool:
    """Whether it is a contraction, or pointwise work on one."""
    level = [piece]
    for _ in range(_LONGEST_EPILOGUE):
        if any(node.prim is prims.contract for node in level):
            return True
        pointwise = (node for node in level if isinstance(node.prim, prims.Elementwise) or node.prim is prims.reshape)
        level = list({x: None for node in pointwise for x in node.inputs if x.size == piece.size})
    return False
