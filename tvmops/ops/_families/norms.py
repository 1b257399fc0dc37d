"""Norms, distances and variances."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...frontend.calls.eager import op
from ...frontend.tensors.tensor import Tensor
from ...library import norms as library
from .._adapters import norms as adapters
from .._bind import REQUIRED, both_forms, function, grad_primitive, methods, primitive
from .._promotion import in_float
from .._spellings import or_older

EuclideanNorm = primitive("EuclideanNorm", adapters.euclidean_norm, keep_dims=False)
LpNorm = primitive("LpNorm", adapters.lp_norm, axis=REQUIRED, p=2, keep_dims=False, epsilon=1e-12)
Renorm, renorm = both_forms("Renorm", in_float(library.renorm), p=REQUIRED, dim=REQUIRED, maxnorm=REQUIRED)
Cdist, cdist = both_forms("Cdist", in_float(library.cdist), p=2.0)
CdistGrad = grad_primitive("CdistGrad", adapters.cdist_grad, p=2.0)
ReduceStd = primitive("ReduceStd", adapters.reduce_std, axis=(), unbiased=True, keep_dims=False)

norm = function(adapters.norm)
vector_norm = function(adapters.vector_norm)
dist = function(in_float(library.dist))
var = function(adapters.var)
std = or_older(function(adapters.std), op(adapters.reduce_std, "std"), "unbiased")
var_mean = function(adapters.var_mean)
std_mean = function(adapters.std_mean)


def _overloaded(spread: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def method(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        """Takes `(axis, ddof=0, keepdims)`, or the newer `(dim, *, correction=1, keepdim)`."""
        if "correction" in kwargs or ("keepdim" in kwargs and "ddof" not in kwargs and len(args) < 2):
            kwargs["ddof"] = kwargs.pop("correction", 1)
        if "unbiased" in kwargs:
            kwargs["ddof"] = kwargs.pop("unbiased")
        return spread(self, *args, **kwargs)

    return method


methods(norm, renorm, var=_overloaded(var), std=_overloaded(std))
