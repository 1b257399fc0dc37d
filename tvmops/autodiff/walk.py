"""What the transformations share."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from ..ir.graph import Node, Origin, ancestors, building


@contextmanager
def as_origin(origin: Origin) -> Iterator[None]:
    """Nodes made within belong to `origin`."""
    outer, building.origin = building.origin, origin
    try:
        yield
    finally:
        building.origin = outer


class _OlderThan:
    def __init__(self, serial: int) -> None:
        self._serial = serial

    def __contains__(self, node: object) -> bool:
        return isinstance(node, Node) and node.serial < self._serial


def between(sources: Collection[Node], results: Iterable[Node]) -> list[Node]:
    """The ancestors of `results` that are young enough to depend on `sources`, in order."""
    if not sources:
        return []
    older = _OlderThan(min(source.serial for source in sources))
    return [node for node in ancestors(results, older) if node not in older]
