"""Chooses between the two ways to join tensors.

concatenate(a, b)  ->  piecewise(a, b), or scatter(scatter(unset, a), b)

As one pointwise expression a join fuses with its readers, but every element tests every piece. Written piece by piece
into the result, it costs one copy however many pieces there are, and pieces that differ only in size share a kernel.
"""

from __future__ import annotations

import math

from ... import prims
from ...ir.graph import Graph, Node, as_origin
from .rewriting import Options, rewritten

_MAX_TESTED_PIECES = 8
_FEW_PIECES = 3  # testing these costs less than the pass over memory that fusion saves
_SMALL_JOIN = 1 << 12  # elements; below this the launches cost more than the tests
# Neighbouring elements from one piece. Shorter runs do not fill a vector. Beside longer ones, the masked loads of the
# other pieces point far outside their buffers, which processors handle slowly.
_SHORT_RUN, _LONG_RUN = 16, 2048

Placed = tuple[Node, tuple[int, ...]]  # a piece, and where its first element goes


def plan_joins(graph: Graph, options: Options) -> Graph:
    if prims.concat not in graph.prims:
        return graph
    joins, results = _Joins(), set(graph.results)
    may_fuse = iter([options.fuse and node not in results for node in graph.nodes if node.prim is prims.concat])
    return rewritten(graph, lambda node: joins.planned(node, next(may_fuse)) if node.prim is prims.concat else None)


class _Joins:
    """Plans the joins of one graph, producers first."""

    def __init__(self) -> None:
        self._pieces: dict[Node, list[Placed]] = {}

    def planned(self, join: Node, may_fuse: bool) -> Node:
        """One expression, or a chain of scatters. Its readers `may_fuse` with it."""
        pieces, result = self._pieces_of(join), prims.concat.decomposed(join)
        if _is_better_placed(join, len(pieces), may_fuse):
            with as_origin(join.origin):
                result = prims.unset(0, join.dtype, join.shape)
                for piece, corner in pieces:
                    window = [range(start, start + size) for start, size in zip(corner, piece.shape)]
                    result = prims.scatter(result, range(join.ndim), piece, window=window)
        self._pieces[result] = pieces
        return result

    def _pieces_of(self, join: Node) -> list[Placed]:
        """An op that joins along several axes has the pieces of its inner joins go straight into its result."""
        (axis,), pieces, start = join.attrs, [], 0
        for operand in join.inputs:
            inner = self._pieces.get(operand) if operand.origin is join.origin else None
            for piece, corner in inner or [(operand, (0,) * join.ndim)]:
                pieces.append((piece, (*corner[:axis], corner[axis] + start, *corner[axis + 1 :])))
            start += operand.shape[axis]
        return pieces


def _is_better_placed(join: Node, count: int, may_fuse: bool) -> bool:
    if count > _MAX_TESTED_PIECES:
        return True
    run = math.prod(join.shape[join.attrs[0] :]) // count
    return join.size >= _SMALL_JOIN and run >= (_LONG_RUN if may_fuse and count <= _FEW_PIECES else _SHORT_RUN)
