"""Drives an `if` on a traced value: it runs both arms, and joins what they leave."""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from types import FrameType
from typing import Any, NamedTuple

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node, as_origin
from ...ir.sizes import term_of, type_of
from ..tracing import numbers
from ..tracing.numbers import Number
from ..tracing.variables import Variable
from . import aliases
from .flow import Abandoned, Flow, Pass
from .state import Slot, State, Variables
from .values import Layout, Leaf, as_flag, is_void, leaf_of

_VALUE = ".value"  # the slot of an expression's result


def _undecided(flow: Flow, test: Any) -> Number | None:
    """Outside a speculation, what follows from constants alone is computed at once."""
    flag = as_flag(test)
    is_known = type(flag) is not Number or (not flow.open_sites and flow.trace.is_constant(flag.node))
    return None if is_known else flag


def statement(flow: Flow, site: Any, frame: FrameType, test: Any) -> Iterator[Pass]:
    if (flag := _undecided(flow, test)) is not None:
        try:
            if site.raises is None:
                branch = _Branch(flow, site, State(flow, frame, site.variables), flag)
                for side in (True, False):
                    yield from branch.arm(side)
                branch.finish(site.is_guard)
                return
            if not flow.trace.open_maps and (flow.open_sites or flow.account.can_undo()):
                with numbers.arithmetic():
                    flow.trace.assume(~flag.node if site.raises else flag.node)
                test = not site.raises
        except Abandoned as failure:
            _pass_on(flow, failure, flag)
    yield Pass(test)


def _pass_on(flow: Flow, failure: Abandoned, flag: Number) -> None:
    """Within another speculation the test cannot be read either, and this is the better reason."""
    if flow.open_sites and flag.hint is None and not flow.trace.is_constant(flag.node):
        flow.abandon(failure.reason, failure.may_settle)


def expression(flow: Flow, site: object, test: Any, arms: Sequence[Callable[[], Any]]) -> Any:
    if (flag := _undecided(flow, test)) is not None:
        try:
            branch = _Branch(flow, site, State(flow, None, Variables((), (), ()), arms), flag)
            for side, arm in zip((True, False), arms):
                for each in branch.arm(side):
                    with each:
                        branch.results[side] = arm()
            return _with_hint(branch.finish(is_guard=False), flag, branch.results)
        except Abandoned as failure:
            _pass_on(flow, failure, flag)
    return arms[not test]()


def _with_hint(result: Any, flag: Number, arms: dict[bool, Any]) -> Any:
    """So a test such as `a > 0 and b > 0` keeps its value in this call."""
    operands = flag, arms[True], arms[False]
    if type(result) is not Number or result.hint or any(numbers.kind_of(each) is not bool for each in operands):
        return result
    return numbers.derived(lambda test, first, second: first if test else second, operands, lambda: result)


class _Arm(NamedTuple):
    slots: dict[Slot, Layout | None]  # None for one that it leaves unbound
    tensors: dict[Variable, Node]
    sources: dict[Variable, aliases.Sources]


class _Branch:
    def __init__(self, flow: Flow, site: object, state: State, flag: Number) -> None:
        self._flow, self._site, self._state, self._flag = flow, site, state, flag
        self._origin, self._start = flow.trace.new_origin("if"), prims.placeholder((), dtypes.bool_)
        self._arms: list[_Arm] = []
        self.results: dict[bool, Any] = {}

    def arm(self, side: bool) -> Generator[Pass]:
        flow = self._flow
        try:
            with flow.speculation(self._site, is_loop=False) as journal:
                yield (run := Pass(side, is_speculative=True))
                if run.error is not None:
                    raise run.error
                changes = self._state.changes() | ({_VALUE: self.results[side]} if self.results else {})
                slots = {slot: None if is_void(x) else Layout.of(flow, x) for slot, x in changes.items()}
                found = (leaf.variable for each in slots.values() if each for leaf in each.leaves() if leaf.variable)
                made = {
                    x: {(side, id(x)): True, **dict.fromkeys(dict(x.living_aliases()))}
                    for x in found
                    if x in journal.made
                }
                self._arms.append(_Arm(slots, journal.changes(), made))  # type: ignore[arg-type]
        finally:
            self._state.restore()

    def _left_by(self, arm: _Arm, slot: Slot) -> Layout | None:
        if slot in arm.slots:
            return arm.slots[slot]
        value = self._state.initial(slot)
        if is_void(value):
            return None
        with self._flow.trace.journal():
            for variable, node in arm.tensors.items():
                variable.node = node
            return Layout.of(self._flow, value)

    def finish(self, is_guard: bool) -> Any:
        flow, (first, second) = self._flow, self._arms
        layouts, pairs = dict[Slot, Layout](), list[tuple[Leaf, Leaf]]()
        with as_origin(self._origin):
            for slot in {**first.slots, **second.slots}:
                one, other = (self._left_by(arm, slot) for arm in self._arms)
                if (one is None or other is None) and not (is_guard or str(slot).startswith(".")):
                    raise Abandoned(f"assigns {slot} in only one arm")
                if (known := one or other) is not None:
                    layouts[slot], one, other = known, one or self._blank(known), other or self._blank(known)
                    one.require_like(other)
                    if any(map(self._state.holds, (*one.containers(), *other.containers()))):
                        raise Abandoned("chooses between lists or dicts")
                    pairs += zip(one.leaves(), other.leaves())
            values = iter(self._joined(pairs))
        filled = {slot: layout.filled(values.__next__) for slot, layout in layouts.items()}
        result = filled.pop(_VALUE, None)
        self._state.assign(filled)
        flow.has_compiled = True
        return result

    def _blank(self, like: Layout) -> Layout:
        """For a variable that nothing reads after this arm."""
        if like.container is not None:
            return Layout(like.container, [*map(self._blank, like.parts)])
        if not isinstance(leaf := like.parts, Leaf):
            return like
        return Layout(None, Leaf(object(), leaf.form, prims.constant(0, leaf.form.dtype, leaf.form.shape)))

    def _is_kept(self, one: Leaf, other: Leaf) -> bool:
        is_atom = type_of(one.value) is type_of(other.value) in (bool, int, float)
        return one.value is other.value or (is_atom and repr(term_of(one.value)) == repr(term_of(other.value)))

    def _joined(self, pairs: Sequence[tuple[Leaf, Leaf]]) -> list[Any]:
        flow, (first, second) = self._flow, self._arms
        is_in_loop = flow.open_loops > 0 or flow.unrolled > 1
        differing = [pair for pair in pairs if not self._is_kept(*pair)]
        forms = [
            one.form.joined(other.form, is_in_loop and one.form.shape == other.form.shape) for one, other in differing
        ]
        variables = [*{**first.tensors, **second.tensors}]
        outputs = [
            [
                *(pair[side].node_as(form) for pair, form in zip(differing, forms)),
                *(arm.tensors.get(x, x.node) for x in variables),
            ]
            for side, arm in enumerate(self._arms)
        ]
        results = prims.branch.around(self._flag.node, self._start, *outputs) if outputs[0] else []
        if not flow.holds(results):
            raise Abandoned("fails")
        flow.accept(zip(variables, results[len(forms) :]))
        made = [form.made(node) for form, node in zip(forms, results)]
        linked = []
        for value, pair in zip(made, differing):
            if type(value) is Number and all(numbers.kind_of(leaf.value) in (int, bool) for leaf in pair):
                lows, highs = zip(*(numbers.bounds_of(leaf.value) for leaf in pair))
                value.bounds = min(lows), max(highs)
            elif (leaf := leaf_of(flow, value)) and leaf.variable is not None:
                linked.append((leaf.variable, self._sources(pair)))
        aliases.link(linked)
        remaining = iter(made)
        return [pair[0].value if self._is_kept(*pair) else next(remaining) for pair in pairs]

    def _sources(self, pair: tuple[Leaf, Leaf]) -> aliases.Sources:
        found: dict[Hashable, aliases.Condition] = {}
        for leaf, arm, taken in zip(pair, self._arms, (self._flag.node, ~self._flag.node)):
            if (variable := leaf.variable) is not None:
                own = arm.sources.get(variable) or {variable: True, **dict(variable.living_aliases())}
                for key, condition in own.items():
                    aliases.add_source(found, key, None if leaf.is_view else aliases.both(taken, condition))
        return found
