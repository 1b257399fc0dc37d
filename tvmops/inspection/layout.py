"""Places the boxes of an acyclic graph in rows, after Sugiyama: rank, order by barycentre, then straighten."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Point = tuple[float, float]
Edge = tuple[int, int]
_SWEEPS = 6
_LANE_GAP = 7.0


class Placement(NamedTuple):
    """A route has a pair of points for each vertical run: out of its source, past each row, and into its target."""

    width: float
    height: float
    corners: list[Point]
    routes: dict[Edge, list[Point]]


@dataclass(eq=False)
class _Slot:
    """A box, or with no width, the lane in which all edges from one box pass a row."""

    row: int
    width: float = 0
    x: float = 0  # of its middle
    above: list[_Slot] = field(default_factory=list)
    below: list[_Slot] = field(default_factory=list)


def laid_out(sizes: Sequence[Point], edges: Collection[Edge], gap: Point, per_row: int) -> Placement:
    """Every edge leads to a box with a higher number."""
    boxes = [_Slot(row, width) for row, (width, _) in zip(_ranks(len(sizes), edges, per_row), sizes)]
    lanes: dict[tuple[int, int], _Slot] = {}
    paths = {}
    for source, target in edges:
        passed = range(boxes[source].row + 1, boxes[target].row)
        paths[source, target] = path = [boxes[source], *(lanes.setdefault((source, at), _Slot(at)) for at in passed)]
        path.append(boxes[target])
        for upper, lower in itertools.pairwise(path):
            if lower not in upper.below:
                upper.below.append(lower)
                lower.above.append(upper)
    slots = [*boxes, *lanes.values()]
    rows: list[list[_Slot]] = [[] for _ in range(max((box.row + 1 for box in boxes), default=0))]
    for slot in slots:
        rows[slot.row].append(slot)
    _arrange(rows, gap[0])
    left = min((slot.x - slot.width / 2 for slot in slots), default=0)
    for slot in slots:
        slot.x -= left
    heights = [0.0] * len(rows)
    for box, (_, height) in zip(boxes, sizes):
        heights[box.row] = max(heights[box.row], height)
    tops = list(itertools.accumulate((height + gap[1] for height in heights), initial=0.0))
    routes = {}
    for (source, target), (first, *between, last) in paths.items():
        route = [(first.x, tops[first.row] + height) for height in (sizes[source][1], heights[first.row])]
        route += [(lane.x, tops[lane.row] + down) for lane in between for down in (0, heights[lane.row])]
        arrivals = sorted(last.above, key=lambda slot: slot.x)
        share = (arrivals.index([first, *between][-1]) + 1) / (len(arrivals) + 1)
        routes[source, target] = route + [(last.x + (share - 0.5) * last.width, tops[last.row])] * 2
    width = max((slot.x + slot.width / 2 for slot in slots), default=0)
    return Placement(
        width, max(tops[-1] - gap[1], 0), [(box.x - box.width / 2, tops[box.row]) for box in boxes], routes
    )


def _ranks(count: int, edges: Collection[Edge], per_row: int) -> list[int]:
    """Each box goes to the first row with room below its sources. One without any then sinks towards its readers."""
    sources: list[list[int]] = [[] for _ in range(count)]
    targets: list[list[int]] = [[] for _ in range(count)]
    for source, target in edges:
        sources[target].append(source)
        targets[source].append(target)
    ranks, taken = [0] * count, Counter[int]()
    sinking = {box for box in range(count) if targets[box] and not sources[box]}
    for box in range(count):
        if box not in sinking:
            first = max((ranks[source] + 1 for source in sources[box]), default=0)
            ranks[box] = next(row for row in itertools.count(first) if taken[row] < per_row)
            taken[ranks[box]] += 1
    for box in sorted(sinking):
        last = min(ranks[target] for target in targets[box]) - 1
        ranks[box] = next(row for row in itertools.count(last, -1) if taken[row] < per_row)
        taken[ranks[box]] += 1
    used = {row: number for number, row in enumerate(sorted(set(ranks)))}
    return [used[row] for row in ranks]


def _arrange(rows: list[list[_Slot]], gap: float) -> None:
    for row in rows:
        _place(row, [0.0] * len(row), gap)
    for sweep in range(2 * _SWEEPS + 1):
        for row in rows[::-1] if sweep % 2 else rows:
            wanted = {}
            for slot in row:
                anchors = (slot.below or slot.above) if sweep % 2 else (slot.above or slot.below)
                wanted[slot] = sum(anchor.x for anchor in anchors) / len(anchors) if anchors else slot.x
            row.sort(key=wanted.__getitem__)
            _place(row, [wanted[slot] for slot in row], gap)


def _place(row: Sequence[_Slot], wanted: Sequence[float], gap: float) -> None:
    """As near to `wanted` as the slots' widths allow: neighbours that would overlap move as one block."""
    steps = ((a.width + b.width) / 2 + (gap if a.width or b.width else _LANE_GAP) for a, b in itertools.pairwise(row))
    offsets = list(itertools.accumulate(steps, initial=0.0))
    blocks: list[tuple[float, int]] = []  # the sum of the members' wishes, and their number
    for x, offset in zip(wanted, offsets):
        total, count = x - offset, 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / count:
            earlier_total, earlier_count = blocks.pop()
            total, count = total + earlier_total, count + earlier_count
        blocks.append((total, count))
    starts = (total / count for total, count in blocks for _ in range(count))
    for slot, start, offset in zip(row, starts, offsets):
        slot.x = start + offset
