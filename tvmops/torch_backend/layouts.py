"""Where a torch tensor's elements lie. Kernels know only row-major buffers, so strides become views of those."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from .. import prims
from ..ir.graph import Node, Shape
from ..ir.sizes import sizes_in

_ANY_SIZE = 1024  # stands for a size that depends on data, where only the order of strides matters


class Layout(NamedTuple):
    shape: Shape
    strides: tuple[int, ...]

    @classmethod
    def of(cls, tensor: torch.Tensor) -> Layout:
        """Symbolic sizes take the values that they were traced with."""
        numbers = (*tensor.shape, *tensor.stride())
        symbols = [number.node for number in numbers if not isinstance(number, int)]
        if symbols:
            has_hints = all(symbol.hint is not None for symbol in symbols)
            numbers = tuple(_example(number, has_hints) for number in numbers)
        return cls(numbers[: tensor.ndim], numbers[tensor.ndim :])

    @property
    def order(self) -> list[int]:
        """The axes from the outermost in memory. Those of size 1 keep their places."""
        long = [axis for axis, size in enumerate(self.shape) if size != 1]
        ranked = iter(sorted(long, key=lambda axis: -self.strides[axis]))
        return [axis if size == 1 else next(ranked) for axis, size in enumerate(self.shape)]

    @property
    def span(self) -> int:
        """How many elements lie from the first to the last."""
        return all(self.shape) * (1 + sum((size - 1) * stride for size, stride in zip(*self)))

    @property
    def is_dense(self) -> bool:
        """Whether the elements fill their span, each in a place of its own."""
        packed = self.packed(self.shape).strides
        return not all(self.shape) or all(size == 1 or a == b for size, a, b in zip(*self, packed))

    def packed(self, shape: Shape) -> Layout:
        """The dense layout of `shape` that has its axes in the same order."""
        strides, step = [0] * len(shape), 1
        for axis in reversed(self.order):
            strides[axis], step = step, step * max(shape[axis], 1)
        return Layout(shape, tuple(strides))

    def for_result(self, shape: Shape) -> Layout:
        return self if not sizes_in(shape) and shape == self.shape and self.is_dense else self.packed(shape)

    @property
    def buffer_shape(self) -> Shape:
        return tuple(self.shape[axis] for axis in self.order) if self.is_dense else (self.span,)

    def to_buffer(self, x: Node) -> Node:
        """For a dense layout."""
        return prims.transpose(x, self.order)

    def from_buffer(self, buffer: Node) -> Node:
        if not self.is_dense:
            return strided(buffer, self.shape, self.strides)
        return prims.transpose(buffer, list(map(self.order.index, range(buffer.ndim))))


def _example(number: Any, has_hints: bool) -> int:
    if isinstance(number, int):
        return number
    formula = number.node.expr
    return int(number.node.hint if has_hints else formula.subs(dict.fromkeys(formula.free_symbols, _ANY_SIZE)))


def strided(flat: Node, shape: Shape, strides: Sequence[int]) -> Node:
    """The view whose element at (i, j, ...) is `flat[i * strides[0] + j * strides[1] + ...]`."""
    if not math.prod(shape):
        return prims.constant(0, flat.dtype, shape)
    if Layout(shape, tuple(strides)).span > flat.size:
        raise ValueError("the view reaches beyond its tensor.")
    sizes = [size if stride else 1 for size, stride in zip(shape, strides)]
    for size, stride in zip(sizes, strides):
        if size > 1:
            flat = prims.windows(flat, [prims.Window(size, dilation=stride)])
    return prims.broadcast(prims.reshape(prims.slice_axis(flat, flat.ndim - 1, range(1)), sizes), shape)
