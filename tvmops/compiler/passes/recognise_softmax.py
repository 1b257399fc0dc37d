"""Names a softmax, or its logarithm, that the program spells out.

exp(s) / reduce_sum(exp(s))  ->  softmax(x)
s - log(reduce_sum(exp(s)))  ->  log_softmax(x)

where s is `x - reduce_max(x)`, or just x.
"""

from __future__ import annotations

from ... import prims
from ...ir.graph import Graph, Node
from ...library.composites.softmax import LOG_SOFTMAX, SOFTMAX
from .patterns import Anything, Number, OneOf, Op, Pattern, PerRow, Rounded, in_any_shape
from .rewriting import Options, Rule, with_rules


def recognise_softmax(graph: Graph, options: Options) -> Graph:
    return with_rules(graph, *_RULES)


def _rules_for(scores: Pattern) -> list[Rule]:
    weights = Rounded(OneOf(Op(prims.exp, scores), Op(prims.exp_nonpositive, scores)))
    total = in_any_shape(prims.reduce_sum, weights, name="total")
    return [
        Rule(Op(prims.div, weights, PerRow(total, "total")), _softmax),
        Rule(Op(prims.mul, weights, PerRow(Op(prims.div, Number(1), total), "total")), _softmax),
        Rule(Op(prims.sub, scores, PerRow(Op(prims.log, total), "total")), _log_softmax),
    ]


def _fits(node: Node, x: Node, total: Node, largest: Node | None) -> bool:
    return node.type == x.type and x.dtype.is_float and (largest is None or largest.attrs == total.attrs)


def _softmax(node: Node, x: Node, total: Node, largest: Node | None = None) -> Node | None:
    return SOFTMAX.spelled(Graph((x,), (node,)), total.attrs, False) if _fits(node, x, total, largest) else None


def _log_softmax(node: Node, x: Node, total: Node, largest: Node | None = None) -> Node | None:
    return LOG_SOFTMAX.spelled(Graph((x,), (node,)), total.attrs) if _fits(node, x, total, largest) else None


_X = Anything("x")
_SHIFTED = Rounded(Op(prims.sub, _X, PerRow(Op(prims.reduce_max, Rounded(_X), name="largest"), "largest")))
_RULES = *_rules_for(_SHIFTED), *_rules_for(_X)
