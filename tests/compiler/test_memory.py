"""The planner of the workspace, on random lives."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from tvmops.compiler.memory import Temporary, pack

ALIGNMENT = 256
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def temporaries(sizes):
    lives = st.lists(st.tuples(sizes, st.integers(0, 12), st.integers(0, 4)), min_size=1, max_size=25)
    return lives.map(lambda all: [Temporary(key, size, at, at + span) for key, (size, at, span) in enumerate(all)])


def room(temporary):
    return -(-temporary.nbytes // ALIGNMENT) * ALIGNMENT


def most_at_once(lives):
    return max(sum(room(each) for each in lives if each.first_step <= step <= each.last_step) for step in range(17))


@seeded
@given(temporaries(st.integers(1, 5000) | st.sampled_from([256, 512, 1024])))
def test_live_temporaries_are_aligned_and_apart_within_a_bounded_workspace(lives):
    offsets, size = pack(lives)
    assert all(offsets[each.key] % ALIGNMENT == 0 and 0 <= offsets[each.key] <= size - each.nbytes for each in lives)
    for one, other in itertools.combinations(lives, 2):
        if one.first_step <= other.last_step and other.first_step <= one.last_step:
            low, high = sorted((one, other), key=lambda each: offsets[each.key])
            assert offsets[low.key] + low.nbytes <= offsets[high.key]
    # It grows only when no gap fits, and there is at most one gap below each temporary that is alive.
    alive = max(sum(each.first_step <= step <= each.last_step for each in lives) for step in range(17))
    assert size <= min(sum(map(room, lives)), most_at_once(lives) + (alive - 1) * max(map(room, lives)))


@seeded
@given(st.integers(1, 5000).flatmap(lambda size: temporaries(st.just(size))))
def test_temporaries_of_one_size_waste_nothing(lives):
    assert pack(lives)[1] == most_at_once(lives)


def test_neighbouring_gaps_serve_a_larger_temporary():
    small = [Temporary(key, 1024, 0, last) for key, last in enumerate((0, 1, 0, 5))]
    assert pack([*small, Temporary("large", 3072, 2, 3)])[1] == 4096
