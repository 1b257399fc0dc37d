"""Functions as layers, and measures of how alike two images are."""

from __future__ import annotations

from typing import Any

from ... import ops
from ...frontend.tensors.tensor import Tensor
from ...ir.dtypes import DType, float32, float64
from ...prims.elementwise import require_real
from .._from_function import REQUIRED, layer

__all__ = [
    "PSNR",
    "SSIM",
    "ClipByNorm",
    "DiGamma",
    "IGamma",
    "LBeta",
    "LGamma",
    "MatDet",
    "MatInverse",
    "Moments",
    "ReduceLogSumExp",
    "SparseTensorDenseMatmul",
    "SparseToDense",
    "Tril",
    "Triu",
]


def _real(x: Tensor, dtype: DType = float32) -> Tensor:
    require_real(x)  # type: ignore[arg-type]
    return x.astype(dtype)


def _log_beta(x: Tensor, y: Tensor) -> Tensor:
    """The logarithm of the beta function."""
    a, b = _real(x, float64), _real(y, float64)  # its terms cancel
    return (ops.lgamma(a) + ops.lgamma(b) - ops.lgamma(a + b)).astype(x.dtype)


def _moments(x: Tensor, axis: Any, keep_dims: bool | None) -> tuple[Tensor, Tensor]:
    """The mean and the biased variance along `axis`."""
    return x.mean(axis, bool(keep_dims)), ops.var(x, axis, 0, bool(keep_dims))


def _clip_by_norm(x: Tensor, clip_norm: Tensor, axis: Any) -> Tensor:
    """Scales `x` down so that its norm along `axis` is at most `clip_norm`."""
    return x * (clip_norm / ops.sqrt(ops.maximum((x * x).sum(axis, keepdims=True), clip_norm * clip_norm)))


def _psnr(img1: Tensor, img2: Tensor, max_val: float) -> Tensor:
    """The peak signal-to-noise ratio of each NCHW image, in decibels."""
    return ops.log10(max_val**2 / ops.square(_real(img1) - _real(img2)).mean((-3, -2, -1))) * 10


def _ssim(
    img1: Tensor, img2: Tensor, max_val: float, filter_size: int, filter_sigma: float, k1: float, k2: float
) -> Any:
    """The structural similarity of each NCHW image, under a Gaussian window."""
    (batch, channels, *sides), x, y = img1.shape, _real(img1) / max_val, _real(img2) / max_val
    bell = ops.softmax(ops.square(ops.arange(filter_size) - (filter_size - 1) / 2) * (-0.5 / filter_sigma**2))

    def blurred(image: Tensor) -> Tensor:
        return ops.conv2d(image.reshape(batch * channels, 1, *sides), ops.outer(bell, bell)[None, None])

    first, second = blurred(x), blurred(y)
    cross, squares = first * second * 2, first * first + second * second
    structure = (blurred(x * y) * 2 - cross + k2**2) / (blurred(x * x + y * y) - squares + k2**2)
    return ((cross + k1**2) / (squares + k1**2) * structure).reshape(batch, -1).mean(1)


def _sparse_product(*parts: Any, adjoint_st: bool, adjoint_dt: bool) -> Tensor:
    """Called with a sparse matrix's indices, values and shape and a dense matrix, it gives their product."""
    return ops.SparseTensorDenseMatmul(adjoint_st, adjoint_dt)(*parts)


LGamma, DiGamma = layer("LGamma", ops.lgamma), layer("DiGamma", ops.digamma)
IGamma, LBeta = layer("IGamma", ops.igamma), layer("LBeta", _log_beta)
MatDet, MatInverse = layer("MatDet", ops.det), layer("MatInverse", ops.inverse)
Tril, Triu = layer("Tril", ops.tril), layer("Triu", ops.triu)
Moments = layer("Moments", _moments, axis=None, keep_dims=None)
ReduceLogSumExp = layer("ReduceLogSumExp", ops.logsumexp, axis=REQUIRED, keep_dims=False)
ClipByNorm = layer("ClipByNorm", _clip_by_norm, axis=None)
PSNR = layer("PSNR", _psnr, max_val=1.0)
SSIM = layer("SSIM", _ssim, max_val=1.0, filter_size=11, filter_sigma=1.5, k1=0.01, k2=0.03)
SparseToDense = layer("SparseToDense", lambda sparse_tensor: sparse_tensor.to_dense())
SparseTensorDenseMatmul = layer("SparseTensorDenseMatmul", _sparse_product, adjoint_st=False, adjoint_dt=False)
