"""The largest and smallest elements, and where they are."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node
from ...library import extremes as library
from ...library.checks import Ints, Value
from ...library.operands import converted
from ...library.repeating import broadcast_to
from ...library.shape import ravel
from .arguments import narrowed, reduced, with_axis
from .reduction import reduce_max, reduce_min


def _narrowed(index: Node, x: Node, dtype: DType) -> Node:
    return narrowed(index, x.size // max(index.size, 1), dtype)


class Extreme:
    """The ops for one direction."""

    def __init__(self, larger: bool) -> None:
        self._reduce = prims.reduce_max if larger else prims.reduce_min
        self._locate = library.largest if larger else library.smallest
        self._pick = prims.maximum if larger else prims.minimum
        self._index_dtype = dtypes.int64 if larger else dtypes.int32  # MindSpore's argmax and argmin differ in this

    def _located(self, x: Node, axis: int, keep_dims: bool) -> tuple[Node, ...]:
        return with_axis(keep_dims, axis, *self._locate(x, axis))

    def index_along(self, input_x: Node, axis: int = -1, output_type: DType = dtypes.int32) -> Node:
        """The index of the extreme along `axis`: that of the first NaN, or else the first tie."""
        if not output_type.is_integer:
            raise TypeError(f"`output_type` is {output_type}. Pass int32 or int64.")
        return _narrowed(self._located(input_x, axis, False)[1], input_x, output_type)

    def index(self, input: Node, axis: int | None = None, keepdims: bool = False) -> Node:
        """The index of the extreme along `axis` or in the flattened tensor: the first NaN, or else the first tie."""
        _, index = self._located(ravel(input), 0, False) if axis is None else self._located(input, axis, keepdims)
        return _narrowed(index, input, self._index_dtype)

    def index_and_value(self, input: Node, axis: int = 0, keep_dims: bool = False) -> tuple[Node, ...]:
        """The index of the extreme along `axis`, and its value."""
        return self._located(input, axis, keep_dims)[::-1]

    def value_and_index_along(self, input: Node, axis: int | None = 0, keep_dims: bool = False) -> tuple[Node, ...]:
        """The extreme along `axis`, and its index. With no axis, the index is 0."""
        return self.value_and_index(input, axis, keep_dims)

    def value_and_index(
        self,
        input: Node,
        axis: int | None = None,
        keepdims: bool = False,
        *,
        initial: Value | None = None,
        where: Value | None = None,
    ) -> tuple[Node, ...]:
        """The extreme along `axis` of `initial` and the elements `where`, and its index. With no axis, that is 0."""
        if axis is None:
            return self.value(input, initial=initial, where=where), prims.constant(0, dtypes.int64)
        return self._located(self._candidates(input, initial, where), axis, keepdims)

    def value(
        self,
        input: Node,
        axis: Ints | None = None,
        keepdims: bool = False,
        *,
        initial: Value | None = None,
        where: Value | None = None,
    ) -> Node:
        """The extreme along `axis` of `initial` and the elements `where`. Ties share the gradient."""
        x = self._candidates(input, initial, where)

        def over(x: Node, axes: Sequence[int]) -> Node:
            if initial is not None and not math.prod(x.shape[axis] for axis in axes):
                return prims.reduce_sum(x, axes) + converted(initial, x.dtype)
            return self._reduce(x, axes)

        return reduced(over, x, axis, keepdims)

    def _candidates(self, x: Node, initial: Value | None, where: Value | None) -> Node:
        is_masked = where is not None and where is not True
        if initial is None:
            if is_masked:
                raise ValueError("`where` may leave no element. Pass `initial` as well.")
            return x
        floor = broadcast_to(converted(initial, x.dtype), x.shape)
        x = self._pick(x, floor)
        if where is None or not is_masked:
            return x
        return prims.select(broadcast_to(converted(where, dtypes.bool_), x.shape), x, floor)


LARGEST, SMALLEST = Extreme(larger=True), Extreme(larger=False)


def aminmax(input: Node, *, axis: Ints | None = 0, keepdims: bool = False) -> tuple[Node, Node]:
    """The smallest and the largest element along `axis`."""
    return reduce_min(input, axis, keepdims), reduce_max(input, axis, keepdims)


def ptp(input: Node, axis: Ints | None = None, keepdims: bool = False) -> Node:
    """The largest element along `axis` minus the smallest."""
    return reduce_max(input, axis, keepdims) - reduce_min(input, axis, keepdims)
