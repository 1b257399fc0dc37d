"""`precision`, as `freeze` and ONNX sessions take it."""

import gc
import pickle

import numpy as np
import pytest

import tvmops
from tests.onnx.models import model, normal, session_of
from tvmops import Tensor, nn
from tvmops.runtime.storage import host_pool

X, W = normal(6, 256), normal(256, 512, seed=1)
NARROW = pytest.mark.parametrize("precision", ["bfloat16", "int8"])


def dense(dtype=np.float32):
    net = nn.Dense(256, 512, has_bias=False)
    net.weight = tvmops.Parameter(Tensor(W.T.astype(dtype, order="C")), name="weight")
    return net


def assert_rounded(result):
    expected = X.astype(np.float64) @ W
    assert 1e-3 < np.linalg.norm(np.asarray(result) - expected) / np.linalg.norm(expected) < 1.5e-2


@NARROW
def test_only_the_narrow_weights_stay_and_copies_give_the_same_bits(precision):
    net = dense()
    gc.collect()
    before, frozen = host_pool.live_bytes, tvmops.freeze(net, precision)
    result = frozen(Tensor(X)).asnumpy().copy()
    np.testing.assert_array_equal(frozen(Tensor(np.tile(X, (2, 1)))).asnumpy()[6:], result)
    gc.collect()
    assert host_pool.live_bytes - before <= W.size * (2 if precision == "bfloat16" else 1) + 8192
    assert_rounded(result)
    for copy in (pickle.loads(pickle.dumps(frozen)), tvmops.freeze(frozen)):
        np.testing.assert_array_equal(copy(Tensor(X)).asnumpy(), result)
    np.testing.assert_array_equal(net.weight.asnumpy(), W.T)


@pytest.mark.slow
@NARROW
@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_results_keep_their_dtype(precision, dtype):
    result = tvmops.freeze(dense(dtype), precision)(Tensor(X.astype(dtype))).asnumpy()
    assert result.dtype == dtype
    np.testing.assert_allclose(result, X @ W, atol=1)


class Tied(nn.Cell):
    def __init__(self):
        super().__init__()
        self.head = dense()

    def construct(self, x, ids):
        return self.head(x), self.head.weight[ids]


@pytest.mark.slow
def test_a_table_that_is_also_a_weight_is_looked_up_exactly():
    frozen = tvmops.freeze(Tied(), "int8")
    for ids in ([3, 500], [7, 8, 9]):
        product, rows = frozen(Tensor(X), Tensor(ids))
        assert_rounded(product)
        np.testing.assert_array_equal(rows.asnumpy(), W.T[ids])


@pytest.mark.slow
def test_an_export_keeps_it_or_says_that_it_does_not(tmp_path):
    frozen = tvmops.freeze(dense(), "int8")
    tvmops.export(frozen, Tensor(X), file_name=tmp_path / "fixed")
    np.testing.assert_array_equal(tvmops.load(tmp_path / "fixed")(Tensor(X)).asnumpy(), frozen(Tensor(X)).asnumpy())
    assert (tmp_path / "fixed").stat().st_size < W.nbytes / 2
    with pytest.warns(UserWarning, match="without its precision 'int8'"):
        tvmops.export(frozen, Tensor(shape=[None, 256], dtype=tvmops.float32), file_name=tmp_path / "dynamic")


def product_model():
    return model("g (float[n, 256] x) => (float[n, 512] y) { y = MatMul(x, w) }", w=W)


@NARROW
def test_a_session(precision):
    assert_rounded(session_of(product_model(), precision=precision).run(None, {"x": X})[0])


def test_a_session_keeps_the_codes_of_a_quantised_model():
    codes, scale = np.random.default_rng(0).integers(0, 256, W.shape, np.uint8), np.abs(normal(512))
    text = "g (float[n, 256] x) => (float[n, 512] y) { w = DequantizeLinear(codes, scale, zero) y = MatMul(x, w) }"
    session = session_of(model(text, codes=codes, scale=scale, zero=codes[0]))
    expected = X.astype(np.float64) @ ((codes.astype(np.float64) - codes[0]) * scale)
    np.testing.assert_allclose(session.run(None, {"x": X})[0], expected, atol=1e-5 * np.abs(expected).max())
    assert sum(kernel.bytes_read for kernel in tvmops.explain(session, x=X).kernels) < W.nbytes / 3


@pytest.mark.slow
def test_products_of_one_input_keep_their_codes():
    codes = np.random.default_rng(0).integers(-128, 128, (2, *W.shape), np.int8)
    text = """g (float[n, 256] x) => (float[n, 512] y, float[n, 512] z) <float scale = {0.5}> {
        v = DequantizeLinear(first, scale)
        w = DequantizeLinear(second, scale)
        y = MatMul(x, v)
        z = MatMul(x, w)
    }"""
    session = session_of(model(text, first=codes[0], second=codes[1]))
    np.testing.assert_allclose(session.run(None, {"x": X}), X.astype(np.float64) @ codes / 2, atol=0.01)
    assert sum(kernel.bytes_read for kernel in tvmops.explain(session, x=X).kernels) < 1.5 * codes.nbytes


@pytest.mark.parametrize("precision, error", [("int4", ValueError), ("", ValueError), (tvmops.int8, TypeError)])
def test_an_unknown_precision_is_named(precision, error):
    message = r"`precision` is .*\. Pass one of the strings 'float32', 'bfloat16', 'int8'"
    with pytest.raises(error, match=f"freeze: {message}"):
        tvmops.freeze(nn.ReLU(), precision)
    with pytest.raises(error, match=f"InferenceSession: {message}"):
        session_of(product_model(), precision=precision)


@pytest.mark.slow
@NARROW
def test_on_a_gpu(precision, gpu):
    assert_rounded(tvmops.freeze(dense(), precision)(Tensor(X)).asnumpy())
