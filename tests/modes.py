import tvmops

MODES = {
    "pynative": {"mode": tvmops.PYNATIVE_MODE, "enable_graph_kernel": True},
    "unfused": {"mode": tvmops.GRAPH_MODE, "enable_graph_kernel": False},
    "fused": {"mode": tvmops.GRAPH_MODE, "enable_graph_kernel": True},
}


class Wrapped(tvmops.nn.Cell):
    """A function as a Cell, so that the mode decides how it runs."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def construct(self, *args, **kwargs):
        return self.function(*args, **kwargs)
