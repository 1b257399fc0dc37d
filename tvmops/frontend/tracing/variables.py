"""A tensor within a trace, and a record of assignments that can be taken back."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node


class Variable:
    """An assignment gives it another node. After a loop or a branch it may be the same tensor as its `aliases`."""

    __slots__ = ("trace", "_node", "line", "aliases", "__weakref__")

    def __init__(self, trace: Any, node: Node) -> None:
        self.trace, self._node, self.line = trace, node, node.origin.line
        # Each with the condition under which it is, or None where that cannot be said.
        self.aliases: tuple[tuple[weakref.ref[Variable], Node | None], ...] = ()
        trace.unsettled.add(self)

    @property
    def node(self) -> Node:
        return self._node

    @node.setter
    def node(self, node: Node) -> None:
        if self.trace is not None:
            self.trace.unsettled.add(self)
            for journal in self.trace.journals[-1:]:
                journal.note(self)
        self._node = node

    def living_aliases(self) -> Iterator[tuple[Variable, Node | None]]:
        for reference, condition in self.aliases:
            if (other := reference()) is not None and other.trace is not None:
                yield other, condition

    def write(self, node: Node) -> None:
        """The program's own assignment, which reaches the aliases too."""
        self.node = node
        for other, condition in self.living_aliases():
            if condition is None:
                self.trace.assume(prims.constant(False, dtypes.bool_))
            else:
                other.node = prims.select(condition, node, other.node)

    def absence(self) -> str:
        """Why a tensor with this storage has no value outside its trace."""
        return (
            f"this tensor was made while a call was traced, at {self.line}, and has no value outside that call. "
            "Return it from the call, or assign it to a Parameter."
        )


class Journal:
    def __init__(self) -> None:
        self.made: weakref.WeakSet[Variable] = weakref.WeakSet()
        self.before: dict[Variable, Node] = {}  # for each older variable that was assigned to
        self.is_over = False

    def note(self, variable: Variable) -> None:
        if variable not in self.made:
            self.before.setdefault(variable, variable.node)

    def changes(self) -> dict[Variable, Node]:
        return {variable: variable.node for variable, old in self.before.items() if variable.node is not old}

    def take_back(self) -> None:
        self.is_over = True
        for variable, node in self.before.items():
            variable._node = node
        for variable in list(self.made):
            variable.trace.unsettled.discard(variable)
            variable.trace = None
