"""Computes a matrix within the contraction that reads it, rather than storing it.

f(a @ b.T) @ c  ->  nested(a, b, c)

Here f is pointwise work and reductions along the rows of one or two such products, as in a softmax or in attention's
gradient. Every operation stays as it is written. A matrix that several contractions read is computed in each of them,
if it is so large that storing it would be worse.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ... import prims
from ...ir import dtypes
from ...ir.graph import Graph, Kind, Node, as_origin
from ...library.composites.attention import Sizes
from ...prims.views import with_units
from .nesting import is_pointwise, nested, suits_a_kernel
from .rewriting import Options

_MOST_NODES = 48
_MOST_PRODUCTS = 2


class _Matrices(NamedTuple):
    """The size of a batch of matrices, whose two axes are a node's last that are not of length 1."""

    size: int
    height: int
    width: int


class _Nest(NamedTuple):
    weights: Node
    values: Node
    nodes: set[Node]  # from the inner products to the weights
    sizes: Sizes


def nest_contractions(graph: Graph, options: Options) -> Graph:
    if not options.nests or prims.contract not in graph.prims:
        return graph
    kinds: dict[Node, _Matrices] = {}  # for inner products and the work on them, also where that has one value a row
    nests: dict[Node, _Nest] = {}
    for node in graph.nodes:
        if node.prim is prims.contract:
            for weights, values in (node.inputs, node.inputs[::-1]):
                nest = _nest_of(node, weights, values, kinds)
                if nest and (options.fuse or all(each.origin is node.origin for each in nest.nodes)):
                    nests[node] = nest
        if kind := _kind_of(node, kinds):
            kinds[node] = kind
    nests = nests and _worthwhile(nests, _readers_in(graph))
    return _replaced(graph, nests) if nests else graph


def _matrix_axes(node: Node) -> list[int]:
    return [axis for axis, extent in enumerate(node.shape) if extent > 1][-2:]


def _matrices_in(node: Node) -> _Matrices | None:
    axes = _matrix_axes(node)
    return _Matrices(node.size, *(node.shape[axis] for axis in axes)) if len(axes) == 2 and node.size else None


def _own_axes(contraction: Node) -> list[int]:
    a, b = contraction.inputs
    return [prims.last_own_axis(a, b), prims.last_own_axis(b, a)]


def _has_one_sum(contraction: Node) -> bool:
    a, b = contraction.inputs
    axes = contraction.attrs
    return len(axes) == 1 and a.shape[axes[0]] == b.shape[axes[0]] and contraction.dtype.is_float


def _kind_of(node: Node, kinds: dict[Node, _Matrices]) -> _Matrices | None:
    if node.prim is prims.contract:
        return _matrices_in(node) if _has_one_sum(node) and sorted(_own_axes(node)) == _matrix_axes(node) else None
    if node.prim in (prims.reduce_max, prims.reduce_sum):
        (x,) = node.inputs
        is_along_rows = x in kinds and kinds[x] == _matrices_in(x) and [*node.attrs] == _matrix_axes(x)[1:]
        return kinds[x] if is_along_rows and node.dtype.is_float else None
    for kind in (kinds[x] for x in node.inputs if x in kinds and is_pointwise(node)):
        operands = [x for x in node.inputs if kinds.get(x) == kind]
        if _matrices_in(node) == kind:
            per_row = with_units(node.shape, _matrix_axes(node)[1:])
            if all(x.size == node.size or (1,) * (node.ndim - x.ndim) + x.shape == per_row for x in operands):
                return kind
        elif all(x.size == node.size == kind.size // kind.width for x in operands):
            return kind
    return None


def _nest_of(outer: Node, weights: Node, values: Node, kinds: dict[Node, _Matrices]) -> _Nest | None:
    kind = kinds.get(weights)
    if kind is None or kind != _matrices_in(weights) or not _has_one_sum(outer):
        return None
    (keys,), rows, columns = outer.attrs, prims.last_own_axis(weights, values), prims.last_own_axis(values, weights)
    if sorted((rows, keys)) != _matrix_axes(weights) or columns < 0:
        return None
    nodes, pending = {weights}, [weights]
    while pending and len(nodes) <= _MOST_NODES:
        if (node := pending.pop()).prim is not prims.contract:
            pending += (found := {x for x in node.inputs if kinds.get(x) == kind} - nodes)
            nodes |= found
    products = [node for node in nodes if node.prim is prims.contract]
    reductions = [node for node in nodes if node.prim.kind is Kind.REDUCE]
    if pending or len(products) > _MOST_PRODUCTS or (reductions and keys < rows):
        return None
    if any(_summed_in(node) is not _summed_in(outer) for node in (*products, *reductions)):
        return None
    depths = [node.inputs[0].shape[node.attrs[0]] for node in products]
    sizes = Sizes(weights.shape[rows], weights.shape[keys], max(depths), values.shape[columns])
    is_softmax = reductions and any(node.prim in (prims.exp, prims.exp_nonpositive) for node in nodes)
    return _Nest(weights, values, nodes, sizes) if suits_a_kernel(sizes) and (is_softmax or sizes.is_long) else None


def _summed_in(node: Node) -> dtypes.DType:
    return dtypes.float32 if node.dtype.is_half else node.dtype


def _worthwhile(nests: dict[Node, _Nest], readers: Mapping[Node, list[Node | None]]) -> dict[Node, _Nest]:
    """Those whose matrices nothing else would then compute, and whose inner products are not nests themselves."""
    uses = Counter(node for nest in nests.values() for node in nest.nodes)

    def is_within(reader: Node | None, node: Node) -> bool:
        if reader is not None and reader.prim is prims.contract:
            return reader in nests and nests[reader].values is not node
        return reader in uses

    kept = {
        outer: nest
        for outer, nest in nests.items()
        if all(is_within(reader, node) for node in nest.nodes for reader in readers[node])
        and (nest.sizes.is_long or all(uses[node] == 1 for node in nest.nodes))
    }
    kept = {outer: nest for outer, nest in kept.items() if kept.keys().isdisjoint(nest.nodes)}
    return nests if len(kept) == len(nests) else _worthwhile(kept, readers)


def _readers_in(graph: Graph) -> Mapping[Node, list[Node | None]]:
    """None stands for the caller."""
    readers: defaultdict[Node, list[Node | None]] = defaultdict(list, {node: [None] for node in graph.results})
    for node in graph.nodes:
        for operand in node.inputs:
            readers[operand].append(node)
    return readers


def _replaced(graph: Graph, nests: dict[Node, _Nest]) -> Graph:
    new = {node: node for node in graph.inputs}
    for node in graph.nodes:
        if nest := nests.get(node):
            with as_origin(node.origin):
                outer = prims.contract(new[nest.weights], new[nest.values], node.attrs)
            new[node] = nested(outer, {outer, *map(new.__getitem__, nest.nodes)}, nest.sizes)
        else:
            new[node] = node.with_inputs(tuple(map(new.__getitem__, node.inputs)))
    writes = tuple((target, new[value]) for target, value in graph.writes)
    return Graph(graph.inputs, tuple(map(new.__getitem__, graph.outputs)), writes)
