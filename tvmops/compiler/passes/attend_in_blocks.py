"""Takes attention in blocks of keys with a running softmax, so that its scores are never stored.

attention(query, key, value, mask)  ->  nested(query, key, value, mask), which is running

That rounds differently, so an attention that the program spelled out is left to `nest_contractions`, unless the graph
is frozen. One whose scores or weights are computed for another reader anyway is left as well.
"""

from __future__ import annotations

from ... import prims
from ...ir.graph import Graph, Node, ancestors, as_origin
from ...ir.sizes import span
from ...library.composites.attention import ATTENTION, Attributes, sizes_of
from ...library.composites.softmax import Exponentials, widened
from ..stages import unreshaped
from .nesting import nested, suits_a_kernel
from .rewriting import Options, rewritten

_WEIGHTS, _SHIFT, _TOTAL = 1, 2, 3  # the numbers of these results


def attend_in_blocks(graph: Graph, options: Options) -> Graph:
    if not options.nests or ATTENTION not in graph.prims:
        return graph
    read = {(node.inputs[0], node.attrs[0]) for node in graph.nodes if node.prim is prims.result}
    multiplied = {_factors(node) for node in graph.nodes if node.prim is prims.contract}
    # `rewritten` offers copies, in the same order.
    originals = (node for node in graph.nodes if node.prim is ATTENTION)

    def replace(node: Node) -> Node | None:
        if node.prim is not ATTENTION:
            return None
        original, is_spelled = next(originals), isinstance(node.attrs[-1], Graph)
        settings = Attributes(*node.attrs[: -1 if is_spelled else None])
        is_repeated = (original, _WEIGHTS) in read or (_factors(original) in multiplied and not settings.has_totals)
        if is_repeated or (is_spelled and not options.frozen) or not _suits(*node.inputs[:3]):
            return None
        with as_origin(node.origin):
            return _in_blocks(node, settings, (original, _SHIFT) in read or (original, _TOTAL) in read)

    return rewritten(graph, replace)


def _factors(node: Node) -> tuple[Node, ...]:
    return tuple(map(unreshaped, node.inputs[:2]))


def _suits(query: Node, key: Node, value: Node) -> bool:
    is_real = query.dtype.is_float and value.dtype.is_float
    return is_real and bool(query.size and key.size and value.size) and suits_a_kernel(sizes_of(query, value))


def _in_blocks(node: Node, settings: Attributes, wants_totals: bool) -> Node:
    """A kernel has one result, so the totals come as two more columns of it."""
    query, key, value, *masks = node.inputs
    sizes, dtype = sizes_of(query, value), widened(value).dtype
    operands = [*(prims.cast(x, dtype) for x in (query, key, value)), *masks]
    parts = settings.exponentials(operands)
    result = prims.matmul(settings.guarded(parts.softmax), operands[2])
    result = _beside_totals(result, parts) if wants_totals else prims.cast(result, value.dtype)
    body = Graph(tuple(dict.fromkeys(operands)), (result,))
    result = nested(result, [each for each in ancestors([result], body.inputs) if each not in body.inputs], sizes, True)
    if not wants_totals:
        return prims.pack(result)
    mixed, shift, total = (
        prims.slice_axis(result, result.ndim - 1, span(start, start + count))
        for start, count in ((0, sizes.columns), (sizes.columns, 1), (sizes.columns + 1, 1))
    )
    shift, total = (_unstretched(each, parts.total) for each in (shift, total))
    return prims.pack(prims.cast(mixed, value.dtype), parts.softmax, shift, total)


def _beside_totals(product: Node, parts: Exponentials) -> Node:
    *leading, columns = product.shape
    (contraction,) = product.inputs
    padded = prims.pad(contraction, [*[(0, 0, 0)] * (contraction.ndim - 1), (0, 2, 0)])
    column = prims.iota((columns + 2,), 0)
    totals = prims.select(prims.equal(column, columns), parts.shift, parts.total)
    return prims.select(column < columns, prims.reshape(padded, (*leading, columns + 2)), totals)


def _unstretched(column: Node, like: Node) -> Node:
    """The values may have batch axes that the scores lack."""
    shape = (1,) * (column.ndim - like.ndim) + like.shape
    return prims.reshape(prims.strided_slice(column, [*map(span, shape)]), like.shape)
