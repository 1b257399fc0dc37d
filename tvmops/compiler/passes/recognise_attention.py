"""Names an attention that the program spells out.

softmax(query @ key.T * scale + mask) @ value  ->  attention(query, key, value, mask)

The scale and the mask may be absent, and the mask may be a choice between the scores and minus infinity.
"""

from __future__ import annotations

import math

from ... import prims
from ...ir.graph import Graph, Node
from ...library.composites import attention, softmax
from .patterns import Anything, Number, OneOf, Op, Pattern, value_of
from .rewriting import Options, Rule, with_rules


def _product(left: Pattern, right: Pattern, name: str) -> Op:
    return Op(prims.reshape, Op(prims.contract, Op(prims.reshape, left), Op(prims.reshape, right), name=name))


_SCORES = _product(Anything("query"), Anything("key"), "scores")
_SCALED = OneOf(_SCORES, Op(prims.mul, _SCORES, Number(name="factor")), Op(prims.div, _SCORES, Number(name="divisor")))
_MASKED = OneOf(
    _SCALED,
    Op(prims.add, _SCALED, Anything(attention.ADD)),
    Op(prims.select, Anything(attention.HIDE), Number(-math.inf), _SCALED),
    Op(prims.select, Anything(attention.KEEP), _SCALED, Number(-math.inf)),
)
_ATTENTION = _product(Op(softmax.SOFTMAX, _MASKED, name="weights"), Anything("value"), "mixed")


def recognise_attention(graph: Graph, options: Options) -> Graph:
    return with_rules(graph, Rule(_ATTENTION, _named))


def _is_matmul(contraction: Node, left: Node, right: Node, transposed: bool) -> bool:
    """Whether `prims.matmul` would make this very contraction."""
    try:
        made = prims.matmul(left, right, transpose_b=transposed)
    except ValueError:
        return False
    return made.prim is prims.reshape and _form(made.inputs[0]) == _form(contraction)


def _form(contraction: Node) -> object:
    return contraction.attrs, [operand.shape for operand in contraction.inputs]


def _named(
    node: Node, query: Node, key: Node, value: Node, scores: Node, weights: Node, mixed: Node, **optional: Node
) -> Node | None:
    by_row = _is_matmul(scores, query, key, transposed=True)
    if not (by_row or _is_matmul(scores, query, key, transposed=False)) or not _is_matmul(mixed, weights, value, False):
        return None
    axes, allows_empty, *_ = weights.attrs
    natural = prims.matmul(query, key, transpose_b=by_row).shape, prims.matmul(weights, value).shape
    if axes != (weights.ndim - 1,) or natural != (weights.shape, node.shape):
        return None
    factor, divisor = (value_of(optional.pop(name)) if name in optional else 1 for name in ("factor", "divisor"))
    spelling = Graph((query, key, value, *optional.values()), (node, weights))
    attrs = factor / divisor if divisor else math.inf, by_row, tuple(optional), allows_empty
    return prims.result(attention.ATTENTION.spelled(spelling, *attrs), 0)
