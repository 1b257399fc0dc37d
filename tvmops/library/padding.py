"""Padding: with a constant, or with the tensor's own elements."""

from __future__ import annotations

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import Ints, Pairs, Value, as_tuple, require_at_least, require_choice, require_least_rank
from .creation import full

_MIRRORS = {"REFLECT": "reflect", "SYMMETRIC": "symmetric"}


def padded(x: Node, widths: Pairs, mode: str = "constant", value: Value = 0) -> Node:
    """Adds (before, after) elements along each of the last axes. A negative count removes elements."""
    require_least_rank("input", x, len(widths))
    widths = [*[(0, 0)] * (x.ndim - len(widths)), *widths]
    if any(size + min(before, 0) + min(after, 0) < 0 for size, (before, after) in zip(x.shape, widths)):
        raise ValueError(f"padding {tuple(widths)} removes more than shape {x.shape} has. Remove fewer elements.")
    added = [(max(before, 0), max(after, 0)) for before, after in widths]
    if mode == "constant":
        return _with_constant(_cropped(x, widths), added, value)
    if mode == "circular":
        x, widths = _cropped(x, widths), added
    return _cropped(_with_own_elements(x, added, mode), widths)


def _cropped(x: Node, widths: Pairs) -> Node:
    kept = [range(-min(before, 0), size + min(after, 0)) for size, (before, after) in zip(x.shape, widths)]
    return prims.strided_slice(x, kept)


def _with_constant(x: Node, widths: Pairs, value: Value) -> Node:
    gaps = [(before, after, 0) for before, after in widths]
    if not isinstance(value, Node):
        return prims.pad(x, gaps, value)
    inside = prims.pad(prims.constant(True, dtypes.bool_, x.shape), gaps)
    return prims.select(inside, prims.pad(x, gaps), full((), value, dtype=x.dtype))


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


def _last_axis_first(counts: Ints, contiguous: bool = True) -> Pairs:
    """Pairs in the order of the axes, from a flat list that starts with the last axis."""
    flat = as_tuple(counts)
    half, odd = divmod(len(flat), 2)
    if odd:
        raise ValueError(f"got padding {flat}. Pass two counts for each padded axis.")
    return list(zip(flat[::2], flat[1::2]) if contiguous else zip(flat[:half], flat[half:]))[::-1]


def pad(input_x: Node, padding: Ints, mode: str = "constant", value: Value | None = None) -> Node:
    """`pad_v3` with the arguments of `ops.pad`."""
    require_choice("mode", mode, ("constant", "reflect", "replicate", "circular"))
    if mode != "constant" and value is not None:
        raise ValueError(f"mode {mode!r} takes no `value`. Leave it out, or use mode 'constant'.")
    return pad_v3(input_x, padding, value, "edge" if mode == "replicate" else mode)


def pad_v3(
    x: Node,
    paddings: Ints,
    constant_value: Value | None = None,
    mode: str = "constant",
    paddings_contiguous: bool = True,
) -> Node:
    """Pads from the last axis backwards. `paddings` holds pairs or, if not contiguous, all befores and then all afters.

    `mode` is "constant", "reflect", "edge" or "circular".
    """
    require_choice("mode", mode, ("constant", "reflect", "edge", "circular"))
    value = 0 if constant_value is None else constant_value
    return padded(x, _last_axis_first(paddings, paddings_contiguous), mode, value)


def _one_for_each_axis(x: Node, paddings: Pairs) -> Pairs:
    if len(paddings) != x.ndim:
        raise ValueError(f"got paddings {paddings} for shape {x.shape}. Pass one pair for each axis.")
    require_at_least("paddings", [count for pair in paddings for count in pair], 0)
    return paddings


def zero_pad(input_x: Node, paddings: Pairs) -> Node:
    """Adds `paddings[i]` zeros before and after along axis i."""
    return padded(input_x, _one_for_each_axis(input_x, paddings))


def mirror_pad(input_x: Node, paddings: Pairs, mode: str = "REFLECT") -> Node:
    """Pads axis i by `paddings[i]` with its mirror image: "SYMMETRIC" repeats the edge, and "REFLECT" does not."""
    require_choice("mode", mode, _MIRRORS)
    return padded(input_x, _one_for_each_axis(input_x, paddings), _MIRRORS[mode])


def padding(x: Node, pad_dim_size: int = 8) -> Node:
    """Extends the last axis from size 1 to `pad_dim_size`, with zeros."""
    require_at_least("pad_dim_size", pad_dim_size, 1)
    if x.ndim < 2 or x.shape[-1] != 1:
        raise ValueError(f"`x` has shape {x.shape}. Pass a tensor with 2 or more axes, the last of size 1.")
    return padded(x, [(0, pad_dim_size - 1)])
