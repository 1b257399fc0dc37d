import numpy as np
import pytest

import tvmops
from tests.modes import Wrapped
from tvmops import Tensor, ops


def ones(*shape, dtype=np.float32):
    return Tensor(np.ones(shape, dtype))


def test_calls_are_checked_against_the_declaration(mode):
    net = Wrapped(lambda x, y: x.sum(-1) + y.sum())
    assert net(ones(2, 4), ones(1)).tolist() == [5, 5]
    net.set_inputs(Tensor(shape=[None, 3], dtype=tvmops.float32), Tensor(shape=None, dtype=tvmops.float32))
    assert [tensor.shape for tensor in net.get_inputs()] == [(-1, 3), (-2,)]
    assert net(ones(2, 3), ones()).tolist() == [4, 4]
    assert net(ones(1, 3), ones(2, 2, 2)).tolist() == [11]
    with pytest.raises(ValueError, match=r"input 0 is a Float32 tensor of shape \(2, 4\). Pass .* \(None, 3\)"):
        net(ones(2, 4), ones(1))
    with pytest.raises(TypeError, match="input 1 is a Int32"):
        net(ones(2, 3), ones(1, dtype=np.int32))
    with pytest.raises(TypeError, match="got 1 inputs"):
        net(ones(2, 3))


def test_declaration_has_no_values(mode):
    declared = Tensor(shape=[None], dtype=tvmops.float32)
    for use in Tensor.asnumpy, Wrapped(ops.neg):
        with pytest.raises(RuntimeError, match="only declares"):
            use(declared)


def test_shapes_passed_as_tensors(mode):
    net = Wrapped(ops.reshape)
    assert [net(ones(6), Tensor(shape)).shape for shape in ([2, 3], [3, 2])] == [(2, 3), (3, 2)]
