"""Sums of products, as contractions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Sequence

from ... import prims
from ...ir.graph import Node
from .elements import Elements
from .terms import Term
from .views import Slide, flipped, slid

_MAX_FACTORS = 8


def factors_of(term: Term) -> list[Term]:
    factors = [term]
    while len(factors) < _MAX_FACTORS and (products := [at for at, each in enumerate(factors) if each.op == "mul"]):
        factors[products[0] : products[0] + 1] = factors[products[0]].args
    return factors


def sum_of_product(factors: Sequence[Term], elements: Elements) -> Node:
    """The product of two or more factors, summed over the grid's reduced loops."""
    nodes, grid = [*map(elements.node_of, factors)], elements.grid
    unused = [axis for axis in grid.reduced if all(node.shape[axis] == 1 for node in nodes)]
    if len(nodes) == 2 and not unused:
        for term, other in zip(factors, nodes[::-1]):
            view = elements.views.get(term)
            if view and view.slides and not view.backwards and _convolves(view.slides, other, grid.reduced):
                return _convolution(view.base, view.slides, other, grid.reduced)
    nodes[0] = prims.broadcast(nodes[0], [grid.shape[at] if at in unused else n for at, n in enumerate(nodes[0].shape)])

    def points(pair: tuple[int, int]) -> int:
        return math.prod(prims.broadcast_shapes(*(nodes[at].shape for at in pair)))

    while len(nodes) > 1:  # the cheapest pair first, summed over the loops that no other factor has
        first, second = min(itertools.combinations(range(len(nodes)), 2), key=points)
        right, left = nodes.pop(second), nodes.pop(first)
        finished = [axis for axis in grid.reduced if all(node.shape[axis] == 1 for node in nodes)]
        nodes.insert(first, prims.contract(left, right, finished))
    return nodes[0]


def _convolves(slides: Sequence[Slide], weight: Node, summed: Collection[int]) -> bool:
    """Whether every window meets the same weight, and the windows move by one."""
    return all(
        window.stride == 1 and tap in summed and number not in summed and weight.shape[number] == 1 < weight.shape[tap]
        for tap, number, window in slides
    )


def _convolution(image: Node, slides: Sequence[Slide], weight: Node, summed: Collection[int]) -> Node:
    """The gradient of the windows would write every tap to memory. A convolution with the weight reversed does not."""

    def rule(cotangent: Node, marked: Node) -> list[Node]:
        image, weight = marked.inputs[1:]
        margins = {number: window.reach - 1 for _, number, window in slides}
        padded = prims.pad(cotangent, [(margins.get(axis, 0), margins.get(axis, 0), 0) for axis in range(image.ndim)])
        image_units, weight_units = ([axis for axis, size in enumerate(x.shape) if size == 1] for x in (image, weight))
        return [
            _convolution(padded, slides, flipped(weight, [slide.tap for slide in slides]), image_units),
            prims.contract(slid(image, slides), cotangent, weight_units),
        ]

    return prims.custom_gradient(prims.contract(slid(image, slides), weight, summed), [image, weight], rule)
