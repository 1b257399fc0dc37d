"""Patterns of nodes. A name that occurs twice in a pattern stands for one node."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from typing import Protocol

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node, Prim

Names = dict[str, Node]
_COMMUTATIVE = (prims.add, prims.mul)


class Pattern(Protocol):
    def matches(self, node: Node, names: Names) -> Iterator[Names]:
        """`names`, extended in each way in which the pattern fits `node`."""

    def may_occur(self, present: Set[Prim]) -> bool:
        """Whether a graph of these primitives is worth searching."""


def _named(name: str, node: Node, names: Names) -> Iterator[Names]:
    if not name or names.get(name) is node:
        yield names
    elif name not in names:
        yield {**names, name: node}


class Anything:
    def __init__(self, name: str = "") -> None:
        self._name = name

    def matches(self, node: Node, names: Names) -> Iterator[Names]:
        return _named(self._name, node, names)

    def may_occur(self, present: Set[Prim]) -> bool:
        return True


class Op:
    """A primitive on operands. Reshapes that undo each other, as those of `keepdims` do, are passed over."""

    def __init__(self, prim: Prim, *operands: Pattern, name: str = "") -> None:
        self.prim, self._operands, self._name = prim, operands, name

    def matches(self, node: Node, names: Names) -> Iterator[Names]:
        inner = node
        while inner.prim is prims.reshape and self.prim is not prims.reshape:
            (inner,) = inner.inputs
        if inner.prim is self.prim and inner.shape == node.shape:
            for operands in (inner.inputs, inner.inputs[::-1]) if self.prim in _COMMUTATIVE else (inner.inputs,):
                for found in _all_match(self._operands, operands, names):
                    yield from _named(self._name, inner, found)

    def may_occur(self, present: Set[Prim]) -> bool:
        return self.prim in present and all(operand.may_occur(present) for operand in self._operands)


class OneOf:
    def __init__(self, *choices: Pattern) -> None:
        self._choices = choices

    def matches(self, node: Node, names: Names) -> Iterator[Names]:
        return (found for choice in self._choices for found in choice.matches(node, names))

    def may_occur(self, present: Set[Prim]) -> bool:
        return any(choice.may_occur(present) for choice in self._choices)


class Number:
    """A float constant, with a given value if there is one."""

    def __init__(self, value: float | None = None, name: str = "") -> None:
        self._value, self._name = value, name

    def matches(self, node: Node, names: Names) -> Iterator[Names]:
        if node.prim is prims.constant and node.dtype.is_float and self._value in (None, value_of(node)):
            yield from _named(self._name, node, names)

    def may_occur(self, present: Set[Prim]) -> bool:
        return prims.constant in present


def _all_match(patterns: Sequence[Pattern], nodes: Sequence[Node], names: Names) -> Iterator[Names]:
    if not patterns:
        yield names
    elif len(patterns) == len(nodes):
        for found in patterns[0].matches(nodes[0], names):
            yield from _all_match(patterns[1:], nodes[1:], found)


def perhaps(prim: Prim, operand: Pattern) -> Pattern:
    """`operand`, with or without a primitive of one operand around it."""
    return OneOf(operand, Op(prim, operand))


def value_of(constant: Node) -> float:
    return dtypes.float_from_word(constant.attrs[0], constant.dtype)
