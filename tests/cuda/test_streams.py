"""The order of work among streams, and CUDA graphs. The simulator refuses a use of memory that is out of order."""

import contextlib
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tvmops
from tests import processes
from tests.cuda.graphs import normal, simulator_only
from tvmops import Tensor, ops
from tvmops._host import import_quietly
from tvmops.compiler import targets

pytestmark = simulator_only


def driver():
    return targets.current_backend().device.context.driver


def on_stream(handle):
    ffi = import_quietly("tvm_ffi")
    return ffi.use_raw_stream(ffi.device("cuda", 0), handle)


@contextlib.contextmanager
def counting(what, wanted):
    count = driver().library[f"cudasim_{what}"]
    before = count()
    yield
    assert count() - before == wanted


def copy_on(stream, target, source):
    """As another library would."""
    with targets.current_backend().device.context.current():
        driver().call("cuMemcpyDtoDAsync_v2", target._storage.address, source._storage.address, 8, stream)


@pytest.fixture
def pair():
    """Two tensors on the device. A test's own streams have finished before the pool gets them back."""
    tensors = -Tensor([1.0, 2.0]), -Tensor([3.0, 4.0])
    yield tensors
    targets.current_backend().device.synchronize()


def test_the_simulator_sees_a_missing_event(pair):
    with pytest.raises(RuntimeError, match="without waiting for another stream"):
        copy_on(77, *pair)


def test_a_change_of_stream_costs_no_wait(pair):
    x = pair[0]
    with counting("waits", 0):
        for stream in 1234, 0, 1, 2, 1234, 99:
            with on_stream(stream):
                x = -x
    assert x.tolist() == [-1, -2]


def test_each_thread_has_its_own_default_stream(pair):
    def negated(x):
        with on_stream(2):
            return -x

    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        assert second.submit(negated, first.submit(negated, pair[0]).result()).result().tolist() == [-1, -2]
    with on_stream(2):
        assert targets.current_backend().device.memory.dlpack_stream() == 1


def test_a_consumers_stream_follows_ours(pair):
    with counting("waits", 0):
        pair[1].__dlpack__(stream=77)
        copy_on(77, *pair)


@pytest.mark.parametrize(("library", "waits"), [("torch", 0), ("jaxlib._jax", 0), ("cupy", 1)])
def test_a_borrowed_array_is_kept_until_our_kernels_have_read_it(pair, monkeypatch, library, waits):
    stream = types.SimpleNamespace(cuda_stream=77)
    monkeypatch.setitem(
        sys.modules, "torch", types.SimpleNamespace(cuda=types.SimpleNamespace(current_stream=lambda _: stream))
    )
    members = {"__module__": library, "__dlpack__": pair[0].__dlpack__, "__dlpack_device__": pair[0].__dlpack_device__}
    if library == "torch":
        members |= dict.fromkeys(("resolve_conj", "resolve_neg"), lambda self: self)
    with counting("waits", waits):
        result = -Tensor.from_dlpack(type("Array", (), members)())
    assert pair[0]._storage.is_shared == (not waits)
    if library == "torch":  # which may go on to write it
        copy_on(77, *pair)
    assert result.tolist() == [1, 2] and not pair[0]._storage.is_shared


def chain(x, w):
    for _ in range(2):
        x = ops.softmax(x @ w, 0)
    return x


def chain_in_numpy(x, w):
    for _ in range(2):
        x = (powers := np.exp(x @ w)) / powers.sum(0)
    return x


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_plan_that_repeats_is_one_graph_wherever_its_tensors_lie(monkeypatch, is_refused):
    if is_refused:
        monkeypatch.setitem(driver().functions, "cuGraphInstantiateWithFlags", lambda *_: 2)
    compiled, kept, (w, *inputs) = tvmops.jit(chain), [], normal(*[(size := 8 + is_refused, size)] * 6)
    for number, x in enumerate(inputs):
        with counting("launches", 4 if number < 2 or is_refused else 1):
            kept.append(compiled(Tensor(x), Tensor(w)))
    for result, x in zip(kept, inputs):
        np.testing.assert_allclose(result.asnumpy(), chain_in_numpy(x, w), 1e-4)


def test_threads_share_a_graph():
    compiled, (w, *inputs) = tvmops.jit(chain), normal(*[(8, 8)] * 25)

    def on_own_stream(x):
        with on_stream(2):
            return compiled(Tensor(x), Tensor(w)).asnumpy()

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_allclose([*pool.map(on_own_stream, inputs)], [chain_in_numpy(x, w) for x in inputs], 1e-4)


def test_graphs_end_at_a_check_and_at_a_loop():
    @tvmops.jit
    def function(x, w, rows, count):
        x = chain(x, w)[rows]
        return ops.ForiLoop()(0, count, lambda _, x: chain(x, w), x)

    x, w = normal((8, 8), (8, 8))
    rows = np.arange(8)[::-1].copy()
    for count in 1, 1, 2, 0, 3:
        wanted = chain_in_numpy(x, w)[rows]
        for _ in range(count):
            wanted = chain_in_numpy(wanted, w)
        np.testing.assert_allclose(function(*map(Tensor, (x, w, rows, count))).asnumpy(), wanted, 1e-4)
    with pytest.raises(IndexError, match="index 8"):
        function(*map(Tensor, (x, w, rows + 1, 1)))


def test_tvm_ffi_can_still_follow_torchs_stream():
    pytest.importorskip("torch")
    program = """
        import sys
        check()
        assert "torch" not in sys.modules
        from tvm_ffi import use_torch_stream
        print(type(use_torch_stream()).__name__)
    """
    assert processes.run(program) == "TorchStreamContext"
