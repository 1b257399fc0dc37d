"""A constant's memory, which can go once a packed copy holds the same numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from .. import prims
from ..ir.graph import Graph, Kind, Node
from ..runtime.storage import Storage

_REARRANGING = (prims.reshape, prims.transpose, prims.pad, prims.copy, prims.concat)


class Weight(Storage):
    """Whoever asks for its address, as plans and NumPy do, makes it a plain storage again."""

    __slots__ = ()  # its class can then change; `block` has the function that gives the memory

    def __init__(self, storage: Storage) -> None:
        self.block, self.release = (0, lambda: storage), id

    def loaded(self) -> Storage:
        """Memory with its values, which the caller keeps alive."""
        return self.block[1]()

    def restore_by(self, restore: Callable[[], Storage]) -> None:
        self.block = 0, restore

    def __getattr__(self, name: str) -> int:
        if name != "address":
            raise AttributeError(name)
        storage = self.loaded()
        self.address, self.block = storage.address, (storage.address, lambda: storage)
        self.__class__ = Storage  # type: ignore[assignment]
        return storage.address


def loaded(storage: Storage) -> Storage:
    return storage.loaded() if isinstance(storage, Weight) else storage


def recoverable_from(packed: Node) -> Iterator[tuple[Node, Graph]]:
    """Each input whose elements `packed` only rearranges, and the graph that gets it back."""
    stored = prims.placeholder(*packed.type)
    pending = [(packed, stored)]
    while pending:
        node, value = pending.pop()
        if node.prim.kind is Kind.INPUT:
            yield node, Graph((stored,), (value,))
        elif node.prim in _REARRANGING:
            # The transpose of a rearrangement is its inverse.
            rules = prims.piecewise if node.prim is prims.concat else node.prim
            undone = rules.gradients(node, value, [True] * len(node.inputs))
            pending += ((operand, each) for operand, each in zip(node.inputs, undone) if each is not None)
