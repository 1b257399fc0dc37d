"""Runs one network fused and unfused: its kernels, a check against NumPy, its times, and the cache."""

import subprocess
import sys
import timeit

import numpy as np

import tvmops
from tvmops import Parameter, Tensor, context, nn, ops


class Block(nn.Cell):
    """A residual connection, a LayerNorm and a gated softmax."""

    def __init__(self, width):
        super().__init__()
        self.bias = Parameter(np.linspace(-1, 1, width, dtype=np.float32))
        self.norm = nn.LayerNorm((width,), epsilon=1e-5)

    def construct(self, x, residual):
        hidden = self.norm(ops.relu(x + self.bias) + residual)
        return ops.softmax(hidden * 0.5 + x)


def in_numpy(x, residual):
    hidden = np.maximum(x + np.linspace(-1, 1, x.shape[-1], dtype=x.dtype), 0) + residual
    hidden = (hidden - hidden.mean(-1, keepdims=True)) / np.sqrt(hidden.var(-1, keepdims=True) + 1e-5)
    scores = hidden * 0.5 + x
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def milliseconds(call):
    return min(timeit.repeat(call, number=1, repeat=10)) * 1e3


def main():
    arrays = np.random.default_rng(0).standard_normal((2, 4096, 768), np.float32)
    net, inputs = Block(768), [Tensor(array) for array in arrays]
    context.set_context(mode=context.GRAPH_MODE)
    if "--cached" in sys.argv:
        net(*inputs)
        print(f"A second process: {tvmops.cache.stats()}; imported TVM: {'tvm' in sys.modules}")
        return
    expected = in_numpy(*arrays.astype(np.float64))
    for title, fuse in ("Unfused", False), ("Fused", True):
        context.set_context(enable_graph_kernel=fuse)
        print(f"{title}: {tvmops.explain(net, *inputs)}")
        result = net(*inputs).asnumpy()
        np.testing.assert_allclose(result, expected, rtol=1e-5)
        print(f"Largest relative error against NumPy in float64: {np.abs(result / expected - 1).max():.1e}")
        print(f"Time: {milliseconds(lambda: net(*inputs)):.2f} ms\n")
    print(f"NumPy in float32: {milliseconds(lambda: in_numpy(*arrays)):.2f} ms\n")
    print(f"This process: {tvmops.cache.stats()}", flush=True)
    subprocess.run([sys.executable, __file__, "--cached"], check=True)


if __name__ == "__main__":
    main()
