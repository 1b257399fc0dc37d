"""Keeps the constant weights of products and convolutions in a narrow type, which the register tile widens.

contract(x, w)  ->  contract(x, cast(codes)) * scales        for int8, with a scale for each output
contract(x, w)  ->  contract(x, cast(bfloat16(w)))           for bfloat16

Weights that a model brings as `(codes - zero) * scale` keep their codes, at any precision. Where the processor has a
product of words, `x` is narrowed too, each row or image by a scale of its own, unless it already has codes.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence

from ... import prims
from ...ir import dtypes
from ...ir.graph import Graph, Node, as_origin
from ...ir.word_products import BFLOATS, BYTES, SHORTS, WordProduct
from .pack_weights import weight_axes
from .quantised import Quantised, beneath_views, dequantised, rounded, viewed, viewed_compactly
from .rewriting import Constness, Options, rewritten

_SMALL = 4096  # weights; so few stay in the nearest cache as they are
_FEWEST_USES = 32  # of each element of `x`, to repay narrowing it
_VOCABULARY = 1 << 14  # outputs: choosing among so many turns on differences that 8 bits of `x` would lose
_SHALLOWEST, _DEEPEST = 16, 1 << 15  # deeper sums of bytes could overflow


def narrow_weights(graph: Graph, options: Options) -> Graph:
    if prims.contract not in graph.prims:
        return graph
    constants = Constness(graph, options)

    def narrowed(node: Node) -> Node | None:
        if node.prim is not prims.contract or not (node.dtype.is_float or node.dtype is dtypes.int32):
            return None
        x, weights = sorted(node.inputs, key=constants.__contains__)
        if x in constants or weights not in constants or not will_be_narrow(weights, options):
            return None
        with as_origin(node.origin):
            made = _Product(x, weights, node.attrs, options).narrowed()
            return None if made is None else prims.cast(made, node.dtype)

    return rewritten(graph, narrowed)


def will_be_narrow(weights: Node, options: Options) -> bool:
    """Narrow weights are multiplied in float32, which a product in float64 has to ask for."""
    is_asked = options.precision != "float32" and weights.dtype.is_float
    has_codes = weights.dtype is not dtypes.float64 and dequantised(beneath_views(weights)[0]) is not None
    return weights.size > _SMALL and (is_asked or has_codes)


class _Product:
    def __init__(self, x: Node, weights: Node, depth: Sequence[int], options: Options) -> None:
        self._x, self._weights, self._depth, self._options = x, weights, depth, options
        self._steps = math.prod(weights.shape[axis] for axis in depth)
        self._columns = math.prod(mine for mine, other in zip(weights.shape, x.shape) if other == 1)

    def narrowed(self) -> Node | None:
        x, weights, precision = self._x, self._weights, self._options.precision
        if self._columns == 1 or self._steps < _SHALLOWEST or any(x.shape[i] != weights.shape[i] for i in self._depth):
            return None
        if (given := self._given_weights()) is not None:
            return self._with_codes(given.signed())
        if not weights.dtype.is_float or precision == "float32":
            return None
        if precision == "bfloat16":
            return self._with_bfloats()
        steps, scale = rounded(weights, self._depth, 127)
        return self._with_codes(Quantised(prims.cast(steps, dtypes.int8), None, scale))

    def _given_weights(self) -> Quantised | None:
        """Their codes, if each sum has one scale and one zero."""
        source, views = beneath_views(self._weights)
        if (given := dequantised(source)) is None or any(view.prim is prims.bordered for view in views):
            return None
        zero, scale = (None if each is None else viewed_compactly(each, source.shape, views) for each in given[1:])
        if not (self._is_per_sum(zero) and self._is_per_sum(scale)):
            return None
        return Quantised(viewed(given.codes, views), zero, scale)

    def _is_per_sum(self, x: Node | None) -> bool:
        return x is None or all(x.shape[axis] == 1 for axis in self._depth)

    def _suits(self, product: WordProduct) -> bool:
        cpu, x = self._options.cpu, self._x
        if cpu is None or weight_axes(x, self._weights, self._depth) is None:
            return False
        if not (product.is_fast_on(cpu.isa) or (product is SHORTS and cpu.isa.is_x86 and not x.dtype.is_float)):
            return False  # products of int32 are slower still
        fills_words = x.shape[self._depth[-1]] % product.group == 0
        return fills_words and self._columns >= _FEWEST_USES and self._steps <= _DEEPEST

    def _with_bfloats(self) -> Node | None:
        weights = prims.cast(prims.cast(self._weights, dtypes.bfloat16), dtypes.float32)
        if self._suits(BFLOATS):
            source, views, _ = self._rows()
            x = prims.cast(viewed(prims.copy(prims.cast(source, dtypes.bfloat16)), views), dtypes.float32)
            return prims.contract(x, weights, self._depth)
        if self._weights.dtype.is_half:
            return None
        return prims.contract(prims.cast(self._x, dtypes.float32), weights, self._depth)

    def _with_codes(self, weights: Quantised) -> Node | None:
        for product in filter(self._suits, (BYTES, SHORTS)):
            if (x := self._given_steps(product) or self._rounded_steps(product, weights)) is not None:
                return self._of_integers(x, weights)
        wide = dtypes.float32 if self._x.dtype.is_float else self._x.dtype
        return self._scaled(self._sums(prims.cast(self._x, wide), weights), weights.scale)

    def _rows(self) -> tuple[Node, list[Node], Sequence[int]]:
        """What to narrow, the views that make `x` of that, and the axes that must share a scale."""
        _, views = beneath_views(self._x)
        places = [place for place, view in enumerate(views) if view.prim is prims.windows]
        if not places or self._x.size <= (image := views[places[0]].inputs[0]).size:
            return self._x, [], self._depth
        above = views[places[0] :]
        if any(view.prim is prims.bordered for view in above):
            return self._x, [], self._depth
        each_image = prims.constant(0, image.dtype, (image.shape[0], *[1] * (image.ndim - 1)))
        has_own_sums = self._is_per_sum(viewed_compactly(each_image, image.shape, above))
        return image, above, range(1 if has_own_sums else 0, image.ndim)

    def _given_steps(self, product: WordProduct) -> Quantised | None:
        """`x` in the product's type, if the model has quantised it: that loses nothing."""
        source, views = beneath_views(self._x)
        if (given := dequantised(source)) is None:
            return None
        if product is BYTES and given.zero is not None and given.zero.size > 1:
            return None
        scale = None if given.scale is None else viewed_compactly(given.scale, source.shape, views)
        if not self._is_per_sum(scale):
            return None
        _, above, _ = self._rows()
        steps, zero = viewed(given.steps(), views[: len(views) - len(above)]), None
        if product is BYTES:
            zero = prims.constant(128 * (given.codes.dtype is dtypes.int8), dtypes.int32)
            zero = zero if given.zero is None else zero + prims.reshape(given.zero, ())
        return Quantised(_stored(steps, zero, product, above), zero, scale)

    def _rounded_steps(self, product: WordProduct, weights: Quantised) -> Quantised | None:
        if self._options.precision != "int8" or not self._x.dtype.is_float:
            return None
        if product is BYTES and self._columns >= _VOCABULARY:
            return None
        source, views, axes = self._rows()
        largest_sum = self._steps * (128 if weights.zero is None else 255)
        steps, scale = rounded(source, axes, 127 if product is BYTES else min(2**15 - 1, (2**31 - 1) // largest_sum))
        zero = prims.constant(128, dtypes.int32) if product is BYTES else None
        codes = _stored(prims.cast(steps, dtypes.int32), zero, product, views)
        return Quantised(codes, zero, viewed_compactly(scale, source.shape, views))

    def _of_integers(self, x: Quantised, weights: Quantised) -> Node:
        """Partial results may wrap; the whole is exact."""
        sums = self._sums(prims.cast(x.codes, dtypes.int32), weights)
        if x.zero is not None:
            sums -= x.zero * prims.reduce_sum(weights.steps(), self._depth)
        return self._scaled(sums, x.scale, weights.scale)

    def _sums(self, x: Node, weights: Quantised) -> Node:
        sums = prims.contract(x, prims.cast(weights.codes, x.dtype), self._depth)
        if weights.zero is None:
            return sums
        return sums - prims.reduce_sum(x, self._depth) * prims.cast(weights.zero, x.dtype)

    def _scaled(self, sums: Node, *scales: Node | None) -> Node:
        sums = prims.cast(sums, dtypes.float32) if self._x.dtype.is_float else sums
        return functools.reduce(operator.mul, (scale for scale in scales if scale is not None), sums)


def _stored(steps: Node, zero: Node | None, product: WordProduct, views: Sequence[Node]) -> Node:
    """An image is stored with its padding, whose code need not be 0."""
    return viewed(prims.copy(prims.cast(steps if zero is None else steps + zero, product.left)), views)
