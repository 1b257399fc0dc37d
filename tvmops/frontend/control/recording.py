"""Records a loop's body once.

The first pass finds out what the body changes. Each further one has placeholders for all that has been seen to change,
until a pass changes nothing else and gives each placeholder a value of its own form.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Generator
from types import FrameType
from typing import Any, NamedTuple

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node, as_origin
from ..tracing import numbers
from ..tracing.numbers import Number
from ..tracing.variables import Journal
from .flow import Abandoned, Flow, Pass
from .identities import Carried, Identities
from .state import Slot, State, locals_of
from .values import Form, Layout, Leaf, is_void, leaf_of

_MOST_PASSES = 8


class _Kept(NamedTuple):
    """A slot that the body changes."""

    layout: Layout
    initial: list[Leaf] | None  # None if it has no value before the loop
    forms: list[Form]


class LoopRecording:
    def __init__(
        self, flow: Flow, site: Any, frame: FrameType, first: int, count: Any, goes: Any, item: Callable[[Any], Any]
    ) -> None:
        self._flow, self._site, self._frame, self._first, self._item = flow, site, frame, first, item
        self._origin = flow.trace.new_origin("loop")
        self._steps = count - first if first and count is not prims.ENDLESS else count
        self._goes = goes
        self._slots: dict[Slot, _Kept] = {}
        # Loops within each other would otherwise take twice the passes for each level.
        self._guessed = [variable for variable in flow.last_written.get(site, ()) if variable.trace is not None]
        self._tensors = dict.fromkeys(self._guessed)
        self.ops = 0

    def passes(self, is_worth_it: Callable[[int], bool]) -> Generator[Pass, None, bool]:
        """Says whether the loop has been recorded."""
        flow, trace = self._flow, self._flow.trace
        self._state = state = State(flow, self._frame, self._site.variables)
        for _ in range(_MOST_PASSES):
            ops = trace.op_count
            try:
                with flow.speculation(self._site, is_loop=True) as journal:
                    yield (run := Pass(self._begin(), is_speculative=True))
                    self.ops = trace.op_count - ops
                    if run.error is not None:
                        raise run.error
                    with as_origin(self._origin):
                        body = self._end(journal)
            finally:
                state.restore()
            if not is_worth_it(self.ops + len(self._tensors) + self._has_tensors()):
                return False
            if body is not None:
                with as_origin(self._origin):
                    self._finish(*body)
                return True
            self._take_in()
        raise Abandoned("never gives its variables the same types twice")

    def _has_tensors(self) -> bool:
        return any(leaf.form.maker != "number" for layout in self._left.values() for leaf in layout.leaves())

    def _begin(self) -> Any:
        """Gives the variables their placeholders, and the loop its item."""
        with as_origin(self._origin):
            self._counter = prims.placeholder((), dtypes.int64)
            self._sources = {variable: prims.placeholder(*variable.node.type) for variable in self._tensors}
            self._heads = {slot: [self._head(form) for form in kept.forms] for slot, kept in self._slots.items()}
            self._marks = {x.variable: prims.alias(x.variable.node) for x in self._initial_leaves() if x.variable}
        for variable, node in (*self._marks.items(), *self._sources.items()):
            variable.node = node
        self._given = {
            slot: kept.layout.filled(iter([leaf.value for leaf in self._heads[slot]]).__next__)
            for slot, kept in self._slots.items()
            if kept.initial is not None and slot != self._site.flag
        }
        self._state.assign(self._given | ({self._site.flag: True} if self._site.flag else {}))
        most = min(numbers.bounds_of(self._steps)[1], numbers.LIMIT // 2)
        counter: Any = Number(self._counter, (0, max(most - 1, 0)))
        return self._item(counter + self._first if self._first else counter)

    def _head(self, form: Form) -> Leaf:
        leaf = leaf_of(self._flow, form.made(prims.placeholder(form.shape, form.dtype)))
        assert leaf is not None
        return leaf

    def _initial_leaves(self) -> list[Leaf]:
        return [leaf for kept in self._slots.values() for leaf in kept.initial or ()]

    def _end(self, journal: Journal) -> tuple[list[Node], list[Node], list[Node], Identities] | None:
        """The body's initial values, placeholders and outputs, unless another pass is needed."""
        flow, name = self._flow, self._site.flag
        go = locals_of(self._frame, [name])[name] if name else True
        changes = {slot: self._state.initial(slot) for slot in self._slots} | self._state.changes()
        if name is not None and go is True and self._goes is True:
            changes.pop(name, None)
        gone = [slot for slot, value in changes.items() if is_void(value)]
        if any(not is_void(self._state.initial(slot)) for slot in gone):
            raise Abandoned(f"deletes {gone[0]}")
        self._left = {slot: Layout.of(flow, value) for slot, value in changes.items() if slot not in gone}
        given = {**self._marks, **self._sources}
        written = {x: node for x, node in journal.changes().items() if node is not given.get(x)}
        is_new = any(x not in self._tensors for x in written) or self._left.keys() != self._slots.keys()
        wrongly_guessed, self._guessed = [x for x in self._guessed if x not in written], []
        self._tensors = {x: None for x in (*self._tensors, *written) if x not in wrongly_guessed}
        flow.last_written[self._site], is_new = list(self._tensors), is_new or bool(wrongly_guessed)
        if is_new or any(self._joined(kept, self._left[slot]) != kept.forms for slot, kept in self._slots.items()):
            return None
        if any(self._state.holds(each) for layout in self._left.values() for each in layout.containers()):
            raise Abandoned("carries a list or a dict that others hold")
        carried = [
            Carried(initial, head, last, str(slot).startswith("."))
            for slot, kept in self._slots.items()
            for initial, head, last in itertools.zip_longest(
                kept.initial or (), self._heads[slot], self._left[slot].leaves()
            )
        ]
        initial = [_blank(x.head.form) if x.initial is None else x.initial.node_as(x.head.form) for x in carried]
        sources = [*(each.head.node for each in carried), *self._sources.values()]
        outputs = [*(each.last.node_as(each.head.form) for each in carried), *(x.node for x in self._sources)]
        initial += [journal.before[variable] for variable in self._sources]
        outputs.insert(0, numbers.node_of(go, bool))
        identities = Identities(carried, journal, self._tensors, self._marks, [self._counter, *sources], outputs)
        return initial, sources, outputs, identities

    def _joined(self, kept: _Kept, left: Layout) -> list[Form]:
        kept.layout.require_like(left)
        return [form.joined(leaf.form, may_widen=True) for form, leaf in zip(kept.forms, left.leaves())]

    def _take_in(self) -> None:
        for slot, left in self._left.items():
            if slot not in self._slots:
                before = self._state.initial(slot)
                layout = left if is_void(before) else Layout.of(self._flow, before)
                leaves = list(layout.leaves())
                for leaf in leaves:  # the write may have been through this variable
                    self._tensors.pop(leaf.variable, None)  # type: ignore[arg-type]
                self._slots[slot] = _Kept(layout, None if layout is left else leaves, [x.form for x in leaves])
            self._slots[slot] = self._slots[slot]._replace(forms=self._joined(self._slots[slot], left))

    def _finish(self, initial: list[Node], sources: list[Node], outputs: list[Node], identities: Identities) -> None:
        flow = self._flow
        count = numbers.node_of(self._steps, int)
        count = count if self._goes is True else prims.select(self._goes.node, count, 0)
        extra = identities.extra
        inputs = (
            [*initial, *(each.initial for each in extra)],
            [self._counter, *sources, *(each.source for each in extra)],
        )
        trips, *results = prims.loop.around(count, *inputs, [*outputs, *(each.output for each in extra)])
        if not flow.holds([trips, *results]):
            raise Abandoned("fails")
        known = prims.loop.known_trips(trips.inputs[0])
        if known == prims.ENDLESS:  # no result of it can be read, and the call still must not return
            flow.trace.assume(trips > 0)
        runs = self._goes is True and numbers.bounds_of(self._steps)[0] > 0
        ends = len(identities.carried)
        for at, each in enumerate(identities.carried):
            is_made_within = each.initial is None or each.initial.form.shape != each.head.form.shape
            if is_made_within and not runs and not each.is_hidden:
                results[at] = numbers.assumed(results[at], trips > 0)
        flow.accept(zip(self._sources, results[ends:]))
        values = iter(identities.afterwards(results, results[len(initial) :], trips if known is None else known, runs))
        self._state.assign({slot: kept.layout.filled(values.__next__) for slot, kept in self._slots.items()})


def _blank(form: Form) -> Node:
    return prims.constant(0, form.dtype, form.shape)
