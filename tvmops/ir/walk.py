"""Walks the part of a graph that depends on some of its nodes."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from typing import Any

from .graph import Graph, Kind, Node, ancestors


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


def closed_over(sources: Sequence[Node], results: Sequence[Node]) -> Graph:
    """The nodes made after `sources` that lead to `results`. Its inputs are those, then the older nodes it reads."""
    own = set(sources)
    read = list(results)
    for node in between(sources, results):
        if node.prim.kind is not Kind.INPUT and (node.prim.kind is not Kind.RESULT or node.inputs[0] in own):
            own.add(node)
            read += node.inputs
    return Graph((*sources, *(node for node in dict.fromkeys(read) if node not in own)), tuple(results))


def dependents(sources: Collection[Node], nodes: Iterable[Node]) -> set[Node]:
    """`sources`, and those of `nodes` that read them through others among `nodes`, which are in order."""
    found = set(sources)
    for node in nodes:
        if not found.isdisjoint(node.inputs):
            found.add(node)
    return found


def substituted(results: Sequence[Node], replacements: Mapping[Node, Node]) -> list[Node]:
    """`results`, computed from the replacements of some of their ancestors."""
    new = dict(replacements)
    for node in between(replacements, results, done=replacements):
        if not new.keys().isdisjoint(node.inputs):
            new[node] = node.prim.copied(node, new)
    return [new.get(node, node) for node in results]
