"""Checks every row's gradient against central differences in float64, along one random direction."""

import numpy as np
import pytest

import tvmops
from tests.modes import MODES
from tests.op_table import ROWS
from tests.op_table.run import as_cell, drawn, with_arrays
from tvmops import Tensor
from tvmops.frontend import tree

STEP = 1e-6
each_row = pytest.mark.parametrize(
    "row", [row for row in ROWS if row.gradient and "float64" in row.dtypes], ids=lambda row: row.name
)


def is_float(value):
    return isinstance(value, np.ndarray | Tensor) and "float64" in str(value.dtype).lower()


def check_gradient(row, sample):
    """The differences come from the op's own kernels, which the op table checks against the reference."""
    random = np.random.default_rng(0)
    args, kwargs = drawn(row, sample, "float64")
    point = [leaf for leaf in tree.leaves(args) if is_float(leaf)]
    cell = as_cell(row, row.name, kwargs)

    def results(*tensors):
        fresh = (Tensor(tensor) for tensor in tensors)  # some ops assign to their arguments
        filled = tree.mapped(lambda leaf: next(fresh) if is_float(leaf) else leaf, args)
        return [result for result in tree.leaves(cell(*with_arrays(Tensor, filled))) if is_float(result)]

    direction = [random.uniform(0.5, 1.5, x.shape) * random.choice([-1, 1], x.shape) for x in point]
    above, below = (results(*(Tensor(x + h * d) for x, d in zip(point, direction))) for h in (STEP, -STEP))
    if not (point and above):
        return
    weights = [np.asarray(random.uniform(0.5, 1.5, result.shape)) for result in above]
    terms = [w * (a.asnumpy() - b.asnumpy()) / (2 * STEP) for w, a, b in zip(weights, above, below)]
    gradient = tvmops.ops.GradOperation(get_all=True, sens_param=True)(results)
    found = gradient(*map(Tensor, point), [Tensor(weight) for weight in weights])
    assert [(g.shape, g.dtype) for g in found] == [(x.shape, tvmops.float64) for x in point]
    rounding = sum(np.abs(result.asnumpy()).sum() for result in above) * 1e-15 / STEP
    allowance = 1e-6 * sum(np.abs(term).sum() for term in terms) + rounding + 1e-9
    derivative = sum((g.asnumpy() * d).sum() for g, d in zip(found, direction))
    assert abs(derivative - sum(term.sum() for term in terms)) <= allowance


@each_row
def test_first_sample(row):
    check_gradient(row, row.samples[0])


@pytest.mark.slow
@each_row
def test_every_sample(row):
    for name in ("unfused", "fused"):
        tvmops.set_context(**MODES[name])
        for sample in row.samples:
            check_gradient(row, sample)
