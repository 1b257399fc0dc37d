import os
import shutil

import pytest

import tvmops
from tests.cuda.graphs import ON_CARD
from tests.modes import MODES, route
from tvmops.compiler import passes, targets
from tvmops.compiler.passes.verifier import verify
from tvmops.frontend.calls import compiled

os.environ["TVMOPS_TUNING_DIR"] = os.devnull  # the developer's own records must not change what is tested
passes.after_each.append(verify)


@pytest.fixture(autouse=True)
def default_context():
    yield
    tvmops.set_context(**MODES["pynative"], device_target="CPU", device_id=0, runtime_num_threads=0)


@pytest.fixture(params=MODES)
def mode(request):
    """Runs a test in each of the three modes."""
    tvmops.set_context(**MODES[request.param])
    return request.param


@pytest.fixture
def graph_mode():
    tvmops.set_context(**MODES["fused"])


@pytest.fixture
def te_route():
    with route("te"):
        yield


@pytest.fixture
def gpu(monkeypatch):
    if not ON_CARD and shutil.which("g++") is None:
        pytest.skip("the CUDA simulator needs g++")
    monkeypatch.setenv("TVMOPS_CUDASIM", "0" if ON_CARD else "1")
    monkeypatch.delenv("TVMOPS_DEVICE_FALLBACK", raising=False)
    targets.backend_for.cache_clear()
    tvmops.set_context(device_target="GPU")
    yield
    targets.backend_for.cache_clear()  # other tests must not find a GPU that the environment does not give them


@pytest.fixture(params=["CPU", pytest.param("GPU", marks=pytest.mark.slow)])
def device(request):
    """Runs a test on each device."""
    if request.param == "GPU":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture
def traces(monkeypatch):
    """A list that grows by one whenever the Python of a Cell or a jitted function runs in a trace."""
    made, make = [], compiled.Trace
    monkeypatch.setattr(compiled, "Trace", lambda **settings: made.append(1) or make(**settings))
    return made
