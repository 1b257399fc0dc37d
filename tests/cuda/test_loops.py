"""Loops and branches on the GPU, whose launcher reads their flags from the card."""

import numpy as np
import pytest

import tvmops
from tests.frontend.control.checks import check
from tests.frontend.control.test_python import X, fails, solves_in_each_step, with_exits
from tools.benchmarks.programs import load

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.mark.parametrize("function", [with_exits, pytest.param(solves_in_each_step, marks=pytest.mark.slow)])
def test_every_path(function):
    check(function, (X, np.array([0.4])), (X, np.array([30.0])))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["levinson_durbin", "csr_product", "lu_with_pivoting", "wave_1d", "viterbi"])
def test_programs(name):
    check(load()[name].function, load()[name].arguments(is_small=True))


@pytest.mark.slow
def test_a_bad_index_stops_the_loop():
    with pytest.raises(IndexError):
        tvmops.jit(fails)(X.copy(), np.array([0, 4, -1]))
