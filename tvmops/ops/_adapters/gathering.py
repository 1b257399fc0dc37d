"""Reading by index, and results whose size depends on the data."""

from __future__ import annotations

import itertools

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library import gathering as library
from ...library import selection
from ...library.checks import Ints, Value, counting_dtype, require_choice, require_shape
from ...library.gathering import as_shape, axis_of, elements_at, padded, require_integer
from ...library.shape import ravel
from .._adapting import spelled
from .._promotion import promoted

gather = spelled(library.gather, "gather(input_params, input_indices, axis, batch_dims=0)")
gather_elements = spelled(library.gather_elements, "gather_elements(input, dim, index)")
gather_nd = spelled(library.gather_nd, "gather_nd(input_x, indices)")


def gather_elements_grad(index: Node, grad: Node, dim: int, shape: Ints) -> Node:
    """The gradient of GatherD for an input of `shape`."""
    require_shape("grad", grad, index.shape)
    return prims.scattered_sum(as_shape(shape), elements_at(as_shape(shape), index, dim), grad)


def gather_elements_grad_v2(x: Node, dim: int, index: Node, dout: Node) -> Node:
    """The gradient of GatherD with respect to `x`."""
    return gather_elements_grad(index, dout, dim, x.shape)


def take_method(x: Node, indices: Node, axis: int | None = None, mode: str = "clip") -> Node:
    """The slices at `indices`, flattened if `axis` is None. `mode` says what an index out of range does."""
    require_choice("mode", mode, ("raise", "wrap", "clip"))
    require_integer("indices", indices)
    x, axis = (ravel(x), 0) if axis is None else (x, axis_of(x, axis))
    indices, size = prims.cast(indices, dtypes.int64), x.shape[axis]
    if mode == "wrap":
        indices = prims.floor_mod(indices, size)
    elif mode == "clip":
        indices = prims.minimum(prims.maximum(indices, -size), size - 1)
    return gather(x, indices, axis)


def embedding_lookup(input_params: Node, input_indices: Node, offset: int) -> Node:
    """The rows at `input_indices - offset`, with zeros for those out of range."""
    require_integer("input_indices", input_indices)
    rows = prims.cast(input_indices, dtypes.int64) - offset
    inside = (rows >= 0) & (rows < input_params.shape[axis_of(input_params, 0)])
    found = gather(input_params, prims.select(inside, rows, 0), 0)
    return prims.select(padded(inside, input_params.ndim - 1), found, 0)


def one_hot(indices: Node, depth: int, on_value: Value = 1, off_value: Value = 0, axis: int = -1) -> Node:
    """Adds an axis of size `depth`, with `on_value` at each index. An index out of range gives only `off_value`."""
    on, off = promoted(on_value, off_value)
    return library.one_hot(indices, depth, on, off, axis)


def nonzero(input: Node, *, as_tuple: bool = False) -> Node | tuple[Node, ...]:
    """The int64 coordinates of the elements that are not zero: one row for each, or one tensor for each axis."""
    return selection.nonzero(input) if as_tuple else selection.argwhere(input)


def unique(input: Node) -> tuple[Node, Node]:
    """The distinct values in the order in which they first occur, and for each element, its place among them."""
    return selection.unique_in_order(
        input, counting_dtype(input.size, dtypes.int64 if input.dtype is dtypes.int64 else dtypes.int32)
    )


def _reported(found: tuple[Node, Node, Node], *wanted: bool) -> Node | tuple[Node, ...]:
    """The values, followed by the inverse and the counts if they are `wanted`."""
    return tuple(itertools.compress(found, (True, *wanted))) if any(wanted) else found[0]


def unique_method(
    x: Node, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Node | tuple[Node, ...]:
    """The distinct values, or slices along `dim`, in ascending order; perhaps with the inverse and the counts."""
    return _reported(selection.unique(x, dim), return_inverse, return_counts)


def unique_consecutive(
    input: Node, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Node | tuple[Node, ...]:
    """The first of each run of equal values, or slices along `dim`; perhaps with the inverse and the counts."""
    return _reported(selection.unique_consecutive(input, dim), return_inverse, return_counts)


def bincount(input: Node, weights: Node | None = None, minlength: int = 0) -> Node:
    """How often each number from 0 up occurs in `input`, as float32, or the sum of its `weights`."""
    dtype = weights.dtype if weights is not None and weights.dtype.is_float else dtypes.float32
    return prims.cast(selection.bincount(input, weights, minlength), dtype)
