"""Names a softmax that the program spells out.

e / reduce_sum(e), where e = exp(x - reduce_max(x))  ->  softmax(x)
"""

from __future__ import annotations

from ... import prims
from ...ir.graph import Graph, Node
from ...library.composites import softmax
from .patterns import Anything, Number, OneOf, Op, perhaps
from .rewriting import Options, Rule, with_rules

_X = Anything("x")
_SHIFTED = Op(prims.sub, _X, Op(prims.reduce_max, _X, name="largest"))
_WEIGHTS = OneOf(Op(prims.exp, _SHIFTED), Op(prims.exp_nonpositive, _SHIFTED))
_TOTAL = perhaps(prims.cast, Op(prims.reduce_sum, perhaps(prims.cast, _WEIGHTS), name="total"))


def recognise_softmax(graph: Graph, options: Options) -> Graph:
    divided, scaled = Op(prims.div, _WEIGHTS, _TOTAL), Op(prims.mul, _WEIGHTS, Op(prims.div, Number(1), _TOTAL))
    return with_rules(graph, Rule(divided, _named), Rule(scaled, _named))


def _named(node: Node, x: Node, largest: Node, total: Node) -> Node | None:
    if largest.attrs != total.attrs or node.type != x.type or not total.dtype.is_float:
        return None
    return softmax.SOFTMAX.spelled(Graph((x,), (node,)), total.attrs, False)
