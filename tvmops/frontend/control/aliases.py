"""Which tensors a loop or a branch may leave in one variable, so that a later write reaches each of them."""

from __future__ import annotations

import functools
import itertools
import weakref
from collections.abc import Hashable, Iterable, Mapping, Sequence

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ..tracing.variables import Variable

Condition = Node | bool | None  # None where it cannot be said
# What a tensor may be, and when: an older Variable, or a key for one that was made on the way.
Sources = Mapping[Hashable, Condition]


def both(first: Condition, second: Condition) -> Condition:
    if first is False or second is False:
        return False
    if first is None or second is None:
        return None
    return second if first is True else first if second is True else prims.and_(first, second)


def either(first: Condition, second: Condition) -> Condition:
    if first is None or second is None:
        return None
    if first is True or second is True:
        return True
    return second if first is False else first if second is False else prims.or_(first, second)


def any_of(conditions: Iterable[Condition]) -> Condition:
    return functools.reduce(either, [False, *conditions])


def add_source(sources: dict[Hashable, Condition], key: Hashable, condition: Condition) -> None:
    if condition is not False:
        sources[key] = either(sources.get(key, False), condition)


def link(tensors: Sequence[tuple[Variable, Sources]]) -> None:
    pairs = [(new, old, x) for new, sources in tensors for old, x in sources.items() if isinstance(old, Variable)]
    for (first, sources), (second, others) in itertools.combinations(tensors, 2):
        shared = (both(condition, others[key]) for key, condition in sources.items() if key in others)
        pairs.append((first, second, any_of(shared)))
    for first, second, condition in pairs:
        if condition is not False and second.trace is not None:
            node = prims.constant(True, dtypes.bool_) if condition is True else condition
            node = node if first.node.type == second.node.type else None
            first.aliases += ((weakref.ref(second), node),)
            second.aliases = (*(pair for pair in second.aliases if pair[0]()), (weakref.ref(first), node))
