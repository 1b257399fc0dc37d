"""Index arithmetic against plain integers, at every point of its axes."""

import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tvmops.ir.index import Axis, Index, flatten, regrouped, unflatten

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
AXES = Axis("a", 24), Axis("b", 7), Axis("c", 4)
POINTS = dict(zip(AXES, np.indices([axis.extent for axis in AXES])))


def values(index, points=POINTS):
    """By the definition of a digit."""
    total = np.full_like(points[AXES[0]], index.offset)
    for (base, unit, size), weight in index.terms:
        total += (values(base, points) if isinstance(base, Index) else points[base]) // unit % size * weight
    return total


def both(function, *pairs):
    """Each pair is an Index, and the integers that it stands for."""
    return tuple(function(*sides) for sides in zip(*pairs))


def grown(pairs):
    numbers, divisors = st.integers(-12, 12), st.sampled_from([1, 2, 3, 4, 5, 6, 8, 12, 24, 30])
    return st.one_of(
        st.builds(lambda x, y: both(lambda x, y: x + y, x, y), pairs, pairs),
        st.builds(lambda x, y, n: both(lambda x, y: x * n - y, x, y), pairs, pairs, numbers),
        st.builds(lambda x, m, n: both(lambda x: n - m * x, x), pairs, numbers, numbers),
        st.builds(lambda x, n: both(lambda x: x // n, x), pairs, divisors),
        st.builds(lambda x, n: both(lambda x: x % n, x), pairs, divisors),
    )


counters = st.sampled_from([(Index.over(axis, axis.extent), POINTS[axis]) for axis in AXES])
indices = st.recursive(counters, grown, max_leaves=6)
shapes = st.lists(st.integers(1, 6), min_size=1, max_size=4)


@seeded
@given(indices)
def test_an_index_has_the_values_of_its_arithmetic_within_its_bounds(pair):
    index, expected = pair
    np.testing.assert_array_equal(values(index), expected)
    assert index.bounds[0] <= expected.min() and expected.max() <= index.bounds[1]


@seeded
@given(indices, indices)
def test_substitution(outer, inner):
    (index, _), (value, numbers) = outer, both(lambda x: x % AXES[0].extent, inner)
    expected = values(index, {**POINTS, AXES[0]: numbers})
    np.testing.assert_array_equal(values(index.substitute(AXES[0], value)), expected)


@seeded
@given(indices, shapes)
def test_coordinates_are_those_of_row_major_order(pair, shape):
    position, numbers = both(lambda x: x % math.prod(shape), pair)
    coordinates = unflatten(position, shape)
    np.testing.assert_array_equal([values(each) for each in coordinates], np.unravel_index(numbers, shape))
    np.testing.assert_array_equal(values(flatten(coordinates, shape)), numbers)


@seeded
@given(st.data(), shapes)
def test_reshapes_and_transposes_that_undo_each_other_leave_no_division(data, shape):
    """Fusion relies on this: it compares indices by their form."""
    whole = Index.over(Axis("flat", math.prod(shape)), math.prod(shape))
    order = data.draw(st.permutations(range(len(shape))))
    turned = [shape[axis] for axis in order]
    there = unflatten(flatten([unflatten(whole, shape)[axis] for axis in order], turned), turned)
    back = flatten([there[order.index(axis)] for axis in range(len(shape))], shape)
    assert back == whole and hash(back) == hash(whole)


@seeded
@given(shapes, st.data())
def test_regrouped_coordinates_name_the_same_element(shape, data):
    new_shape = data.draw(st.permutations([*shape[2:], math.prod(shape[:2]), 1]))
    flat = Index.over(AXES[0], 24) % math.prod(shape)
    found = regrouped(unflatten(flat, shape), shape, new_shape)
    np.testing.assert_array_equal([values(each) for each in found], np.unravel_index(values(flat), new_shape))
