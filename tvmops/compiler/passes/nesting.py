"""What the passes that make nested contractions share."""

from __future__ import annotations

from collections.abc import Collection

from ... import prims
from ...ir.costs import cost_of
from ...ir.graph import Graph, Kind, Node, ancestors, as_origin
from ...ir.sizes import divides
from ...library.composites.attention import Sizes

_FEWEST_ROWS = 8  # fewer do not fill a vector
_FEWEST = 4  # keys, or features
_MOST_FEATURES = 256  # a strip of rows has to stay in the L1 cache, and so have its sums
_CHEAP_MASK = 8  # instructions that are worth repeating for each head, rather than loading their result
_COSTLIEST_MASK = 200
_MOST_MASK_NODES = 64


def suits_a_kernel(sizes: Sizes) -> bool:
    rows, keys, *features = sizes
    return rows >= _FEWEST_ROWS and keys >= _FEWEST and all(_FEWEST <= each <= _MOST_FEATURES for each in features)


def is_pointwise(node: Node) -> bool:
    """Whether it may stand between the contractions."""
    is_real = not any(each.dtype.is_complex for each in (node, *node.inputs))
    return is_real and (isinstance(node.prim, prims.Elementwise) or node.prim in (prims.reshape, prims.broadcast))


def nested(result: Node, within: Collection[Node], sizes: Sizes, is_running: bool = False) -> Node:
    """`result` as one nested contraction of the nodes `within`, the last contraction among which is the outer one."""
    nodes = sorted({*within, *_mask_arithmetic(within, sizes)}, key=lambda node: node.serial)
    outer = next(node for node in reversed(nodes) if node.prim is prims.contract)
    inputs: dict[Node, Node] = {}
    copies: dict[Node, Node] = {}

    def operand_of(node: Node, number: int) -> Node:
        operand = node.inputs[number]
        is_factor = node.prim is prims.contract and (node is not outer or number == 1)
        if operand in copies and not is_factor:
            return copies[operand]
        return inputs.setdefault(operand, prims.placeholder(*operand.type))

    with as_origin(result.origin):
        for node in nodes:
            copies[node] = node.with_inputs(tuple(operand_of(node, number) for number in range(len(node.inputs))))
        needed = set(ancestors([copies[result]]))
        inputs = {operand: given for operand, given in inputs.items() if given in needed}
        return prims.nested(list(inputs), Graph(tuple(inputs.values()), (copies[result],)), is_running)


def _mask_arithmetic(within: Collection[Node], sizes: Sizes) -> set[Node]:
    """The pointwise work on matrices that the weights read. Left outside, it would be stored if others read it too."""
    pending = [x for node in within if node.prim is not prims.contract for x in node.inputs if x not in within]
    found: set[Node] = set()
    while pending and len(found) <= _MOST_MASK_NODES:
        node = pending.pop()
        if is_pointwise(node) and node not in found and divides(sizes.rows * sizes.keys, node.size):
            found.add(node)
            pending += node.inputs
    cost = sum(cost_of(node.prim.name) for node in found if node.prim.kind is Kind.MAP)
    return found if not pending and cost <= (_COSTLIEST_MASK if sizes.is_long else _CHEAP_MASK) else set()
