"""The op table on the TE route. A fixed sample of its rows runs every time, and the rest under `slow`."""

import zlib

from tests.op_table import ROWS
from tests.op_table.run import check
from tests.op_table.sampling import rows


@rows(ROWS, 16)
def test_samples(row, te_route, graph_mode):
    for sample in row.samples:
        check(row, row.name, sample, row.dtypes[0])


@rows(ROWS, 16)
def test_one_other_dtype(row, te_route, graph_mode):
    others = row.dtypes[1:] or row.dtypes
    check(row, row.name, row.samples[0], others[zlib.crc32(row.name.encode()) % len(others)])


@rows(ROWS, 4)
def test_samples_on_the_gpu(row, te_route, graph_mode, gpu):
    for sample in row.samples:
        check(row, row.name, sample, row.dtypes[0])
