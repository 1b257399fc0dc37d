"""The back end within a process: its entry point, the order of imports, and threads."""

import configparser
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests import processes

torch = pytest.importorskip("torch")

from .checks import compiled  # noqa: E402

FOUND_BY_NAME = """
import ctypes, os, torch
torch.set_num_threads(3)
x = torch.randn(1 << 20)
fast, expected = torch.compile(lambda x: x * 2 + 1, backend="tvmops"), x * 2 + 1
assert torch.equal(fast(x), expected)

from tvmops.ir.abi import Pool
from tvmops.runtime import cpu
pool = (ctypes.c_int64 * Pool.SIZE).from_address(cpu._launcher().openmp_pool)
assert (pool[Pool.THREADS], pool[Pool.STARTED]) == (3, 0), "three threads, and none of our own"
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
    fast(inputs[0])
    with ThreadPoolExecutor(4) as pool:
        torch.testing.assert_close(list(pool.map(fast, inputs * 5)), [x * 2 + 1 for x in inputs * 5])
