"""Lays each constant operand of a contraction out in the panels that a register tile reads.

contract(x, w)  ->  contract(x, panels(p)), where p = copy(in_panels(w)) is computed once
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from ... import prims
from ...ir import dtypes
from ...ir.graph import Graph, Kind, Node, as_origin
from ...ir.machine import Cpu
from ...ir.word_products import WORD_PRODUCTS, WordProduct
from ...schedules.cpu.panel_tiles import panel_width
from ..stages import unreshaped
from .rewriting import Constness, Options, rewritten

_FEWEST_COLUMNS = 4
_SHALLOWEST = 4
_NARROW = (dtypes.float16, dtypes.bfloat16, dtypes.int8)


def pack_weights(graph: Graph, options: Options) -> Graph:
    if options.cpu is None or prims.contract not in graph.prims:
        return graph
    constants, cpu = Constness(graph, options), options.cpu

    def packed(node: Node) -> Node | None:
        if node.prim is not prims.contract or not (node.dtype.is_float or node.dtype is dtypes.int32):
            return None
        x, weights = sorted(node.inputs, key=constants.__contains__)
        if x in constants or weights not in constants or (axes := weight_axes(x, weights, node.attrs)) is None:
            return None
        if unreshaped(weights).prim is prims.with_winograd_form:
            return None
        with as_origin(node.origin):
            product = _word_product(x, weights, node.attrs)
            if product is not None and (product.is_fast_on(cpu.isa) or not node.dtype.is_float):
                return prims.contract(x, _packed(weights, axes, node.dtype, cpu, product.group), node.attrs)
            if not node.dtype.is_float:
                return None
            wide = dtypes.float32 if node.dtype.is_half else node.dtype
            factors = _uncast(prims.cast(x, wide)), _packed(weights, axes, wide, cpu)
            return prims.cast(prims.contract(*factors, node.attrs), node.dtype)

    return rewritten(graph, packed)


def weight_axes(x: Node, weights: Node, depth: Sequence[int]) -> tuple[Sequence[int], ...] | None:
    """Those of the batch, the depth and the columns, if the result has its rows first and its columns last."""
    kept = [axis for axis in range(x.ndim) if axis not in depth and max(x.shape[axis], weights.shape[axis]) > 1]
    rows, columns = ([axis for axis in kept if other.shape[axis] == 1] for other in (weights, x))
    batch = [axis for axis in kept if axis not in rows + columns]
    if kept != rows + batch + columns or any(x.shape[axis] != weights.shape[axis] for axis in depth):
        return None
    steps, width = (math.prod(weights.shape[axis] for axis in axes) for axes in (depth, columns))
    return (batch, depth, columns) if steps >= _SHALLOWEST and width >= _FEWEST_COLUMNS else None


def _word_product(x: Node, weights: Node, depth: Sequence[int]) -> WordProduct | None:
    if x.prim is not prims.cast or weights.prim is not prims.cast or not depth:
        return None
    product = WORD_PRODUCTS.get((x.inputs[0].dtype, weights.inputs[0].dtype, x.dtype))
    return product if product and x.shape[depth[-1]] % product.group == 0 else None


def _packed(weights: Node, axes: Sequence[Sequence[int]], dtype: dtypes.DType, cpu: Cpu, group: int = 1) -> Node:
    """Halves and bytes stay so in memory."""
    named = [axis for each in axes for axis in each]
    order = [*(axis for axis in range(weights.ndim) if axis not in named), *named]
    turned = prims.transpose(_narrowest(weights), order)
    matrices = prims.reshape(turned, [math.prod(weights.shape[axis] for axis in each) for each in axes])
    columns = matrices.shape[2]
    view = prims.panels(prims.copy(prims.in_panels(matrices, panel_width(columns, dtype, cpu), group)), columns, group)
    return prims.cast(prims.transpose(prims.reshape(view, turned.shape), [*map(order.index, range(len(order)))]), dtype)


def _narrowest(weights: Node) -> Node:
    """The same view of the halves or bytes that they were widened from, if they were."""
    if weights.prim is prims.cast and weights.dtype.itemsize == 4 and weights.inputs[0].dtype in _NARROW:
        return weights.inputs[0]
    if (
        weights.prim in (prims.reshape, prims.transpose)
        and (inner := _narrowest(*weights.inputs)) is not weights.inputs[0]
    ):
        return Node(weights.prim, (inner,), weights.attrs, weights.shape, inner.dtype)
    return weights


def _uncast(x: Node) -> Node:
    """A tile takes single numbers from memory, so a cast is stored first."""
    source = x
    while source.prim.kind is Kind.VIEW and source.inputs:
        source = source.inputs[0]
    return _stored_beneath(x) if source.prim is prims.cast else x


def _stored_beneath(x: Node) -> Node:
    return prims.copy(x) if x.prim is prims.cast else x.with_inputs((_stored_beneath(x.inputs[0]), *x.inputs[1:]))
