"""Turns a contraction in which no element serves several sums into a reduction.

contract(a, b)  ->  reduce_sum(a * b)

There is nothing to tile for, and a reduction fuses with more.
"""

from __future__ import annotations

from ... import prims
from ...ir import dtypes
from ...ir.graph import Graph, Node
from .patterns import Anything, Op
from .rewriting import Options, Rule, with_rules


def reduce_thin_contractions(graph: Graph, options: Options) -> Graph:
    return with_rules(graph, Rule(Op(prims.contract, Anything("a"), Anything("b")), _as_reduction))


def _as_reduction(node: Node, a: Node, b: Node) -> Node | None:
    if node.attrs and any(mine < extent for x in (a, b) for mine, extent in zip(x.shape, node.shape)):
        return None
    wide = dtypes.float32 if a.dtype.is_half else a.dtype
    return prims.cast(prims.reduce_sum(prims.cast(a, wide) * prims.cast(b, wide), node.attrs), a.dtype)
