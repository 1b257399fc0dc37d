"""Follows the tensors that a loop hands from variable to variable, as in `old, new = new, old`.

The graph carries values. That is exact as long as each tensor that the body writes to is in one variable at a time,
and if at the end each tensor from before the loop gets the value that it has come to hold.
"""

from __future__ import annotations

from collections.abc import Container, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from ... import prims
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
        self._comes_from = [None if each.last.is_view else heads.get(each.last.variable) for each in carried]  # type: ignore[arg-type]
        self._is_older = [each.last.variable is not None and each.last.variable not in journal.made for each in carried]
        # Those that an inner loop or branch, or a view, may have made of anything.
        self._is_vague = [
            x.last.variable is not None
            and (
                x.last.is_view
                and x.last.variable in heads
                or any(other in heads or other not in journal.made for other, _ in x.last.variable.living_aliases())
            )
            for x in carried
        ]
        self._moved = {at for variable, at in heads.items() if variable.node is not carried[at].head.node}
        self._moved = {member for at in self._moved for member in self._cycle(at) or [at]}
        for at, each in enumerate(carried):
            older = [
                each.initial.variable if each.initial else None,
                each.last.variable if self._is_older[at] else None,
            ]
            if any(variable in written for variable in older):
                raise Abandoned(_SHARED, may_settle=True)
        if self._moved:
            self._require_apart(marks, sources, outputs)
        # For a tensor that is written and then dropped: the initial value, placeholder and output that keep it.
        self._dropped = [at for at in sorted(self._moved) if not self._cycle(at) and self._original(at)]
        self.extra = [self._keeping(carried[at], sources[0]) for at in self._dropped]

    def _original(self, at: int) -> Variable | None:
        initial = self.carried[at].initial
        return initial.variable if initial else None

    def _cycle(self, at: int) -> list[int]:
        """After `t` steps, variable `at` holds what the variable at place `t` of this list started with."""
        chain = [at]
        while (source := self._comes_from[chain[-1]]) is not None and source not in chain:
            chain.append(source)
        return chain if source == at else []

    def _require_apart(self, marks: Mapping[Variable, Node], sources: Sequence[Node], outputs: Sequence[Node]) -> None:
        read = {operand for node in between(sources, outputs) for operand in node.inputs}.union(outputs)
        for at in self._moved:
            own, original, is_cyclic = self.carried[at], self._original(at), bool(self._cycle(at))
            others = [(place, each) for place, each in enumerate(self.carried) if place != at]
            is_handed_on = any(x.last.variable is own.last.variable for _, x in others)
            is_handed_on |= not is_cyclic and (
                self._comes_from[at] is not None or self._is_older[at] or self._is_vague[at]
            )
            if is_handed_on or (is_cyclic and any(self._is_vague)):
                raise Abandoned(_SHARED)
            if own.initial and own.initial.form.maker == "array" and original is None:
                raise Abandoned("writes to an array that is not traced")
            if own.initial and original is not None:
                is_shared = own.initial.is_view or any(self._original(place) is original for place, _ in others)
                is_shared |= marks[original] in read or any(
                    x in marks or x.node in read for x, _ in original.living_aliases()
                )
                if is_shared:
                    raise Abandoned(_SHARED, may_settle=True)

    def _keeping(self, carried: Carried, counter: Node) -> tuple[Node, Node, Node]:
        assert carried.initial is not None and carried.head.variable is not None
        kept, value = prims.placeholder(*carried.head.node.type), carried.head.variable.node
        return carried.initial.node, kept, prims.branch(prims.equal(counter, 0), lambda: [value], lambda: [kept])[0]

    def afterwards(self, results: Sequence[Node], first_extra: int, trips: Node | int, runs: bool) -> list[Any]:
        """The variables' values after the loop."""
        self._trips, self._runs = trips, runs
        sources = [self._sources(at) for at in range(len(self.carried))]
        updates = {self._original(at): node for at, node in zip(self._dropped, results[first_extra:])}
        for at in self._moved.difference(self._dropped):
            if (original := self._original(at)) is not None:
                updates[original] = self._final(original, self._cycle(at), sources, results)
        for original, node in updates.items():
            assert original is not None
            original.write(node)
        known = {x.initial.variable: x.initial.value for x in self.carried if x.initial and not x.initial.is_view}
        values, linked = [], []
        for each, node, own in zip(self.carried, results, sources):
            if same := [key for key, condition in own.items() if condition is True and key in known]:
                values.append(known[same[0]])  # type: ignore[index]
                continue
            values.append(each.head.form.made(node))
            if (leaf := leaf_of(this_thread.trace.flow, values[-1])) and leaf.variable is not None:
                linked.append((leaf.variable, own))
        aliases.link(linked)
        return values

    def _final(
        self, original: Variable, cycle: Sequence[int], sources: Sequence[aliases.Sources], results: Sequence[Node]
    ) -> Node:
        holders = [(sources[at][original], results[at]) for at in cycle if original in sources[at]]
        node = holders[0][1]
        for condition, result in holders[1:]:
            assert isinstance(condition, Node)
            node = prims.select(condition, result, node)
        return node

    def _after(self, steps: int, period: int | None) -> Condition:
        """Whether the loop took `steps`, plus any multiple of a `period`. A period of 0 is none."""
        trips = self._trips
        if isinstance(trips, int):
            return trips == steps or bool(period and trips > steps and (trips - steps) % period == 0)
        if not period:
            return False if self._runs and not steps else prims.equal(trips, steps)
        return (trips >= steps) & prims.equal(prims.floor_mod(trips - steps, period), 0)

    def _sources(self, at: int) -> aliases.Sources:
        found: dict[Hashable, Condition] = {}
        chain = [at]
        while (source := self._comes_from[chain[-1]]) is not None and source not in chain:
            chain.append(source)
        start = len(chain) if source is None else chain.index(source)
        for steps, place in enumerate(chain):
            if (initial := self.carried[place].initial) is not None and initial.variable is not None:
                condition = self._after(steps, len(chain) - start if steps >= start else 0)
                self._add(found, initial.variable, aliases.both(condition, None if initial.is_view else True))
        last = self.carried[chain[-1]].last
        if source is None and last.variable is not None:
            condition = aliases.both(self._after(len(chain), 1), None if last.is_view else True)
            if self._is_older[chain[-1]]:
                self._add(found, last.variable, condition)
            else:
                aliases.add_source(found, (id(last.variable), len(chain)), condition)
            for place in range(len(self.carried)) if self._is_vague[chain[-1]] else ():
                if (original := self._original(place)) and self.carried[place].head.form == last.form:
                    self._add(found, original, None)
        return found

    def _add(self, found: dict[Hashable, Condition], variable: Variable, condition: Condition) -> None:
        aliases.add_source(found, variable, condition)
        for other, also in variable.living_aliases():
            aliases.add_source(found, other, aliases.both(condition, also))
