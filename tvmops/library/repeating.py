"""Broadcasting and repeating. With static counts each is a view, so it costs nothing in a fused kernel."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from .. import prims
from ..ir.graph import Node
from ..ir.sizes import span, type_of
from .checks import Ints, as_tuple, axis_in, require_at_least, require_choice, require_rank
from .gathering import axis_of
from .selection import repeated_by
from .shape import expand_dims, ravel, replace_axes


def broadcast_to(input: Node, shape: Ints) -> Node:
    """Repeats `input` along new leading axes and those of size 1. A size of -1 keeps the axis as it is."""
    wanted = as_tuple(shape)
    added = len(wanted) - input.ndim
    kept = [have if size == -1 else size for have, size in zip(input.shape, wanted[max(added, 0) :])]
    sizes = (*wanted[:added], *kept)
    if (
        added < 0
        or any(size < 0 for size in sizes)
        or any(have not in (1, size) for have, size in zip(input.shape, kept))
    ):
        raise ValueError(
            f"shape {input.shape} does not broadcast to {wanted}. "
            "Counting from the last axis, keep each size or pass -1 for it; only a size of 1 can grow."
        )
    return prims.broadcast(input, sizes)


def tile(input: Node, dims: Ints) -> Node:
    """Repeats the whole tensor `dims[i]` times along axis i. The shorter of `dims` and the shape gets leading ones."""
    require_at_least("dims", dims, 0)
    rank = max(input.ndim, len(as_tuple(dims)))
    counts, sizes = ((1,) * (rank - len(each)) + each for each in (as_tuple(dims), input.shape))
    # Only repeated axes get a partner, which keeps the rank within its limit.
    pairs = [(count, size) if count != 1 else (size,) for count, size in zip(counts, sizes)]
    apart = prims.reshape(input, [size for pair in pairs for size in (1, pair[-1])[-len(pair) :]])
    copies = prims.broadcast(apart, list(itertools.chain(*pairs)))
    return prims.reshape(copies, [count * size for count, size in zip(counts, sizes)])


def repeat_elements(x: Node, rep: int, axis: int = 0) -> Node:
    """Repeats each element `rep` times along `axis`."""
    require_at_least("rep", rep, 0)
    x, axis = x if x.ndim else ravel(x), axis_in(axis, x.ndim)
    copies = prims.broadcast(expand_dims(x, axis + 1), (*x.shape[: axis + 1], rep, *x.shape[axis + 1 :]))
    return replace_axes(copies, axis, axis + 2, [x.shape[axis] * rep])


def repeat(x: Node, repeats: Node | Ints, axis: int) -> Node:
    """Repeats element i along `axis` `repeats[i]` times, or all equally often."""
    axis = axis_of(x, axis)
    if isinstance(repeats, Node):
        return repeated_by(x, repeats, axis)
    counts = tuple(repeats) if isinstance(repeats, Sequence) else (repeats,)
    if any(type_of(count) is not int for count in counts):
        raise TypeError(f"`repeats` is {repeats!r}. Pass an int, a tuple of ints or a Tensor.")
    require_at_least("repeats", counts, 0)
    if len(counts) not in (1, x.shape[axis]):
        raise ValueError(f"got {len(counts)} counts for an axis of size {x.shape[axis]}. Pass one, or one for each.")
    return repeat_elements(x, counts[0], axis) if len(set(counts)) == 1 else _repeated_unevenly(x, counts, axis)


def _repeated_unevenly(x: Node, counts: Sequence[int], axis: int) -> Node:
    runs, start = [], 0
    for count, members in itertools.groupby(counts):
        stop = start + len(list(members))
        runs.append(repeat_elements(prims.slice_axis(x, axis, span(start, stop)), count, axis))
        start = stop
    return prims.concat(runs or [x], axis)


def meshgrid(inputs: Sequence[Node], indexing: str = "xy") -> tuple[Node, ...]:
    """Spreads each vector along its own axis of a common grid. With "xy" the first two axes are exchanged."""
    require_choice("indexing", indexing, ("xy", "ij"))
    for vector in inputs:
        require_rank("inputs", vector, 0, 1)
    axes = list(range(len(inputs)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    grid = [inputs[axis].size for axis in axes]
    return tuple(
        prims.broadcast(prims.reshape(vector, [vector.size if axis == own else 1 for axis in axes]), grid)
        for own, vector in enumerate(inputs)
    )
