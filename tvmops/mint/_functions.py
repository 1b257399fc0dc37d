"""The functions of `mint`. Each is torch's of the same name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import ops
from ..frontend.calls.eager import op
from ..frontend.tensors.tensor import Tensor
from ..ir.dtypes import float32, int64
from ..library import selection
from . import linalg
from ._naming import defined_in, taken_from
from .nn import functional

Dims = int | Sequence[int] | None
_AS_IN_OPS = """
    abs acos acosh add addbmm addcdiv addcmul addmm addmv all amax amin any arange arccos arccosh arcsin arcsinh arctan
    arctan2 arctanh asin asinh atan atan2 atanh baddbmm bitwise_and bitwise_not=invert bitwise_or bitwise_xor
    bmm broadcast_to cat ceil chunk clamp concat cos cosh cross cummax diff div divide dstack einsum eq erf erfc
    erfinv exp exp2 expm1 eye flip float_power=float_power_ext floor floor_divide fmod frac full full_like gcd ge
    greater greater_equal gt histc hstack imag index_select inverse isclose isfinite isinf isnan isneginf le lerp less
    less_equal log log10 log1p log2 logaddexp logaddexp2 logical_and logical_not logical_or logical_xor logsumexp lt
    masked_select matmul maximum mean minimum mm mul mv nan_to_num nansum narrow ne neg negative nonzero not_equal ones
    ones_like outer permute polar pow ravel real reciprocal remainder repeat_interleave reshape roll round rsqrt scatter
    searchsorted sigmoid sign sin sinc sinh softmax split sqrt square stack sub sum swapaxes t tan tanh
    tile trace tril triu trunc unbind unique_consecutive unsqueeze vstack where xlogy zeros zeros_like
"""


def _summed_type(input: Tensor, dtype: Any) -> Any:
    return dtype or (input.dtype if input.dtype.is_inexact else int64)


def _with_positions(found: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    return found[0], found[1].astype(int64)


def _flat_unless(input: Tensor, dim: int | None) -> tuple[Tensor, int]:
    return (input.ravel(), 0) if dim is None else (input, dim)


def clone(input: Tensor) -> Tensor:
    return Tensor(input)


def empty(*size: Any, dtype: Any = None, device: object = None) -> Tensor:
    return ops.zeros(size[0] if len(size) == 1 else size, dtype or float32)


def empty_like(input: Tensor, *, dtype: Any = None, device: object = None) -> Tensor:
    return ops.zeros_like(input, dtype=dtype)


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    return ops.swapaxes(input, dim0, dim1)


def squeeze(input: Tensor, dim: Dims = None) -> Tensor:
    asked = range(input.ndim) if dim is None else [dim] if isinstance(dim, int) else dim
    return ops.squeeze(input, axes) if (axes := [at for at in asked if input.shape[at] == 1]) else input


def select(input: Tensor, dim: int, index: int) -> Tensor:
    return input.movedim(dim, 0)[index]


def take(input: Tensor, index: Tensor) -> Tensor:
    return ops.gather(input.ravel(), index, 0)


def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    return ops.gather_elements(input, dim, index)


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return ops.scatter(input, dim, index, src, reduce="add")


def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Any = 1) -> Tensor:
    return input.index_add(dim, index, source, alpha=alpha)


def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    return ops.diag_embed(input, diagonal) if input.ndim == 1 else ops.diagonal(input, diagonal)


def meshgrid(*tensors: Tensor, indexing: str | None = None) -> Any:
    return ops.meshgrid(*tensors, indexing=indexing or "ij")


def dot(input: Tensor, other: Tensor) -> Tensor:
    return ops.matmul(input, other)


def vdot(input: Tensor, other: Tensor) -> Tensor:
    return ops.vecdot(input, other)


def triangular_solve(b: Tensor, A: Tensor, *args: bool, **kwargs: bool) -> Any:
    return b.triangular_solve(A, *args, **kwargs)


def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str = "") -> Tensor:
    return ops.cdist(x1, x2, p)


def allclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    return bool(ops.isclose(input, other, rtol, atol, equal_nan).all())


def prod(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    return ops.prod(input.astype(_summed_type(input, dtype)), dim, keepdim)


def cumsum(input: Tensor, dim: int, dtype: Any = None) -> Tensor:
    return ops.cumsum(input.astype(_summed_type(input, dtype)), dim)


def cumprod(input: Tensor, dim: int, dtype: Any = None) -> Tensor:
    return ops.cumprod(input.astype(_summed_type(input, dtype)), dim)


def cummin(input: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    return _with_positions(ops.cummin(input, dim))


def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    return ops.CountNonZero(dim)(input)


def max_(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    return ops.amax(input) if dim is None else _with_positions(ops.max(input, dim, keepdim))


def min_(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    return ops.amin(input) if dim is None else _with_positions(ops.min(input, dim, keepdim))


def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    return ops.argmax(input, dim, keepdim).astype(int64)


def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    return ops.argmin(input, dim, keepdim).astype(int64)


def sort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> tuple[Tensor, Tensor]:
    return _with_positions(ops.sort(input, dim, descending))


def argsort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Tensor:
    return sort(input, dim, descending)[1]


def topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> tuple[Tensor, Tensor]:
    return _with_positions(ops.topk(input, k, dim, largest))


def kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    return input.kthvalue(k, dim, keepdim)


def median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    found = _with_positions(ops.median(*_flat_unless(input, dim), keepdim))
    return found[0] if dim is None else found


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    values, *others = _unique(input, dim)
    wanted = [each for each, is_wanted in zip(others, (return_inverse, return_counts)) if is_wanted]
    return (values, *wanted) if wanted else values


def var(input: Tensor, dim: Dims = None, *, correction: int = 1, keepdim: bool = False) -> Tensor:
    return ops.var(input, dim, correction, keepdim)


def std(input: Tensor, dim: Dims = None, *, correction: int = 1, keepdim: bool = False) -> Tensor:
    return ops.std(input, dim, correction, keepdim)


def var_mean(input: Tensor, dim: Dims = None, *, correction: int = 1, keepdim: bool = False) -> Any:
    return ops.var_mean(input, dim, correction, keepdim)


def std_mean(input: Tensor, dim: Dims = None, *, correction: int = 1, keepdim: bool = False) -> Any:
    return ops.std_mean(input, dim, correction, keepdim)


def norm(input: Tensor, p: Any = "fro", dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    if p == "nuc":
        return linalg.matrix_norm(input, p, (-2, -1) if dim is None else dim, keepdim, dtype=dtype)
    return linalg.vector_norm(input, 2 if p == "fro" else p, dim, keepdim, dtype=dtype)


def rand(*size: Any, generator: Any = None, dtype: Any = None, device: object = None) -> Tensor:
    return ops.rand(*size, generator=generator, dtype=dtype)


def randn(*size: Any, generator: Any = None, dtype: Any = None, device: object = None) -> Tensor:
    return ops.randn(*size, generator=generator, dtype=dtype)


def rand_like(input: Tensor, *, dtype: Any = None, device: object = None) -> Tensor:
    return ops.rand_like(input, dtype=dtype)


def randn_like(input: Tensor, *, dtype: Any = None, device: object = None) -> Tensor:
    return ops.randn_like(input, dtype=dtype or input.dtype)


def randint(*args: Any, generator: Any = None, dtype: Any = None, device: object = None, **named: Any) -> Tensor:
    low = [0] * (len(args) + len(named) < 3)
    return ops.randint(*low, *args, **named, generator=generator, dtype=dtype)


def randint_like(input: Tensor, *bounds: int, dtype: Any = None, device: object = None) -> Tensor:
    return randint(*bounds, input.shape, dtype=int64).astype(dtype or input.dtype)


def randperm(n: int, *, generator: Any = None, dtype: Any = int64) -> Tensor:
    return ops.randperm(n, dtype=dtype, generator=generator)


def normal(mean: Any = 0.0, std: Any = 1.0, size: Any = None, generator: Any = None) -> Tensor:
    return ops.normal(size or (), mean, std, generator=generator)


def bernoulli(input: Tensor, *, generator: Any = None) -> Tensor:
    return ops.bernoulli(input, input, generator=generator)


def multinomial(input: Tensor, num_samples: int, replacement: bool = False, *, generator: Any = None) -> Tensor:
    return ops.multinomial(input, num_samples, replacement, generator=generator).astype(int64)


_unique = op(selection.unique, "unique")
FUNCTIONS = (
    taken_from(ops, _AS_IN_OPS) | defined_in(globals()) | {"flatten": functional.flatten, "conv2d": functional.conv2d}
)
FUNCTIONS["bincount"] = op(selection.bincount, "bincount")
