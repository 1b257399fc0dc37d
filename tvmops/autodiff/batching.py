"""`vmap` on graphs: rewrites nodes for one example as nodes for all, with the examples along a new first axis."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from .. import prims
from ..ir.graph import Kind, Node, Prim
from .reverse import fitted
from .walk import as_origin, between


class Batch:
    """`sources` gives, for placeholders that stand for one example, the tensors of all `size` examples."""

    def __init__(self, size: int, sources: Mapping[Node, Node]) -> None:
        self.size = size
        self._sources = list(sources)
        self._batched: dict[Node, Node | None] = dict(sources)  # None for what all examples share

    def varies(self, node: Node) -> bool:
        for each in between(self._sources, [node], done=self._batched):
            if not any(self._batched.get(operand) is not None for operand in each.inputs):
                self._batched[each] = None
            elif not self.size:
                self._batched[each] = prims.constant(0, each.dtype, (0, *each.shape))
            else:
                with as_origin(each.origin):
                    self._batched[each] = rule_for(each.prim)(self, each)
        return self._batched.get(node) is not None

    def stacked(self, node: Node) -> Node:
        """The values of `node` for all examples."""
        return prims.broadcast(self.aligned(node, node.ndim), (self.size, *node.shape))

    def aligned(self, node: Node, rank: int) -> Node:
        """The values for all examples, or their shared one, in a shape that broadcasts to `1 + rank` axes."""
        batched = self._batched[node] if self.varies(node) else None
        if batched is None:
            return node
        return prims.reshape(batched, (self.size, *[1] * (rank - node.ndim), *node.shape))

    def pulled_back(self, node: Node, cotangent: Node) -> list[Node | None]:
        """Applies the rule of a `custom_gradient` node, which was written for one example."""
        example = prims.placeholder(node.shape, node.dtype)
        self._batched[example] = cotangent
        parts = zip(node.attrs[0](example, node), node.inputs[1:])
        return [None if part is None else self.stacked(fitted(part, operand)) for part, operand in parts]


Rule = Callable[[Batch, Node], Node]


def _like(batch: Batch, node: Node, inputs: Sequence[Node], attrs: tuple[object, ...]) -> Node:
    return Node(node.prim, tuple(inputs), attrs, (batch.size, *node.shape), node.dtype)


def _shifted(axes: Sequence[int | None]) -> tuple[int | None, ...]:
    return tuple(None if axis is None else axis + 1 for axis in axes)


def _pointwise(batch: Batch, node: Node) -> Node:
    return _like(batch, node, [batch.aligned(operand, node.ndim) for operand in node.inputs], node.attrs)


def _with_attrs(attrs: Callable[[Node], tuple[object, ...]]) -> Rule:
    """For a primitive of one tensor, which keeps the new axis given these attributes."""
    return lambda batch, node: _like(batch, node, [batch.stacked(node.inputs[0]), *node.inputs[1:]], attrs(node))


def _concat(batch: Batch, node: Node) -> Node:
    return _like(batch, node, list(map(batch.stacked, node.inputs)), _shifted(node.attrs))


def _contract(batch: Batch, node: Node) -> Node:
    a, b = (batch.stacked(x) if batch.varies(x) else prims.reshape(x, (1, *x.shape)) for x in node.inputs)
    return prims.contract(a, b, [axis + 1 for axis in node.attrs])


def _gather(batch: Batch, node: Node) -> Node:
    x, *indices = node.inputs
    operands = [batch.aligned(x, x.ndim), *(batch.aligned(index, node.ndim) for index in indices)]
    return _like(batch, node, operands, (0, *_shifted(node.attrs)) if batch.varies(x) else _shifted(node.attrs))


def _scatter(batch: Batch, node: Node) -> Node:
    (x, updates, *indices), (axes, combiner, window) = node.inputs, node.attrs
    operands = [batch.stacked(x), batch.stacked(updates), *(batch.aligned(index, updates.ndim) for index in indices)]
    return _like(batch, node, operands, ((0, *_shifted(axes)), combiner, (range(batch.size), *window)))


def _custom_gradient(batch: Batch, node: Node) -> Node:
    operands = [batch.aligned(operand, operand.ndim) for operand in node.inputs[1:]]
    return prims.custom_gradient(
        batch.stacked(node.inputs[0]), operands, lambda cotangent, _: batch.pulled_back(node, cotangent)
    )


_along_an_axis = _with_attrs(lambda node: (node.attrs[0] + 1, *node.attrs[1:]))
_unchanged = _with_attrs(lambda node: node.attrs)
_RULES: dict[str, Rule] = {
    **dict.fromkeys(("reshape", "windows", "window_layers", "alias", "stop_gradient"), _unchanged),
    **dict.fromkeys(("scan", "argsort"), _along_an_axis),
    "broadcast": _pointwise,
    "transpose": _with_attrs(lambda node: (0, *_shifted(node.attrs))),
    "slice": _with_attrs(lambda node: ((0, 1), *node.attrs)),
    "pad": _with_attrs(lambda node: ((0, 0, 0), *node.attrs)),
    "concat": _concat,
    "contract": _contract,
    "gather": _gather,
    "scatter": _scatter,
    "custom_gradient": _custom_gradient,
}
_reduction = _with_attrs(lambda node: _shifted(node.attrs))


def rule_for(prim: Prim) -> Rule:
    """Every primitive that has operands has one."""
    if isinstance(prim, prims.Elementwise):
        return _pointwise
    return _reduction if prim.kind is Kind.REDUCE else _RULES[prim.name]
