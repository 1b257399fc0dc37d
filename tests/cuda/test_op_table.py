"""The op table on the GPU. A fixed sample of its rows runs every time, and the rest under `slow`."""

import zlib

import pytest

from tests.cuda.graphs import ON_CARD
from tests.op_table import ROWS
from tests.op_table.row import Sample, T
from tests.op_table.run import check

LENGTHS = (1, 31, 33, 1001, 4099, 100003)
SAMPLED_ROWS = 48


def rows(candidates, count):
    """Ranking by a hash keeps the cost fixed as the table grows, and most of the sample as it was."""
    sample = sorted(zlib.crc32(row.name.encode()) for row in candidates)[:count]
    marks = lambda row: [] if zlib.crc32(row.name.encode()) in sample else [pytest.mark.slow]  # noqa: E731
    return pytest.mark.parametrize("row", [pytest.param(row, id=row.name, marks=marks(row)) for row in candidates])


def is_elementwise(row):
    """Whether the first sample is tensors of the one shape that the table's shared samples have."""
    first = row.samples[0]
    shapes = {arg.shape for arg in first.args if isinstance(arg, T)}
    has_scalar = any(isinstance(arg, T) and not arg.shape for sample in row.samples for arg in sample.args)
    return shapes == {(5, 37)} and has_scalar and not first.kwargs and all(isinstance(arg, T) for arg in first.args)


@rows(ROWS, SAMPLED_ROWS)
def test_samples(row, graph_mode):
    for sample in row.samples:
        check(row, row.name, sample, row.dtypes[0])


@rows([row for row in ROWS if is_elementwise(row)], 4)
def test_lengths(row, graph_mode):
    for length in LENGTHS:
        args = (T(length, low=arg.low, high=arg.high, dtype=arg.dtype) for arg in row.samples[0].args)
        check(row, row.name, Sample(*args), row.dtypes[0])


@rows(ROWS, 0)
def test_other_dtypes(row, graph_mode):
    """All of them on a card, and in the simulator one for each row."""
    others = row.dtypes[1:]
    for dtype in others if ON_CARD else others[zlib.crc32(row.name.encode()) % max(len(others), 1) :][:1]:
        check(row, row.name, row.samples[0], dtype)
