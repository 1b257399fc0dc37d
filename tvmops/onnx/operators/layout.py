"""Ops that rearrange elements."""

from __future__ import annotations

import math

import numpy as np

from ... import prims
from ...ir.graph import Node
from ...ir.sizes import greatest, least, sliced, span
from ...library import blocks, diagonals, gathering, joining, padding, repeating, shape
from ...library.checks import axes_in
from .table import Context, Static, chosen, ints, number, op


@op("Reshape")
def reshape(x: Node, sizes: Node, *, allowzero: int = 0) -> Node:
    wanted = ints(sizes)
    if not allowzero:
        wanted = [x.shape[at] if size == 0 and at < x.ndim else size for at, size in enumerate(wanted)]
    return shape.reshape(x, wanted)


@op("Flatten")
def flatten(x: Node, *, axis: int = 1) -> Node:
    if not -x.ndim <= axis <= x.ndim:
        raise ValueError(f"`axis` is {axis}, for shape {x.shape}. Pass one from {-x.ndim} to {x.ndim}.")
    return prims.reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@op("Squeeze")
def squeeze(x: Node, axes: Static | None = None) -> Node:
    if axes is None:
        return shape.squeeze(x, range(x.ndim))
    removed = {gathering.axis_of(x, axis) for axis in ints(axes)}
    if any(x.shape[axis] != 1 for axis in removed):
        raise ValueError(f"axes {sorted(removed)} of shape {x.shape} are not all of size 1. Name only those that are.")
    return shape.without_axes(x, sorted(removed))


@op("Unsqueeze")
def unsqueeze(x: Node, axes: Static) -> Node:
    added, sizes = ints(axes), iter(x.shape)
    units = axes_in(added, x.ndim + len(added))
    return prims.reshape(x, [1 if axis in units else next(sizes) for axis in range(x.ndim + len(added))])


@op("Transpose")
def transpose(x: Node, *, perm: list[int] | None = None) -> Node:
    return shape.transpose(x, list(reversed(range(x.ndim))) if perm is None else perm)


@op("Expand")
def expand(x: Node, sizes: Node) -> Node:
    return prims.broadcast(x, prims.broadcast_shapes(x.shape, gathering.as_shape(ints(sizes))))


@op("Tile")
def tile(x: Node, repeats: Node) -> Node:
    return repeating.tile(x, ints(repeats))


@op("Concat")
def concat(*pieces: Node, axis: int) -> Node:
    """Exporters join an empty tensor of any shape, which ONNX Runtime allows."""
    return joining.concat([each for each in pieces if each.size] or pieces, axis)


@op("Split")
def split(
    context: Context, x: Node, split: Static | None = None, *, axis: int = 0, num_outputs: int = 0
) -> tuple[Node, ...]:
    if split is not None and (sizes := ints(split)):
        return tuple(joining.split(x, sizes, axis))
    length, count = joining.axis_to_cut(x, axis)[1], context.output_count
    most = -(-length // count)
    return tuple(joining.split(x, [greatest(least(most, length - most * at), 0) for at in range(count)], axis))


@op("Slice")
def strided_slice(
    x: Node, starts: Static, ends: Static, axes: Static | None = None, steps: Static | None = None
) -> Node:
    firsts, ranges = ints(starts), [*map(span, x.shape)]
    picked = range(len(firsts)) if axes is None else ints(axes)
    strides = [1] * len(firsts) if steps is None else ints(steps)
    for axis, start, end, step in zip(picked, firsts, ints(ends), strides, strict=True):
        axis = gathering.axis_of(x, axis)
        start = greatest(
            start, -x.shape[axis]
        )  # backwards from before the start is the first element, unlike in Python
        ranges[axis] = sliced(span(x.shape[axis]), slice(start, end, step)) or range(0)
    return prims.strided_slice(x, ranges)


@op("Pad")
def pad(
    context: Context,
    x: Node,
    pads: Static,
    value: Node | float | None = None,
    axes: Node | None = None,
    *,
    mode: str = "constant",
) -> Node:
    counts, padded_axes = ints(pads), range(x.ndim) if axes is None else axes_in(ints(axes), x.ndim)
    if len(counts) != 2 * len(padded_axes):
        raise ValueError(f"`pads` is {counts}, for {len(padded_axes)} axes. Pass two numbers for each.")
    by_axis = dict(zip(padded_axes, zip(counts, counts[len(padded_axes) :])))
    pairs = [by_axis.get(axis, (0, 0)) for axis in range(x.ndim)]
    widths, removed = ([(pick(before, 0), pick(after, 0)) for before, after in pairs] for pick in (max, min))
    ours = chosen("mode", mode, {"constant": "constant", "edge": "edge", "reflect": "reflect", "wrap": "circular"})
    if mode == "constant":
        if isinstance(value, Node) and value.size < 2 and (known := context.known(value)) is not None:
            value = known.item() if known.size else 0
        return padding.padded(padding.padded(x, widths, ours, 0 if value is None else value), removed)
    x = padding.padded(x, removed)
    for axis, (length, width) in enumerate(zip(x.shape, widths)):
        if mode != "edge" and max(width) >= length > 0:  # it goes around more than once
            x = gathering.gather(x, context.literal(np.pad(np.arange(length), width, mode)), axis)  # type: ignore[call-overload]
            widths[axis] = 0, 0
    return padding.padded(x, widths, ours)


@op("Trilu")
def trilu(x: Node, k: Node | None = None, *, upper: int = 1) -> Node:
    return (diagonals.triu if upper else diagonals.tril)(x, 0 if k is None else number(k))


@op("DepthToSpace")
def depth_to_space(x: Node, *, blocksize: int, mode: str = "DCR") -> Node:
    return chosen("mode", mode, {"DCR": blocks.depth_to_space, "CRD": blocks.pixel_shuffle})(x, blocksize)


@op("SpaceToDepth")
def space_to_depth(x: Node, *, blocksize: int, mode: str = "DCR") -> Node:
    return chosen("mode", mode, {"DCR": blocks.space_to_depth, "CRD": blocks.pixel_unshuffle})(x, blocksize)
