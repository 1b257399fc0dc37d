"""Names the normalisations that the program spells out.

d / sqrt(mean(d * d) + epsilon), where d = x - mean(x)  ->  mean_variance_norm(x)
x / sqrt(mean(x * x) + epsilon)                         ->  rms_norm(x)
"""

from __future__ import annotations

import math

from ... import prims
from ...ir import dtypes
from ...ir.graph import Graph, Node
from ...library.composites import norms
from .patterns import Anything, Number, OneOf, Op, Pattern, perhaps, value_of
from .rewriting import Options, Rule, with_rules


def _mean_of(x: Pattern, name: str) -> Pattern:
    """Names the sum, and what divides it. In float64 a second sum, of scaled terms, stands by for an overflow."""
    total = Op(prims.reduce_sum, perhaps(prims.cast, x), name=f"{name}_sum")
    plain = Op(prims.div, total, Number(name=f"{name}_count"))
    scaled = Op(prims.div, Op(prims.reduce_sum, Op(prims.mul, x, Number())), Number())
    is_finite = Op(prims.less, Op(prims.absolute, plain), Number(math.inf))
    return OneOf(perhaps(prims.cast, plain), Op(prims.select, is_finite, plain, scaled))


def _over_root_mean_square(x: Pattern) -> list[Op]:
    square = OneOf(Op(prims.mul, x, x), Op(prims.power, x, Number(2)))
    root = Op(prims.sqrt, Op(prims.add, _mean_of(square, "square"), Number(name="epsilon")), name="root")
    return [Op(prims.div, x, root), Op(prims.mul, x, Op(prims.div, Number(1), root))]


def recognise_norms(graph: Graph, options: Options) -> Graph:
    x = Anything("x")
    centred = (Rule(each, _centred) for each in _over_root_mean_square(Op(prims.sub, x, _mean_of(x, "mean"))))
    return with_rules(graph, *centred, *(Rule(each, _uncentred) for each in _over_root_mean_square(x)))


def _is_mean(x: Node, total: Node, count: Node) -> bool:
    return total.dtype.is_float and value_of(count) * total.size == x.size and count.size == 1


def _uncentred(node: Node, x: Node, square_sum: Node, square_count: Node, epsilon: Node, root: Node) -> Node | None:
    if node.type != x.type or root.shape != square_sum.shape or not _is_mean(x, square_sum, square_count):
        return None
    return prims.result(norms.RMS_NORM.spelled(Graph((x,), (node, 1 / root)), square_sum.attrs, value_of(epsilon)), 0)


def _centred(node: Node, x: Node, epsilon: Node, root: Node, **means: Node) -> Node | None:
    sums, counts = ([means[f"{name}_{part}"] for name in ("mean", "square")] for part in ("sum", "count"))
    if node.type != x.type or sums[0].attrs != sums[1].attrs or not all(map(_is_mean, (x, x), sums, counts)):
        return None
    statistics = (prims.cast(total / count, dtypes.float64) for total, count in zip(sums, counts))
    spelling = Graph((x,), (node, *statistics))
    return prims.result(norms.MEAN_VARIANCE_NORM.spelled(spelling, sums[0].attrs, value_of(epsilon), False), 0)
