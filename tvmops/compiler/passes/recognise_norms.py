"""Names the normalisations that the program spells out.

(x - mean(x)) / sqrt(variance(x) + epsilon)  ->  mean_variance_norm(x)
x / sqrt(mean(x * x) + epsilon)              ->  rms_norm(x)

The division may be a product with the inverse root, and epsilon may be absent.
"""

from __future__ import annotations

from ... import prims
from ...ir import dtypes
from ...ir.graph import Graph, Node
from ...library.composites.norms import MEAN_VARIANCE_NORM, RMS_NORM
from .patterns import Anything, Names, Number, OneOf, Op, Pattern, PerRow, Reshaped, Rounded, in_any_shape, value_of
from .rewriting import Options, Rule, with_rules
from .statistic_patterns import deviation_of, mean_of, square_of, variance_of


def _over_root(numerator: Pattern, square: Pattern) -> list[Op]:
    square = Reshaped(square, "square")
    shifted = OneOf(in_any_shape(prims.add, square, Number(name="epsilon")), square)
    root = Reshaped(OneOf(Op(prims.sqrt, shifted), Op(prims.power, shifted, Number(0.5))))
    inverse = OneOf(Op(prims.div, Number(1), root), Op(prims.power, shifted, Number(-0.5)))
    return [Op(prim, numerator, PerRow(by, "spread_rows")) for prim, by in ((prims.div, root), (prims.mul, inverse))]


_X = Anything("x")
_CENTRED = _over_root(deviation_of(_X, "mean"), variance_of(_X, "spread"))
_UNCENTRED = _over_root(_X, mean_of(square_of(Rounded(_X)), "spread"))


def recognise_norms(graph: Graph, options: Options) -> Graph:
    return with_rules(
        graph, *(Rule(each, _centred) for each in _CENTRED), *(Rule(each, _uncentred) for each in _UNCENTRED)
    )


def _axes(node: Node, x: Node, named: Names) -> tuple[int, ...]:
    """Those along which every statistic is taken; none, if they differ."""
    rows = {(each.inputs[0].shape, each.shape) for name, each in named.items() if name.endswith("_rows")}
    kept = named["spread_rows"].shape
    if node.type != x.type or not x.dtype.is_float or rows != {(x.shape, kept)}:
        return ()
    return tuple(axis for axis in range(x.ndim) if kept[axis] != x.shape[axis])


def _uncentred(node: Node, x: Node, square: Node, epsilon: Node | None = None, **named: Node) -> Node | None:
    if not (axes := _axes(node, x, named)):
        return None
    offset = 0.0 if epsilon is None else value_of(epsilon)
    inverse = prims.cast(1 / prims.sqrt(prims.reshape(square, named["spread_rows"].shape) + offset), x.dtype)
    return prims.result(RMS_NORM.spelled(Graph((x,), (node, inverse)), axes, offset), 0)


def _centred(node: Node, x: Node, mean: Node, square: Node, epsilon: Node | None = None, **named: Node) -> Node | None:
    if not (axes := _axes(node, x, named)):
        return None
    statistics = (prims.cast(prims.reshape(each, named["mean_rows"].shape), dtypes.float64) for each in (mean, square))
    attrs = axes, 0.0 if epsilon is None else value_of(epsilon), False
    return prims.result(MEAN_VARIANCE_NORM.spelled(Graph((x,), (node, *statistics)), *attrs), 0)
