"""Where Tensors meet the arrays of NumPy and of other libraries."""

import numpy as np
import pytest

import tvmops
from tvmops import Tensor

from .test_dlpack import Other


@pytest.mark.parametrize("symbol", ["+", "-", "*", "/", "//", "%", "**", "@", "&", "|", "^", "<<", ">>"])
def test_an_augmented_assignment_updates_the_array(symbol):
    dtype = np.float32 if symbol in "/@" else np.int32
    left, right = np.array([[5, 6], [7, 9]], dtype), np.array([[1, 2], [4, 2]], dtype)
    expected = eval(f"left {symbol} right")
    scope = {"array": left, "tensor": Tensor(right)}
    assert isinstance(eval(f"array {symbol} tensor", scope), Tensor) and left.tolist() == [[5, 6], [7, 9]]
    exec(f"array {symbol}= tensor", scope)
    assert left.tolist() == scope["array"].tolist() == expected.tolist()


def test_an_augmented_assignment_reaches_an_alias_and_the_base_of_a_view():
    array, tensor = np.zeros(2), Tensor([1.0, 2.0])
    alias = array
    alias += tensor
    view = array[::-1]
    view += tensor
    assert array.tolist() == [3, 3] and isinstance(np.add(array, tensor), np.ndarray)
    whole = counts = np.zeros(2, int)
    with pytest.raises(TypeError, match=r"in-place operator.*Cannot cast"):
        counts += tensor
    assert whole.tolist() == [0, 0]


def test_a_local_accumulator_stays_in_the_graph():
    def total(x):
        running = np.zeros(2, np.float32)
        running += x * x
        return running.sum()

    assert tvmops.vmap(tvmops.grad(total))(Tensor([[1.0, 2.0]])).tolist() == [[2, 4]]


def test_asarray_refuses_to_copy_when_told_not_to():
    tensor = Tensor([1.0, 2.0])
    assert np.shares_memory(tensor.__array__(np.dtype("f4"), copy=False), tensor.asnumpy())
    for convert in lambda x: x.__array__(np.dtype("f8"), copy=False), tvmops.jit(lambda x: x.__array__(copy=False)):
        with pytest.raises(ValueError, match="copy=False"):
            convert(tensor)


class Lazy(Other):
    """Like a torch tensor whose negative and conjugate bits are set."""

    def resolve_conj(self):
        return Lazy(self.array.conj())

    def resolve_neg(self):
        return Other(-self.array)


def test_signs_that_are_kept_beside_the_data_are_applied():
    lazy = Lazy(np.array([1 + 2j]))
    for convert in Tensor, tvmops.from_dlpack, tvmops.jit(lambda x: x + 0), lambda x: tvmops.ops.add(x, 0):
        assert convert(lazy).tolist() == [-1 + 2j]
    with pytest.raises(BufferError, match="lazily negated"):
        tvmops.from_dlpack(lazy, copy=False)
    with pytest.raises(ValueError, match="read-only"):
        tvmops.jit(lambda x: x.fill(0))(lazy)
