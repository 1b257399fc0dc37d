"""A constant's memory, which can go once a packed copy holds the same numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from .. import prims
from ..ir import dtypes
from ..ir.graph import Graph, Kind, Node
from ..runtime.storage import Storage
from .passes.quantised import rounded_from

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
    for node, value in _undone(packed, stored):
        if node.prim.kind is Kind.INPUT:
            yield node, Graph((stored,), (value,))


def rounded_into(packed: Node, readers: Mapping[Node, int]) -> Iterator[tuple[Node, Graph, list[Node]]]:
    """Each input that only `packed` reads, in a lower precision; a graph that gives it as rounded; and its operands.

    Rounding that again changes nothing.
    """
    stored = prims.placeholder(*packed.type)
    for narrow, value in _undone(packed, stored):
        if narrow.prim is prims.cast and narrow.dtype is dtypes.bfloat16 and readers[narrow.inputs[0]] == 1:
            wide, operands = narrow.inputs[0], {packed: stored}
        elif narrow.dtype is dtypes.int8 and (found := rounded_from(narrow)) and readers[found[0]] == 2:
            wide, scale = found  # its readers find the scale and the codes
            operands = {packed: stored, scale: prims.placeholder(*scale.type)}
            value = prims.cast(value, scale.dtype) * operands[scale]
        else:
            continue
        if wide.prim is prims.cast and wide.inputs[0].dtype.is_float and readers[wide.inputs[0]] == 1:
            (wide,) = wide.inputs
        for node, whole in _undone(wide, prims.cast(value, wide.dtype), lambda node: readers[node] == 1):
            if node.prim.kind is Kind.INPUT:
                yield node, Graph(tuple(operands.values()), (whole,)), list(operands)


def _undone(node: Node, value: Node, may_go: Callable[[Node], bool] = lambda _: True) -> Iterator[tuple[Node, Node]]:
    """The tensors that `node` rearranges, each with its elements taken from `value`."""
    pending = [(node, value)]
    while pending:
        node, value = pending.pop()
        if node.prim in _REARRANGING:
            # The transpose of a rearrangement is its inverse.
            rules = prims.piecewise if node.prim is prims.concat else node.prim
            undone = zip(node.inputs, rules.gradients(node, value, [True] * len(node.inputs)))
            pending += ((x, each) for x, each in undone if each is not None and may_go(x))
        else:
            yield node, value
