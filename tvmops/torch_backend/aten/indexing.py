"""Reading and writing at indices that come from tensors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library import gathering, indexing, scattering, shape
from .table import as_node, direct, widened, with_an_axis

Indices = Sequence[Node | None]
_COMBINERS = {"sum": "add", "add": "add", "mean": "add", "prod": "mul", "multiply": "mul"}
_COMBINERS |= {"amax": "maximum", "amin": "minimum"}


def _from_the_start(index: Node) -> Node:
    """Where torch does not count from the end. As an unsigned number, a negative index fails the range check."""
    return prims.cast(index, dtypes.uint64)


def _key(indices: Indices) -> tuple[Any, ...]:
    def item(index: Node | None) -> Any:
        if index is None:
            return slice(None)
        return prims.cast(index, dtypes.bool_) if index.dtype is dtypes.uint8 else index

    return tuple(map(item, indices))


def _index_put(x: Node, indices: Indices, values: Node, accumulate: bool, *_: object) -> Node:
    key = _key(indices)
    if not any(isinstance(item, Node) and item.dtype is dtypes.bool_ for item in key):
        return indexing.updated(x, key, values, "add" if accumulate else "update")
    # A mask needs no counting when all that it picks get the same values.
    *leading, mask = key
    values, rest = prims.reshape(values, ()) if values.size == 1 else values, x.ndim - len(leading)
    if any(isinstance(item, Node) for item in leading) or values.ndim > rest - mask.ndim:
        raise NotImplementedError("the number of its updates depends on a mask")
    return prims.select(gathering.padded(mask, rest - mask.ndim), x + values if accumulate else values, x)


def _index(x: Node, indices: Indices) -> Node:
    if any(index is not None and index.dtype in (dtypes.bool_, dtypes.uint8) for index in indices):
        raise NotImplementedError("the size of its result depends on a mask")
    return indexing.getitem(x, _key(indices))


def _gather(x: Node, dim: int, index: Node, _: bool) -> Node:
    return gathering.gather_elements(with_an_axis(x), dim, _from_the_start(with_an_axis(index)))


def _scatter(x: Node, dim: int, index: Node, source: Any, reduce: str | None = None) -> Node:
    if not index.size:
        return x
    places, combiner = _from_the_start(with_an_axis(index)), _COMBINERS[reduce] if reduce else "update"
    return scattering.scatter_elements(with_an_axis(x), dim, places, source, combiner)


def _reduced_into(scatter: Callable[[Node, Node, str | None], Node], x: Node, source: Node, *how: Any) -> Node:
    """`scatter(x, source, reduce)` is the plain op. Unless `x` is included, an element that is hit starts afresh."""
    reduce, includes_x = how
    x, source = (prims.cast(each, widened(each.dtype)) for each in (x, source))
    if not includes_x:
        neutral = {"add": 0, "mul": 1}.get(_COMBINERS[reduce])
        x = scatter(x, source if neutral is None else prims.constant(neutral, x.dtype, source.shape), None)
    total = scatter(x, source, reduce)
    if reduce != "mean":
        return total
    start, ones = prims.constant(includes_x, dtypes.int64, x.shape), prims.constant(1, dtypes.int64, source.shape)
    count = prims.cast(prims.maximum(scatter(start, ones, "sum"), 1), x.dtype)
    return total / count if x.dtype.is_inexact else prims.floor_div(total, count)


def _scatter_reduce(x: Node, dim: int, index: Node, source: Node, *how: Any) -> Node:
    return _reduced_into(lambda x, source, reduce: _scatter(x, dim, index, source, reduce), x, source, *how)


def _index_reduce(x: Node, dim: int, index: Node, source: Node, *how: Any) -> Node:
    def scatter(x: Node, source: Node, reduce: str | None) -> Node:
        places, combiner = _from_the_start(shape.ravel(index)), _COMBINERS[reduce] if reduce else "update"
        return scattering.scatter_slices(with_an_axis(x), dim, places, with_an_axis(source), combiner)

    return _reduced_into(scatter, x, source, *how)


def _put(x: Node, index: Node, source: Node, accumulate: bool) -> Node:
    return prims.reshape(_index_put(shape.ravel(x), [shape.ravel(index)], shape.ravel(source), accumulate), x.shape)


def _ranks(mask: Node, whole: Sequence[int]) -> tuple[Node, Node]:
    """The mask spread over `whole` and flattened, and which element of the source each true one takes."""
    taken = shape.ravel(prims.broadcast(mask, whole))
    return taken, prims.maximum(prims.scan(as_node(taken, dtypes.int64), 0, "add") - 1, 0)


def _masked_scatter(x: Node, mask: Node, source: Node) -> Node:
    if not source.size:
        raise NotImplementedError("the source is empty")
    whole = prims.broadcast_shapes(x.shape, mask.shape)
    return prims.select(mask, prims.reshape(gathering.take(source, _ranks(mask, whole)[1]), whole), x)


def _masked_scatter_backward(dy: Node, mask: Node, sizes: Sequence[int]) -> Node:
    taken, ranks = _ranks(mask, dy.shape)
    zeros = prims.constant(0, dy.dtype, (math.prod(sizes),))
    return prims.reshape(prims.scatter(zeros, [ranks], shape.ravel(dy), where=taken), sizes)


direct(
    {
        "index.Tensor _unsafe_index": _index,
        "index_put _unsafe_index_put": _index_put,
        "index_select": lambda x, dim, index: gathering.index_select(with_an_axis(x), dim, _from_the_start(index)),
        "embedding": lambda weight, index, *_: gathering.gather(weight, _from_the_start(index), 0),
        "gather": _gather,
        "scatter": _scatter,
        "scatter_add": lambda x, dim, index, source: _scatter_reduce(x, dim, index, source, "sum", True),
        "scatter_reduce": _scatter_reduce,
        "index_reduce": _index_reduce,
        "put": _put,
        "masked_scatter": _masked_scatter,
        "masked_scatter_backward": _masked_scatter_backward,
        "diagonal_scatter": scattering.diagonal_scatter,
    }
)
