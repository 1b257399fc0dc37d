"""A first call changes how often garbage is collected, and leaves that as it found it."""

import gc

import numpy as np
import pytest

import tvmops
from tvmops import Tensor


@pytest.mark.parametrize("threshold", [0, 123, 1_000_000])
def test_the_collector_is_left_as_it_was(threshold):
    def failing(x):
        raise KeyError

    x, before = Tensor(np.ones(3, np.float32)), gc.get_threshold()
    gc.set_threshold(threshold, 5, 7)
    try:
        tvmops.jit(lambda x: -x)(x)
        with pytest.raises(KeyError):
            tvmops.jit(failing)(x)
        assert gc.get_threshold() == (threshold, 5, 7) and gc.isenabled()
    finally:
        gc.set_threshold(*before)
