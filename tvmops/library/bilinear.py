"""The bilinear form of a layer."""

from __future__ import annotations

from .. import prims
from ..ir.graph import Node
from .checks import require_least_rank, require_rank, require_shape
from .operands import rounded_once
from .products import dense


@rounded_once
def bidense(input1: Node, input2: Node, weight: Node, bias: Node | None = None) -> Node:
    """`input1 @ weight[k] @ input2 + bias[k]` over the last axes, for each k."""
    require_rank("weight", weight, 3)
    require_least_rank("input1", input1, 1)
    (outputs, first, second), lead = weight.shape, input1.shape[:-1]
    require_shape("input1", input1, (*lead, first))
    require_shape("input2", input2, (*lead, second))
    partial = prims.reshape(dense(input2, prims.reshape(weight, (outputs * first, second))), (*lead, outputs, first))
    result = prims.reduce_sum(partial * prims.reshape(input1, (*lead, 1, first)), [partial.ndim - 1])
    result = prims.reshape(result, (*lead, outputs))
    if bias is None:
        return result
    require_shape("bias", bias, (outputs,))
    return result + bias
