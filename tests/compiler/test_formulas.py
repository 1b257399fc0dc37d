"""A formula, with its guards, has to agree with Python's arithmetic wherever those guards hold."""

import itertools
import math
import operator
import random

import pytest

from tvmops.ir import sizes
from tvmops.ir.cases import Case
from tvmops.ir.formulas import symbol
from tvmops.ir.sizes import Scope, divides, length, size_of, sliced, span

A, B = size_of(symbol(0)), size_of(symbol(1))
OPERATIONS = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod] * 2
OPERATIONS += [
    min,
    max,
    sizes.least,
    sizes.greatest,
    operator.eq,
    operator.lt,
    lambda x, y: math.ceil(x / y),
    lambda x, y: abs(x),
]
VALUES = list(itertools.product([2, 3, 4, 7, 12, 97], repeat=2))


def drawn(generator, depth):
    if not depth or generator.random() < 0.15:
        leaf = generator.choice([0, 0, 1, 1, 2, 3])
        number = generator.choice([-3, -1, 0, 1, 2, 4, 6, 12])
        return lambda values: values[leaf] if leaf < 2 else number
    operation, left, right = generator.choice(OPERATIONS), drawn(generator, depth - 1), drawn(generator, depth - 1)
    return lambda values: operation(left(values), right(values)) + 0


def outcome(function, values):
    try:
        return [function(values)]
    except (ZeroDivisionError, IndexError) as error:
        return [type(error)]


def served(function, hints):
    with Scope(hints) as scope:
        case = Case(scope, outcome(function, (A, B)))
    found = {values: case.at(values) for values in VALUES}
    assert found[hints] is not None
    assert all(result in (None, outcome(function, values)) for values, result in found.items())
    return sum(result is not None for result in found.values())


def test_arithmetic():
    generator = random.Random(0)
    counts = [served(drawn(generator, 4), generator.choice(VALUES)) for _ in range(1500)]
    assert sum(counts) > len(counts) * len(VALUES) / 3


def test_spans_are_ranges():
    generator = random.Random(0)
    for _ in range(500):
        bounds, step = [drawn(generator, 1) for _ in range(4)], generator.choice([1, 1, -1, 2, -3])

        def picked(values, bounds=bounds, step=step):
            start, stop, first, last = (bound(values) for bound in bounds)
            part = sliced(span(start, stop), slice(first, last, step))
            return length(part), part[0], part[-1]

        served(picked, generator.choice(VALUES))


@pytest.mark.parametrize(
    "holds",
    [
        lambda: (A + 1) * 384 // (A + 1) == 384,
        lambda: (A * B * 12 - 1) // (B * 12) == A - 1,
        lambda: (A + 2 - 3) // 2 + 1 == (A - 1) // 2 + 1 == (A + 1) // 2,
        lambda: A * A > A and A * B != 1 and A % 8 < 8,
        lambda: divides(A, A * B) and not divides(2, A),
    ],
)
def test_what_is_always_so_leaves_no_guard(holds):
    with Scope((64, 32)) as scope:
        assert holds() and not scope.guards
