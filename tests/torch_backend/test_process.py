"""The back end within a process: its entry point, the order of imports, and threads."""

import configparser
import contextlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tvmops
from tests import processes

torch = pytest.importorskip("torch")

from examples import torch_model  # noqa: E402
from tvmops.torch_backend import backend, devices  # noqa: E402

from .checks import assert_like_eager, compiled  # noqa: E402

FOUND_BY_NAME = """
import ctypes, os, torch
torch.set_num_threads(3)
x = torch.randn(1 << 20)
fast, expected = torch.compile(lambda x: x * 2 + 1, backend="tvmops"), x * 2 + 1
assert torch.equal(fast(x), expected)

from tvmops.ir.abi import Pool
from tvmops.runtime import cpu
pool = (ctypes.c_int64 * Pool.SIZE).from_address(cpu._launcher().openmp_pool)
assert pool[Pool.THREADS] == 3 and pool[Pool.OPENMP_WORKED] and not pool[Pool.STARTED], "three threads of torch's"
pool[Pool.OPENMP_AVOIDED_UNTIL] = 2**62  # as after a stall
assert torch.equal(fast(x), expected) and pool[Pool.STARTED] == 2
assert torch.get_num_threads() == 3
if not os.fork():
    os._exit(0 if fast(x).numpy().tobytes() == expected.numpy().tobytes() else 1)
assert os.wait()[1] == 0
"""


@pytest.mark.parametrize(
    "first",
    ["", pytest.param("from tvmops._host import import_quietly; import_quietly('tvm')", marks=pytest.mark.slow)],
)
def test_it_is_found_by_name_and_runs_on_torchs_threads(first, tmp_path):
    """Also after TVM was imported with torch hidden from it, and in a forked child, which has lost those threads."""
    setup = configparser.ConfigParser()
    setup.read(Path(__file__).parents[2] / "setup.cfg")
    (info := tmp_path / "door-0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: door\nVersion: 0\n")
    entry = setup["options.entry_points"]["torch_dynamo_backends"]
    (info / "entry_points.txt").write_text(f"[torch_dynamo_backends]{entry}")
    processes.run(FOUND_BY_NAME, prelude=first, PYTHONPATH=tmp_path, CXX="no-compiler")


def test_python_threads_share_a_compiled_function():
    fast, inputs = compiled(lambda x: x * 2 + 1), list(torch.randn(8, 1 << 18))
    torch.set_num_threads(2)
    fast(inputs[0])
    with ThreadPoolExecutor(4) as pool:
        torch.testing.assert_close(list(pool.map(fast, inputs * 5)), [x * 2 + 1 for x in inputs * 5])


def test_the_profiler_gives_module_paths_forward_and_backward():
    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.blocks = torch.nn.ModuleList([torch.nn.Sequential(torch.nn.Linear(32, 32)) for _ in range(2)])

        def forward(self, x):
            return self.blocks[1](self.blocks[0](x))

    fast = compiled(Net())
    with tvmops.profile() as forward:
        loss = fast(torch.ones(32, 32)).sum()
    with tvmops.profile() as backward:
        loss.backward()
    for profile in forward, backward:
        assert {kernel.layer for kernel in profile.kernels if kernel.flops >= 2 * 32**3} == {"blocks.0.0", "blocks.1.0"}
    assert {kernel.own_line.text for kernel in forward.kernels} == {"return self.blocks[1](self.blocks[0](x))"}


def test_the_profiler_and_dumps_name_torchs_ops_and_the_users_lines(tmp_path):
    fast = compiled(lambda x: x * 2 + 1)
    fast(torch.ones(9))
    tvmops.set_context(save_graphs=True, save_graphs_path=str(tmp_path))
    try:
        with tvmops.profile() as profile:
            fast(torch.ones(9))
    finally:
        tvmops.set_context(save_graphs=False)
    (kernel,), (listing,) = profile.kernels, tmp_path.glob("*_torch/0_traced.ir")
    assert (kernel.ops, kernel.line.file) == (["aten.mul", "aten.add"], __file__)
    assert f"aten.mul at {__file__}" in listing.read_text()


def test_a_card_gets_aligned_copies_and_torchs_stream(monkeypatch):
    """The CPU stands in for the card, so this checks only the steps around a launch."""

    def update(x, y):
        return x.add_(y.softmax(0) @ y)

    streams, addresses, place = [], [], devices.placed
    monkeypatch.setattr(devices, "is_host", lambda device: False)
    monkeypatch.setattr(devices, "on_current_stream", lambda device: contextlib.nullcontext(streams.append(device)))
    monkeypatch.setattr(devices, "placed", lambda *args: addresses.append(copy := place(*args)) or copy)
    monkeypatch.setattr(devices, "GPU_ALIGNMENT", 64)  # that of the host's allocator
    assert_like_eager(update, torch.randn(17)[1:].view(4, 4), torch.randn(5, 6)[1:, 2:])
    assert len(streams) == 1 and [copy.data_ptr() % 64 for copy in addresses] == [0, 0]


@pytest.mark.slow
def test_the_example_learns():
    assert torch_model.main(backend) > 0.95
