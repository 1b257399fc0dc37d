"""tvmops is a guest in the user's process."""

import importlib.util
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tvmops
from tests.modes import Wrapped
from tests.processes import run
from tvmops import Tensor
from tvmops.runtime.storage import host_pool

LARGE = 1 << 20  # elements: enough for a parallel kernel


def test_threads_share_a_cell_from_its_first_call(mode):
    net = Wrapped(lambda x: tvmops.ops.reduce_sum(x * x - x, 1))

    def work(number):
        for size in (3, 1 << 16, 3, 1 << 16, 5):
            values = np.full((4, size), number, np.float32)
            assert net(Tensor(values)).tolist() == [size * (number * number - number)] * 4

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(2, 10)))


@pytest.mark.compiles
def test_children_work_after_parallel_kernels(tmp_path):
    (tmp_path / "child.py").write_text(
        "import numpy as np, tvmops\n"
        "def total(size): return float((tvmops.Tensor(np.ones(size, np.float32)) * 2).sum())\n"
    )
    program = f"""
        import multiprocessing, os, sys, threading
        from child import total
        check({LARGE})
        compiling = threading.Thread(target=total, args=(77,))
        compiling.start()
        if (child := os.fork()) == 0:
            check({LARGE}); total(5); sys.exit(7)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        compiling.join()
        for method in ("fork", "spawn"):
            with multiprocessing.get_context(method).Pool(1) as pool:
                assert pool.map(total, [{LARGE}]) == [{2 * LARGE}]
        check({LARGE})
    """
    run(program, TVMOPS_CACHE_DIR=tmp_path / "cache", PYTHONPATH=tmp_path, TVMOPS_NUM_THREADS=2)


@pytest.mark.compiles
def test_ctrl_c_during_a_compile_leaves_a_usable_process(tmp_path):
    program = """
        import os, signal
        from tvmops.codegen.llvm import LlvmBuilder
        signal.signal(signal.SIGINT, signal.default_int_handler)
        build = LlvmBuilder.build
        def interrupted(self):
            LlvmBuilder.build = build
            os.kill(os.getpid(), signal.SIGINT)
            return build(self)
        x = Tensor(np.ones((3, 40), np.float32))
        for net in tvmops.jit(lambda x: x.sum()), tvmops.jit(lambda x: (x.sum(0) * x.sum(1).sum() + x).sum()):
            LlvmBuilder.build = interrupted
            try:
                net(x)
            except KeyboardInterrupt:
                print(float(net(x)))
        check()
    """
    assert run(program, TVMOPS_CACHE_DIR=tmp_path).split() == ["120.0", "43320.0"]


@pytest.mark.compiles
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_process_state_is_left_as_it_was_and_idle_workers_sleep(tmp_path):
    prelude = """
import ctypes, faulthandler, glob, os, signal, sys, time
import numpy as np
faulthandler.enable()
def state():
    handlers = []
    for number in (signal.SIGSEGV, signal.SIGINT, signal.SIGFPE, signal.SIGBUS, signal.SIGABRT, signal.SIGPIPE):
        action = ctypes.create_string_buffer(256)
        ctypes.CDLL(None).sigaction(number, None, action)
        handlers.append(action.raw[:8])
    floats = np.float32(1e-38) / np.float32(16), np.float32(1) + np.float32(2**-25), np.float32(1) - np.float32(2**-26)
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    return handlers, blocked, sys.excepthook, os.sched_getaffinity(0), floats, dict(os.environ), sys.getrecursionlimit()
before, threads = state(), set(glob.glob("/proc/self/task/*"))
"""
    program = f"""
        import tvmops
        x = tvmops.Tensor(np.ones({LARGE}, np.float32))
        assert float((x + x).sum()) == {2 * LARGE}
        assert state() == before
        workers = set(glob.glob("/proc/self/task/*")) - threads
        assert workers
        while any(open(task + "/stat").read().rpartition(")")[2].split()[0] != "S" for task in workers):
            time.sleep(0.01)
        ran = [open(task + "/schedstat").read() for task in workers]
        time.sleep(0.2)
        assert [open(task + "/schedstat").read() for task in workers] == ran
    """
    run(program, prelude=prelude, TVMOPS_CACHE_DIR=tmp_path, TVMOPS_NUM_THREADS=2)


@pytest.mark.slow
@pytest.mark.compiles
@pytest.mark.parametrize("peer_first", [True, False])
@pytest.mark.parametrize(
    "peer, use",
    [
        ("torch", "import torch; assert float((torch.ones(999, 999) * 2).sum()) == 2 * 999**2"),
        ("jax", "import jax; assert float(jax.jit(lambda x: (x * 2).sum())(jax.numpy.ones(9))) == 18"),
    ],
    ids=["torch", "jax"],
)
def test_beside_other_compilers(tmp_path, peer, use, peer_first):
    if importlib.util.find_spec(peer) is None:
        pytest.skip(f"needs {peer}")
    ours = "import numpy, tvmops; assert float(tvmops.Tensor(numpy.ones(1 << 20, 'f')).sum()) == 1 << 20"
    run("\n".join([use, ours, use] if peer_first else [ours, use, ours]), prelude="", TVMOPS_CACHE_DIR=tmp_path)


def test_pool_of_large_blocks_is_reused_and_bounded():
    x = Tensor(np.ones(LARGE, np.float32))
    assert len({(x + x)._storage.address for _ in range(20)}) == 1
    for size in range(1, 60):
        Tensor(np.ones(size * LARGE // 4, np.uint8))
    assert host_pool.idle_bytes <= host_pool._idle_limit()


@pytest.mark.slow
def test_memory_is_flat_over_calls_and_bounded_over_shapes():
    program = """
        import gc
        def resident():
            gc.collect()
            return int(open("/proc/self/statm").read().split()[1]) * 4096
        net, x = tvmops.jit(lambda x: x * x + x), Tensor(np.ones(9, np.float32))
        net(x), x + x
        before = resident()
        for _ in range(10**6):
            net(x), x + x
        assert resident() - before < 2**20
        for size in range(2, 14000):
            if size == 7000:
                before = resident()
            x = Tensor(np.ones(size, np.float32))
            net(x), x + x
        assert resident() - before < 16 * 2**20, resident() - before
    """
    run(program)
