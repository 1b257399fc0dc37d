"""Padding, and moving blocks of the spatial axes."""

from __future__ import annotations

from ...ir.graph import Node
from ...library import blocks
from ...library.checks import Ints, Pairs, Value, as_tuple, require_at_least, require_choice, require_rank
from ...library.padding import padded
from .._adapting import spelled

space_to_batch_nd = spelled(blocks.space_to_batch_nd, "space_to_batch_nd(input_x, block_size, paddings)")
batch_to_space_nd = spelled(blocks.batch_to_space_nd, "batch_to_space_nd(input_x, block_shape, crops)")
_MIRRORS = {"REFLECT": "reflect", "SYMMETRIC": "symmetric"}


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


def batch_to_space(input_x: Node, block_size: int, crops: Pairs) -> Node:
    """Interleaves batches into square blocks of height and width, and removes `crops` from their ends."""
    require_rank("input_x", input_x, 4)
    return batch_to_space_nd(input_x, (block_size, block_size), crops)
