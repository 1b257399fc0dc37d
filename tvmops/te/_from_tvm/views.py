"""Reads whose indices are weighted sums of loops, as views. Those need no range check and no scatter."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ... import prims
from ...ir.graph import Node
from ...ir.index import Index, flatten
from ...prims import Window
from .grid import Grid, Weights


class Slide(NamedTuple):
    """Windows along the axis `number`, whose taps go along the axis `tap`."""

    tap: int
    number: int
    window: Window


class View(NamedTuple):
    """`base` with `slides` applied, and then the axes `backwards` reversed."""

    base: Node
    slides: Sequence[Slide]
    backwards: Collection[int]

    @property
    def node(self) -> Node:
        return flipped(slid(self.base, self.slides), self.backwards)


def flipped(x: Node, axes: Collection[int]) -> Node:
    return prims.strided_slice(x, [range(size)[:: -1 if axis in axes else 1] for axis, size in enumerate(x.shape)])


def _argsort(keys: Sequence[int]) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__)


def slid(x: Node, slides: Sequence[Slide]) -> Node:
    """`x` has size 1 along each axis of taps."""
    if not slides:
        return x
    pairs = [axis for slide in slides for axis in (slide.tap, slide.number)]
    others = [axis for axis in range(x.ndim) if axis not in pairs]
    rows = prims.reshape(prims.transpose(x, others + pairs), [x.shape[axis] for axis in others + pairs[1::2]])
    return prims.transpose(prims.windows(rows, [slide.window for slide in slides]), _argsort(others + pairs))


class _Run(NamedTuple):
    """Neighbouring axes of a tensor, taken as one."""

    size: int
    bounds: tuple[int, int]
    weights: Weights


def _runs(x: Node, place: Sequence[Index], grid: Grid) -> list[_Run] | None:
    """The shortest runs that are read at weighted sums and share no loop. Reshapes and diagonals span axes."""
    runs, start = [], 0
    for end in range(1, x.ndim + 1):
        index, rest = flatten(place[start:end], x.shape[start:end]), flatten(place[end:], x.shape[end:])
        weights, later = grid.weights_of(index), grid.weights_of(rest)
        if weights is not None and later is not None and weights.keys().isdisjoint(later):
            runs.append(_Run(math.prod(x.shape[start:end]), grid.bounds_of(index.offset, weights), weights))
            start = end
    return runs if start == x.ndim else None


def view_of(x: Node, place: Sequence[Index], grid: Grid) -> View | None:
    """The elements of `x` at `place`, with zeros for those outside it."""
    runs = _runs(x, place, grid)
    if runs is None:
        return None
    bounds = [run.bounds for run in runs]
    widths = [(max(-low, 0), max(high + 1 - run.size, 0), 0) for run, (low, high) in zip(runs, bounds)]
    x = prims.pad(prims.reshape(x, [run.size for run in runs]), widths)
    x = prims.strided_slice(x, [range(max(low, 0), max(low, 0) + high - low + 1) for low, high in bounds])
    x, axes = _separated(x, [{loop: abs(weight) for loop, weight in run.weights.items()} for run in runs], grid)

    slides, loops, steps = [], [], []
    for weights in axes:
        # Of two loops along one axis, the taps are the one that is reduced, or else the shorter.
        *taps, loop = sorted(weights, key=lambda loop: (loop not in grid.reduced, grid.shape[loop]))
        slides += [Slide(tap, loop, Window(grid.shape[tap], weights[loop], weights[tap])) for tap in taps]
        loops.append(loop)
        steps.append(1 if taps else weights[loop])
    x = prims.strided_slice(x, [range(0, size, step) for size, step in zip(x.shape, steps)])
    sizes = dict(zip(loops, x.shape))
    base = prims.reshape(prims.transpose(x, _argsort(loops)), [sizes.get(loop, 1) for loop in range(len(grid.shape))])
    return View(base, slides, [loop for run in runs for loop, weight in run.weights.items() if weight < 0])


def _separated(x: Node, axes: list[Weights], grid: Grid) -> tuple[Node, list[Weights]]:
    """Splits the axes of `x` until each has one loop, or two that form windows."""
    x, axes = prims.reshape(x, [size for size, loops in zip(x.shape, axes) if loops]), [*filter(None, axes)]
    for axis, weights in enumerate(axes):  # which grows as it is walked
        outer = max(weights, key=weights.__getitem__)
        inner = {loop: weight for loop, weight in weights.items() if loop != outer}
        span = 1 + sum((grid.shape[loop] - 1) * weight for loop, weight in inner.items())
        before, after = x.shape[:axis], x.shape[axis + 1 :]
        if inner and span == weights[outer]:
            x = prims.reshape(x, (*before, grid.shape[outer], span, *after))
        elif len(inner) > 1:
            rows = prims.reshape(x, (*before, x.shape[axis], 1, *after))
            x = slid(rows, [Slide(axis + 1, axis, Window(span, weights[outer]))])
        else:
            continue
        axes[axis : axis + 1] = {outer: 1}, inner
    return x, axes
