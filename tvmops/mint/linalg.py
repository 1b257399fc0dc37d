"""Linear algebra, as `torch.linalg` has it."""

from __future__ import annotations

from typing import Any

from .. import ops
from .._exports import export as _export
from ..frontend.calls.eager import op
from ..frontend.tensors.tensor import Tensor
from ..library import factorisations

__all__ = ["inv", "matrix_norm", "norm", "qr", "vector_norm"]

inv, norm, qr = ops.inverse, ops.norm, op(factorisations.qr, "qr")


def vector_norm(x: Tensor, ord: Any = 2, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    return ops.vector_norm(x, ord, dim, keepdim, dtype=dtype)


def matrix_norm(
    A: Tensor, ord: Any = "fro", dim: Any = (-2, -1), keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    return ops.norm(A, ord, dim, keepdim, dtype=dtype)


__getattr__ = _export(globals())
