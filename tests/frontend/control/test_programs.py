"""The benchmark's scientific programs, at small sizes."""

import pytest

from tests.frontend.control.checks import check, is_compiled_whole
from tools.benchmarks.programs import load

QUICK = """wave_1d lu_with_pivoting levinson_durbin conjugate_gradient power_iteration csr_product transfer_matrices
    convolution_by_windows edit_distance crc32 collatz_lengths weighted_histogram radial_profile"""


@pytest.mark.parametrize("name", [pytest.param(x, marks=[pytest.mark.slow] * (x not in QUICK.split())) for x in load()])
def test_it_gives_numpys_answer_from_one_graph(name):
    program = load()[name]
    check(program.function, program.arguments(is_small=True))
    assert name == "equation_of_state" or is_compiled_whole(program.function, *program.arguments(is_small=True))
