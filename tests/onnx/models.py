"""Small models, written in ONNX's text form."""

import numpy as np
import onnx
import onnx.parser
from onnx.reference import ReferenceEvaluator

from tvmops.onnx import InferenceSession


def model(text, opset=18, domains="", **weights):
    proto = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}{domains}]>\n{text}')
    proto.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in weights.items())
    return proto


def session_of(proto, **options):
    return InferenceSession(proto.SerializeToString(), **options)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def assert_as_reference(proto, session=None, **feed):
    actual = (session or session_of(proto)).run(None, feed)
    for ours, expected in zip(actual, ReferenceEvaluator(proto).run(None, feed), strict=True):
        assert (ours.shape, ours.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(ours, expected, rtol=1e-4, atol=1e-5)


W, B = normal(8, 80, seed=1), normal(80, seed=2)


def dense():
    return model(
        """dense (float[batch, 8] x) => (float[batch, 80] y, float[batch, 80] z) {
            product = MatMul(x, w)
            z = Add(product, b)
            y = Relu(z)
        }""",
        w=W,
        b=B,
    )


def dense_expected(x):
    z = x.astype(np.float64) @ W + B
    return np.maximum(z, 0), z


def encoder():
    """Attention over embedded tokens, with the arithmetic on shapes that exporters write."""
    return model(
        """encoder (int64[batch, length] ids, float[batch, length] mask) => (float[batch, length, 16] y)
        <int64 zero = {0}, int64 one = {1}, int64[1] front = {0}, int64[2] heads = {2, 8}, int64[2] middle = {1, 2}> {
            x = Gather(table, ids)
            sizes = Shape(x)
            batch = Gather(sizes, zero)
            length = Gather(sizes, one)
            batches = Unsqueeze(batch, front)
            lengths = Unsqueeze(length, front)
            split = Concat<axis = 0>(batches, lengths, heads)
            scaled = Mul(w, gain)
            projected = MatMul(x, scaled)
            apart = Reshape(projected, split)
            q = Transpose<perm = [0, 2, 1, 3]>(apart)
            k = Transpose<perm = [0, 2, 3, 1]>(apart)
            scores = MatMul(q, k)
            bias = Unsqueeze(mask, middle)
            masked = Add(scores, bias)
            weights = Softmax(masked)
            mixed = MatMul(weights, q)
            back = Transpose<perm = [0, 2, 1, 3]>(mixed)
            joined = Reshape(back, sizes)
            y = LayerNormalization(joined, gain)
        }""",
        table=normal(100, 16),
        w=normal(16, 16, seed=1) / 4,
        gain=normal(16, seed=2),
    )


def tokens(batch, length):
    return {"ids": np.random.default_rng(0).integers(0, 100, (batch, length)), "mask": normal(batch, length)}


def convolutional():
    return model(
        """cnn (float[n, 3, 12, 12] x) => (float[n, 5] y) <float[4] scales = {1, 1, 2, 2}> {
            a = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, w, b)
            c = BatchNormalization(a, b, b, b, variance)
            d = Relu(c)
            e = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(d)
            f = Resize<mode = "linear">(e, , scales)
            g = Concat<axis = 1>(f, d)
            h = GlobalAveragePool(g)
            i = Flatten(h)
            y = Gemm<transB = 1>(i, head)
        }""",
        w=normal(4, 3, 3, 3),
        b=normal(4),
        variance=normal(4) ** 2,
        head=normal(5, 8),
    )


def halving():
    """Halves `x` until its sum is at most 1, and counts."""
    return model(
        """halving (float[n] x) => (float[n] y, int64[steps] counts) <float half = {0.5}, float one = {1}> {
            first = ReduceSum<keepdims = 0>(x)
            go = Greater(first, one)
            y, counts = Loop(, go, x) <body = step (int64 i, bool on, float[n] v) => (bool more, float[n] h, int64 at) {
                h = Mul(v, half)
                total = ReduceSum<keepdims = 0>(h)
                more = Greater(total, one)
                at = Identity(i)
            }>
        }"""
    )
