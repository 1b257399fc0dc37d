"""Reductions and running results."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library import cumulative, extremes, norms, reduction, slicing
from ...library.checks import axes_in
from ...library.gathering import axis_of
from ...library.operands import working_dtype
from ...library.reduction import Reducer
from ...library.shape import without_axes
from .table import Static, ints, number, op, ops


def _reducing(reducer: Reducer) -> Callable[..., Node]:
    def reduce(x: Node, axes: Static | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Node:
        given = [] if axes is None else ints(axes)
        reduced = axes_in([axis_of(x, axis) for axis in given], x.ndim) if given or noop_with_empty_axes else None
        return reduction.reduced(reducer, x, range(x.ndim) if reduced is None else reduced, bool(keepdims))

    return reduce


def _extreme(reducer: Reducer, end: int) -> Reducer:
    """That of nothing is the other `end` of the dtype's range."""

    def reduce(x: Node, axes: Sequence[int]) -> Node:
        if x.size:
            return reducer(x, axes)
        limits = (-math.inf, math.inf) if x.dtype.is_float else dtypes.integer_range(x.dtype)
        return prims.constant(limits[end], x.dtype, prims.reduce_sum(x, axes).shape)

    return reduce


def _in_floats(reducer: Reducer) -> Reducer:
    """Integers compute in float64, and halves in float32."""

    def reduce(x: Node, axes: Sequence[int]) -> Node:
        wide = working_dtype(x.dtype) if x.dtype.is_float else dtypes.float64
        return prims.cast(reducer(prims.cast(x, wide), axes), x.dtype)

    return reduce


ops(
    ReduceSum=_reducing(prims.reduce_sum),
    ReduceProd=_reducing(prims.reduce_prod),
    ReduceMax=_reducing(_extreme(prims.reduce_max, 0)),
    ReduceMin=_reducing(_extreme(prims.reduce_min, 1)),
    ReduceMean=_reducing(reduction.mean_over),
    ReduceL1=_reducing(lambda x, axes: prims.reduce_sum(prims.absolute(x), axes)),
    ReduceL2=_reducing(_in_floats(lambda x, axes: norms.vector_norm(x, axes, 2))),
    ReduceSumSquare=_reducing(lambda x, axes: prims.reduce_sum(x * x, axes)),
    ReduceLogSum=_reducing(_in_floats(lambda x, axes: prims.log(prims.reduce_sum(x, axes)))),
    ReduceLogSumExp=_reducing(_in_floats(reduction.logsumexp_over)),
)


def _locating(extreme: Callable[[Node, int], tuple[Node, Node]]) -> Callable[..., Node]:
    def locate(x: Node, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Node:
        axis = axis_of(x, axis)
        found = prims.cast(extreme(slicing.flip(x, axis) if select_last_index else x, axis)[1], dtypes.int64)
        found = x.shape[axis] - 1 - found if select_last_index else found
        return found if keepdims else without_axes(found, [axis])

    return locate


def _running(function: Callable[[Node, int, bool, bool], Node]) -> Callable[..., Node]:
    def run(x: Node, axis: Node, *, exclusive: int = 0, reverse: int = 0) -> Node:
        return function(x, axis_of(x, number(axis)), bool(exclusive), bool(reverse))

    return run


ops(ArgMax=_locating(extremes.largest), ArgMin=_locating(extremes.smallest))
ops(CumSum=_running(cumulative.cumsum), CumProd=_running(cumulative.cumprod))


@op("LogCumSumExp")
def log_cumulative_sum_exp(x: Node, *, axis: int = 0) -> Node:
    return cumulative.logcumsumexp(x, axis_of(x, axis))
