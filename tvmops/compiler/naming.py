"""Says which of the user's ops a kernel stands for, and in the shapes that the user knows."""

from __future__ import annotations

import enum
import math
import operator
from collections.abc import Iterable, Sequence

from .._errors import CallingLine, SourceLine
from ..ir.graph import Kind, Node, Origin, Shape
from ..ir.sizes import is_same
from .partition import Group


class _Work(enum.IntEnum):
    """What a node does, from the least to the most."""

    VIEW = enum.auto()
    COPY = enum.auto()  # a view that is stored, or pieces that are joined
    PADDING = enum.auto()
    POINTWISE = enum.auto()
    REDUCTION = enum.auto()  # or a scatter, a scan or a sort
    PRODUCT = enum.auto()


_BY_PRIM = {"pad": _Work.PADDING, "piecewise": _Work.COPY, "copy": _Work.COPY}
_BY_KIND = {Kind.VIEW: _Work.VIEW, Kind.MAP: _Work.POINTWISE, Kind.CONTRACT: _Work.PRODUCT, Kind.NESTED: _Work.PRODUCT}
_HELPERS = {_Work.COPY: "copy for", _Work.PADDING: "padding for", _Work.POINTWISE: "part of"}


def nodes_of(group: Group | None) -> list[Node]:
    """All that a group computes, in the program's order. A copy has no group."""
    nodes = {node for stage in (group.stages if group else ()) for node in stage.nodes}
    return sorted(nodes, key=operator.attrgetter("serial"))


def nodes_within(group: Group | None) -> list[Node]:
    """The same, with the body of a nested contraction before it."""
    bodies = ((node.attrs[0].nodes if node.prim.kind is Kind.NESTED else (), node) for node in nodes_of(group))
    return [each for body, node in bodies for each in (*body, node)]


def _shares(group: Group | None) -> dict[Origin, _Work]:
    """The most that the group does of each op."""
    stored = {stage.node for stage in group.stages} if group else ()
    shares: dict[Origin, _Work] = {}
    for node in nodes_within(group):
        work = _BY_PRIM.get(node.prim.name) or _BY_KIND.get(node.prim.kind, _Work.REDUCTION)
        shares[node.origin] = max(work, shares.get(node.origin, work), _Work.COPY if node in stored else work)
    return shares


class Naming:
    """An op may be spread over several kernels of a program. Those that only serve its main work are named so."""

    def __init__(self, groups: Iterable[Group | None]) -> None:
        self._most: dict[Origin, _Work] = {}
        for group in groups:
            for origin, work in _shares(group).items():
                self._most[origin] = max(work, self._most.get(origin, work))

    def of(self, group: Group | None) -> tuple[tuple[str, ...], Origin | None]:
        """The names of its ops, and the op that it mostly works for: of equals, the last."""
        shares = _shares(group)
        names = tuple([name for origin, work in shares.items() if (name := self._name(origin, work))])
        return names or ("Assign",), max(reversed(shares), key=shares.__getitem__, default=None)

    def _name(self, origin: Origin, work: _Work) -> str:
        most = self._most[origin]
        if work is most or most < _Work.POINTWISE:
            return origin.op
        if work is _Work.VIEW:
            return ""  # it only reads that op's result
        is_helper = work < _Work.POINTWISE or (work is _Work.POINTWISE and most is _Work.PRODUCT)
        return f"{_HELPERS[work]} {origin.op}" if is_helper else origin.op


def own_line(origin: Origin) -> SourceLine | None:
    """None if the op is all that the program called, and so has the line of each call."""
    return None if isinstance(origin.line, CallingLine) or not origin.line.number else origin.line


def users_shape(node: Node) -> Shape:
    """That of the op's result which it holds, in whatever order. A temporary loses the axes that the op added."""
    results: Sequence[Shape] = node.origin.results
    if not results or node.shape in set(results):
        return node.shape
    own = (*node.shape[:1], *(size for size in node.shape[1:] if not is_same(size, 1)))
    return next((shape for shape in results if is_same(math.prod(shape), node.size)), own)
