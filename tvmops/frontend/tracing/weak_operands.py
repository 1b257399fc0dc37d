"""What an op gets for a `Number`: a tensor where that gives the same result as the number would, and else its value."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node
from ...ir.sizes import as_index
from ...library import indexing
from ..tensors import tree
from ..tensors.active import this_thread
from ..tensors.foreign import Foreign, unwrapped
from ..tensors.tensor import Tensor
from . import numbers
from .numbers import Number
from .trace import Trace

# They convert a number to their tensor's dtype, and do nothing else with it.
_CONVERTING = frozenset(
    """add sub mul div true_divide real_div maximum minimum select where equal not_equal less less_equal greater
    greater_equal""".split()  # noqa: SIM905
)


def converted(number: Number, dtype: DType) -> Node:
    """An int is assumed to fit."""
    with numbers.arithmetic():
        node, (low, high) = number.node, number.bounds
        if dtype.is_integer and number.kind is int:
            least, most = dtypes.integer_range(dtype)
            if low < least or high > most:
                node = numbers.assumed(node, (node >= max(least, low)) & (node <= min(most, high)))
        return prims.cast(node, dtype)


def as_number(value: Any) -> Any:
    """A scalar of NumPy's, or a traced one, as the Python number that `item` would give. All else stays as it is."""
    if issubclass(type(value), np.generic):
        return value.item()
    if not issubclass(type(value), Tensor | Foreign) or value.ndim:
        return value
    if (node := this_thread.trace.node_of(unwrapped(value))).dtype.is_complex:
        return value
    with numbers.arithmetic():
        if not node.dtype.is_integer:
            return Number(prims.cast(node, dtypes.float64) if node.dtype.is_float else node)
        wide = prims.cast(node, dtypes.int64)
        return numbers.integer(wide, dtypes.integer_range(node.dtype), lambda: prims.cast(node, dtypes.float64))


def as_position(value: Any) -> Any:
    """A slice's bound, which need not fit any range: it is clamped anyway."""
    is_traced = issubclass(type(value), Tensor | Foreign)
    if not (is_traced and this_thread.trace.journals and not value.ndim):
        return value if value is None or type(value) is Number else as_index(value)
    if not (node := this_thread.trace.node_of(unwrapped(value))).dtype.is_integer or node.dtype is dtypes.uint64:
        return operator.index(value)
    with numbers.arithmetic():
        (low, high), wide = dtypes.integer_range(node.dtype), prims.cast(node, dtypes.int64)
        reach = numbers.LIMIT // 4
        clamped = wide if high < reach else prims.minimum(prims.maximum(wide, -reach), reach)
        return Number(clamped, (max(low, -reach), min(high, reach)))


def with_positions(key: Any) -> tuple[Any, ...]:
    """A key as a tuple, whose slices have ints and Numbers for bounds."""
    return tuple(
        slice(as_position(x.start), as_position(x.stop), x.step) if type(x) is slice else x
        for x in (key if isinstance(key, tuple) else (key,))
    )


def _dtype_beside(number: Number, tensors: Sequence[Tensor]) -> DType | None:
    found = {tensor.dtype for tensor in tensors if tensor.dtype is not dtypes.bool_}
    if len(found) != 1:
        return None
    (dtype,) = found
    return dtype if dtype in (dtypes.float32, dtypes.float64) or (dtype.is_integer and number.kind is int) else None


def with_numbers_as_tensors(
    trace: Trace, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[Any, Any]:
    def as_operand(value: Any) -> Any:
        tensors = [each for each in args if isinstance(each, Tensor)]
        dtype = _dtype_beside(value, tensors) if type(value) is Number else None
        return value if dtype is None else trace.tensor_for(converted(value, dtype))

    def as_position_tensor(item: Any) -> Any:
        return trace.tensor_for(item.node) if type(item) is Number and item.kind is int else item

    if function in (indexing.getitem, indexing.setitem, indexing.updated):
        x, key, *rest = args
        args = x, tree.mapped(as_position_tensor, key), *map(as_operand, rest)
    elif getattr(function, "__name__", "") in _CONVERTING:
        args = tuple(map(as_operand, args))
    return tree.mapped(numbers.plain, (tuple(args), kwargs))
