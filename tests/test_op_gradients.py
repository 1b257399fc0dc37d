"""Checks every row's gradient against central differences of its reference, along one random direction."""

import numpy as np
import pytest

import tvmops
from tests.modes import MODES
from tests.op_table import ROWS
from tests.op_table.run import as_cell, drawn, widened, with_arrays
from tvmops import Tensor
from tvmops.frontend.tensors import tree

STEP = 1e-6
each_row = pytest.mark.parametrize(
    "row", [row for row in ROWS if row.gradient and "float64" in row.dtypes], ids=lambda row: row.name
)


def is_float(value):
    return isinstance(value, np.ndarray | np.generic) and value.dtype == np.float64


def check_gradient(row, sample):
    """Says whether the sample has float inputs and results, and so a gradient to check."""
    random = np.random.default_rng(0)
    args, kwargs = drawn(row, sample, "float64")
    point = [leaf for leaf in tree.leaves(args, np.ndarray) if is_float(leaf)]
    direction = [random.uniform(0.5, 1.5, x.shape) * random.choice([-1, 1], x.shape) for x in point]

    def with_floats(values):
        return tree.mapped(lambda leaf: next(values) if isinstance(leaf, np.ndarray) and is_float(leaf) else leaf, args)

    def reference(step):
        moved = with_floats(np.asarray(x + step * d) for x, d in zip(point, direction))
        wide_args, wide_kwargs = with_arrays(widened, (moved, kwargs))
        with np.errstate(all="ignore"):
            return [np.asarray(leaf) for leaf in tree.leaves(row.reference(*wide_args, **wide_kwargs))]

    above, below = reference(STEP), reference(-STEP)
    floats = [at for at, result in enumerate(above) if is_float(result)]
    if not (point and floats):
        return False
    weights = [np.asarray(random.integers(8, 24, above[at].shape) / 16) for at in floats]  # exact in every float type
    terms = [weight * (above[at] - below[at]) / (2 * STEP) for at, weight in zip(floats, weights)]
    cell = as_cell(row, row.name, kwargs)

    def function(*tensors):
        fresh = map(Tensor, tensors)  # some ops assign to their arguments
        results = tree.leaves(cell(*with_arrays(Tensor, with_floats(fresh))))
        return [Tensor(results[at], tvmops.float64) for at in floats]

    gradient = tvmops.ops.GradOperation(get_all=True, sens_param=True)(function)
    found = gradient(*map(Tensor, point), list(map(Tensor, weights)))
    assert [(g.shape, g.dtype) for g in found] == [(x.shape, tvmops.float64) for x in point]
    rounding = sum(np.abs(above[at]).sum() for at in floats) * 1e-15 / STEP
    allowance = 1e-6 * sum(np.abs(term).sum() for term in terms) + rounding + 1e-9
    derivative = sum((g.asnumpy() * d).sum() for g, d in zip(found, direction))
    assert abs(derivative - sum(term.sum() for term in terms)) <= allowance
    return True


@each_row
def test_first_sample(row):
    if not any(check_gradient(row, sample) for sample in row.samples):
        pytest.skip("it has no float inputs or no float results")


@pytest.mark.slow
@each_row
def test_every_sample(row):
    for name in ("unfused", "fused"):
        tvmops.set_context(**MODES[name])
        for sample in row.samples:
            check_gradient(row, sample)
