"""Softmax and its logarithm."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node


def softmax(x: Node, axes: Sequence[int], allows_empty: bool = False) -> Node:
    """With `allows_empty`, a row that is minus infinity throughout gives zeros, and not NaN."""
    return SOFTMAX([x], tuple(sorted(axes)), allows_empty) if x.size else x


def log_softmax(x: Node, axes: Sequence[int]) -> Node:
    return LOG_SOFTMAX([x], tuple(sorted(axes))) if x.size else x


def _widened(x: Node) -> Node:
    return prims.cast(x, dtypes.float32) if x.dtype.is_half else x


@prims.composite("softmax")
def SOFTMAX(operands: Sequence[Node], axes: tuple[int, ...], allows_empty: bool) -> Node:
    x = _widened(*operands)
    largest = prims.reduce_max(x, axes)
    is_empty = prims.equal(largest, -math.inf)
    weights = prims.exp_nonpositive(x - (prims.select(is_empty, 0, largest) if allows_empty else largest))
    share = 1 / prims.reduce_sum(weights, axes)
    result = weights * (prims.select(is_empty, 0, share) if allows_empty else share)
    result = prims.custom_gradient(result, [x], lambda dy, y: [y * (dy - prims.reduce_sum(dy * y, axes))])
    return prims.cast(result, operands[0].dtype)


@prims.composite("log_softmax")
def LOG_SOFTMAX(operands: Sequence[Node], axes: tuple[int, ...]) -> Node:
    x = _widened(*operands)
    shifted = x - prims.reduce_max(x, axes)
    result = shifted - prims.log(prims.reduce_sum(prims.exp_nonpositive(shifted), axes))
    result = prims.custom_gradient(result, [x], lambda dy, y: [dy - prims.exp(y) * prims.reduce_sum(dy, axes)])
    return prims.cast(result, operands[0].dtype)
