"""Puts the channels last in memory, from a convolution with constant weights on and as far as that can go.

relu(convolution(x, w)) + y  ->  first(relu(contract(windows(last(x)), w)) + last(y))

`last` and `first` are transposes. Each `first` sinks through its readers until it meets a `last`, and the two vanish.
Vectors then run along the channels, which are many where an image is small, and padding is a test for each pixel.
"""

from __future__ import annotations

from collections.abc import Sequence

from ... import prims
from ...ir.graph import Graph, Node, as_origin
from ...library.composites.convolution import CONVOLUTION
from ...library.composites.norms import MEAN_VARIANCE_NORM, RMS_NORM, VARIANCE
from ...library.composites.pooling import AVERAGE_POOL, MAX_POOL
from ...library.composites.softmax import LOG_SOFTMAX, SOFTMAX
from .channels_last import convolved, suits_channels_last
from .drop_markers import unmarked
from .permuted import Permuted, sunk
from .rewriting import Constness, Options, rewritten

_OPENED = (MAX_POOL, AVERAGE_POOL, MEAN_VARIANCE_NORM, RMS_NORM, VARIANCE, SOFTMAX, LOG_SOFTMAX)


def choose_layouts(graph: Graph, options: Options) -> Graph:
    if options.cpu is None or CONVOLUTION not in graph.prims:
        return graph
    return rewritten(graph, _Layouts(Constness(graph, options), options).replacement)


def _channels_last(rank: int) -> tuple[int, ...]:
    return 0, *range(2, rank), 1


def _puts_channels_first(node: Node) -> bool:
    """As a program does that keeps them last for some layers of its own accord."""
    return node.prim is prims.transpose and node.ndim > 3 and node.attrs == (0, node.ndim - 1, *range(1, node.ndim - 1))


class _Layouts:
    def __init__(self, constants: Constness, options: Options) -> None:
        self._constants, self._options = constants, options
        self._permuted: dict[Node, Permuted] = {}  # the views that stand for a tensor in another order

    def replacement(self, node: Node) -> Node | None:
        if (marked := unmarked(node)) is not None:
            return marked
        with as_origin(node.origin):
            if node.prim is CONVOLUTION:
                return self._convolution(node)
            lead = max((x for x in node.inputs if x in self._permuted), key=lambda x: x.size, default=None)
            if lead is None:
                if _puts_channels_first(node):
                    self._permuted[node] = Permuted(node.inputs[0], _channels_last(node.ndim))
                return None
            if isinstance(node.prim, prims.Composite) and node.prim in _OPENED:
                return rewritten(Graph(node.inputs, (node.prim.decomposed(node),)), self.replacement).outputs[0]
            return self._viewed(sunk(node, self._permuted[lead], self._in_order))

    def _convolution(self, node: Node) -> Node | None:
        x, weights = node.inputs
        if x in self._constants or weights not in self._constants or not suits_channels_last(node):
            return None
        order = _channels_last(x.ndim)
        is_stored = x in self._permuted and self._permuted[x].is_like(order)
        return self._viewed(Permuted(convolved(node, self._in_order(x, order), is_stored, self._options), order))

    def _viewed(self, permuted: Permuted | None) -> Node | None:
        if permuted is None:
            return None
        view = permuted.view()
        if view is not permuted.stored:
            self._permuted[view] = permuted
        return view

    def _in_order(self, x: Node, order: Sequence[int]) -> Node:
        """`x`, broadcast to as many axes as `order` has, and transposed by it."""
        if x in self._permuted and x.ndim == len(order):
            return self._permuted[x].in_order(order)
        if not x.ndim:
            return x
        return prims.transpose(prims.reshape(x, (*[1] * (len(order) - x.ndim), *x.shape)), order)
