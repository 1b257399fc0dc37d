"""What the transformations share."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..ir.graph import Kind, Node, Origin, ancestors, building


@contextmanager
def as_origin(origin: Origin) -> Iterator[None]:
    """Nodes made within belong to `origin`."""
    outer, building.origin = building.origin, origin
    try:
        yield
    finally:
        building.origin = outer


class _Boundary:
    def __init__(self, serial: int, done: Container[Node]) -> None:
        self._serial, self._done = serial, done

    def __contains__(self, node: Any) -> bool:
        return node.serial < self._serial or node in self._done


def between(sources: Collection[Node], results: Iterable[Node], done: Container[Node] = ()) -> list[Node]:
    """The ancestors of `results` that are young enough to depend on `sources`, in order, up to those `done`."""
    if not sources:
        return []
    boundary = _Boundary(min(source.serial for source in sources), done)
    return [node for node in ancestors(results, boundary) if node not in boundary]


class Stretch:
    """The nodes made after `sources` that lead to `results`, as a function of `sources` and of the `outer` nodes."""

    def __init__(self, sources: Sequence[Node], results: Sequence[Node]) -> None:
        self.sources, self._results = sources, results
        self._nodes = [node for node in between(sources, results) if node.prim.kind is not Kind.INPUT]
        read = dict.fromkeys([*results, *(operand for node in self._nodes for operand in node.inputs)])
        own = {*sources, *self._nodes}
        self.outer = [node for node in read if node not in own]

    def repeated(self, sources: Sequence[Node], outer: Sequence[Node]) -> list[Node]:
        """The results for other operands."""
        new = dict(zip((*self.sources, *self.outer), (*sources, *outer), strict=True))
        for node in self._nodes:
            with as_origin(node.origin):
                new[node] = Node(
                    node.prim, tuple(map(new.__getitem__, node.inputs)), node.attrs, node.shape, node.dtype
                )
        return [new[result] for result in self._results]
