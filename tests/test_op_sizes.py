"""Checks every row against its reference while one size changes, and so becomes a symbol."""

import copy
import zlib

import pytest

from tests.op_table import ROWS
from tests.op_table.row import Sample, T
from tests.op_table.run import as_cell, check, drawn
from tvmops.frontend.tensors import tree

SHARE_IN_CI = 8


def grown(sample, size, more):
    def resized(leaf):
        if not isinstance(leaf, T):
            return leaf
        leaf = copy.copy(leaf)
        leaf.shape = tuple(each + more * (each == size) for each in leaf.shape)
        return leaf

    return Sample(*tree.mapped(resized, sample.args), **sample.kwargs)


def check_sizes(row, sample, axis):
    shapes = [each.shape for each in tree.leaves(sample.args, T) if each.shape]
    if not shapes or (size := shapes[0][axis]) < 2 or row.name.startswith("nn."):  # a layer may keep statistics
        return
    dtype, name = row.dtypes[0], row.name
    cell = as_cell(row, name, drawn(row, sample, dtype)[1])
    check(row, name, sample, dtype, cell)
    for other in (grown(sample, size, more) for more in (2, 4, 1, 9)):
        try:
            check(row, name, other, dtype)
        except Exception:  # the other arguments do not fit this size, or the reference does not
            continue
        check(row, name, other, dtype, cell)


def rows(in_ci):
    chosen = [row for row in ROWS if (zlib.crc32(row.name.encode()) % SHARE_IN_CI == 1) or not in_ci]
    return pytest.mark.parametrize("row", chosen, ids=lambda row: row.name)


@rows(in_ci=True)
def test_first_axis(row, graph_mode):
    check_sizes(row, row.samples[0], 0)


@pytest.mark.slow
@rows(in_ci=False)
@pytest.mark.parametrize("axis", [0, -1])
def test_every_row(row, axis, graph_mode):
    check_sizes(row, row.samples[0], axis)
