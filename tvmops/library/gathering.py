"""Reading by index. A negative index counts from the end, and one out of range raises IndexError."""

from __future__ import annotations

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node, Shape
from .checks import Ints, Value, as_tuple, axis_in, require_at_least, require_rank, require_shape
from .operands import alike, converted
from .shape import ravel


def require_integer(name: str, x: Node) -> None:
    if not x.dtype.is_integer:
        raise TypeError(f"`{name}` is {x.dtype}. Cast it to an integer type.")


def axis_of(x: Node, axis: int) -> int:
    """`axis` counted from the front, for an op that needs `x` to have one."""
    if not x.ndim:
        raise ValueError("the tensor is 0-d, so it has no axis to work along. Reshape it to (1,).")
    return axis_in(axis, x.ndim)


def as_shape(sizes: Ints) -> Shape:
    require_at_least("shape", sizes, 0)
    return as_tuple(sizes)


def padded(x: Node, after: int) -> Node:
    """`x` with `after` more axes of size 1, so that it broadcasts against leading axes."""
    return prims.reshape(x, x.shape + (1,) * after)


def slices_at(shape: Shape, indices: Node, axis: int, batch_dims: int = 0) -> tuple[list[Node | int], Shape]:
    """The coordinates and the shape of the slices that `indices` pick along `axis` of a tensor of `shape`."""
    batch, picked, after = indices.shape[:batch_dims], indices.shape[batch_dims:], shape[axis + 1 :]
    index = prims.reshape(indices, batch + (1,) * (axis - batch_dims) + picked + (1,) * len(after))
    return [*range(axis), index, *range(index.ndim - len(after), index.ndim)], shape[:axis] + picked + after


def slices_at_tuples(shape: Shape, indices: Node) -> tuple[list[Node | int], Shape]:
    """The same for `indices` whose last axis holds coordinates along the leading axes of the tensor."""
    if not indices.ndim or indices.shape[-1] > len(shape):
        raise ValueError(
            f"indices of shape {indices.shape} do not index shape {shape}. "
            f"Their last axis holds coordinates, so its size must be at most {len(shape)}."
        )
    require_integer("indices", indices)
    last, depth = indices.ndim - 1, indices.shape[-1]
    columns = (prims.slice_axis(indices, last, range(at, at + 1)) for at in range(depth))
    found = [prims.reshape(column, indices.shape[:-1] + (1,) * (len(shape) - depth)) for column in columns]
    return [*found, *range(last, last + len(shape) - depth)], indices.shape[:-1] + shape[depth:]


def elements_at(shape: Shape, index: Node, axis: int) -> list[Node | int]:
    """The coordinates of the elements that `index` picks along `axis`, each from its own line."""
    axis = axis_in(axis, len(shape))
    if index.ndim != len(shape) or any(n > m for at, (n, m) in enumerate(zip(index.shape, shape)) if at != axis):
        raise ValueError(
            f"an index of shape {index.shape} does not fit shape {shape}. "
            f"It must have as many axes, and be no larger except along axis {axis}."
        )
    return prims.along_axis(index, axis)


def gather(input: Node, indices: Node, axis: int, batch_dims: int = 0) -> Node:
    """The slices at `indices` along `axis`. The first `batch_dims` axes of the two tensors are shared."""
    axis, batch = axis_of(input, axis), batch_dims + indices.ndim * (batch_dims < 0)
    if not 0 <= batch <= min(axis, indices.ndim) or input.shape[:batch] != indices.shape[:batch]:
        raise ValueError(
            f"shapes {input.shape} and {indices.shape} do not share `batch_dims` = {batch_dims} axes "
            f"before axis {axis}. Pass a smaller `batch_dims`."
        )
    return prims.gather(input, *slices_at(input.shape, indices, axis, batch))


def gather_elements(input: Node, axis: int, index: Node) -> Node:
    """For each element of `index`, the element of `input` in the same place but at that position along `axis`."""
    return prims.gather(input, elements_at(input.shape, index, axis), index.shape)


def gather_nd(input: Node, indices: Node) -> Node:
    """The slices at the coordinates that lie along the last axis of `indices`."""
    return prims.gather(input, *slices_at_tuples(input.shape, indices))


def index_select(input: Node, axis: int, index: Node) -> Node:
    """The slices at the 1-d `index` along `axis`."""
    if index.ndim > 1:
        raise ValueError(f"`index` has shape {index.shape}. Pass a tensor with one axis, or use gather.")
    return gather(input, ravel(index), axis)


def take(input: Node, index: Node) -> Node:
    """The elements at `index` of the flattened `input`."""
    return gather(ravel(input), index, 0)


def embedding(input: Node, weight: Node, padding_idx: int | None = None) -> Node:
    """The rows of `weight` at `input`. The row `padding_idx` gets no gradient."""
    require_rank("weight", weight, 2)
    found, rows = gather(weight, input, 0), weight.shape[0]
    if padding_idx is None:
        return found
    if not -rows <= padding_idx < rows:
        raise ValueError(f"`padding_idx` is {padding_idx}. Pass one from {-rows} to {rows - 1}.")
    index = padded(prims.cast(input, dtypes.int64), 1)
    is_padding = prims.equal(index, padding_idx % rows) | prims.equal(index, padding_idx % rows - rows)
    return prims.select(is_padding, prims.stop_gradient(found), found)


def one_hot(indices: Node, depth: int, on_value: Value, off_value: Value, axis: int) -> Node:
    """Adds an axis of size `depth`, with `on_value` at each index. An index out of range gives only `off_value`."""
    require_integer("indices", indices)
    if depth < 0:
        raise ValueError(f"`depth` is {depth}. Pass the number of classes.")
    axis, (on, off) = axis_in(axis, indices.ndim + 1), alike(on_value, off_value)
    if on.size != 1 or off.size != 1:
        raise ValueError(f"`on_value` and `off_value` have shapes {on.shape} and {off.shape}. Pass single values.")
    before, after = indices.shape[:axis], indices.shape[axis:]
    wanted = prims.reshape(converted(indices, dtypes.int64), (*before, 1, *after))
    hot = prims.equal(wanted, prims.iota((*before, depth, *after), axis))
    return prims.select(hot, prims.reshape(on, ()), prims.reshape(off, ()))


def reverse_sequence(x: Node, seq_lengths: Node, seq_dim: int = 0, batch_dim: int = 0) -> Node:
    """Reverses the first `seq_lengths[i]` elements along `seq_dim`, for each i along `batch_dim`."""
    axis, batch = axis_of(x, seq_dim), axis_of(x, batch_dim)
    if axis == batch:
        raise ValueError(f"`seq_dim` and `batch_dim` are both axis {axis}. Pass two different axes.")
    require_integer("seq_lengths", seq_lengths)
    require_shape("seq_lengths", seq_lengths, (x.shape[batch],))
    last = padded(prims.cast(seq_lengths, dtypes.int64), x.ndim - 1 - batch) - 1
    place = padded(prims.iota((x.shape[axis],), 0), x.ndim - 1 - axis)
    # A negative length must fail the range check too.
    source = prims.select(place <= last, last - place, prims.select(last < -1, last - x.shape[axis], place))
    return prims.gather(x, [source if at == axis else at for at in range(x.ndim)], x.shape)
