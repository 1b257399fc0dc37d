"""Packs a plan's temporaries into one workspace, reusing the room of those that are dead."""

from __future__ import annotations

import bisect
import itertools
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ..ir.sizes import Size, greatest, hint, is_same

_ALIGNMENT = 256


class Temporary(NamedTuple):
    key: Hashable
    nbytes: int
    first_step: int
    last_step: int


_ByStep = defaultdict[int, list[Temporary]]


def pack(temporaries: Sequence[Temporary]) -> tuple[dict[Hashable, int], int]:
    """Each temporary's offset, and the size of the workspace."""
    born: _ByStep = defaultdict(list)
    dead: _ByStep = defaultdict(list)
    for temporary in temporaries:
        temporary = temporary._replace(nbytes=-(-temporary.nbytes // _ALIGNMENT) * _ALIGNMENT)
        born[temporary.first_step].append(temporary)
        dead[temporary.last_step].append(temporary)
    if any(type(each.nbytes) is Size for each in temporaries):
        return _in_slots(born, dead)
    arena, offsets = _Arena(), {}
    for step in sorted(born.keys() | dead.keys()):
        for temporary in sorted(born[step], key=lambda temporary: -temporary.nbytes):
            offsets[temporary.key] = arena.take(temporary.nbytes)
        for temporary in dead[step]:
            arena.give(offsets[temporary.key], temporary.nbytes)
    return offsets, arena.size


def _in_slots(born: _ByStep, dead: _ByStep) -> tuple[dict[Hashable, int], int]:
    """Which gaps would be next to each other depends on the sizes, so each temporary has a whole slot to itself."""
    sizes, free, slots = list[int](), set[int](), dict[Hashable, int]()

    def waste(slot: int, nbytes: int) -> tuple[bool, bool, int]:
        spare = hint(sizes[slot]) - hint(nbytes)
        return not is_same(sizes[slot], nbytes), spare < 0, abs(spare)

    for step in sorted(born.keys() | dead.keys()):
        for key, nbytes, _, _ in sorted(born[step], key=lambda temporary: -hint(temporary.nbytes)):
            slot = slots[key] = min(free, key=lambda slot: waste(slot, nbytes), default=len(sizes))
            sizes[slot : slot + 1] = [greatest(sizes[slot], nbytes) if free else nbytes]
            free.discard(slot)
        free.update(slots[temporary.key] for temporary in dead[step])
    starts = list(itertools.accumulate(sizes, initial=0))
    return {key: starts[slot] for key, slot in slots.items()}, starts[-1]


class _Arena:
    def __init__(self) -> None:
        self.size = 0
        self._gaps: list[tuple[int, int]] = []  # (start, end), sorted and never touching

    def take(self, nbytes: int) -> int:
        """The tightest gap that fits, or else room at the end."""
        fitting = [gap for gap in self._gaps if gap[1] - gap[0] >= nbytes]
        if not fitting:
            start = self._gaps.pop()[0] if self._gaps and self._gaps[-1][1] == self.size else self.size
            self.size = start + nbytes
            return start
        start, end = gap = min(fitting, key=lambda gap: gap[1] - gap[0])
        at = self._gaps.index(gap)
        self._gaps[at : at + 1] = [(start + nbytes, end)] if end - start > nbytes else []
        return start

    def give(self, start: int, nbytes: int) -> None:
        end, at = start + nbytes, bisect.bisect(self._gaps, (start, 0))
        if at < len(self._gaps) and self._gaps[at][0] == end:
            end = self._gaps.pop(at)[1]
        if at and self._gaps[at - 1][1] == start:
            at -= 1
            start = self._gaps.pop(at)[0]
        self._gaps.insert(at, (start, end))
