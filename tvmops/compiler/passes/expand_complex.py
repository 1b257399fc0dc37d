"""Rewrites complex nodes as real ones, so that no later phase knows of complex numbers.

A complex tensor lies in memory as a real one with a last axis of 2, its *packed* form. Arithmetic works on its two
*parts*, which fuse like any real tensors. Each node gets both forms, and the one that nothing reads falls away.
"""

from __future__ import annotations

from ... import prims
from ...ir import dtypes
from ...ir.graph import PRIMS, Graph, Kind, Node, TupleNode, as_origin
from ...library.complex_numbers import interleaved
from .complex_formulas import FORMULAS, Parts, chosen, multiply
from .drop_markers import drop_markers
from .merge_duplicates import merge_duplicates
from .plan_joins import plan_joins
from .rewriting import Options

_ONLY_BY_PARTS = (prims.make_complex, prims.contract, prims.pad, prims.windows, PRIMS["window_layers"])


def expand_complex(graph: Graph, options: Options) -> Graph:
    """The complex inputs and results of the new graph are packed."""
    nodes = [*graph.inputs, *graph.nodes]
    if not any(dtype.is_complex for dtype in _dtypes_in(nodes)):
        return graph
    expansion = _Expansion()
    for node in nodes:
        with as_origin(node.origin):
            expansion.add(node)
    stored = expansion.stored.__getitem__
    writes = tuple((stored(target), stored(value)) for target, value in graph.writes)
    expanded = Graph(tuple(map(stored, graph.inputs)), tuple(map(stored, graph.outputs)), writes)
    for tidy in (drop_markers, merge_duplicates, plan_joins):  # the formulas are library functions
        expanded = tidy(expanded, options)
    return expanded


def _dtypes_in(nodes: list[Node]) -> set[dtypes.DType]:
    several = (node for node in nodes if isinstance(node, TupleNode))
    return {node.dtype for node in nodes} | {each.dtype for node in several for each in node.types}


class _Expansion:
    def __init__(self) -> None:
        self.stored: dict[Node, Node] = {}  # for a complex node, its packed form
        self._parts: dict[Node, Parts] = {}
        self._born_packed: set[Node] = set()  # those whose packed form is not put together from their parts

    def add(self, node: Node) -> None:
        if isinstance(node, TupleNode):  # a host step or a subgraph, to which packed memory is the same as complex
            inputs = tuple(self.stored[x] for x in node.inputs)
            self.stored[node] = TupleNode(node.prim, inputs, node.attrs, map(prims.packed_type, node.types))
            return
        if not node.dtype.is_complex:
            self.stored[node] = self._real(node)
            return
        packed = self._packed(node)
        if packed is not None:
            self._born_packed.add(node)
        if packed is not None and (node.prim.kind not in (Kind.MAP, Kind.VIEW) or node.prim is prims.unset):
            parts = _unpacked(packed)
        else:
            parts = self._by_parts(node).mapped(lambda part: prims.broadcast(part, node.shape))
        self._parts[node], self.stored[node] = parts, interleaved(*parts) if packed is None else packed

    def _operands(self, node: Node) -> list[Parts]:
        """A part that only views memory is taken anew by each op, or it would be stored when graph kernel is off."""
        return [
            _unpacked(self.stored[x]) if x.prim.kind in (Kind.INPUT, Kind.RESULT) else self._parts[x]
            for x in node.inputs
            if x.dtype.is_complex
        ]

    def _real(self, node: Node) -> Node:
        operands = self._operands(node)
        if not operands:
            return Node(node.prim, tuple(self.stored[x] for x in node.inputs), node.attrs, node.shape, node.dtype)
        if node.prim is prims.equal:
            return prims.and_(*map(prims.equal, *operands))
        return operands[0].real if node.prim is prims.real else operands[0].imag

    def _packed(self, node: Node) -> Node | None:
        """The node with one more axis, if it treats both parts alike and its operands are at hand in that form."""
        prim, attrs = node.prim, node.attrs
        if prim is prims.result:
            return prims.result(self.stored[node.inputs[0]], *attrs)
        if prim.name in FORMULAS or prim in _ONLY_BY_PARTS or _multiplies(node):
            return None
        if prim is not prims.scatter and any(x.dtype.is_complex and x not in self._born_packed for x in node.inputs):
            return None
        if prim in (prims.transpose, prims.gather):
            attrs = (*attrs, node.ndim)
        elif prim is prims.strided_slice:
            attrs = (*attrs, (0, 1))
        elif prim is prims.as_strided:
            attrs = (*(2 * stride for stride in attrs[0]), 1), 2 * attrs[1]
        elif prim is prims.scatter:
            attrs = (*attrs[0], node.inputs[1].ndim), attrs[1], (*attrs[2], range(2))
        inputs = (
            self.stored[x] if x.dtype.is_complex else prims.reshape(self.stored[x], (*x.shape, 1)) for x in node.inputs
        )
        return Node(prim, tuple(inputs), attrs, *prims.packed_type(node.type))

    def _by_parts(self, node: Node) -> Parts:
        prim, operands = node.prim, self._operands(node)
        if prim is prims.make_complex:
            return Parts(*(self.stored[x] for x in node.inputs))
        if prim.name in FORMULAS:
            return FORMULAS[prim.name](*operands)
        if prim is prims.contract:
            (a, b), (c, d) = operands
            ac, bd, ad, bc = (prims.contract(x, y, node.attrs) for x, y in ((a, c), (b, d), (a, d), (b, c)))
            return Parts(ac - bd, ad + bc)
        if prim is prims.reduce_prod:
            return _product(operands[0], node.attrs)
        if _multiplies(node):
            return _running_product(operands[0], axis=node.attrs[0], reverse=node.attrs[2])

        def on_one(side: int) -> Node:
            parts = (each[side] for each in operands)
            inputs = tuple(next(parts) if x.dtype.is_complex else self.stored[x] for x in node.inputs)
            return Node(prim, inputs, node.attrs, node.shape, dtypes.part_of(node.dtype))

        return Parts(on_one(0), on_one(1))


def _multiplies(node: Node) -> bool:
    return node.prim is prims.reduce_prod or (node.prim is prims.scan and node.attrs[1] == "mul")


def _unpacked(packed: Node) -> Parts:
    sides = (prims.slice_axis(packed, packed.ndim - 1, range(side, side + 1)) for side in range(2))
    return Parts(*(prims.reshape(side, packed.shape[:-1]) for side in sides))


def _moved(z: Parts, axis: int, picked: range, before: int = 0, after: int = 0) -> Parts:
    """A slice along `axis`, with zeros around it."""
    widths = [(before, after, 0) if at == axis else (0, 0, 0) for at in range(z.real.ndim)]
    return z.mapped(lambda part: prims.pad(prims.slice_axis(part, axis, picked), widths))


def _product(z: Parts, axes: tuple[int, ...]) -> Parts:
    """A reduction carries one number, so pairs are multiplied as a tree: each step halves an axis."""
    for axis in axes:
        while (length := z.real.shape[axis]) > 1:
            half, odd = divmod(length, 2)
            low, high = _moved(z, axis, range(half + odd)), _moved(z, axis, range(half + odd, length), after=odd)
            z = chosen(prims.iota(low.real.shape, axis) < half, multiply(low, high), low)
    return z


def _running_product(z: Parts, axis: int, reverse: bool) -> Parts:
    """Each step doubles the stretch that an element covers."""
    length = z.real.shape[axis]
    for reach in (1 << bit for bit in range((length - 1).bit_length())):
        place = prims.iota(z.real.shape, axis)
        if reverse:
            z = chosen(place < length - reach, multiply(z, _moved(z, axis, range(reach, length), after=reach)), z)
        else:
            z = chosen(place >= reach, multiply(z, _moved(z, axis, range(length - reach), before=reach)), z)
    return z
