"""Decides what to try next for one kernel, and whether a candidate has won."""

from __future__ import annotations

import itertools
import math
import random
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence

from ..compiler.records import Record, Trial
from ..schedules.base import Params
from .worker import CallFailed

# (entrants, rounds, on fresh buffers) -> each entrant's seconds in each round
Race = Callable[[Sequence[Params], int, bool], Sequence[Sequence[float]]]

_HEAT_ROUNDS = 3
_FINALS, _FINAL_ROUNDS = 2, 9
_MARGIN = 0.97  # a smaller gain is not worth the risk that it is noise
_ROUNDS_TO_WIN = 7
_MAX_COMBINATIONS = 1000


def _ratio(seconds: Sequence[float], rival: Sequence[float]) -> float:
    return statistics.median(ours / theirs for ours, theirs in zip(seconds, rival))


def _beats(seconds: Sequence[float], rival: Sequence[float]) -> bool:
    wins = sum(ours < _MARGIN * theirs for ours, theirs in zip(seconds, rival))
    return wins >= _ROUNDS_TO_WIN and min(seconds) < _MARGIN * min(rival)


class Search:
    """All its state is in `record`, so a search that starts from a saved one resumes."""

    def __init__(self, defaults: Params, space: Mapping[str, Sequence[int]], record: Record, race: Race) -> None:
        self.record, self._race, self._defaults = record, race, defaults
        self._default_at_best = math.inf
        self._space = {name: list(dict.fromkeys([defaults[name], *values])) for name, values in space.items()}

    def _candidates(self) -> Iterator[Params]:
        """One step from the best so far, and then the rest of the space in a fixed random order."""
        best, space = {**self._defaults, **self.record.changes}, self._space
        steps = ([{**best, name: value} for value in values if value != best[name]] for name, values in space.items())
        yield from filter(None, itertools.chain(*itertools.zip_longest(*steps)))
        size = math.prod(map(len, space.values()))
        for number in random.Random(0).sample(range(min(size, 1 << 62)), min(size, _MAX_COMBINATIONS)):
            params = {}
            for name, values in space.items():
                number, position = divmod(number, len(values))
                params[name] = values[position]
            yield params

    def next_candidate(self) -> Params | None:
        """As changes to the defaults. None when all have been tried."""
        tried = {frozenset(trial.changes.items()) for trial in self.record.trials}
        for params in self._candidates():
            changes = {name: value for name, value in params.items() if value != self._defaults[name]}
            if changes and frozenset(changes.items()) not in tried:
                return changes
        return None

    def attempt(self, changes: Params) -> None:
        """A short heat, and for a promising candidate, finals against the defaults and the best so far."""
        record = self.record
        try:
            default, seconds = self._race([{}, changes], _HEAT_ROUNDS, False)
            self._default_at_best = min(self._default_at_best, *default)
            trial = Trial(changes, _ratio(seconds, default))
            if _ratio(seconds, default) < _MARGIN * record.tuned_seconds / record.default_seconds:
                record = self._finals(changes) or record
        except CallFailed as failure:
            trial = Trial(changes, None, str(failure)[:300])
        self.record = record._replace(trials=[*record.trials, trial])

    def _finals(self, changes: Params) -> Record | None:
        rivals: list[Params] = [{}, self.record.changes] if self.record.changes else [{}]
        before: list[float] = []
        after: list[float] = []
        for _ in range(_FINALS):
            *others, seconds = self._race([*rivals, changes], _FINAL_ROUNDS, True)
            if not all(_beats(seconds, other) for other in others):
                return None
            before += others[0]
            after += seconds
        # A busy spell favours fewer threads in every round. It must not pick what an idle machine would not.
        if min(after) >= min(self._default_at_best, self.record.default_seconds, *before):
            return None
        default = statistics.median(before)
        return self.record._replace(
            changes=changes, default_seconds=default, tuned_seconds=default * _ratio(after, before)
        )
