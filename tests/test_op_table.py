import zlib

import pytest

import tvmops
from tests.modes import MODES
from tests.op_table import ROWS
from tests.op_table.run import as_cell, check, drawn, with_arrays

each_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)


@each_row
def test_samples_in_every_mode(row):
    for settings in MODES.values():
        tvmops.set_context(**settings)
        for sample in row.samples:
            check(row, row.name, sample, row.dtypes[0])


@each_row
def test_other_names_and_one_other_dtype(row):
    for name in row.names.split()[1:]:
        check(row, name, row.samples[0], row.dtypes[0])
    others = row.dtypes[1:] or row.dtypes
    check(row, row.name, row.samples[0], others[zlib.crc32(row.name.encode()) % len(others)])


@pytest.mark.slow
@each_row
def test_every_dtype(row, mode):
    for dtype in row.dtypes[1:]:
        for sample in row.samples:
            check(row, row.name, sample, dtype)


@pytest.mark.parametrize("row", [row for row in ROWS if row.errors], ids=lambda row: row.name)
def test_errors(row, mode):
    for error in row.errors:
        args, kwargs = drawn(row, error.sample, error.dtype or row.dtypes[0])
        with pytest.raises(error.kind, match=error.match) as raised:
            as_cell(row, row.name, kwargs)(*with_arrays(tvmops.Tensor, args))
        assert "\n  at " in str(raised.value) and "tests" in str(raised.value).rpartition("\n  at ")[2]
