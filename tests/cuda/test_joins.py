"""Joins that are written piece by piece, which the op table's small samples never are."""

import numpy as np

from tvmops import Tensor, ops


def test_placed_pieces_cover_the_result():
    x = np.arange(3 * 40 * 50, dtype=np.float32).reshape(3, 40, 50)
    padded = ops.pad(Tensor(x), (2, 2, 3, 3), "circular")
    np.testing.assert_array_equal(padded.asnumpy(), np.pad(x, ((0, 0), (3, 3), (2, 2)), "wrap"))
    np.testing.assert_array_equal(ops.stack(ops.unstack(Tensor(x), 1), 2).asnumpy(), x.swapaxes(1, 2))
