import numpy as np
import pytest

from tvmops import prims
from tvmops.compiler.constants import ConstantPool
from tvmops.compiler.targets import current_backend
from tvmops.frontend.tensors import arrays
from tvmops.frontend.tensors.spec import spec_of
from tvmops.ir import dtypes
from tvmops.ir.graph import Graph
from tvmops.runtime.device import HOST

RANDOM = np.random.default_rng(0)
W = RANDOM.normal(size=(128, 64)).astype(np.float32)
GAMMA = RANDOM.normal(size=64).astype(np.float32)


def stored(array):
    return arrays.shared_in(array)[1]


def placeholder(array):
    return prims.placeholder(array.shape, arrays.dtype_of(array))


def frozen(function, x, *weights, pool=None, storages=None):
    """The frozen function of `x`, and its result."""
    inputs = tuple(map(placeholder, (*weights, x)))
    output = function(inputs[-1], *inputs[:-1])
    pool = pool or ConstantPool(current_backend())
    rest = pool.freeze(Graph(inputs, (output,)), dict(zip(inputs, storages or map(stored, weights))))
    return rest, arrays.viewed(spec_of(*output.type, HOST), rest.run([stored(x)])[0])


def scaled_product(x, w, gamma):
    return prims.matmul(x, w * gamma)


def test_what_depends_only_on_constants_leaves_the_graph():
    x = np.ones((3, 128), np.float32)
    rest, result = frozen(scaled_product, x, W, GAMMA)
    np.testing.assert_allclose(result, x @ (W.astype(np.float64) * GAMMA), atol=1e-4)
    assert prims.mul not in rest.graph.prims
    assert [node.size for node in rest.graph.inputs] == [3 * 128, 128 * 64]


def test_signatures_share_their_constants():
    pool, storages = ConstantPool(current_backend()), [stored(W), stored(GAMMA)]
    first, second = (
        frozen(scaled_product, np.ones((rows, 128), np.float32), W, GAMMA, pool=pool, storages=storages)[0]
        for rows in (3, 5)
    )
    other, result = frozen(scaled_product, np.ones((3, 128), np.float32), W, -GAMMA, pool=pool)
    assert first.constants[0] is second.constants[0] is not other.constants[0]
    np.testing.assert_allclose(result[0], (W * -GAMMA).sum(0), atol=1e-4)


def test_a_broadcast_is_not_stored():
    rest, result = frozen(lambda x, gamma: x + prims.broadcast(gamma * gamma, x.shape), W, GAMMA)
    np.testing.assert_array_equal(result, W + GAMMA * GAMMA)
    assert rest.graph.inputs[1].shape == GAMMA.shape


def test_a_quantised_weight_stays_narrow():
    codes = RANDOM.integers(-128, 128, W.shape).astype(np.int8)
    rest, result = frozen(lambda x, q, scale: x + prims.cast(q, dtypes.float32) * scale, W, codes, GAMMA)
    np.testing.assert_array_equal(result, W + codes * GAMMA)
    assert sum(node.nbytes for node in rest.graph.inputs[1:]) == codes.nbytes + GAMMA.nbytes


def test_a_constant_result_is_the_callers_own():
    rest, result = frozen(lambda x, gamma: gamma * gamma, W, GAMMA)
    result[:] = 0
    again = arrays.viewed(spec_of(GAMMA.shape, dtypes.float32, HOST), rest.run([stored(W)])[0])
    np.testing.assert_array_equal(again, GAMMA * GAMMA)


def test_an_assigned_tensor_cannot_be_constant():
    w = placeholder(W)
    with pytest.raises(ValueError, match="declared constant"):
        ConstantPool(current_backend()).freeze(Graph((w,), (), ((w, w + 1),)), {w: stored(W)})
