import zlib

import pytest


def rows(candidates, count):
    """Runs a test on `count` rows every time, and on the rest under `slow`.

    Ranking by a hash keeps the cost fixed as the table grows, and most of the sample as it was.
    """
    sample = sorted(zlib.crc32(row.name.encode()) for row in candidates)[:count]
    marks = lambda row: [] if zlib.crc32(row.name.encode()) in sample else [pytest.mark.slow]  # noqa: E731
    return pytest.mark.parametrize("row", [pytest.param(row, id=row.name, marks=marks(row)) for row in candidates])
