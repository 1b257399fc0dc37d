"""Softmax and its logarithm."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node


def softmax(x: Node, axes: Sequence[int], allows_empty: bool = False) -> Node:
    """With `allows_empty`, a row that is minus infinity throughout gives zeros, and not NaN."""
    return SOFTMAX([x], tuple(sorted(axes)), allows_empty) if x.size else x


def log_softmax(x: Node, axes: Sequence[int], keeps_tiny: bool = False) -> Node:
    """With `keeps_tiny`, the result for an element that outweighs all others is not rounded to 0, at some cost."""
    return LOG_SOFTMAX([x], tuple(sorted(axes)), keeps_tiny) if x.size else x


def widened(x: Node) -> Node:
    return prims.cast(x, dtypes.float32) if x.dtype.is_half else x


class Exponentials(NamedTuple):
    """`softmax` is `exp(x - shift) / total`."""

    softmax: Node
    shift: Node
    total: Node


def exponentials(x: Node, axes: Sequence[int], allows_empty: bool) -> Exponentials:
    largest = prims.reduce_max(x, axes) if x.size else prims.reduce_sum(x, axes)
    is_empty = prims.equal(largest, -math.inf)
    shift = prims.select(is_empty, 0, largest) if allows_empty else largest
    total = prims.reduce_sum(weights := prims.exp_nonpositive(x - shift), axes)
    return Exponentials(weights * (prims.select(is_empty, 0, 1 / total) if allows_empty else 1 / total), shift, total)


@prims.composite("softmax")
def SOFTMAX(operands: Sequence[Node], axes: tuple[int, ...], allows_empty: bool) -> Node:
    x = widened(*operands)
    result = exponentials(x, axes, allows_empty).softmax
    result = prims.custom_gradient(result, [x], lambda dy, y: [y * (dy - prims.reduce_sum(dy * y, axes))])
    return prims.cast(result, operands[0].dtype)


def log_total(shifted: Node, axes: Sequence[int]) -> Node:
    """`log(sum(exp(shifted)))` where the largest element is 0. Its term, 1, is kept apart so that it hides no other."""
    x = widened(shifted)
    is_largest = prims.equal(x, 0)
    ties = prims.reduce_sum(prims.cast(is_largest, x.dtype), axes) - 1
    others = prims.reduce_sum(prims.select(is_largest, 0, prims.exp_nonpositive(x)), axes)
    return prims.cast(prims.log1p(others + ties), shifted.dtype)


@prims.composite("log_softmax")
def LOG_SOFTMAX(operands: Sequence[Node], axes: tuple[int, ...], keeps_tiny: bool = False) -> Node:
    x = widened(*operands)
    shifted = x - prims.reduce_max(x, axes)
    if keeps_tiny:
        result = shifted - log_total(shifted, axes)
    else:
        result = shifted - prims.log(prims.reduce_sum(prims.exp_nonpositive(shifted), axes))
    result = prims.custom_gradient(result, [x], lambda dy, y: [dy - prims.exp(y) * prims.reduce_sum(dy, axes)])
    return prims.cast(result, operands[0].dtype)
