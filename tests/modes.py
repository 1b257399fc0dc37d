import contextlib

import pytest

import tvmops
from tvmops.compiler.route import current_route

MODES = {
    "pynative": {"mode": tvmops.PYNATIVE_MODE, "enable_graph_kernel": True},
    "unfused": {"mode": tvmops.GRAPH_MODE, "enable_graph_kernel": False},
    "fused": {"mode": tvmops.GRAPH_MODE, "enable_graph_kernel": True},
}


@contextlib.contextmanager
def route(name):
    """Within this, every call runs on the "tuned" or the "te" route."""
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TVMOPS_SCHEDULES", name)
            current_route()
            yield
    finally:
        current_route()


class Wrapped(tvmops.nn.Cell):
    """A function as a Cell, so that the mode decides how it runs."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def construct(self, *args, **kwargs):
        return self.function(*args, **kwargs)
