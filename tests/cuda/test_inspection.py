"""explain, the profiler and DLPack on a GPU."""

import json

import numpy as np
import pytest

import tvmops
from tests.frontend.test_dlpack import Other, matrix, needs_versions
from tvmops import Tensor, ops
from tvmops.command import main
from tvmops.frontend.tensors import dlpack


def on_card():
    return Tensor(matrix()) + 0


def test_the_profiler():
    x, function = on_card(), tvmops.jit(lambda x, i: ops.gather(x + 1, i, 0))
    with tvmops.profile() as p:
        assert function(x, Tensor([1])).tolist() == [[4, 5, 6]]
        with pytest.raises(IndexError, match="index 2 "):
            function(x, Tensor([2]))
    (kernel,) = p.kernels
    assert kernel.calls == 1 and kernel.seconds > 0


def test_the_code(compile_cuda):
    (kernel,) = tvmops.explain(ops.sqrt, on_card()).kernels
    assert "threadIdx.x" in kernel.tir and "__global__" in kernel.source and "sqrt.rn.f32" in kernel.assembly


@pytest.mark.compiles
def test_the_doctor(capsys):
    assert main(["doctor", "--require-gpu", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["checks"][-1]["name"] == "gpu kernel"


def test_dlpack_shares_the_cards_memory():
    x, streams = on_card(), []

    class Watched(Other):
        def __dlpack__(self, stream, **options):
            streams.append(stream)
            return super().__dlpack__(stream=stream, **options)

    twin = tvmops.from_dlpack(Watched(x))
    assert twin.__dlpack_device__() == (2, 0) and twin._storage.address == x._storage.address and streams == [1]
    assert ops.add(Other(x), 0).tolist() == Tensor(Other(x)).tolist() == matrix().tolist()
    tvmops.set_context(device_target="CPU")
    ops.assign(twin, 7)
    assert ops.add(Other(x), 0).tolist() == [[7] * 3] * 2 and twin._storage.address == x._storage.address


@needs_versions
def test_dlpack_to_the_host():
    np.testing.assert_array_equal(np.from_dlpack(on_card(), device="cpu"), matrix())
    with pytest.raises(BufferError, match="has to be copied"):
        np.from_dlpack(on_card(), device="cpu", copy=False)


@pytest.mark.parametrize(("offset", "strides"), [(4, (2, 1)), (0, (1, 3)), (20, (-3, -1))])
def test_views_of_the_cards_memory_are_copied(offset, strides):
    capsule = on_card().__dlpack__(max_version=(1, 0))
    view = dlpack._opened(capsule).tensor
    if not view.strides:
        pytest.skip("this NumPy leaves out the strides of a contiguous array")
    view.byte_offset, view.shape[1], view.strides[0], view.strides[1] = offset, 2, *strides
    copy = tvmops.from_dlpack(capsule)
    expected = np.ndarray((2, 2), np.float32, matrix(), offset, [4 * stride for stride in strides])
    assert copy.__dlpack_device__() == (2, 0) and copy.tolist() == expected.tolist()
