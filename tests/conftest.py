import os

import pytest

import tvmops
from tests.modes import MODES

os.environ["TVMOPS_TUNING_DIR"] = os.devnull  # the developer's own records must not change what is tested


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
