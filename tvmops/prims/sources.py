"""Primitives without operands."""

from __future__ import annotations

import functools
from typing import Any

from ..ir import dtypes, expr
from ..ir.dtypes import DType, Scalar
from ..ir.expr import Expr, Operand, Position
from ..ir.graph import MAX_ELEMENTS, PRIMS, Kind, Node, Prim, Shape
from ..ir.sizes import Size, applied

__all__ = ["constant", "iota", "placeholder", "unset"]


class _Placeholder(Prim):
    kind = Kind.INPUT

    def __call__(self, shape: Shape, dtype: DType) -> Node:
        """A tensor that the plan receives."""
        return Node(self, (), (), shape, dtype)

    def rebuilt(self, node: Node) -> Node:
        return self(node.shape, node.dtype)


def _attrs_for(number: Scalar, dtype: DType) -> tuple[int]:
    return (dtypes.to_word(dtypes.represent(number, dtype), dtype),)


_remembered_attrs = functools.lru_cache(maxsize=4096, typed=True)(_attrs_for)  # as keys, 0.0 and -0.0 would be one


def _word_for(size: Any, dtype: DType) -> Any:
    low, high = dtypes.integer_range(dtype) if dtype.is_integer else (1, 0)
    if isinstance(size, int) and low <= size <= min(high, MAX_ELEMENTS):
        return size
    return applied("word", applied("represent", size, dtype.name), dtype.name)


class _Constant(Prim):
    kind = Kind.VIEW

    def __call__(self, value: complex, dtype: DType, shape: Shape = ()) -> Node:
        """A tensor with `value` everywhere. It is kept as bits, so that -0.0 and NaN compare rightly."""
        if dtype.is_complex:
            if self is unset:
                return Node(self, (), (0,), shape, dtype)
            return PRIMS["complex"](*(self(part, dtypes.part_of(dtype), shape) for part in (value.real, value.imag)))
        if isinstance(value, complex) and dtype is not dtypes.bool_:
            raise TypeError(f"{dtype} cannot hold {value}. Pass a real number, or use a complex dtype.")
        if type(value) is Size:
            return Node(self, (), (_word_for(value, dtype),), shape, dtype)
        number = bool(value) if isinstance(value, complex) else value
        return Node(self, (), (_remembered_attrs if number else _attrs_for)(number, dtype), shape, dtype)

    def rebuilt(self, node: Node) -> Node:
        return self(0, node.dtype, node.shape)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        return expr.constant_word(node.attrs[0], node.dtype)


class _Iota(Prim):
    kind = Kind.VIEW

    def __call__(self, shape: Shape, axis: int) -> Node:
        """Each element's coordinate along `axis`, as int64."""
        return Node(self, (), (axis,), shape, dtypes.int64)

    def rebuilt(self, node: Node) -> Node:
        return self(node.shape, *node.attrs)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        return expr.index_value(at.coordinates[node.attrs[0]])


placeholder, constant, iota = _Placeholder("input"), _Constant("constant"), _Iota("iota")
unset = _Constant("unset")  # the start of scatters that cover it, so no kernel has to write it
