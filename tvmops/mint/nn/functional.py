"""The functions behind the layers. Each is that of `torch.nn.functional`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ... import ops
from ..._exports import export as _export
from ...frontend.calls.eager import op
from ...frontend.tensors.tensor import Tensor
from ...ir.dtypes import int64
from ...library.checks import Ints
from ...ops._adapters import convolution
from .._naming import defined_in, taken_from

_AS_IN_OPS = """
    adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool2d cosine_embedding_loss cross_entropy
    fold gelu glu grid_sample group_norm hardshrink hardsigmoid hardswish interpolate l1_loss layer_norm
    linear=dense logsigmoid max_unpool2d mish mse_loss nll_loss pad pixel_shuffle prelu selu sigmoid soft_margin_loss
    softplus softshrink tanh unfold upsample
"""
_transposed = op(convolution.transposed_convolution, "conv_transpose2d")


def _finished(input: Tensor, result: Tensor, inplace: bool) -> Tensor:
    return input.copy_(result) if inplace else result


def _convolution(rank: int) -> Callable[..., Tensor]:
    run = op(convolution.convolution, f"conv{rank}d")

    def conv(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
    ) -> Tensor:
        pads = (padding, 0) if isinstance(padding, str) else ("pad", padding)
        batch = input[None] if input.ndim == rank + 1 else input
        result = run(rank, batch, weight, bias, stride, *pads, dilation, groups)
        return result if batch is input else result[0]

    return conv


def _average_pool(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def avg_pool(input: Tensor, kernel_size: Ints, stride: Ints | None = None, *args: Any, **kwargs: Any) -> Tensor:
        return function(input, kernel_size, stride or kernel_size, *args, **kwargs)

    return avg_pool


conv1d, conv2d, conv3d = map(_convolution, (1, 2, 3))
avg_pool1d, avg_pool2d, avg_pool3d = map(_average_pool, (ops.avg_pool1d, ops.avg_pool2d, ops.avg_pool3d))


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Tensor:
    # In three dimensions `output_padding` means what it does for torch.
    pairs = [(each, each) if isinstance(each, int) else each for each in (stride, padding, dilation, output_padding)]
    steps, pads, gaps, extra = ((unit, *pair) for unit, pair in zip((1, 0, 1, 0), pairs))
    return _transposed(3, input[:, :, None], weight[:, :, None], bias, steps, "pad", pads, gaps, groups, extra)[:, :, 0]


def max_pool2d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    return ops.max_pool2d(input, kernel_size, stride, padding, dilation, return_indices, ceil_mode)


def adaptive_max_pool1d(input: Tensor, output_size: int, return_indices: bool = False) -> Any:
    found = [each[..., 0, :] for each in ops.adaptive_max_pool2d(input[..., None, :], (1, output_size), True)]
    return tuple(found) if return_indices else found[0]


def batch_norm(
    input: Tensor, running_mean: Any, running_var: Any, weight: Any = None, bias: Any = None, *args: Any, **kwargs: Any
) -> Tensor:
    return ops.batch_norm(input, running_mean, running_var, weight, bias, *args, **kwargs)


def embedding(
    input: Tensor, weight: Tensor, padding_idx: int | None = None, max_norm: float | None = None, norm_type: float = 2.0
) -> Tensor:
    if max_norm is not None:  # the rows that are read shrink for good
        rows = ops.stop_gradient(weight[input])
        norms = ops.vector_norm(rows, norm_type, -1, True)
        shrunk = ops.where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)
        found = ops.embedding(input, weight, padding_idx)
        weight[input] = shrunk
        return found - rows + shrunk
    return ops.embedding(input, weight, padding_idx)


def normalize(input: Tensor, p: float = 2.0, dim: Ints = 1, eps: float = 1e-12) -> Tensor:
    return input / ops.maximum(ops.vector_norm(input, p, dim, True), eps)


def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    return input.flatten(start_dim, end_dim)


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    return ops.one_hot(tensor, int(tensor.amax()) + 1 if num_classes < 0 else num_classes).astype(int64)


def softmax(input: Tensor, dim: int | None = None, dtype: Any = None) -> Tensor:
    return ops.softmax(input, -1 if dim is None else dim, dtype=dtype)


def log_softmax(input: Tensor, dim: int | None = None, *, dtype: Any = None) -> Tensor:
    return ops.log_softmax(input.astype(dtype or input.dtype), -1 if dim is None else dim)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    return _finished(input, ops.relu(input), inplace)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    return _finished(input, ops.relu6(input), inplace)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    return _finished(input, ops.silu(input), inplace)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    return _finished(input, ops.leaky_relu(input, negative_slope), inplace)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    return _finished(input, ops.elu(input, alpha), inplace)


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    return _finished(input, ops.hardtanh(input, min_val, max_val), inplace)


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    return _finished(input, ops.threshold(input, threshold, value), inplace)


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    return _finished(input, ops.dropout(input, p, training), inplace)


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    return _finished(input, ops.dropout2d(input, p, training), inplace)


def _in_place(function: Any) -> Callable[..., Tensor]:
    return lambda input, *args, **kwargs: input.copy_(function(input, *args, **kwargs))


relu_, elu_, hardtanh_, threshold_, sigmoid_ = map(_in_place, (relu, elu, hardtanh, threshold, ops.sigmoid))


def binary_cross_entropy(input: Tensor, target: Tensor, weight: Any = None, reduction: str = "mean") -> Tensor:
    return ops.binary_cross_entropy(input, target, weight, reduction)


def binary_cross_entropy_with_logits(
    input: Tensor, target: Tensor, weight: Any = None, reduction: str = "mean", pos_weight: Any = None
) -> Tensor:
    return ops.binary_cross_entropy_with_logits(input, target, weight, pos_weight, reduction)


def smooth_l1_loss(input: Tensor, target: Tensor, reduction: str = "mean", beta: float = 1.0) -> Tensor:
    return ops.smooth_l1_loss(input, target, beta, reduction)


def kl_div(input: Tensor, target: Tensor, reduction: str = "mean", log_target: bool = False) -> Tensor:
    return ops.kl_div(input, target.exp() if log_target else target, reduction)


__getattr__ = _export(globals(), taken_from(ops, _AS_IN_OPS), defined_in(globals()))
