import gc
import weakref

import numpy as np
import pytest

import tvmops
from tests.modes import Wrapped
from tvmops import Tensor, ops
from tvmops.frontend.tensors import dlpack
from tvmops.ir import dtypes

needs_versions = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="NumPy's DLPack is too old")


class Other:
    """An array of some other library."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Unversioned(Other):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def matrix():
    return np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.mark.parametrize("dtype", dtypes.BY_NAME.values(), ids=str)
@pytest.mark.parametrize("shape", [(), (2, 3), (0, 2)])
def test_every_dtype_goes_both_ways(dtype, shape):
    tensor = Tensor(np.ones(shape), dtype)
    twin = tvmops.from_dlpack(tensor, copy=False)
    assert (twin.dtype, twin.shape, twin.tolist()) == (dtype, shape, tensor.tolist())
    assert not tensor.size or np.shares_memory(twin.asnumpy(), tensor.asnumpy())
    if dtype is not dtypes.bfloat16:
        assert np.from_dlpack(tensor).dtype == dtype.name and tvmops.from_dlpack(tensor.asnumpy()).dtype is dtype


def test_exported_memory_is_shared_as_long_as_it_is_held():
    tensor = Tensor(matrix())
    for export in np.from_dlpack, Tensor.__dlpack__:
        held = export(tensor)
        assert tensor._storage.is_shared
        del held
        assert not tensor._storage.is_shared
    array = np.from_dlpack(tensor)
    del tensor
    Tensor(np.zeros((2, 3), np.float32))  # it would get the same block
    np.testing.assert_array_equal(array, matrix())


@pytest.mark.parametrize("wrap", [Other, Unversioned, lambda array: array.__dlpack__()])
def test_imported_memory_is_shared_and_given_back(wrap):
    array = matrix()
    tensor, alive = tvmops.from_dlpack(wrap(array)), weakref.ref(array)
    tensor[0, 0] = 9
    assert array[0, 0] == 9 and tensor._storage.is_shared
    del array
    assert alive() is not None
    del tensor
    gc.collect()
    assert alive() is None


@needs_versions
@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (matrix().T, "not contiguous"),
        (matrix()[::-1, ::2], "not contiguous"),
        (np.zeros(9, np.uint8)[1:].view(np.float32), "misaligned"),
        (np.frombuffer(bytes(8), np.uint8), "read-only"),
    ],
)
def test_what_cannot_be_shared_is_copied(array, reason):
    copy = tvmops.from_dlpack(array).asnumpy()
    assert np.array_equal(copy, array) and not np.shares_memory(copy, array)
    with pytest.raises(BufferError, match=reason):
        tvmops.from_dlpack(array, copy=False)


@needs_versions
def test_a_copy_on_request():
    tensor = Tensor(matrix())
    for copy in np.from_dlpack(tensor, copy=True), tvmops.from_dlpack(tensor, copy=True).asnumpy():
        assert np.array_equal(copy, matrix()) and not np.shares_memory(copy, tensor.asnumpy())


def test_bad_sources():
    capsule = matrix().__dlpack__()
    tvmops.from_dlpack(capsule)
    for source in capsule, [1, 2], None:
        with pytest.raises(TypeError, match="a capsule not yet used"):
            tvmops.from_dlpack(source)
    capsule = np.ones(2, np.uint8).__dlpack__()
    dlpack._opened(capsule).tensor.code = 10  # an 8-bit float
    with pytest.raises(TypeError, match="is not a supported dtype"):
        tvmops.from_dlpack(capsule)
    elsewhere = Other(matrix())
    elsewhere.__dlpack_device__ = lambda: (8, 0)
    with pytest.raises(TypeError, match="neither a CPU nor CUDA"):
        ops.exp(elsewhere)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="NumPy cannot export read-only arrays")
def test_within_a_trace():
    function = tvmops.jit(lambda x: tvmops.from_dlpack(np.from_dlpack(x + 1)) * 2)
    assert [function(Tensor([value])).item() for value in (1.0, 2.0)] == [4, 6]


@pytest.fixture(params=["other", "unversioned", "torch", "jax"])
def convert(request):
    if request.param == "torch":
        return pytest.importorskip("torch").tensor
    if request.param == "jax":
        return pytest.importorskip("jax.numpy").array
    return Other if request.param == "other" else Unversioned


def test_arrays_as_arguments(mode, convert, recwarn):
    net, function = Wrapped(lambda x, more: (x + more[0]).sum(1)), tvmops.jit(lambda a: np.square(a))
    for step in range(10):
        a = matrix() + step
        assert Tensor(convert(a)).tolist() == a.tolist()
        assert ops.add(convert(a), Tensor(a)).tolist() == (2 * a).tolist()
        assert net(convert(a), more=[convert(a)]).tolist() == (2 * a).sum(1).tolist()
        np.testing.assert_array_equal(function(convert(a)), a * a)
    assert not [warning for warning in recwarn if "traced again" in str(warning.message)]


@needs_versions
def test_jit_writes_reach_the_array_unless_it_may_be_immutable():
    @tvmops.jit
    def increment(a):
        a += 1

    array = matrix()
    increment(Other(array))
    with pytest.raises(ValueError, match="read-only"):
        increment(Unversioned(array))
    np.testing.assert_array_equal(array, matrix() + 1)


def test_a_change_to_a_captured_array_takes_effect():
    captured = Other(np.zeros(1, np.float32))
    function = tvmops.jit(lambda x: x + captured)
    assert function(Tensor([1.0])).item() == 1
    captured.array[0] = 5
    assert function(Tensor([1.0])).item() == 6


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "bool", "complex64"])
def test_torch_and_jax_share_our_memory(dtype):
    torch, jnp = pytest.importorskip("torch"), pytest.importorskip("jax.numpy")
    tensor = Tensor(matrix(), dtype)
    ours, in_torch, in_jax = tensor._storage.address, torch.from_dlpack(tensor), jnp.from_dlpack(tensor)
    assert in_torch.data_ptr() == ours == in_jax.unsafe_buffer_pointer()
    assert in_torch.tolist() == tensor.tolist() == in_jax.tolist()
    for back in map(tvmops.from_dlpack, (in_torch, in_jax)):
        assert back._storage.address == ours and back.dtype is tensor.dtype
