"""Checks `vmap` of every row against a loop over the examples."""

import zlib

import numpy as np
import pytest

from tests.op_table import ROWS
from tests.op_table.row import T
from tests.op_table.run import as_cell, assert_close, drawn, widened, with_arrays
from tvmops import Tensor, vmap
from tvmops.frontend.tensors import tree

EXAMPLES = 3
SHARE_IN_CI = 4  # the rules are on the primitives, which one row in four covers many times over


def check_vmap(row, sample, is_mapped):
    """`is_mapped` picks among the tensors by number. Those that the op assigns to are always mapped."""
    random, dtype = np.random.default_rng(0), row.dtypes[0]
    draw = lambda leaf: leaf.draw(random, dtype) if isinstance(leaf, T) else leaf  # noqa: E731
    examples = [tree.leaves(tree.mapped(draw, sample.args), np.ndarray) for _ in range(EXAMPLES)]
    args, kwargs = drawn(row, sample, dtype)
    is_random = [isinstance(leaf, T) for leaf in tree.leaves(sample.args, (T, np.ndarray))]
    axes = [-1 if row.updates or (is_random[at] and is_mapped(at)) else None for at in range(len(is_random))]
    if -1 not in axes:
        return
    cell = as_cell(row, row.name, kwargs)

    def function(*tensors):
        return tree.leaves(cell(*tree.refilled(args, np.ndarray, tensors)), Tensor)

    stacked = [each[0] if axis is None else np.stack(each, axis) for axis, each in zip(axes, zip(*examples))]
    tensors = with_arrays(Tensor, stacked)
    try:
        results = vmap(function, axes, -1)(*tensors)
    except (TypeError, ValueError) as error:
        if "differs along a mapped axis" in str(error):
            pytest.skip("the op reads a value, such as the size of its result")
        if "a tensor that they share" in str(error) and row.name.startswith("nn."):
            pytest.skip("the layer keeps statistics")
        raise
    for number in range(EXAMPLES):
        own = [Tensor(array if axis is None else array[..., number]) for axis, array in zip(axes, stacked)]
        expected = [*function(*own), *own] if row.updates else function(*own)
        for result, wanted in zip([*results, *tensors], expected):
            example = Tensor(result.asnumpy()[..., number])
            assert_close(example, widened(wanted.asnumpy()), wanted.asnumpy().dtype.name, 2 * row.tolerance, dtype)


def rows(in_ci):
    chosen = [row for row in ROWS if (zlib.crc32(row.name.encode()) % SHARE_IN_CI == 0) or not in_ci]
    return pytest.mark.parametrize("row", chosen, ids=lambda row: row.name)


@rows(in_ci=True)
def test_first_sample(row):
    check_vmap(row, row.samples[0], lambda at: True)


@pytest.mark.slow
@rows(in_ci=False)
def test_every_sample_with_shared_arguments(row):
    for sample in row.samples:
        for is_mapped in (lambda at: True, lambda at: at == 0, lambda at: at > 0):
            check_vmap(row, sample, is_mapped)
