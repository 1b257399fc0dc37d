"""Names an attention that the program spells out.

softmax(query @ key.T * scale + mask) @ value  ->  attention(query, key, value, mask)

The scale may be absent. There may be up to two masks, each added to the scores or choosing between them and a number.
Zeros may replace the weights that are NaN.
"""

from __future__ import annotations

import math

from ... import prims
from ...ir.graph import Graph, Node, Shape
from ...library.composites.attention import ADD, ATTENTION, HIDE, KEEP, Attributes
from ...library.composites.softmax import SOFTMAX
from .patterns import Anything, Number, OneOf, Op, Pattern, Reshaped, Rounded, in_any_shape, value_of
from .rewriting import Options, Rule, with_rules

_PLACES = ("first", "second")


def _product(left: Pattern, right: Pattern, name: str) -> Op:
    return Op(prims.contract, Op(prims.reshape, left), Op(prims.reshape, right), name=name)


def _masked(scores: Pattern, place: str) -> Pattern:
    hidden = Number(name=f"{place}_hidden")
    added = Op(prims.add, scores, Anything(f"{place}_{ADD}"))
    chosen = (Anything(f"{place}_{HIDE}"), hidden, scores), (Anything(f"{place}_{KEEP}"), scores, hidden)
    return OneOf(scores, Rounded(OneOf(added, *(Op(prims.select, *operands) for operands in chosen))))


_SCORES = Reshaped(_product(Anything("query"), Anything("key"), "scores"))
_SCALED = OneOf(
    _SCORES,
    in_any_shape(prims.mul, _SCORES, Number(name="factor")),
    in_any_shape(prims.div, _SCORES, Number(name="divisor")),
)
_SOFTMAX = Op(SOFTMAX, _masked(_masked(_SCALED, _PLACES[0]), _PLACES[1]), name="weights")
_IS_NAN = Op(prims.not_, Op(prims.equal, Anything("weights"), Anything("weights")), name="guard")
_WEIGHTS = Reshaped(OneOf(_SOFTMAX, Op(prims.select, _IS_NAN, Number(0), _SOFTMAX)), "mixing")
_ATTENTION = Op(prims.reshape, _product(_WEIGHTS, Anything("value"), "mixed"))


def recognise_attention(graph: Graph, options: Options) -> Graph:
    return with_rules(graph, Rule(_ATTENTION, _named))


def _shape_as_matmul(contraction: Node, left: Node, right: Node, transposed: bool) -> Shape | None:
    """The shape that `prims.matmul` gives, if it would make this very contraction."""
    try:
        made = prims.matmul(left, right, transpose_b=transposed)
    except ValueError:
        return None
    return made.shape if made.prim is prims.reshape and _form(made.inputs[0]) == _form(contraction) else None


def _form(contraction: Node) -> object:
    return contraction.attrs, [operand.shape for operand in contraction.inputs]


def _named(node: Node, query: Node, key: Node, value: Node, weights: Node, mixing: Node, **named: Node) -> Node | None:
    by_row = _shape_as_matmul(named["scores"], query, key, transposed=True)
    scores = by_row or _shape_as_matmul(named["scores"], query, key, transposed=False)
    axes, allows_empty, *_ = weights.attrs
    if (
        axes != (weights.ndim - 1,)
        or scores != mixing.shape
        or weights.shape[-2:] != mixing.shape[-weights.ndim :][-2:]
    ):
        return None
    masks = [(role, named[name]) for at in _PLACES for role in (ADD, HIDE, KEEP) if (name := f"{at}_{role}") in named]
    hidden = {value_of(named[name]) for at in _PLACES if (name := f"{at}_hidden") in named} or {-math.inf}
    if len(hidden) > 1 or _shape_as_matmul(named["mixed"], mixing, value, transposed=False) != node.shape:
        return None
    operands, results = [query, key, value], [node, prims.cast(mixing, node.dtype)]
    if (batch := weights.shape[:-2]) != scores[:-2]:  # einsum merges the batch axes, to which the masks broadcast
        operands = [found for each in operands if (found := _before_merging(each, batch)) is not None]
        if len(operands) < 3:
            return None
        results = [prims.reshape(each, (*batch, *each.shape[-2:])) for each in results]
    spelling = Graph((*operands, *(mask for _, mask in masks)), tuple(results))
    factor, divisor = (value_of(named[name]) if name in named else 1 for name in ("factor", "divisor"))
    attrs = factor / divisor if divisor else math.inf, bool(by_row), tuple(role for role, _ in masks), allows_empty
    settings = Attributes(*attrs, hidden.pop(), zeroes_nans="guard" in named)
    return prims.reshape(prims.result(ATTENTION.spelled(spelling, *settings), 0), node.shape)


def _before_merging(matrices: Node, batch: Shape) -> Node | None:
    wanted = *batch, *matrices.shape[-2:]
    while matrices.shape != wanted and matrices.prim is prims.reshape:
        (matrices,) = matrices.inputs
    return matrices if matrices.shape == wanted else None
