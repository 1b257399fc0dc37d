"""Tensors on the GPU, its memory pool, streams, and what happens when something is missing."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tvmops
from tests.cuda.graphs import download, normal, program_for, simulator_only, upload
from tests.modes import Wrapped
from tvmops import Tensor, ops
from tvmops import prims as p
from tvmops.compiler import cuda, pipeline, targets
from tvmops.runtime.cuda import driver


def device():
    return targets.current_backend().device


def test_tensors_stay_on_the_device(mode, monkeypatch):
    (x,) = normal((5, 7))
    net, tensor = Wrapped(lambda x: x * x - x), Tensor(x)
    result = net(net(tensor))
    monkeypatch.setattr(device().memory, "upload", None)
    with monkeypatch.context() as patch:
        patch.setattr(device().memory, "download", None)
        again = net(net(tensor)) - result
    assert not again.asnumpy().any()
    np.testing.assert_array_equal(result.asnumpy(), (y := x * x - x) * y - y)


def test_tensors_follow_the_context(mode):
    weight, net = tvmops.Parameter(Tensor(np.ones(3, "f"))), Wrapped(lambda x: ops.Assign()(weight, weight + x))
    for turn, target in enumerate(("GPU", "CPU", "GPU"), 2):
        tvmops.set_context(device_target=target)
        net(Tensor(np.ones(3, "f")))
        np.testing.assert_array_equal(weight.asnumpy(), [turn] * 3)


def test_arrays_as_operands():
    (x,) = normal((4, 6))
    for array in (x, x[::-1, ::2], x[:0]):
        np.testing.assert_array_equal(ops.neg(array).asnumpy(), -array)


def test_the_report_shows_cuda_source(graph_mode):
    (kernel,) = tvmops.explain(Wrapped(ops.Softmax()), Tensor(*normal((8, 100)))).kernels
    assert "__global__" in kernel.source and "__shfl_xor_sync" in kernel.source


@simulator_only
def test_device_id():
    (x,) = normal((9,))
    first, result = device(), -Tensor(x)
    tvmops.set_context(device_id=1)
    assert device() is not first
    np.testing.assert_array_equal((-result).asnumpy(), x)


def test_a_device_that_is_not_there():
    with pytest.raises(RuntimeError, match=r"device_id is 99, but CUDA sees \d+ device"):
        tvmops.set_context(device_id=99)


def test_a_missing_driver_is_never_replaced_by_the_simulator(monkeypatch):
    monkeypatch.delenv("TVMOPS_CUDASIM")
    monkeypatch.setattr(driver, "LIBRARY", "libtvmops-no-such-driver.so")
    monkeypatch.setattr(cuda, "installed_driver", driver.installed_driver.__wrapped__)
    monkeypatch.setattr(cuda, "_backend", cuda._backend.__wrapped__)
    targets.backend_for.cache_clear()
    with pytest.raises(RuntimeError, match=r"NVIDIA's driver .*Install"):
        tvmops.set_context(device_target="GPU")


def test_freed_blocks_are_reused():
    allocate = device().memory.allocator(12345)
    address = allocate().address
    assert allocate().address == address and address % 256 == 0


def test_a_tensor_in_a_reference_cycle_returns_a_live_block():
    (x,) = normal((4321,))
    cycle = [-Tensor(x)]
    cycle.append(cycle)
    del cycle
    gc.collect()
    np.testing.assert_array_equal((-Tensor(x)).asnumpy(), -x)


@simulator_only
def test_idle_memory_is_given_back_before_running_out():
    memory = device().memory
    eighth = memory.total_bytes // 8
    held = [memory.allocator(size)() for size in (5 * eighth, 2 * eighth)]
    del held[1]
    assert memory.pool.idle_bytes >= 2 * eighth
    held.append(memory.allocator(eighth * 3 // 2)())  # fits only in place of the idle block
    with pytest.raises(MemoryError, match=r"cannot allocate 4\.00 GiB on the GPU, which has 16\.00 GiB"):
        memory.allocator(2 * eighth)()


def test_running_out_of_memory_is_survivable():
    with pytest.raises(MemoryError, match="on the GPU"):
        device().memory.allocator(1 << 70)()
    assert (-Tensor([1.0, 2.0])).asnumpy().tolist() == [-1, -2]


def test_each_thread_hears_of_its_own_bad_index():
    backend, x = targets.current_backend(), np.arange(4, dtype="f")
    plan = pipeline.link(program_for(lambda x, i: p.gather(x, [i], (2,)), [x, np.zeros(2, int)]), backend)

    def read(index):
        try:
            (result,) = plan.run([upload(array, backend.device.memory) for array in (x, np.array([0, index]))])
        except IndexError as error:
            return int(str(error).split("index ")[1].split()[0])
        return download(result, plan.outputs[0], backend.device.memory)[1]

    indices = [1, 7, 3, -9, 2, 1 << 40] * 5
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, indices)) == indices


@pytest.mark.compiles
def test_a_warm_start_needs_neither_tvm_nor_a_compiler():
    assert (-Tensor([1.0, 2.0])).asnumpy().tolist() == [-1, -2]
    program = (
        "import sys, tvmops; tvmops.set_context(device_target='GPU');"
        "print((-tvmops.Tensor([1.0, 2.0])).asnumpy().tolist(), 'tvm' in sys.modules)"
    )
    for environment in ({}, {"PATH": "", "TVMOPS_CACHE_ONLY": "1"}):
        run = subprocess.run(
            [sys.executable, "-c", program], env=os.environ | environment, capture_output=True, text=True
        )
        assert run.stdout.startswith("[-1.0, -2.0]"), run.stderr
    assert run.stdout.endswith("False\n")
