"""Tensor expressions without TVM: what the reader writes and the translator reads."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from ...ir.dtypes import DType

Item = TypeVar("Item")
Result = TypeVar("Result")


class Term:
    """A scalar expression. Within one compute, equal terms are one object.

    | `op` | Is | `value` |
    |---|---|---|
    | constant | a number | the number |
    | variable | an axis, or an operand of a reducer | its name |
    | read | the element of a tensor at `args` | the tensor's number in the `Program` |
    | cast, reinterpret | its argument as `dtype` | |
    | any other | a function in `scalars.FUNCTIONS` | |
    """

    __slots__ = ("op", "dtype", "args", "value", "variables", "reads_tensors")

    def __init__(self, op: str, dtype: DType, args: Sequence[Term] = (), value: Any = None) -> None:
        self.op, self.dtype, self.args, self.value = op, dtype, tuple(args), value
        own = [self] if op == "variable" else []
        self.variables: frozenset[Term] = frozenset(own).union(*(arg.variables for arg in args))
        self.reads_tensors: bool = op == "read" or any(arg.reads_tensors for arg in args)


Box = dict[Term, range]  # the values that each axis takes


class Reducer(NamedTuple):
    """`results` combine the tuple `left`, which is the total so far, with the next tuple, `right`."""

    left: Sequence[Term]
    right: Sequence[Term]
    results: Sequence[Term]
    identity: Sequence[Term]


class Reduction(NamedTuple):
    reducer: Reducer
    extents: dict[Term, Term]  # each axis counts from 0, and its extent may depend on other axes
    condition: Term | None
    start: Sequence[Term]


class Compute(NamedTuple):
    """One tensor for each of `elements`, which are reduced together if there is a `reduction`."""

    name: str
    box: Box
    elements: Sequence[Term]
    reduction: Reduction | None


class Program(NamedTuple):
    """Tensors are numbered in order: the inputs, then those of each compute."""

    computes: Sequence[Compute]
    results: Sequence[int]


@contextmanager
def naming(tensor: str) -> Iterator[None]:
    """Say which tensor an error within the block is about."""
    try:
        yield
    except (TypeError, ValueError, IndexError) as error:
        raise type(error)(f"the tensor {tensor!r} {error}") from None


def fold(
    root: Item,
    parts_of: Callable[[Item], Iterable[Item]],
    combine: Callable[[Item, list[Any]], Result],
    done: dict[Any, Result],
    key: Callable[[Item], Hashable] = lambda item: item,
) -> Result:
    """Combine each item's parts, bottom up and once each. It does not recurse: a table is one very deep select."""
    pending: list[tuple[Item, list[Item] | None]] = [(root, None)]
    while pending:
        item, parts = pending.pop()
        if parts is not None:
            done[key(item)] = combine(item, [done[key(part)] for part in parts])
        elif key(item) not in done:
            parts = list(parts_of(item))
            pending += [(item, parts), *((part, None) for part in reversed(parts))]
    return done[key(root)]


def subterms(roots: Iterable[Term], parts_of: Callable[[Term], Iterable[Term]] = lambda term: term.args) -> list[Term]:
    """Every term within `roots`, each after its parts."""
    seen: dict[Term, None] = {}
    for root in roots:
        fold(root, parts_of, lambda *_: None, seen)
    return list(seen)
