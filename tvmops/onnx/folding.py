"""Arithmetic on shapes, done at compile time: NumPy computes the small tensors that follow from known ones.

It works on primitives, so that no op is written twice. Each rounds as its kernel does. A tensor with a Size in it is
an array of objects.
"""

from __future__ import annotations

import functools
import math
import operator
from collections import ChainMap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import prims
from ..frontend.tensors.arrays import Array
from ..ir import dtypes
from ..ir.graph import Node, Prim, ancestors
from ..ir.sizes import Size, applied, sizes_in, whole

_MOST_ELEMENTS = 1024


def _constant(node: Node) -> Any:
    (word,) = node.attrs
    if type(word) is Size:
        return _objects([dtypes.float_from_word(word, node.dtype) if node.dtype.is_float else word] * node.size, node)
    value = dtypes.float_from_word(word, node.dtype) if node.dtype.is_float else dtypes.represent(word, node.dtype)
    return np.full(node.shape, value, dtypes.to_numpy(node.dtype))


def _divided(node: Node, x: Array, y: Array) -> Any:
    return x / y if node.dtype.is_inexact else (x - np.fmod(x, y)) // y


def _gathered(node: Node, x: Array, *indices: Array) -> Any:
    places, remaining = np.indices(node.shape, sparse=True), iter(indices)
    key = (np.asarray(next(remaining), np.int64) if axis is None else places[axis] for axis in node.attrs)
    return x[..., None][(*key, slice(None))][..., 0]  # a lone object would come out of its array


def _pointwise(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda node, *operands: function(*operands)


def _reducing(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda node, x: function(x, node.attrs, keepdims=True)


_UFUNCS: dict[Prim, Callable[..., Any]] = {
    prims.add: np.add,
    prims.sub: np.subtract,
    prims.mul: np.multiply,
    prims.rem: np.fmod,
    prims.floor_div: np.floor_divide,
    prims.floor_mod: np.mod,
    prims.neg: np.negative,
    prims.absolute: np.absolute,
    prims.maximum: np.maximum,
    prims.minimum: np.minimum,
    prims.floor: np.floor,
    prims.ceil: np.ceil,
    prims.rint: np.rint,
    prims.sqrt: np.sqrt,
    prims.equal: np.equal,
    prims.less: np.less,
    prims.less_equal: np.less_equal,
    prims.and_: np.bitwise_and,
    prims.or_: np.bitwise_or,
    prims.xor: np.bitwise_xor,
    prims.not_: np.invert,
    prims.select: np.where,
    prims.cast: np.asarray,
    prims.broadcast: np.asarray,
}
# Each takes the node and its operands' values. The result is then cast and broadcast to the node's type.
_RULES: dict[Prim, Callable[..., Any]] = {
    **{prim: _pointwise(function) for prim, function in _UFUNCS.items()},
    prims.constant: _constant,
    prims.iota: lambda node: np.indices(node.shape, sparse=True)[node.attrs[0]],
    prims.div: _divided,
    prims.reshape: lambda node, x: x.reshape(node.shape),
    prims.transpose: lambda node, x: x.transpose(node.attrs),
    prims.strided_slice: lambda node, x: x[np.ix_(*prims.strided_slice.ranges(node))],
    prims.concat: lambda node, *pieces: np.concatenate(pieces, *node.attrs),
    prims.gather: _gathered,
    prims.reduce_sum: _reducing(np.sum),
    prims.reduce_prod: _reducing(np.prod),
    prims.reduce_max: _reducing(np.max),
    prims.reduce_min: _reducing(np.min),
}


_MOVING = (
    prims.reshape,
    prims.transpose,
    prims.strided_slice,
    prims.concat,
    prims.gather,
    prims.select,
    prims.broadcast,
)
_ON_SIZES: dict[Prim, Callable[..., Any]] = {
    **{prims.add: operator.add, prims.sub: operator.sub, prims.mul: operator.mul, prims.neg: operator.neg},
    **{prims.floor_div: operator.floordiv, prims.floor_mod: operator.mod, prims.absolute: abs},
    **{prims.maximum: max, prims.minimum: min, prims.floor: math.floor, prims.ceil: math.ceil},
    **{prims.equal: operator.eq, prims.less: operator.lt, prims.less_equal: operator.le, prims.cast: operator.pos},
    prims.sqrt: functools.partial(applied, "sqrt"),
    prims.div: lambda x, y: x / y if isinstance(x, float) else x // y if x >= 0 and y > 0 else None,
    prims.rem: lambda x, y: x % y if x >= 0 and y > 0 else None,
}


def _objects(items: Sequence[Any], node: Node) -> Array:
    """Or numbers, if none is a Size."""
    array = np.fromiter(items, object, len(items)).reshape(node.shape)
    return array if Size in map(type, items) else array.astype(dtypes.to_numpy(node.dtype))


def _represented(value: Any, dtype: dtypes.DType) -> Any:
    if dtype is dtypes.bool_:
        return bool(value)
    low, high = (1, 0) if dtype.is_float else dtypes.integer_range(dtype)
    return whole(value) if low <= high and low <= value <= high else applied("represent", value, dtype.name)


def _with_sizes(node: Node, *operands: Array) -> Array | None:
    if node.prim in _MOVING:
        return _objects(np.broadcast_to(_RULES[node.prim](node, *operands), node.shape).ravel().tolist(), node)
    if node.prim is prims.reduce_prod and node.size == 1:
        return _objects([math.prod(operands[0].ravel().tolist())], node)
    if node.prim not in _ON_SIZES:
        return None
    items = [*map(_ON_SIZES[node.prim], *(np.broadcast_to(x, node.shape).ravel().tolist() for x in operands))]
    return None if any(x is None for x in items) else _objects([_represented(x, node.dtype) for x in items], node)


class KnownValues:
    def __init__(self) -> None:
        self._values: dict[Node, Array] = {}
        self._unknown: dict[Node, None] = {}

    def learn(self, node: Node, value: Array) -> None:
        self._values[node] = value
        if node in self._unknown:
            self._unknown.clear()

    def value_of(self, node: Node) -> Array | None:
        """None if only a kernel can tell."""
        settled: ChainMap[Node, Any] = ChainMap(self._values, self._unknown)
        for each in ancestors([node], settled):
            if each not in settled:
                if (value := self._computed(each)) is None:
                    self._unknown[each] = None
                else:
                    self._values[each] = value
        return self._values.get(node)

    def _computed(self, node: Node) -> Array | None:
        if node.prim not in _RULES or sizes_in(node.shape) or node.size > _MOST_ELEMENTS:
            return None
        if not all(x in self._values for x in node.inputs):
            return None
        if node.prim is prims.constant and node.has_sizes:
            return _constant(node)
        try:
            if any(self._values[x].dtype.hasobject for x in node.inputs):
                return _with_sizes(node, *map(self._values.__getitem__, node.inputs))
            with np.errstate(all="ignore"):
                value = np.asarray(_RULES[node.prim](node, *(self._values[x] for x in node.inputs)))
                return np.broadcast_to(value.astype(dtypes.to_numpy(node.dtype)), node.shape)
        except IndexError:  # the kernel reports it
            return None
