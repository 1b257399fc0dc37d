"""Writing by index, and reductions of segments."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ... import prims
from ...ir.graph import Node
from ...library import scattering as library
from ...library.checks import Ints, Value, as_tuple, require_choice, require_rank, require_shape
from ...library.indexing import stacked
from ...library.operands import converted
from ...library.scattering import scatter_slices, scatter_tuples
from ...library.state import assign
from .._promotion import result_dtype

Scatter = Callable[..., Node]


_EFFECTS = {
    "update": "replaced by",
    "add": "increased by",
    "sub": "decreased by",
    "mul": "multiplied by",
    "div": "divided by",
    "maximum": "raised to at least",
    "minimum": "lowered to at most",
}


_REDUCTIONS = {"none": "update", "add": "add", "mul": "mul", "multiply": "mul"}


def _fitting(x: Node, updates: Node) -> Node:
    if result_dtype(x, updates) is not x.dtype:
        raise TypeError(f"{updates.dtype} updates do not fit a {x.dtype} tensor. Cast them to {x.dtype}.")
    return prims.cast(updates, x.dtype)


def into_rows(combiner: str) -> Scatter:
    def scatter(input_x: Node, indices: Node, updates: Node, use_locking: bool = False) -> Node:
        return assign(input_x, scatter_slices(input_x, 0, indices, _fitting(input_x, updates), combiner))

    scatter.__doc__ = f"In place, the rows of `input_x` at `indices` are {_EFFECTS[combiner]} `updates`."
    return scatter


def into_slices(combiner: str) -> Scatter:
    def scatter(input_x: Node, indices: Node, updates: Node, use_locking: bool = False) -> Node:
        return assign(input_x, scatter_tuples(input_x, indices, _fitting(input_x, updates), combiner))

    scatter.__doc__ = f"In place, the slices of `input_x` that GatherNd would read are {_EFFECTS[combiner]} `updates`."
    return scatter


def into_copy(combiner: str) -> Scatter:
    def scatter(input_x: Node, indices: Node, updates: Node) -> Node:
        return scatter_tuples(input_x, indices, _fitting(input_x, updates), combiner)

    scatter.__doc__ = (
        f"A copy of `input_x` in which the slices that GatherNd would read are {_EFFECTS[combiner]} `updates`."
    )
    return scatter


def into_listed_rows(combiner: str) -> Scatter:
    def scatter(x: Node, v: Node, indices: Ints) -> Node:
        return scatter_slices(x, 0, stacked(as_tuple(indices)), _fitting(x, v), combiner)

    scatter.__doc__ = f"A copy of `x` in which the rows at `indices` are {_EFFECTS[combiner]} those of `v`."
    return scatter


def _elements(x: Node, axis: int, index: Node, source: Value, reduction: str) -> Node:
    require_choice("reduction", reduction, _REDUCTIONS)
    source = _fitting(x, source) if isinstance(source, Node) and source.ndim else source
    return library.scatter_elements(x, axis, index, source, _REDUCTIONS[reduction])


def tensor_scatter_elements(
    input_x: Node, indices: Node, updates: Node, axis: int = 0, reduction: str = "none"
) -> Node:
    """A copy of `input_x` with `updates` written, added or multiplied in where GatherD would read."""
    require_shape("updates", updates, indices.shape)
    return _elements(input_x, axis, indices, updates, reduction)


def scatter(input: Node, axis: int, index: Node, src: Value, *, reduce: str = "none") -> Node:
    """A copy of `input` with `src` written where GatherD would read; with `reduce`, added or multiplied in."""
    return _elements(input, axis, index, src, reduce)


def scatter_add_elements(x: Node, dim: int, index: Node, src: Node) -> Node:
    """A copy of `x` with `src` added where GatherD would read."""
    return _elements(x, dim, index, src, "add")


def index_add(
    x: Node, indices: Node, y: Node, axis: int, use_lock: bool = True, check_index_bound: bool = True
) -> Node:
    """Adds the slices of `y`, in place, to those of `x` at `indices` along `axis`. Indices are always checked."""
    return assign(x, index_added(x, axis, indices, y))


def index_added(x: Node, dim: int, index: Node, source: Node, *, alpha: Value = 1) -> Node:
    """A copy of `x` with `alpha` times the slices of `source` added to those at `index` along `dim`."""
    require_rank("indices", index, 1)
    scaled = source if alpha == 1 else source * converted(alpha, source.dtype)
    return scatter_slices(x, dim, index, _fitting(x, scaled), "add")


def segments(combiner: str) -> Scatter:
    def reduce(x: Node, segment_ids: Node, num_segments: int) -> Node:
        return library.reduce_segments(x, segment_ids, num_segments, combiner)

    result = {"add": "sum", "mul": "product"}.get(combiner, combiner)
    reduce.__doc__ = f"For each segment, the {result} of the slices of `x` that have its id. Negative ids are left out."
    return reduce


def inplace_update(x: Node, indices: Ints, v: Node) -> Node:
    """A copy of `x` in which the rows at `indices` are those of `v`."""
    return into_listed_rows("update")(x, v, indices)


def inplace_index_add(var: Node, indices: Node, updates: Node, axis: int) -> Node:
    """In place, the slices of `var` at `indices` along `axis` are increased by `updates`."""
    return assign(var, index_added(var, axis, indices, updates))


def index_put(x1: Node, x2: Node, indices: Sequence[Node], accumulate: int) -> Node:
    """A copy of `x1` in which the elements at `indices` are replaced by `x2`, or with `accumulate` increased."""
    return library.index_put(x1, indices, x2, bool(accumulate))


def scatter_add_with_axis(input_x: Node, indices: Node, updates: Node, axis: int) -> Node:
    """A copy of `input_x` with each update added where it lies, but along `axis` at its index."""
    return scatter_add_elements(input_x, axis, indices, updates)
