"""These tests run in the simulator, or on a card when TVMOPS_TEST_ON_CARD=1, as `make test-gpu` sets it."""

import shutil

import pytest

import tvmops
from tests.cuda.graphs import ON_CARD
from tvmops.compiler import targets
from tvmops.runtime.cuda import compilers


@pytest.fixture(autouse=True)
def on_gpu(monkeypatch):
    if not ON_CARD and shutil.which("g++") is None:
        pytest.skip("the CUDA simulator needs g++")
    monkeypatch.setenv("TVMOPS_CUDASIM", "0" if ON_CARD else "1")
    monkeypatch.delenv("TVMOPS_DEVICE_FALLBACK", raising=False)
    targets.backend_for.cache_clear()
    tvmops.set_context(device_target="GPU")
    yield
    targets.backend_for.cache_clear()  # other tests must not find a GPU that the environment does not give them


@pytest.fixture
def compile_cuda():
    try:
        compilers.find_compiler(13)
    except RuntimeError as error:
        pytest.skip(str(error))
    return compilers.compile_cuda
