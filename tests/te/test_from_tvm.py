"""An op from `te.from_tvm` behaves as ours do, and says what it cannot take."""

import functools
import pickle

import cloudpickle
import numpy as np
import pytest

import tvmops
from tests import processes
from tests.modes import Wrapped
from tests.te.topi_cases import CASES, convolution, softmax, topi, tvm
from tvmops import Parameter, Tensor, ops
from tvmops.te import from_tvm

te = tvm.te
X, WEIGHT, BIAS = CASES["dense"].arrays()
dense, normalise = from_tvm(topi.nn.dense), from_tvm(topi.nn.softmax)


def layer(x, weight, bias):
    return normalise(ops.relu(dense(x, weight, bias)) * 0.5)


def expected_layer(x):
    return softmax(np.maximum(np.float64(x) @ WEIGHT.T + BIAS, 0) * 0.5, -1)


def assert_close(tensor, array):
    np.testing.assert_allclose(np.asarray(tensor), array, rtol=1e-4, atol=1e-5)


def test_every_mode(mode):
    net, weight = Wrapped(layer), Parameter(Tensor(WEIGHT))
    for x in X, -X:
        assert_close(net(Tensor(x), weight, Tensor(BIAS)), expected_layer(x))


def test_numpy_code_can_call_it():
    found = tvmops.jit(lambda x: np.exp(normalise(x + 1)))(X)
    assert isinstance(found, np.ndarray)
    assert_close(found, np.exp(softmax(X, -1)))


def test_it_fuses_with_its_neighbours():
    (kernel,) = tvmops.explain(tvmops.jit(lambda x: normalise(x * 2) + 1), Tensor(X)).kernels
    assert "softmax" in kernel.ops
    (kernel,) = tvmops.explain(tvmops.jit(lambda *xs: ops.relu(dense(*xs))), *map(Tensor, (X, WEIGHT, BIAS))).kernels
    assert kernel.schedule == "matmul"


def test_other_arguments_pass_through():
    assert_close(normalise(X, 0), softmax(X, 0))
    assert_close(normalise(x=X, axis=0), softmax(X, 0))
    assert_close(from_tvm(functools.partial(topi.nn.softmax, axis=0))(X), softmax(X, 0))
    assert_close(from_tvm(topi.concatenate)([X, Tensor(X)], axis=1), np.hstack([X, X]))
    assert from_tvm(lambda x, dtype: topi.cast(x, dtype or "int32"))(X, dtype=None).dtype is tvmops.int32
    assert from_tvm(topi.cast)(X, tvmops.float16).dtype is tvmops.float16


def test_results_keep_their_structure_and_are_values():
    x = Tensor(X)
    found = from_tvm(lambda x: {"same": x, "parts": topi.split(x, 2, 1), "nothing": None})(x)
    x[0] = 0
    assert found["nothing"] is None
    assert_close(found["same"], X)
    assert_close(ops.cat(found["parts"], 1), X)


@pytest.mark.parametrize("wrap", [lambda op: op, lambda op: tvmops.jit(lambda x: op(x))], ids=["eager", "jit"])
def test_the_function_runs_once_for_each_shape(wrap):
    shapes = []

    def weighted(x):
        shapes.append(int(x.shape[0]))
        return x * topi.utils.const_vector(np.arange(20, dtype=np.float32))

    op = wrap(from_tvm(weighted))
    for x in X, -X, X[:4], X:
        assert_close(op(Tensor(x)), x * np.arange(20))
    assert shapes == [9, 4]


def test_vmap_of_a_gradient():
    case = CASES["conv2d"]
    (images, weight), conv = case.arrays(), from_tvm(case.function)
    gradient = tvmops.grad(lambda image, weight: conv(image[None], weight).square().sum() / 2)
    found = tvmops.jit(tvmops.vmap(gradient, (0, None)))(Tensor(images), Tensor(weight))
    assert_close(found, convolution(case.expected([images, weight]), np.flip(weight, (2, 3)).swapaxes(0, 1), pad=1))


def test_forward_mode_through_a_convolution():
    case = CASES["conv2d"]
    arrays = case.arrays()
    tensors = tuple(map(Tensor, arrays))
    convolution = from_tvm(case.function)
    _, tangent = tvmops.jit(lambda *xs: tvmops.jvp(convolution, xs, xs))(*tensors)
    assert_close(tangent, 2 * case.expected(arrays))


def test_an_exported_model_runs_without_tvm(tmp_path):
    scaled = from_tvm(lambda x: x * topi.utils.const_vector(BIAS))
    weight, bias = Tensor(WEIGHT), Tensor(BIAS)
    tvmops.export(Wrapped(lambda x: scaled(layer(x, weight, bias))), Tensor(X), file_name=tmp_path / "layer.tvmops")
    np.save(tmp_path / "x.npy", -X)
    program = """
        import sys
        np.save(sys.argv[2], tvmops.load(sys.argv[1])(Tensor(np.load(sys.argv[2]))).asnumpy())
        print("tvm" in sys.modules)
    """
    assert processes.run(program, tmp_path / "layer.tvmops", tmp_path / "x.npy") == "False"
    assert_close(np.load(tmp_path / "x.npy"), expected_layer(-X) * BIAS)


def test_export_refuses_dynamic_axes(tmp_path):
    with pytest.raises(ValueError, match=r"needs a dynamic axis.* or fix that axis.\n  at .*tests.modes"):
        tvmops.export(
            Wrapped(normalise), Tensor(shape=(None, 4), dtype=tvmops.float32), file_name=tmp_path / "m.tvmops"
        )


def test_it_pickles():
    shifted = from_tvm(lambda x: topi.nn.softmax(x + 1))
    shifted(X)
    for op in shifted, normalise:
        assert_close(pickle.loads(cloudpickle.dumps(op))(X), softmax(X, -1))


def running_sum(x):
    state = te.placeholder(x.shape)
    step = te.compute(x.shape, lambda t, i: state[t - 1, i] + x[t, i])
    return te.scan(te.compute((1, 20), lambda _, i: x[0, i]), step, state, x)


def row_totals(combine, extent=lambda x: 20):
    def compute(x):
        k, reducer = te.reduce_axis((0, extent(x)), "k"), te.comm_reducer(combine, lambda dtype: te.const(0, dtype))
        return te.compute((9,), lambda i: reducer(x[i, k], k), "totals")

    return compute


@pytest.mark.parametrize(
    "function, error, message",
    [
        (topi.cumsum, ValueError, r"cumsum: the tensor '\w+' is a te.extern.*Write it with te.compute"),
        (running_sum, ValueError, r"running_sum: the tensor 'scan' is a te.scan.*in a loop"),
        (lambda x: x + te.placeholder((20,), name="bias"), ValueError, "'bias' is a placeholder.*as an argument"),
        (lambda x: te.compute((te.var("n"),), lambda i: x[0, i], "cut"), ValueError, "'cut' has a symbolic shape"),
        (lambda x: x * te.var("scale", "float32"), ValueError, "symbolic variable 'scale'. Pass a number"),
        (
            lambda x: te.compute((9,), lambda i: tvm.tirx.call_pure_extern("float32", "cbrtf", x[i, 0])),
            ValueError,
            "intrinsic tirx.call_pure_extern of 'cbrtf'",
        ),
        (row_totals(lambda a, b: a + b * b), ValueError, r"'totals' has a reducer \(of mul, add\).*Use te.sum"),
        (row_totals(lambda a, b: a + b, lambda x: x[0, 0].astype("int32")), ValueError, "axis 'k'.*`where=`"),
        (lambda x: te.compute((9,), lambda i: x[i + 1, 0]), IndexError, r"positions 1 to 9 along axis 0.*\(9, 20\)"),
        (lambda x: topi.cast(x, "float8_e5m2"), TypeError, "computes in float8_e5m2"),
        (lambda x: x[0, 0], TypeError, "returned a TensorSlice. Return tvm.te tensors"),
        (lambda x: None, TypeError, "returned a NoneType"),
    ],
)
def test_what_cannot_be_taken_is_named(function, error, message):
    with pytest.raises(error, match=message) as caught:
        from_tvm(function)(X)
    assert __file__ in str(caught.value)


def test_bad_arguments():
    with pytest.raises(TypeError, match=r"from_tvm: got a Tensor. Pass a function"):
        from_tvm(te.placeholder((2,)))
    with pytest.raises(TypeError, match="softmax: TVM has no Complex64"):
        normalise(X.astype(np.complex64))
