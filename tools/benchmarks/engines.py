"""The engines, each with its own best spelling of the operations that formulas use. Importing this loads none."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .case import Call

Axes = tuple[int, ...]
EPSILON = 1e-5


class Vocabulary:
    """The operations, in NumPy. Formulas also use Python's operators."""

    np: Any = np

    def prepare(self, formula: Callable[..., Any], inputs: Sequence[np.ndarray]) -> Call:
        """The call to time. It allocates its outputs and returns when they are complete."""
        return lambda: formula(self, *inputs)

    def relu(self, x: Any) -> Any:
        return self.np.maximum(x, 0)

    def sqrt(self, x: Any) -> Any:
        return self.np.sqrt(x)

    def tanh(self, x: Any) -> Any:
        return self.np.tanh(x)

    def gelu(self, x: Any) -> Any:
        return 0.5 * x * (1 + self.np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))

    def sum(self, x: Any, axes: Axes) -> Any:
        return self.np.sum(x, axes)

    def max(self, x: Any, axes: Axes) -> Any:
        return self.np.max(x, axes)

    def moments(self, x: Any, axes: Axes) -> Any:
        return self.np.mean(x, axes), self.np.var(x, axes)

    def softmax(self, x: Any, axis: int) -> Any:
        powers = self.np.exp(x - x.max(axis, keepdims=True))
        return powers / powers.sum(axis, keepdims=True)

    def layer_norm(self, x: Any, scale: Any, bias: Any) -> Any:
        centred = x - x.mean(-1, keepdims=True)
        return centred / self.np.sqrt((centred * centred).mean(-1, keepdims=True) + EPSILON) * scale + bias

    def cross_entropy(self, logits: Any, labels: Any) -> Any:
        """Each row's loss, and its gradient."""
        shifted = logits - logits.max(-1, keepdims=True)
        powers = self.np.exp(shifted)
        total = powers.sum(-1, keepdims=True)
        return ((self.np.log(total) - shifted) * labels).sum(-1), powers / total - labels

    def maximum_grad(self, x: Any, y: Any, cotangent: Any) -> Any:
        """For a `y` that is broadcast along axis 0."""
        to_x = cotangent * (x >= y)
        return to_x, (cotangent - to_x).sum(0)

    def transpose(self, x: Any, order: Axes) -> Any:
        return self.np.transpose(x, order)

    def row_major(self, x: Any) -> Any:
        """Every engine must deliver the same layout, or a transpose would cost some of them nothing."""
        return np.ascontiguousarray(x)

    def matmul(self, x: Any, y: Any, transpose_y: bool = False) -> Any:
        return x @ (y.swapaxes(-1, -2) if transpose_y else y)

    def dense(self, x: Any, weight: Any, bias: Any) -> Any:
        return self.matmul(x, weight) + bias


class Jax(Vocabulary):
    def __init__(self) -> None:
        import jax

        jax.config.update("jax_enable_x64", True)
        self.jax, self.np = jax, jax.numpy

    def prepare(self, formula: Callable[..., Any], inputs: Sequence[np.ndarray]) -> Call:
        compiled, arrays = self.jax.jit(lambda *arrays: formula(self, *arrays)), list(map(self.np.asarray, inputs))
        if isinstance(self.jax.eval_shape(compiled, *arrays), tuple):
            return lambda: [result.block_until_ready() for result in compiled(*arrays)]
        return lambda: compiled(*arrays).block_until_ready()

    def softmax(self, x: Any, axis: int) -> Any:
        return self.jax.nn.softmax(x, axis)

    def row_major(self, x: Any) -> Any:
        return x


class Torch(Vocabulary):
    def __init__(self) -> None:
        import torch

        self.torch = self.np = torch
        self.functional = torch.nn.functional

    def prepare(self, formula: Callable[..., Any], inputs: Sequence[np.ndarray]) -> Call:
        tensors = [self.torch.tensor(array) for array in inputs]
        return lambda: formula(self, *tensors)

    def relu(self, x: Any) -> Any:
        return x.relu()

    def gelu(self, x: Any) -> Any:
        return self.functional.gelu(x, approximate="tanh")

    def max(self, x: Any, axes: Axes) -> Any:
        return x.amax(axes)

    def moments(self, x: Any, axes: Axes) -> Any:
        return self.torch.var_mean(x, axes, correction=0)[::-1]

    def softmax(self, x: Any, axis: int) -> Any:
        return x.softmax(axis)

    def layer_norm(self, x: Any, scale: Any, bias: Any) -> Any:
        return self.functional.layer_norm(x, scale.shape, scale, bias, EPSILON)

    def cross_entropy(self, logits: Any, labels: Any) -> Any:
        logs = logits.log_softmax(-1)
        return -(logs * labels).sum(-1), logs.exp() - labels

    def transpose(self, x: Any, order: Axes) -> Any:
        return x.permute(order)

    def row_major(self, x: Any) -> Any:
        return x.contiguous()

    def dense(self, x: Any, weight: Any, bias: Any) -> Any:
        return self.torch.addmm(bias, x, weight)


class TorchCompile(Torch):
    def prepare(self, formula: Callable[..., Any], inputs: Sequence[np.ndarray]) -> Call:
        self.torch.compiler.reset()  # rows share formulas, and too many shapes would send one back to eager
        tensors = [self.torch.tensor(array) for array in inputs]
        compiled = self.torch.compile(lambda *tensors: formula(self, *tensors), dynamic=False, fullgraph=True)
        return lambda: compiled(*tensors)


class Tvmops(Vocabulary):
    def __init__(self) -> None:
        import tvmops
        from tvmops.ops import operations
        from tvmops.ops.operations import _grad_ops

        self.tvmops, self.ops, self.grad_ops = tvmops, operations, _grad_ops

    def cell(self, formula: Callable[..., Any]) -> Any:
        tvmops, vocabulary = self.tvmops, self
        tvmops.set_context(mode=tvmops.GRAPH_MODE, enable_graph_kernel=True)

        class Net(tvmops.nn.Cell):
            def construct(self, *tensors: Any) -> Any:
                return formula(vocabulary, *tensors)

        return Net()

    def prepare(self, formula: Callable[..., Any], inputs: Sequence[np.ndarray]) -> Call:
        net, tensors = self.cell(formula), list(map(self.tvmops.Tensor, inputs))
        return lambda: net(*tensors)

    def relu(self, x: Any) -> Any:
        return self.ops.ReLU()(x)

    def sqrt(self, x: Any) -> Any:
        return self.ops.Sqrt()(x)

    def tanh(self, x: Any) -> Any:
        return self.ops.Tanh()(x)

    def gelu(self, x: Any) -> Any:
        return self.ops.GeLU()(x)

    def sum(self, x: Any, axes: Axes) -> Any:
        return self.ops.ReduceSum()(x, axes)

    def max(self, x: Any, axes: Axes) -> Any:
        return self.ops.ReduceMax()(x, axes)

    def moments(self, x: Any, axes: Axes) -> Any:
        return x.mean(axes), x.var(axes)

    def softmax(self, x: Any, axis: int) -> Any:
        return self.ops.Softmax(axis)(x)

    def layer_norm(self, x: Any, scale: Any, bias: Any) -> Any:
        return self.ops.LayerNorm(-1, -1, EPSILON)(x, scale, bias)[0]

    def cross_entropy(self, logits: Any, labels: Any) -> Any:
        return self.ops.SoftmaxCrossEntropyWithLogits()(logits, labels)

    def maximum_grad(self, x: Any, y: Any, cotangent: Any) -> Any:
        return self.grad_ops.MaximumGrad()(x, y, cotangent)

    def transpose(self, x: Any, order: Axes) -> Any:
        return self.ops.Transpose()(x, order)

    def row_major(self, x: Any) -> Any:
        return x

    def matmul(self, x: Any, y: Any, transpose_y: bool = False) -> Any:
        return (self.ops.MatMul if x.ndim == 2 else self.ops.BatchMatMul)(transpose_b=transpose_y)(x, y)


ENGINES: dict[str, type[Vocabulary]] = {
    "tvmops": Tvmops,
    "numpy": Vocabulary,
    "torch": Torch,
    "torch.compile": TorchCompile,
    "jax": Jax,
}


def as_arrays(results: Any) -> list[np.ndarray]:
    """Any engine's results, however nested, as a flat list."""
    if isinstance(results, tuple | list):
        return [array for result in results for array in as_arrays(result)]
    if hasattr(results, "asnumpy"):
        return [results.asnumpy()]
    return [np.asarray(results.detach().cpu() if hasattr(results, "detach") else results)]
