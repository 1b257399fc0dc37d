"""Reductions, running results and order statistics."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ... import prims
from ...ir.graph import Node
from ...library import activation, cumulative, extremes, norms, reduction, scattering, shape, sorting
from ...library.checks import axis_in
from ...library.composites.softmax import softmax
from .pointwise import in_common_dtype
from .table import Call, as_node, axes_of, direct, rule, with_an_axis

Dims = int | Sequence[int] | None
Pair = tuple[Node, Node]


def _reduced(reducer: reduction.Reducer, x: Node, dims: Dims = None, keepdim: bool = False) -> Node:
    return reduction.reduced(reducer, x, axes_of(x, dims), keepdim)


def _accumulating(name: str, reducer: reduction.Reducer) -> None:
    """These convert to the result's dtype first. Their plain overload has no axes, only that dtype."""
    rule(f"{name}.default")(lambda call, x, _: _reduced(reducer, as_node(x, call.dtype)))
    rule(name)(lambda call, x, dims, keepdim, _: _reduced(reducer, as_node(x, call.dtype), dims, keepdim))


_accumulating("sum", prims.reduce_sum)
_accumulating("prod", prims.reduce_prod)
_accumulating("mean", reduction.mean_over)


def _logical(reducer: reduction.Reducer, x: Node, dims: Dims = None, keepdim: bool = False) -> Node:
    """Here no axes mean none."""
    return reducer(x, ()) if isinstance(dims, Sequence) and not dims else _reduced(reducer, x, dims, keepdim)


def _picked(pick: Callable[[Node, int], Pair], x: Node, dim: int | None = None, keepdim: bool = False) -> list[Node]:
    """One element along an axis, or of the whole tensor, and its position."""
    if dim is None or not x.ndim:
        return [prims.reshape(each, (1,) * x.ndim * keepdim) for each in pick(shape.ravel(x), 0)]
    axis = axis_in(dim, x.ndim)
    return [each if keepdim else shape.without_axes(each, [axis]) for each in pick(x, axis)]


def _spread(measure: Callable[..., Node], x: Node, dims: Dims, correction: float | None, keepdim: bool) -> Node:
    return _reduced(lambda x, axes: measure(x, axes, 1 if correction is None else correction), x, dims, keepdim)


def _variance_and_mean(x: Node, dims: Dims, correction: float | None, keepdim: bool) -> Pair:
    return _spread(norms.variance, x, dims, correction, keepdim), _reduced(reduction.mean_over, x, dims, keepdim)


def _topk(x: Node, k: int, dim: int, largest: bool, is_sorted: bool) -> Sequence[Node]:
    return sorting.topk(with_an_axis(x), k, dim, largest)


def _search_sorted(sequence: Node, values: Any, _: bool, right: bool, side: str | None, sorter: Node | None) -> Node:
    sequence, values = in_common_dtype(sequence, values)
    return sorting.search_sorted(sequence, values, right or side == "right", sorter)


_median, _nanmedian = (functools.partial(sorting.median, ignore_nan=ignore) for ignore in (False, True))

direct(
    {
        "amax max.default": functools.partial(_reduced, prims.reduce_max),
        "amin min.default": functools.partial(_reduced, prims.reduce_min),
        "any": functools.partial(_logical, reduction.any_over),
        "all": functools.partial(_logical, reduction.all_over),
        "max.dim": functools.partial(_picked, extremes.largest),
        "min.dim": functools.partial(_picked, extremes.smallest),
        "argmax": lambda *args: _picked(extremes.largest, *args)[1],
        "argmin": lambda *args: _picked(extremes.smallest, *args)[1],
        "median.dim": functools.partial(_picked, _median),
        "nanmedian.dim": functools.partial(_picked, _nanmedian),
        "median.default": lambda x: _picked(_median, x)[0],
        "nanmedian.default": lambda x: _picked(_nanmedian, x)[0],
        "kthvalue": lambda x, k, *rest: _picked(lambda x, axis: sorting.kthvalue(x, k, axis), x, *rest),
        "var.correction": functools.partial(_spread, norms.variance),
        "std.correction": functools.partial(_spread, norms.standard_deviation),
        "var_mean.correction": _variance_and_mean,
        "cummax": lambda x, dim: cumulative.running_extreme(with_an_axis(x), dim, "maximum"),
        "cummin": lambda x, dim: cumulative.running_extreme(with_an_axis(x), dim, "minimum"),
        "logcumsumexp": lambda x, dim: cumulative.logcumsumexp(with_an_axis(x), dim),
        "sort.default": lambda x, dim, descending: sorting.sort(with_an_axis(x), dim, descending),
        "sort.stable": lambda x, _, dim, descending: sorting.sort(with_an_axis(x), dim, descending),
        "topk": _topk,
        "searchsorted": _search_sorted,
        "histc": scattering.histc,
        "_cdist_forward": lambda x, y, p, _: norms.cdist(x, y, p),
    }
)

rule("cumsum")(lambda call, x, dim, _: cumulative.cumsum(with_an_axis(as_node(x, call.dtype)), dim))
rule("cumprod")(lambda call, x, dim, _: cumulative.cumprod(with_an_axis(as_node(x, call.dtype)), dim))
rule("logsumexp")(lambda call, x, *rest: _reduced(reduction.logsumexp_over, call.operand(x), *rest))
rule("_softmax")(lambda call, x, dim, _: activation.softmax(as_node(x, call.dtype), axes_of(x, dim)))
rule("_log_softmax")(lambda call, x, dim, _: activation.log_softmax(as_node(x, call.dtype), axes_of(x, dim)))
rule("_safe_softmax")(lambda call, x, dim, _: softmax(as_node(x, call.dtype), axes_of(x, dim), allows_empty=True))


@rule("linalg_vector_norm")
def _vector_norm(call: Call, x: Node, order: float, dims: Dims, keepdim: bool, _: object) -> Node:
    x = x if x.dtype.is_complex else call.operand(x)
    return _reduced(lambda x, axes: norms.vector_norm(x, axes, order), x, dims, keepdim)
