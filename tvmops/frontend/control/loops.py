"""Drives a `for` or a `while`: Python runs a short one, and the rest are recorded once if they can be."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Generator, Iterator
from types import FrameType
from typing import Any

from ... import prims
from ...ir.sizes import chosen, type_of
from ..tracing import numbers
from ..tracing.numbers import Number
from .flow import Abandoned, Flow, Pass
from .recording import LoopRecording
from .sequences import Items, items_of
from .state import locals_of

_SHORT = 8  # steps, also of short loops within each other; these are unrolled, so that they fuse
_SHORT_WITHOUT_OPS = 200  # for a loop that only does Python's arithmetic
_SETTLING_STEPS = 2


def _flag(frame: FrameType, name: str | None) -> Any:
    return True if name is None else locals_of(frame, [name])[name]


def for_loop(flow: Flow | None, site: Any, frame: FrameType, iterable: Any) -> Iterator[Pass]:
    if flow is not None:
        iterable = flow.account.iterated(iterable)
        items = items_of(iterable) if site.owns_iterator or type(iterable) is not Items else None
        if items is not None:
            return _Driver(flow, site, frame, items).passes()
    return _in_python(flow, site, frame, iter(iterable), f"goes over a {type(iterable).__name__}")


def while_loop(flow: Flow | None, site: Any, frame: FrameType) -> Iterator[Pass]:
    if flow is None:
        return _in_python(None, site, frame, itertools.repeat(None), "")
    return _Driver(flow, site, frame, None).passes()


def _in_python(flow: Flow | None, site: Any, frame: FrameType, items: Iterator[Any], reason: str) -> Iterator[Pass]:
    with flow.python_loop(reason) if flow is not None else contextlib.nullcontext():
        while _flag(frame, site.flag):
            try:
                step = Pass(next(items))
            except StopIteration:
                return
            if flow is not None:
                flow.on_step()
            yield step


class _Driver:
    """Without `items`, for a `while`."""

    def __init__(self, flow: Flow, site: Any, frame: FrameType, items: Items | None) -> None:
        self._flow, self._site, self._frame, self._items = flow, site, frame, items
        self._count = prims.ENDLESS if items is None else items.count
        self._done = 0

    def _item(self, number: Any) -> Any:
        return None if self._items is None else self._items.at(number)

    def _goes_on(self) -> Any:
        return (type(self._count) is Number or self._done < self._count) and _flag(self._frame, self._site.flag)

    def _step(self) -> Pass:
        self._flow.on_step()
        self._done += 1
        return Pass(self._item(self._done - 1))

    def passes(self) -> Iterator[Pass]:
        yield from self._while_short()
        for attempt in itertools.count():
            if (goes := self._goes_on()) is False:
                return
            if self._flow.trace.flow is not self._flow:
                yield from self._rest_in_python("", 0)
                return
            if self._flow.given_up[self._site] > _SETTLING_STEPS and not self._flow.open_sites:
                yield from self._rest_in_python(self._flow.reasons[self._site], 0)
                return
            recording = LoopRecording(self._flow, self._site, self._frame, self._done, self._count, goes, self._item)
            try:
                if (yield from recording.passes(self._is_worth_recording)):
                    return
                reason = ""
            except Abandoned as failure:
                if failure.may_settle and type(self._count) is Number and self._count.hint:
                    self._count = self._count.value()
                if failure.may_settle and attempt < _SETTLING_STEPS and goes is True and type_of(self._count) is int:
                    yield self._step()
                    continue
                reason = self._flow.reasons[self._site] = failure.reason
                self._flow.given_up[self._site] += 1
            yield from self._rest_in_python(reason, recording.ops)
            return

    def _while_short(self) -> Generator[Pass]:
        flow, count = self._flow, self._count
        outer, ops = flow.unrolled, flow.trace.op_count
        if self._items is not None and not (
            type_of(count) is int and (count < 2 or (count * outer <= _SHORT and not self._site.has_loops))
        ):
            return
        count = chosen(count)
        flow.unrolled *= max(min(count, _SHORT), 1)
        try:
            while self._goes_on() is True:
                has_ops = flow.trace.op_count != ops or flow.open_loops
                if self._items is None and self._done >= (
                    _SHORT // outer * (not flow.open_loops) if has_ops else _SHORT_WITHOUT_OPS
                ):
                    return
                yield self._step()
        finally:
            flow.unrolled = outer

    def _is_worth_recording(self, ops: int) -> bool:
        is_brief = type_of(self._count) is int and self._count <= _SHORT_WITHOUT_OPS and self._goes_on() is True
        return bool(ops or self._flow.open_loops or not is_brief)

    def _rest_in_python(self, reason: str, ops: int) -> Generator[Pass]:
        flow, count = self._flow, self._count
        if type(count) is Number and count.hint is None and flow.open_sites and not flow.trace.is_constant(count.node):
            flow.abandon(reason)
        numbers_left = itertools.count(self._done) if self._items is None else range(self._done, numbers.plain(count))
        with flow.python_loop(reason):
            if type(numbers_left) is range and self._site.flag is None:
                flow.foresee(len(numbers_left), ops)
            if type(self._goes_on()) is Number and flow.open_sites:
                flow.abandon(reason)
            yield from _in_python(flow, self._site, self._frame, map(self._item, numbers_left), reason)
