"""The ops that torch rewrites into simpler ones before we see them: its core set and a few more, less our table."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import _decomp

from .aten import rule_for

_BEYOND_THE_CORE = """
    _addmm_activation _batch_norm_no_update _batch_norm_with_update_functional addmv
    as_strided_copy batch_norm_backward bucketize cauchy dist exponential geometric grid_sampler_2d log_normal
    narrow_copy permute_copy rrelu_with_noise_backward special_ndtr
    tril_indices triu_indices unbind_copy upsample_bicubic2d view_copy
    _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d upsample_nearest1d
    upsample_nearest2d upsample_nearest3d
"""
# The ops on lists of tensors that optimisers and gradient clipping use.
_FOR_EACH: dict[str, Callable[..., Any]] = {
    **{name: getattr(torch, name) for name in ("abs", "add", "div", "exp", "lerp", "max", "mul", "neg", "pow")},
    **{name: getattr(torch, name) for name in ("reciprocal", "rsqrt", "sign", "sqrt", "sub", "clamp_min", "clamp_max")},
    "maximum": torch.clamp_min,
    "minimum": torch.clamp_max,
    "addcmul": lambda x, y, z, value=1: x + y * z * value,
    "addcdiv": lambda x, y, z, value=1: x + y / z * value,
    "norm": lambda x, order=2, dtype=None: torch.linalg.vector_norm(x, order, dtype=dtype),
    "copy": torch.ops.aten.copy.default,
}


def _for_each(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if len(args) == 4 and isinstance(args[3], torch.Tensor):  # a tensor that holds a factor for each
        args = *args[:3], args[3].expand(len(args[0])).unbind()
    count = next(len(arg) for arg in args if isinstance(arg, list | tuple))
    columns = (arg if isinstance(arg, list | tuple) else [arg] * count for arg in args)
    return [function(*row, **kwargs) for row in zip(*columns)]


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    more = [getattr(torch.ops.aten, name) for name in _BEYOND_THE_CORE.split()]
    known = {**_decomp._core_aten_decompositions_post_autograd(), **_decomp.get_decompositions(more)}
    for name, function in _FOR_EACH.items():
        packet = getattr(torch.ops.aten, f"_foreach_{name}")
        overloads = (getattr(packet, overload) for overload in packet.overloads() if not overload.endswith("out"))
        known |= dict.fromkeys(overloads, functools.partial(_for_each, function))
    return {op: decomposition for op, decomposition in known.items() if rule_for(op) is None}
