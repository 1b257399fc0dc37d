"""Reading and writing by index, sorting, and results whose size depends on the data."""

from __future__ import annotations

from collections.abc import Callable

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library import gathering, joining, scattering, selection, sorting
from ...library.checks import require_shape
from ...library.gathering import axis_of
from ...library.shape import ravel
from .table import Context, chosen, number, op

_COMBINERS = {"none": "update", "add": "add", "mul": "mul", "max": "maximum", "min": "minimum"}


@op("Gather")
def gather(context: Context, x: Node, indices: Node, *, axis: int = 0) -> Node:
    axis = axis_of(x, axis)
    known = context.known(indices) if indices.size == 1 else None
    if known is not None and -x.shape[axis] <= known.item() < 0:  # counted from the front, it is a view
        indices = indices + x.shape[axis]
    return gathering.gather(x, indices, axis)


@op("GatherElements")
def gather_elements(x: Node, indices: Node, *, axis: int = 0) -> Node:
    return gathering.gather_elements(x, axis, indices)


@op("GatherND")
def gather_nd(x: Node, indices: Node, *, batch_dims: int = 0) -> Node:
    if not 0 <= batch_dims < max(indices.ndim, 1) or x.shape[:batch_dims] != indices.shape[:batch_dims]:
        raise ValueError(f"shapes {x.shape} and {indices.shape} do not share {batch_dims} axes. Lower `batch_dims`.")
    coordinates, shape = gathering.slices_at_tuples(x.shape[batch_dims:], indices)
    return prims.gather(x, [*range(batch_dims), *coordinates], shape)


def _reduced(scatter: Callable[[Node, Node, str], Node], x: Node, updates: Node, reduction: str) -> Node:
    if reduction != "mean":
        return scatter(x, updates, chosen("reduction", reduction, _COMBINERS))
    wide = dtypes.float64 if x.dtype.is_float else x.dtype if x.dtype.itemsize == 8 else dtypes.int64
    totals = scatter(prims.cast(x, wide), prims.cast(updates, wide), "add")
    counts = scatter(prims.constant(1, wide, x.shape), prims.constant(1, wide, updates.shape), "add")
    return prims.cast(totals / counts if wide.is_float else prims.floor_div(totals, counts), x.dtype)


@op("Scatter ScatterElements")
def scatter_elements(x: Node, indices: Node, updates: Node, *, axis: int = 0, reduction: str = "none") -> Node:
    return _reduced(lambda into, *rest: scattering.scatter_elements(into, axis, indices, *rest), x, updates, reduction)


@op("ScatterND")
def scatter_nd(x: Node, indices: Node, updates: Node, *, reduction: str = "none") -> Node:
    return _reduced(lambda into, *rest: scattering.scatter_tuples(into, indices, *rest), x, updates, reduction)


@op("TensorScatter")
def tensor_scatter(
    cache: Node, update: Node, starts: Node | None = None, *, axis: int = -2, mode: str = "linear"
) -> Node:
    axis = axis_of(update, axis)
    places = prims.iota(update.shape, axis)
    if starts is not None:
        require_shape("write_indices", starts, update.shape[:1])
        places += gathering.padded(starts, update.ndim - 1)
    if chosen("mode", mode, {"linear": False, "circular": True}):
        places = prims.floor_mod(places, cache.shape[axis])
    return scattering.scatter_elements(cache, axis, places, update, "update")


@op("OneHot")
def one_hot(indices: Node, depth: Node, values: Node, *, axis: int = -1) -> Node:
    require_shape("values", values, (2,))
    classes, wanted, (off, on) = int(number(depth)), prims.cast(indices, dtypes.int64), joining.unstack(values, 0)
    return gathering.one_hot(prims.select(wanted < 0, wanted + classes, wanted), classes, on, off, axis)


@op("ReverseSequence")
def reverse_sequence(x: Node, lengths: Node, *, batch_axis: int = 1, time_axis: int = 0) -> Node:
    return gathering.reverse_sequence(x, lengths, time_axis, batch_axis)


@op("TopK")
def top_k(x: Node, k: Node | int, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> tuple[Node, Node]:
    values, positions = sorting.topk(x, number(k), axis_of(x, axis), bool(largest))
    return values, prims.cast(positions, dtypes.int64)


@op("NonZero")
def non_zero(x: Node) -> Node:
    return prims.transpose(selection.argwhere(x), (1, 0))


@op("Compress")
def compress(x: Node, condition: Node, *, axis: int | None = None) -> Node:
    selection.require_mask(condition)
    return gathering.gather(ravel(x) if axis is None else x, selection.true_positions(condition), axis or 0)


@op("Unique")
def unique(x: Node, *, axis: int | None = None, sorted: int = 1) -> tuple[Node, ...]:
    values, inverse, counts = selection.unique(x, axis)
    inverse = ravel(inverse)
    unseen = prims.constant(inverse.size, dtypes.int64, counts.shape)
    firsts = prims.scatter(unseen, [inverse], prims.iota(inverse.shape, 0), "minimum")
    if sorted:
        return values, firsts, inverse, counts
    order = prims.argsort(firsts, 0)
    firsts, counts = (gathering.gather(each, order, 0) for each in (firsts, counts))
    return gathering.gather(values, order, axis or 0), firsts, gathering.take(prims.argsort(order, 0), inverse), counts
