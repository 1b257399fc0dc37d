"""Chooses between the two ways to join tensors.

As one pointwise expression a join fuses with its readers, but every element tests every piece. Written piece by piece
into the result, it costs one copy however many pieces there are, and pieces that differ only in size share a kernel.
"""

from __future__ import annotations

import math

from .. import prims
from ..autodiff.walk import as_origin
from ..ir.graph import Node

_MAX_TESTED_PIECES = 8
_FEW_PIECES = 3  # testing these costs less than the pass over memory that fusion saves
_SMALL_JOIN = 1 << 12  # elements; below this the launches cost more than the tests
# Neighbouring elements from one piece. Shorter runs do not fill a vector. Beside longer ones, the masked loads of the
# other pieces point far outside their buffers, which processors handle slowly.
_SHORT_RUN, _LONG_RUN = 16, 2048


def _is_better_placed(join: Node, may_fuse: bool) -> bool:
    count, (axis,) = len(join.inputs), join.attrs
    if count > _MAX_TESTED_PIECES:
        return True
    run = math.prod(join.shape[axis:]) // count
    return join.size >= _SMALL_JOIN and run >= (_LONG_RUN if may_fuse and count <= _FEW_PIECES else _SHORT_RUN)


def planned(join: Node, may_fuse: bool) -> Node:
    """The concat node itself, or a chain of scatters that gives the same tensor. Its readers `may_fuse` with it."""
    if not _is_better_placed(join, may_fuse):
        return join
    (axis,), window = join.attrs, [range(size) for size in join.shape]
    with as_origin(join.origin):
        result, start = prims.unset(0, join.dtype, join.shape), 0
        for piece in join.inputs:
            window[axis] = range(start, start + piece.shape[axis])
            result, start = prims.scatter(result, range(join.ndim), piece, window=window), window[axis].stop
    return result
