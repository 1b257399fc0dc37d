"""Makes one product of several that multiply one tensor by constant weights, as attention's projections do.

x @ q + a, x @ k + b  ->  slices of x @ concatenate(q, k) + concatenate(a, b)

A product that has other pointwise work on its result stays apart, since that work would lose its place in the kernel.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from ... import prims
from ...ir.graph import Graph, Kind, Node, as_origin
from ...ir.sizes import span
from ..stages import unreshaped
from .quantised import beneath_views, dequantised
from .rewriting import Constness, Options, rewritten


class _Product(NamedTuple):
    end: Node  # its result, with the bias if there is one
    contraction: Node
    bias: Node | None

    @property
    def columns_axis(self) -> int:
        return max(axis for axis, extent in enumerate(self.contraction.shape) if extent > 1)


def merge_products(graph: Graph, options: Options) -> Graph:
    if not options.constants or prims.contract not in graph.prims:
        return graph
    constants, readers = Constness(graph, options), defaultdict[Node, list[Node]](list)
    for node in graph.nodes:
        for operand in node.inputs:
            readers[operand].append(node)
    alike = defaultdict[Hashable, list[_Product]](list)
    for node in (node for node in graph.nodes if node.prim is prims.contract):
        if product := _product_at(node, readers, constants):
            alike[node.inputs[0], node.attrs, product.columns_axis, product.bias is None].append(product)
    siblings = {product.end: each for each in alike.values() if len(each) > 1 for product in each}
    originals, slices = iter(graph.nodes), dict[Node, Node]()

    def replace(node: Node) -> Node | None:
        original = next(originals)
        if original in siblings and original not in slices:
            sums = node if node.prim is not prims.add else node.inputs[original.inputs[0] in constants]
            with as_origin(node.origin):
                slices.update(_merged(unreshaped(sums).inputs[0], siblings[original]))
        return slices.get(original)

    return rewritten(graph, replace) if siblings else graph


def _product_at(node: Node, readers: Mapping[Node, Sequence[Node]], constants: Constness) -> _Product | None:
    x, weights = node.inputs
    if x in constants or weights not in constants or node.size == 1:
        return None
    if dequantised(beneath_views(weights)[0]) is not None:  # joining them would hide their codes
        return None
    product = _Product(node, node, None)
    axis = product.columns_axis
    if x.shape[axis] > 1 or any(n > 1 and at not in (axis, *node.attrs) for at, n in enumerate(weights.shape)):
        return None
    while len(following := readers[product.end]) == 1 and following[0].prim is prims.reshape:
        product = product._replace(end=following[0])
    if len(following) == 1 and following[0].prim is prims.add and following[0].shape == product.end.shape:
        bias = following[0].inputs[following[0].inputs[0] is product.end]
        if bias in constants and bias.shape[-1:] == (bias.size,) == (node.shape[axis],):
            product = _Product(following[0], node, bias)
    pending = list(readers[product.end])
    while pending:
        if (reader := pending.pop()).prim.kind is Kind.MAP:
            return None
        pending += readers[reader] if reader.prim is prims.reshape else ()
    return product


def _merged(x: Node, products: Sequence[_Product]) -> dict[Node, Node]:
    first = products[0]
    weights = prims.concat([each.contraction.inputs[1] for each in products], first.columns_axis)
    sums, total = prims.contract(x, weights, first.contraction.attrs), weights.shape[first.columns_axis]
    sums = prims.reshape(sums, (sums.size // total, total))
    if biases := [prims.reshape(each.bias, (each.bias.size,)) for each in products if each.bias is not None]:
        sums += prims.concat(biases, 0)
    found, start = {}, 0
    for each in products:
        columns = span(start, start := start + each.contraction.shape[first.columns_axis])
        found[each.end] = prims.reshape(prims.slice_axis(sums, 1, columns), each.end.shape)
    return found
