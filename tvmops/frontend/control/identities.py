"""Follows the tensors that a loop hands from variable to variable, as in `old, new = new, old`.

The graph carries values. That is exact as long as each tensor that the body writes to is in one variable at a time,
and if at the end each tensor from before the loop gets the value that it has come to hold.
"""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...ir.walk import between
from ..tensors.active import this_thread
from ..tracing.variables import Journal, Variable
from . import aliases
from .aliases import Condition
from .flow import Abandoned
from .values import Leaf, leaf_of

_SHARED = "writes to an array that two of its variables may hold"


class Carried(NamedTuple):
    initial: Leaf | None
    head: Leaf  # what the body starts with
    last: Leaf
    is_hidden: bool

    @property
    def original(self) -> Variable | None:
        return self.initial.variable if self.initial else None


class Extra(NamedTuple):
    """A further value for the loop to carry."""

    initial: Node
    source: Node
    output: Node


class _Origin(NamedTuple):
    """Of the tensor that a variable holds at the end of the body."""

    head: int | None  # it is the one that this variable started with
    is_older: bool  # it is not from within the body
    stays: Condition  # when it is the one that its own variable started with, for one that a branch or a loop chose
    is_vague: bool  # it may be others too

    @classmethod
    def of(cls, carried: Carried, heads: Mapping[Variable, int], journal: Journal) -> _Origin:
        last, own = carried.last, carried.head.variable
        if last.variable is None:
            return cls(None, False, False, False)
        others = [(x, when) for x, when in last.variable.living_aliases() if x in heads or x not in journal.made]
        stays = aliases.any_of(when for x, when in others if x is own)
        if last.variable in heads:
            return cls(None if last.is_view else heads[last.variable], False, False, last.is_view)
        is_vague = stays is None or any(x is not own for x, _ in others) or (last.is_view and stays is not False)
        return cls(None, last.variable not in journal.made, stays, is_vague)


class Identities:
    """Make it at the end of the body, while that one's tensors are valid."""

    def __init__(
        self,
        carried: Sequence[Carried],
        journal: Journal,
        written: Container[Variable],
        marks: Mapping[Variable, Node],
        sources: Sequence[Node],
        outputs: Sequence[Node],
    ) -> None:
        self.carried = carried
        heads = {each.head.variable: at for at, each in enumerate(carried) if each.head.variable}
        self._origins = [_Origin.of(each, heads, journal) for each in carried]
        # Two results of one branch may be the same tensor.
        lasts = [each.last.variable for each in carried]
        self._twins = [
            {at for x, _ in last.living_aliases() for at in _places(lasts, x)} if last else set() for last in lasts
        ]
        self._outsiders = [
            [x for x, _ in last.living_aliases() if x not in journal.made] if last else [] for last in lasts
        ]
        changed = (at for variable, at in heads.items() if variable.node is not carried[at].head.node)
        self._moved = {member for at in changed for member in self._cycle(at) or [at]}
        older = (x.last.variable for x, origin in zip(carried, self._origins) if origin.is_older)
        if any(variable in written for variable in (*older, *(each.original for each in carried))):
            raise Abandoned(_SHARED, may_settle=True)
        self._require_unwritten(heads, written)
        if self._moved:
            self._require_apart(marks, {x for node in between(sources, outputs) for x in node.inputs}.union(outputs))
        self.extra: list[Extra] = []
        self._still_original: dict[int, int] = {}  # by variable, the extra that says so
        self._kept: dict[int, int] = {}  # and the one with the original's last value
        for at, each in enumerate(carried):
            if each.original is not None and not self._cycle(at):
                self._follow_original(at)

    def _chain(self, at: int) -> tuple[list[int], int | None]:
        """After `t` steps, variable `at` holds what the one at place `t` started with. Also where the chain goes on."""
        chain = [at]
        while (source := self._origins[chain[-1]].head) is not None and source not in chain:
            chain.append(source)
        return chain, source

    def _cycle(self, at: int) -> list[int]:
        chain, source = self._chain(at)
        return chain if source == at else []

    def _require_unwritten(self, heads: Mapping[Variable, int], written: Container[Variable]) -> None:
        """All that a vague variable may come to hold."""
        for each, origin in zip(self.carried, self._origins):
            if origin.is_vague and (last := each.last.variable) is not None:
                held = last, *(other for other, _ in last.living_aliases())
                if any(x in written or heads.get(x) in self._moved for x in held):
                    raise Abandoned(_SHARED)

    def _require_apart(self, marks: Mapping[Variable, Node], read: Container[Node]) -> None:
        for at in self._moved:
            own, origin, others = self.carried[at], self._origins[at], [*self.carried[:at], *self.carried[at + 1 :]]
            is_handed_on = any(x.last.variable is own.last.variable for x in others) or self._twins[at] - {at}
            if is_handed_on or (
                not self._cycle(at) and (origin.head is not None or origin.is_older or origin.is_vague)
            ):
                raise Abandoned(_SHARED)
            if own.initial and own.initial.form.maker == "array" and own.original is None:
                raise Abandoned("writes to an array that is not traced")
            if own.initial and own.original is not None:
                is_shared = own.initial.is_view or any(x.original is own.original for x in others)
                is_seen = marks[own.original] in read or any(
                    x in marks or x.node in read for x, _ in own.original.living_aliases()
                )
                if is_shared or is_seen:
                    raise Abandoned(_SHARED, may_settle=True)

    def _follow_original(self, at: int) -> None:
        (initial, head, _, _), stays = self.carried[at], self._origins[at].stays
        if initial is None or head.variable is None or not (at in self._moved or isinstance(stays, Node)):
            return
        is_original, self._still_original[at] = prims.placeholder((), dtypes.bool_), len(self.extra)
        then = is_original & stays if isinstance(stays, Node) else prims.constant(False, dtypes.bool_)
        self.extra.append(Extra(prims.constant(True, dtypes.bool_), is_original, then))
        if at in self._moved:
            kept, value, self._kept[at] = prims.placeholder(*head.node.type), head.variable.node, len(self.extra)
            self.extra.append(Extra(initial.node, kept, prims.branch(is_original, lambda: [value], lambda: [kept])[0]))

    def afterwards(self, results: Sequence[Node], extras: Sequence[Node], trips: Node | int, runs: bool) -> list[Any]:
        """The variables' values after the loop."""
        self._trips, self._runs = trips, runs
        self._flags = {
            at: extras[place] for at, place in self._still_original.items() if self._origins[at].stays is not False
        }
        sources = [self._sources(at) for at in range(len(self.carried))]
        for at in self._moved:
            if (original := self.carried[at].original) is not None:
                holders = [(sources[x][original], results[x]) for x in self._cycle(at) if original in sources[x]]
                original.write(extras[self._kept[at]] if at in self._kept else _chosen(holders))
        known = {x.original: x.initial.value for x in self.carried if x.initial and not x.initial.is_view}
        values, linked = [], []
        for each, node, own in zip(self.carried, results, sources):
            if same := [key for key, condition in own.items() if condition is True and key in known]:
                values.append(known[same[0]])
                continue
            values.append(each.head.form.made(node))
            if (leaf := leaf_of(this_thread.trace.flow, values[-1])) and leaf.variable is not None:
                linked.append((leaf.variable, own))
        aliases.link(linked)
        return values

    def _after(self, steps: int, period: int) -> Condition:
        """Whether the loop took `steps`, plus any multiple of a `period`. A period of 0 is none."""
        trips = self._trips
        if isinstance(trips, int):
            return trips == steps or bool(period and trips > steps and (trips - steps) % period == 0)
        if not period:
            return False if self._runs and not steps else prims.equal(trips, steps)
        return (trips >= steps) & prims.equal(prims.floor_mod(trips - steps, period), 0)

    def _sources(self, at: int) -> aliases.Sources:
        found: dict[Hashable, Condition] = {}
        chain, source = self._chain(at)
        start, end = len(chain) if source is None else chain.index(source), chain[-1]
        for steps, place in enumerate(chain):
            if (initial := self.carried[place].initial) is not None and initial.variable is not None:
                condition = self._after(steps, len(chain) - start if steps >= start else 0)
                if place in self._flags:
                    condition = None if steps else self._flags[place]
                _add(found, initial.variable, aliases.both(condition, None if initial.is_view else True))
        last, origin = self.carried[end].last, self._origins[end]
        if source is None and last.variable is not None:
            condition = aliases.both(self._after(len(chain), 1), None if last.is_view else True)
            if origin.is_older:
                _add(found, last.variable, condition)
            else:
                aliases.add_source(found, (id(last.variable), len(chain)), condition)
            # Which step made it is not known, and so nor whether another variable holds it.
            for key in (end, *self._twins[end]) if origin.stays is not False or self._twins[end] else ():
                aliases.add_source(found, ("made for", key), None)
        if any(each.is_vague for each in self._origins) and self.carried[at].head.variable is not None:
            vague = any(self._origins[place].is_vague for place in chain)
            for place, each in enumerate(self.carried):
                aliases.add_source(found, ("held by", place), None if vague or place == at else False)
                if vague and each.original is not None:
                    _add(found, each.original, None)
            for other in self._outsiders[end] if vague else ():
                _add(found, other, None)
        return found


def _places(variables: Sequence[Variable | None], wanted: Variable) -> Iterator[int]:
    return (at for at, each in enumerate(variables) if each is wanted)


def _chosen(holders: Sequence[tuple[Condition, Node]]) -> Node:
    node = holders[0][1]
    for condition, result in holders[1:]:
        assert isinstance(condition, Node)
        node = prims.select(condition, result, node)
    return node


def _add(found: dict[Hashable, Condition], variable: Variable, condition: Condition) -> None:
    aliases.add_source(found, variable, condition)
    for other, also in variable.living_aliases():
        aliases.add_source(found, other, aliases.both(condition, also))
