"""Limits on the joint size of several tensors, such as a step's gradients."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node, building
from ...library.checks import require_float
from ...library.operands import working_dtype

Tensors = Node | Sequence[Node]


def _listed(x: Tensors) -> Sequence[Node]:
    tensors: Sequence[Any] = x if isinstance(x, tuple | list) else [x]
    if not all(isinstance(each, Node) for each in tensors):
        raise TypeError("`x` holds something that is not a Tensor. Pass a Tensor, or a tuple or list of them.")
    require_float(*tensors)
    return tensors


def _joint_norm(tensors: Sequence[Node], order: float) -> Node:
    """In float64, so that the gradients that most need clipping do not overflow."""
    reduce, combine = (prims.reduce_max, prims.maximum) if order == math.inf else (prims.reduce_sum, prims.add)
    parts = []
    for x in (prims.absolute(prims.cast(each, dtypes.float64)) for each in tensors if each.size):
        term = x if order in (1, math.inf) else x * x if order == 2 else prims.power(x, order)
        parts.append(prims.reshape(reduce(term, range(x.ndim)), ()))
    total = functools.reduce(combine, parts, prims.constant(0, dtypes.float64))
    return total if order in (1, math.inf) else prims.sqrt(total) if order == 2 else prims.power(total, 1 / order)


def _scaled(x: Tensors, factor: Node) -> Tensors:
    if not isinstance(x, Node):
        return tuple(_scaled(each, factor) for each in x)  # type: ignore[misc]
    wide = working_dtype(x.dtype)
    return prims.cast(prims.cast(x, wide) * prims.cast(factor, wide), x.dtype)


def clip_by_global_norm(x: Tensors, clip_norm: float = 1.0, use_norm: None = None) -> Tensors:
    """Scales the tensors by one factor, so that their joint L2 norm is at most `clip_norm`."""
    if clip_norm <= 0 or use_norm is not None:
        raise ValueError(f"got clip_norm={clip_norm} and use_norm={use_norm}. Pass a positive number, and None.")
    return _scaled(x, clip_norm / prims.maximum(_joint_norm(_listed(x), 2), clip_norm))


def clip_by_norm(x: Tensors, max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False) -> Tensors:
    """Scales the tensors by one factor, so that their joint norm of order `norm_type` is below `max_norm`."""
    if norm_type <= 0:
        raise ValueError(f"`norm_type` is {norm_type}. Pass a positive number or infinity.")
    norm = _joint_norm(_listed(x), norm_type)
    if error_if_nonfinite and not math.isfinite(value := building.evaluate(norm).item()):
        raise RuntimeError(f"the joint norm is {value}, so it cannot be clipped. Skip this step, or lower the rate.")
    return _scaled(x, prims.minimum(max_norm / (norm + 1e-6), 1))
