"""Makes one multiply-add of a run of constant scales and shifts, such as a bias and a batch norm.

((x + b) - mean) * r * gamma + beta  ->  fma(x, r * gamma, (b - mean) * r * gamma + beta)

The scale stays out of the weights: in a product's epilogue it costs nothing, and they remain the model's own numbers.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from ... import prims
from ...ir import dtypes
from ...ir.graph import Graph, Node, as_origin
from ...library.composites.convolution import CONVOLUTION
from ...library.composites.norms import BATCH_NORM
from ..stages import unreshaped
from .rewriting import Constness, Options, rewritten

_STEPS = (prims.add, prims.sub, prims.mul, prims.fma, BATCH_NORM)


class _Affine(NamedTuple):
    """`x * scale + shift`, with both in float64. None stands for a step that there has not been."""

    x: Node
    scale: Node | None = None
    shift: Node | None = None

    def scaled(self, by: Node) -> _Affine:
        return _Affine(
            self.x, by if self.scale is None else self.scale * by, None if self.shift is None else self.shift * by
        )

    def shifted(self, by: Node) -> _Affine:
        return self._replace(shift=by if self.shift is None else self.shift + by)

    def node(self) -> Node:
        scale, shift = (None if each is None else prims.cast(each, self.x.dtype) for each in (self.scale, self.shift))
        if scale is not None and shift is not None:
            return prims.fma(self.x, scale, shift)
        return self.x + shift if shift is not None else self.x if scale is None else self.x * scale


def fold_scales(graph: Graph, options: Options) -> Graph:
    """A run starts at a product or a batch norm. Elsewhere a program may mean its rounding, as in `x + c - c`."""
    constants, runs = Constness(graph, options), dict[Node, _Affine]()
    readers = Counter([*(operand for node in graph.nodes for operand in node.inputs), *graph.results])
    has_one_reader = iter([readers[node] == 1 for node in graph.nodes if node.prim in _STEPS])

    def folded(node: Node) -> Node | None:
        if node.prim not in _STEPS:
            return None
        may_go_on, varying = next(has_one_reader), [x for x in node.inputs if x not in constants]
        if len(varying) != 1 or not _is_step(node, x := varying[0]):
            return None
        if not (x in runs or node.prim is BATCH_NORM or unreshaped(x).prim in (prims.contract, CONVOLUTION)):
            return None
        with as_origin(node.origin):
            run = _extended(runs.get(x) or _Affine(x), node, x)
            made = run.node() if x in runs or node.prim is BATCH_NORM else node
        if may_go_on:
            runs[made] = run
        return made

    return rewritten(graph, folded)


def _is_step(node: Node, x: Node) -> bool:
    """Only constants for each channel count. Larger ones may hold infinities, as masks do, or would be stored twice."""
    if not node.dtype.is_float or node.dtype.is_half or x.shape != node.shape:
        return False
    if node.inputs.index(x) > (node.prim not in (prims.sub, BATCH_NORM)):
        return False
    return all(each.size == max(each.shape, default=1) for each in node.inputs if each is not x)


def _extended(run: _Affine, node: Node, x: Node) -> _Affine:
    first, *rest = (prims.cast(each, dtypes.float64) for each in node.inputs if each is not x)
    if node.prim is BATCH_NORM:
        return run.shifted(-first).scaled(1 / prims.sqrt(rest[0] + node.attrs[0]))
    if node.prim is prims.fma:
        return run.scaled(first).shifted(*rest)
    return run.scaled(first) if node.prim is prims.mul else run.shifted(first if node.prim is prims.add else -first)
