"""Loops over several axes that are counted as one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from ..contraction import Span

if TYPE_CHECKING:
    from ...codegen.simd import SimdFrame
    from ...codegen.values import Val


class Interval(NamedTuple):
    """The points of a span from `start` to `stop`."""

    span: Span
    start: Val
    stop: Val


class Run(NamedTuple):
    """A piece of an interval along which only `axis` moves. Adding `shift` to it gives the place in the interval."""

    frame: SimdFrame
    axis: int
    start: Val
    stop: Val
    shift: Val


def at_origin(frame: SimdFrame, axes: tuple[int, ...]) -> SimdFrame:
    return frame.child(dict.fromkeys(axes, frame.b.const(0, "int64")))


@contextmanager
def runs(frame: SimdFrame, interval: Interval) -> Iterator[Run]:
    """Loop over the runs of an interval, in order."""
    b, (span, start, stop) = frame.b, interval
    frame, axis = at_origin(frame, span.run[:-1]), span.axes[-1] if span.axes else -1
    if not span.outer:
        yield Run(frame, axis, start, stop, b.subtract(0, start))
        return
    length = frame.count(span.run)
    number = start // length
    # Counters with carries: a division for each run would cost more than many runs do.
    counters = {outer: b.variable(at) for outer, at in frame.coordinates(span.outer, number).items()}
    with b.loop(number * length, stop, length, name="run") as origin:
        inside = frame.child({outer: counter.get() for outer, counter in counters.items()})
        yield Run(inside, axis, b.maximum(start - origin, 0), b.minimum(stop - origin, length), origin - start)
        carry = b.const(1, "int64")
        for outer in reversed(span.outer):
            stepped = counters[outer].get() + carry
            wraps = stepped.equals(frame.extent(outer))
            counters[outer].set(b.select(wraps, 0, stepped))
            carry = b.select(wraps, 1, 0)


@contextmanager
def points(frame: SimdFrame, interval: Interval) -> Iterator[tuple[SimdFrame, Val]]:
    """Loop over the points of an interval: a frame for each, and its place in the interval."""
    with runs(frame, interval) as run, frame.b.loop(run.start, run.stop) as at:
        yield run.frame.child({run.axis: at}), at + run.shift
