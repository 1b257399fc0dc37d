"""Patterns of nodes. A name that occurs twice in a pattern stands for one node."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node, Prim, Shape

Names = dict[str, Node]
_COMMUTATIVE = (prims.add, prims.mul, prims.maximum, prims.minimum)


class Pattern:
    heads: Set[Prim] | None = None  # what a node that fits can be beneath its reshapes and casts; None for anything

    def matches(self, node: Node, names: Names) -> Iterator[Names]:
        """`names`, extended in each way in which the pattern fits `node`."""
        raise NotImplementedError

    def may_occur(self, present: Set[Prim]) -> bool:
        """Whether a graph of these primitives is worth searching."""
        return True


def _named(name: str, node: Node, names: Names) -> Iterator[Names]:
    if not name or names.get(name) is node:
        yield names
    elif name not in names:
        yield {**names, name: node}


def _beneath(node: Node) -> Node:
    """The node that has the same numbers in the same order, if in another shape or float dtype."""
    while node.prim is prims.reshape or (
        node.prim is prims.cast and node.dtype.is_float and node.inputs[0].dtype.is_float
    ):
        (node,) = node.inputs
    return node


class Anything(Pattern):
    def __init__(self, name: str = "") -> None:
        self._name = name

    def matches(self, node: Node, names: Names) -> Iterator[Names]:
        return _named(self._name, node, names)


class Op(Pattern):
    """A primitive on operands, as the node stands."""

    def __init__(self, prim: Prim, *operands: Pattern, name: str = "") -> None:
        self.prim, self._operands, self._name = prim, operands, name
        self.heads = None if prim in (prims.reshape, prims.cast) else {prim}

    def matches(self, node: Node, names: Names) -> Iterator[Names]:
        if node.prim is self.prim and len(node.inputs) == len(self._operands):
            for operands in (node.inputs, node.inputs[::-1]) if self.prim in _COMMUTATIVE else (node.inputs,):
                for pattern, operand in zip(self._operands, operands):  # most nodes fail here, cheaply
                    if pattern.heads is not None and _beneath(operand).prim not in pattern.heads:
                        break
                else:
                    for found in _all_match(self._operands, operands, names):
                        yield from _named(self._name, node, found)

    def may_occur(self, present: Set[Prim]) -> bool:
        return self.prim in present and all(operand.may_occur(present) for operand in self._operands)


def _all_match(patterns: Sequence[Pattern], nodes: Sequence[Node], names: Names) -> Iterator[Names]:
    if not patterns:
        yield names
    else:
        for found in patterns[0].matches(nodes[0], names):
            yield from _all_match(patterns[1:], nodes[1:], found)


class OneOf(Pattern):
    """The choices are tried in order."""

    def __init__(self, *choices: Pattern) -> None:
        self._choices = choices
        heads = [choice.heads for choice in choices if choice.heads is not None]
        self.heads = set[Prim]().union(*heads) if len(heads) == len(choices) else None

    def matches(self, node: Node, names: Names) -> Iterator[Names]:
        return (found for choice in self._choices for found in choice.matches(node, names))

    def may_occur(self, present: Set[Prim]) -> bool:
        return any(choice.may_occur(present) for choice in self._choices)


class Number(Pattern):
    """A float constant in any shape, with a given value if there is one."""

    heads = frozenset([prims.constant, prims.broadcast])

    def __init__(self, value: float | None = None, name: str = "") -> None:
        self._value, self._name = value, name

    def matches(self, node: Node, names: Names) -> Iterator[Names]:
        while (node := _beneath(node)).prim is prims.broadcast:
            (node,) = node.inputs
        if node.prim is prims.constant and node.dtype.is_float and self._value in (None, value_of(node)):
            yield from _named(self._name, node, names)


def value_of(constant: Node) -> float:
    return dtypes.float_from_word(constant.attrs[0], constant.dtype)


class _Around(Pattern):
    def __init__(self, inner: Pattern) -> None:
        self._inner, self.heads = inner, inner.heads

    def may_occur(self, present: Set[Prim]) -> bool:
        return self._inner.may_occur(present)


class Provided(_Around):
    """`inner`, where `test` holds for the nodes that are named so far."""

    def __init__(self, inner: Pattern, test: Callable[[Names], bool]) -> None:
        super().__init__(inner)
        self._test = test

    def matches(self, node: Node, names: Names) -> Iterator[Names]:
        return filter(self._test, self._inner.matches(node, names))


class Reshaped(_Around):
    """`inner` behind any reshapes, and any casts from float to float. The name is for the node in front of those."""

    def __init__(self, inner: Pattern, name: str = "") -> None:
        super().__init__(inner)
        self._name = name

    def matches(self, node: Node, names: Names) -> Iterator[Names]:
        for found in self._inner.matches(_beneath(node), names):
            yield from _named(self._name, node, found)


class Rounded(_Around):
    """`inner` in its own shape, behind any casts from float to float."""

    def matches(self, node: Node, names: Names) -> Iterator[Names]:
        last = _beneath(node)
        for layer in _layers(node, last) if self.heads is None else [last]:
            if layer.shape == node.shape:
                yield from self._inner.matches(layer, names)


def _layers(node: Node, last: Node) -> Iterator[Node]:
    yield node
    while node is not last:
        (node,) = node.inputs
        yield node


class PerRow(_Around):
    """A value for each row of a reduction, which `inner` names, shaped so that it broadcasts along those rows."""

    def __init__(self, inner: Pattern, reduction: str) -> None:
        super().__init__(inner)
        self._reduction, self.heads = reduction, inner.heads and {prims.broadcast, *inner.heads}

    def matches(self, node: Node, names: Names) -> Iterator[Names]:
        while node.prim is prims.broadcast:
            (node,) = node.inputs
        for found in self._inner.matches(_beneath(node), names):
            if _trailing(node.shape) == _trailing(found[self._reduction].shape):
                yield found


def _trailing(shape: Shape) -> Shape:
    """Leading axes of size 1 make no difference to broadcasting."""
    return _trailing(shape[1:]) if shape[:1] == (1,) else shape


def in_any_shape(prim: Prim, *operands: Pattern, name: str = "") -> Pattern:
    return Reshaped(Op(prim, *operands, name=name))
