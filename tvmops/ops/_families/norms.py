"""Norms, distances and variances."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...frontend.calls.eager import op
from ...frontend.tensors.tensor import Tensor
from ...library import norms as library
from .._bind import REQUIRED, function, grad_primitive, methods, primitive
from .._spellings import or_older

EuclideanNorm = primitive("EuclideanNorm", library.euclidean_norm, keep_dims=False)
LpNorm = primitive("LpNorm", library.lp_norm, axis=REQUIRED, p=2, keep_dims=False, epsilon=1e-12)
Renorm = primitive("Renorm", library.renorm, p=REQUIRED, dim=REQUIRED, maxnorm=REQUIRED)
Cdist = primitive("Cdist", library.cdist, p=2.0)
CdistGrad = grad_primitive("CdistGrad", library.cdist_grad, p=2.0)
ReduceStd = primitive("ReduceStd", library.reduce_std, axis=(), unbiased=True, keep_dims=False)

norm = function(library.norm)
vector_norm = function(library.vector_norm)
renorm = function(library.renorm)
dist = function(library.dist)
cdist = function(library.cdist)
var = function(library.var)
std = or_older(function(library.std), op(library.reduce_std, "std"), "unbiased")
var_mean = function(library.var_mean)
std_mean = function(library.std_mean)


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
