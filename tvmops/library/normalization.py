"""Normalisation by mean and variance."""

from __future__ import annotations

from .. import prims
from ..ir.graph import Node
from .checks import axis_in, require_float, require_shape
from .composites.norms import standardized
from .operands import working_dtype


def layer_norm(
    input_x: Node, gamma: Node, beta: Node, begin_norm_axis: int = 1, begin_params_axis: int = 1, epsilon: float = 1e-7
) -> tuple[Node, Node, Node]:
    """Normalises over the axes from `begin_norm_axis` on. Returns the result, the mean and the biased variance."""
    require_float(input_x)
    axes = range(axis_in(begin_norm_axis, input_x.ndim), input_x.ndim)
    for name, weight in (("gamma", gamma), ("beta", beta)):
        require_shape(name, weight, input_x.shape[axis_in(begin_params_axis, input_x.ndim) :])
    x, gamma, beta = (prims.cast(each, working_dtype(input_x.dtype)) for each in (input_x, gamma, beta))
    values, mean, variance = standardized(x, axes, epsilon)
    result = prims.cast(prims.fma(values, gamma, beta), input_x.dtype)
    return result, prims.cast(mean, x.dtype), prims.cast(variance, x.dtype)
