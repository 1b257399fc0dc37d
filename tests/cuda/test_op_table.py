"""The op table on the GPU. A fixed sample of its rows runs every time, and the rest under `slow`."""

import itertools
import re
import zlib

import numpy as np
import pytest

import tvmops
from tests.cuda.graphs import ON_CARD
from tests.op_table import ROWS
from tests.op_table.basic import REDUCTIONS
from tests.op_table.row import Sample, T
from tests.op_table.run import as_cell, check, drawn, widened, with_arrays
from tests.op_table.sampling import rows

LENGTHS = (1, 31, 33, 1001, 4099, 100003)
SAMPLED_ROWS = 48


def stretched(row, length):
    """The row's first sample with vectors of `length` for its tensors."""
    return Sample(*(T(length, low=arg.low, high=arg.high, dtype=arg.dtype) for arg in row.samples[0].args))


def takes_any_length(row):
    """Whether the first sample is only tensors of the table's usual shapes, and the reference takes vectors too."""
    first = row.samples[0]
    if first.kwargs or {arg.shape if isinstance(arg, T) else None for arg in first.args} - {(37,)} != {(5, 37)}:
        return False
    try:
        with np.errstate(all="ignore"):
            return np.shape(row.reference(*with_arrays(widened, drawn(row, stretched(row, 2), row.dtypes[0])[0]))) == (
                2,
            )
    except (ValueError, IndexError):
        return False


@rows(ROWS, SAMPLED_ROWS)
def test_samples(row, graph_mode):
    for sample in row.samples:
        check(row, row.name, sample, row.dtypes[0])


@rows(list(filter(takes_any_length, ROWS)), 4)
def test_lengths(row, graph_mode):
    for length in LENGTHS:
        check(row, row.name, stretched(row, length), row.dtypes[0])


@rows([row for row in ROWS if REDUCTIONS[0] in row.samples], 1)
def test_lengths_along_each_axis(row, graph_mode):
    for length, axis in itertools.product(LENGTHS, range(3)):
        shape = [2, 2] if length < LENGTHS[-1] else [1, 2]
        shape.insert(axis, length)
        check(row, row.name, Sample(T(*shape, low=0.99, high=1.01), axis), row.dtypes[0])


@pytest.mark.compiles
@rows(ROWS, 0)
def test_nvidias_compiler_takes_the_kernels(row, graph_mode, compile_cuda):
    """g++ accepting the text does not show that."""
    args, kwargs = drawn(row, row.samples[0], row.dtypes[zlib.crc32(row.name.encode()) % len(row.dtypes)])
    for kernel in tvmops.explain(as_cell(row, row.name, kwargs), *with_arrays(tvmops.Tensor, args)).kernels:
        log = compile_cuda(kernel.source, 90, options=["--ptxas-options=-v"]).log
        # ptxas may give up one word for a step in occupancy. The schedules' own kernels must not spill at all.
        assert max(map(int, re.findall(r"(\d+) bytes spill", log))) <= 4


@rows(ROWS, 0)
def test_other_dtypes(row, graph_mode):
    """All of them on a card, and in the simulator one for each row."""
    others = row.dtypes[1:]
    for dtype in others if ON_CARD else others[zlib.crc32(row.name.encode()) % max(len(others), 1) :][:1]:
        check(row, row.name, row.samples[0], dtype)
