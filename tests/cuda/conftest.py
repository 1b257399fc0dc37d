"""These tests run in the simulator, or on a card when TVMOPS_TEST_ON_CARD=1, as `make test-gpu` sets it."""

import pytest

from tvmops.runtime.cuda import compilers


@pytest.fixture(autouse=True)
def on_gpu(gpu):
    """Every test here uses the GPU."""


@pytest.fixture
def compile_cuda():
    try:
        compilers.find_compiler(90, 13000)
    except RuntimeError as error:
        pytest.skip(str(error))
    return compilers.compile_cuda
