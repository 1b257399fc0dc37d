"""Moves blocks of the spatial axes, which come last, into the batch or the channels, and back."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..ir.graph import Node
from .checks import Ints, Pairs, require_at_least, require_least_rank, require_rank
from .padding import padded
from .shape import movedim, replace_axes


def _quotient(size: int, divisor: int, x: Node) -> int:
    if size % divisor:
        raise ValueError(
            f"size {size} in shape {x.shape} is not a multiple of {divisor}. Pad it, or change the blocks."
        )
    return size // divisor


def _offsets_out(x: Node, blocks: Sequence[int], axis: int) -> Node:
    """Shrinks the last axes by `blocks`. The offset within a block becomes a new axis `axis`."""
    lead, count = x.ndim - len(blocks), len(blocks)
    pairs = [size for whole, block in zip(x.shape[lead:], blocks) for size in (_quotient(whole, block, x), block)]
    apart = replace_axes(x, lead, x.ndim, pairs)
    moved = movedim(apart, range(lead + 1, apart.ndim, 2), range(axis, axis + count))
    return replace_axes(moved, axis, axis + count, [math.prod(blocks)])


def _offsets_in(x: Node, blocks: Sequence[int], axis: int) -> Node:
    """Undoes `_offsets_out`."""
    lead, count = x.ndim - 1 - len(blocks), len(blocks)
    apart = replace_axes(x, axis, axis + 1, blocks)
    moved = movedim(apart, range(axis, axis + count), range(lead + 1, apart.ndim, 2))
    return replace_axes(moved, lead, moved.ndim, [size * block for size, block in zip(x.shape[lead + 1 :], blocks)])


def _merged(x: Node, axis: int) -> Node:
    """Makes one axis of `axis` and the next."""
    return replace_axes(x, axis, axis + 2, [x.shape[axis] * x.shape[axis + 1]])


def _blocks(x: Node, block_shape: Ints, margins: Pairs) -> Sequence[int]:
    blocks = [block_shape] * len(margins) if isinstance(block_shape, int) else block_shape
    if len(blocks) != len(margins):
        raise ValueError(f"got blocks {blocks} and margins {margins}. Pass one pair for each block size.")
    require_least_rank("input", x, len(blocks) + 1)
    require_at_least("block_shape", blocks, 1)
    require_at_least("margins", [count for pair in margins for count in pair], 0)
    return blocks


def space_to_batch_nd(input: Node, block_shape: Ints, paddings: Pairs) -> Node:
    """Pads the last axes with zeros, and makes a batch of each offset within their blocks."""
    blocks = _blocks(input, block_shape, paddings)
    return _merged(_offsets_out(padded(input, paddings), blocks, 0), 0)


def batch_to_space_nd(input: Node, block_shape: Ints, crops: Pairs) -> Node:
    """Interleaves batches into blocks of the last axes, and removes `crops` from their ends."""
    blocks = _blocks(input, block_shape, crops)
    area = math.prod(blocks)
    apart = replace_axes(input, 0, 1, [area, _quotient(input.shape[0], area, input)])
    return padded(_offsets_in(apart, blocks, 0), [(-before, -after) for before, after in crops])


def _square(x: Node, name: str, side: int) -> tuple[int, int]:
    require_least_rank("input", x, 3)
    require_at_least(name, side, 1)
    return side, side


def space_to_depth(x: Node, block_size: int) -> Node:
    """Moves square blocks of an NCHW tensor into its channels, all channels of one offset together."""
    require_rank("x", x, 4)
    return _merged(_offsets_out(x, _square(x, "block_size", block_size), 1), 1)


def depth_to_space(x: Node, block_size: int) -> Node:
    """Undoes `space_to_depth`."""
    require_rank("x", x, 4)
    blocks, area = _square(x, "block_size", block_size), block_size**2
    return _offsets_in(replace_axes(x, 1, 2, [area, _quotient(x.shape[1], area, x)]), blocks, 1)


def pixel_unshuffle(input: Node, downscale_factor: int) -> Node:
    """Moves square blocks of the last two axes into the channels before them, all offsets of one channel together."""
    blocks = _square(input, "downscale_factor", downscale_factor)
    return _merged(_offsets_out(input, blocks, input.ndim - 2), input.ndim - 3)


def pixel_shuffle(input: Node, upscale_factor: int) -> Node:
    """Undoes `pixel_unshuffle`."""
    blocks, area, channels = _square(input, "upscale_factor", upscale_factor), upscale_factor**2, input.ndim - 3
    apart = replace_axes(input, channels, channels + 1, [_quotient(input.shape[channels], area, input), area])
    return _offsets_in(apart, blocks, channels + 1)
