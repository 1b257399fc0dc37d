"""The search, on a model of a machine: nothing here reads a clock."""

import random

import pytest

from tvmops.compiler.records import Record
from tvmops.tuning.search import Search
from tvmops.tuning.worker import CallFailed

DEFAULTS = {"tile": 4, "unroll": 1}
SPACE = {"tile": (1, 2, 4, 8, 16), "unroll": (1, 2, 4)}


def search_on(seconds, record=None):
    def race(entrants, rounds, afresh):
        return [[seconds(**{**DEFAULTS, **changes}) for _ in range(rounds)] for changes in entrants]

    return Search(DEFAULTS, SPACE, record or Record("machine", "schedule", "kernel", {}, 1.0, 1.0), race)


def finish(search, limit=100):
    for _ in range(limit):
        if changes := search.next_candidate():
            search.attempt(changes)
    return search.record


def bowl(tile, unroll):
    return 1 / min(tile, 8) * 4 * {1: 1, 2: 0.8, 4: 0.9}[unroll] * (1.2 if tile == 16 else 1)


def test_the_best_is_found_and_everything_is_tried_once():
    record = finish(search_on(bowl))
    assert record.changes == {"tile": 8, "unroll": 2}
    assert record.tuned_seconds / record.default_seconds == pytest.approx(0.4)
    assert len(record.trials) == len({frozenset(trial.changes.items()) for trial in record.trials}) == 14


def test_a_gain_that_needs_two_changes_at_once_is_found():
    record = finish(search_on(lambda tile, unroll: 0.5 if (tile, unroll) == (16, 4) else 1.0))
    assert record.changes == {"tile": 16, "unroll": 4}


def test_a_resumed_search_ends_as_an_unbroken_one_does():
    assert finish(search_on(bowl, finish(search_on(bowl), limit=4))) == finish(search_on(bowl))


@pytest.mark.parametrize("noise", [0.05, 0.3, 1.0])
def test_noise_does_not_crown_a_slower_candidate(noise):
    generator = random.Random(0)

    def seconds(**params):
        return (1.0 if params == DEFAULTS else 1.03) * (1 + noise * generator.expovariate(1))

    assert not any(finish(search_on(seconds)).changes for _ in range(10))


def test_a_busy_spell_does_not_crown_what_only_wins_on_a_busy_machine():
    busy = [False]
    search = search_on(lambda **params: (3.0 if busy[0] else 0.8) if params == DEFAULTS else 0.9)
    finish(search, limit=1)
    busy[0] = True
    assert finish(search).changes == {}


def test_a_failure_costs_one_trial():
    def seconds(tile, unroll):
        if tile == 8:
            raise CallFailed("it crashed")
        return bowl(tile, unroll)

    record = finish(search_on(seconds))
    assert record.changes == {"tile": 16, "unroll": 2}
    assert [trial.problem for trial in record.trials if trial.ratio is None] == ["it crashed"] * 3
