"""Padding: with a constant, or with the tensor's own elements."""

from __future__ import annotations

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from ..ir.sizes import greatest, least, span
from .checks import Pairs, Value, require_least_rank
from .creation import full


def padded(x: Node, widths: Pairs, mode: str = "constant", value: Value = 0) -> Node:
    """Adds (before, after) elements along each of the last axes. A negative count removes elements.

    `mode` is "constant", "edge", "circular", or a mirror image: "symmetric" repeats the edge, and "reflect" does not.
    """
    require_least_rank("input", x, len(widths))
    widths = [*[(0, 0)] * (x.ndim - len(widths)), *widths]
    if any(size + least(before, 0) + least(after, 0) < 0 for size, (before, after) in zip(x.shape, widths)):
        raise ValueError(f"padding {tuple(widths)} removes more than shape {x.shape} has. Remove fewer elements.")
    added = [(greatest(before, 0), greatest(after, 0)) for before, after in widths]
    if mode == "constant":
        return _with_constant(_cropped(x, widths), added, value)
    if mode == "circular":
        x, widths = _cropped(x, widths), added
    return _cropped(_with_own_elements(x, added, mode), widths)


def _cropped(x: Node, widths: Pairs) -> Node:
    kept = [span(-least(before, 0), size + least(after, 0)) for size, (before, after) in zip(x.shape, widths)]
    return prims.strided_slice(x, kept)


def _with_constant(x: Node, widths: Pairs, value: Value) -> Node:
    gaps = [(before, after, 0) for before, after in widths]
    if not isinstance(value, Node):
        return prims.pad(x, gaps, value)
    inside = prims.pad(prims.constant(True, dtypes.bool_, x.shape), gaps)
    return prims.select(inside, prims.pad(x, gaps), full((), value, x.dtype))


def _with_own_elements(x: Node, widths: Pairs, mode: str) -> Node:
    """`widths` is for the last axes. Every edge and corner is a view of `x`, so each element is copied once."""
    if not widths:
        return x
    axis, (before, after) = x.ndim - len(widths), widths[0]
    if not (before or after):
        return _with_own_elements(x, widths[1:], mode)
    size = x.shape[axis]
    skip = int(mode == "reflect")
    if not size or (mode != "edge" and max(before, after) > size - skip):
        raise ValueError(
            f"{mode} padding by ({before}, {after}) needs more elements than the {size} along axis {axis}. "
            f"Pad by at most {max(size - skip, 0)}."
        )

    def part(picked: range, count: int) -> Node:
        return prims.broadcast(prims.slice_axis(x, axis, picked), (*x.shape[:axis], count, *x.shape[axis + 1 :]))

    places = range(size)
    if mode == "edge":
        head, tail = places[:1], places[-1:]
    elif mode == "circular":
        head, tail = places[size - before :], places[:after]
    else:
        head, tail = places[skip : skip + before][::-1], places[::-1][skip : skip + after]
    parts = part(head, before), x, part(tail, after)
    return prims.concat([_with_own_elements(each, widths[1:], mode) for each in parts], axis)
