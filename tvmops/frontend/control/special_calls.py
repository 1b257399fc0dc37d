"""Python's own functions, where a compiled loop needs them to give a number that only the plan knows."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...ir.sizes import Size, applied
from ...library.elementary import hypot
from ..tensors.active import this_thread
from ..tensors.foreign import Foreign
from ..tensors.tensor import Tensor
from ..tracing import numbers, positions
from ..tracing.numbers import Number
from ..tracing.weak_operands import as_number, converted
from . import branches, sequences
from .flow import Flow
from .sequences import Items, Range
from .values import Form, as_flag, is_traced, node_of

DECLINED: Any = object()
Special = Callable[..., Any]  # from the flow and a call's arguments, its result or `DECLINED`
_MOST_TABLE_ITEMS = 1 << 16
_ON_SIZES: dict[Any, str] = {int: "trunc", **{x: x.__name__ for x in (float, math.sqrt, math.log, math.log2)}}


def _operands(flow: Flow, args: Sequence[Any]) -> list[Any] | None:
    """Outside a speculation, a tensor's value is read as ever."""
    is_wanted = any(map(is_traced, args)) if flow.open_sites else Number in map(type, args)
    found = [*map(as_number, args)] if is_wanted else []
    return found if found and all(map(numbers.is_number, found)) else None


def _on_numbers(function: Callable[..., Any], make: Callable[..., Any], count: int = 1) -> Special:
    def special(flow: Flow, *args: Any) -> Any:
        if function in _ON_SIZES and len(args) == count and type(args[0]) is Size:
            return applied(_ON_SIZES[function], *args)
        operands = _operands(flow, args) if len(args) == count else None
        return DECLINED if operands is None else numbers.derived(function, operands, lambda: make(*operands))

    return special


def _float(number: Any) -> Node:
    return numbers.node_of(number, float)


def _whole(rounding: Callable[[Node], Node]) -> Callable[[Any], Any]:
    def make(number: Any) -> Any:
        if number.kind is not float:
            return number + 0
        rounded = rounding(number.node)
        return numbers.integer(prims.cast(rounded, dtypes.int64), (-1 << 63, 1 << 63), lambda: rounded)

    return make


def _total(prim: Callable[..., Node]) -> Callable[..., Number]:
    return lambda *operands: Number(prim(*map(_float, operands)))


def _partial(prim: Callable[..., Node]) -> Callable[..., Number]:
    return lambda *operands: numbers.finite(prim(*map(_float, operands)))


def _extreme(beats: Callable[[Any, Any], Any], of_ints: Callable[[Any, Any], Any]) -> Special:
    def special(flow: Flow, *args: Any) -> Any:
        values = (
            args[0]
            if len(args) == 1 and type(args[0]) in (tuple, list) and not flow.account.is_outer(args[0])
            else args
        )
        is_wanted = any(map(is_traced, values)) if flow.open_sites else Number in map(type, values)
        if len(values) < 2 or not is_wanted:
            return DECLINED

        def better(best: Any, other: Any) -> Any:
            if numbers.kind_of(best) is numbers.kind_of(other) is int:
                return of_ints(best, other)
            if not is_traced(test := beats(other, best)):
                return other if test else best
            return branches.expression(flow, object(), test, (lambda: other, lambda: best))

        return functools.reduce(better, values)

    return special


def _range(flow: Flow, *args: Any) -> Any:
    bounds = [*map(as_number, args)] if any(map(is_traced, args)) or Size in map(type, args) else []
    if not 0 < len(bounds) < 4 or not all(numbers.is_number(each) and numbers.kind_of(each) is int for each in bounds):
        return DECLINED
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    return DECLINED if type(step) is int and not step else Range(start, stop, step)


def _items(flow: Flow, args: Sequence[Any]) -> list[Items]:
    """For all of them, or for none."""
    kinds = (Items, Range, range, np.ndarray, Foreign, Tensor)
    if not all(issubclass(type(each), kinds) for each in args):
        return []
    found = [sequences.items_of(flow.account.iterated(each)) for each in args]
    return [each for each in found if each is not None] if all(found) else []


def _enumerate(flow: Flow, *args: Any) -> Any:
    is_usual = len(args) == 1 or (len(args) == 2 and numbers.kind_of(args[1]) is int)
    return sequences.enumerated(items[0], *args[1:]) if is_usual and (items := _items(flow, args[:1])) else DECLINED


def _zip(flow: Flow, *args: Any) -> Any:
    is_apart = len({id(each) for each in args if type(each) is Items}) == sum(type(each) is Items for each in args)
    return sequences.zipped(items) if is_apart and (items := _items(flow, args)) else DECLINED


def _reversed(flow: Flow, *args: Any) -> Any:
    is_usual = len(args) == 1 and type(args[0]) is not Items
    return sequences.backwards(items[0], args[0]) if is_usual and (items := _items(flow, args)) else DECLINED


def _bool(flow: Flow, *args: Any) -> Any:
    flag = as_flag(args[0]) if len(args) == 1 and flow.open_sites and is_traced(args[0]) else None
    return DECLINED if flag is None else flag


def _complex(flow: Flow, *args: Any) -> Any:
    parts = _operands(flow, args) if len(args) == 2 and flow.trace.has_foreign and flow.open_sites else None
    if parts is None:
        return DECLINED
    with numbers.arithmetic():
        return Form("scalar", (), dtypes.complex128).made(prims.make_complex(*map(_float, parts)))


def _type(flow: Flow, *args: Any) -> Any:
    return args[0].__class__ if len(args) == 1 and type(args[0]) in (Number, Range, Size) else DECLINED


def _len(flow: Flow, *args: Any) -> Any:
    is_traced_array = len(args) == 1 and issubclass(type(args[0]), Foreign | Tensor)
    return args[0].shape[0] if is_traced_array and args[0].ndim else DECLINED


def _product(flow: Flow, *args: Any) -> Any:
    """`np.prod(x.shape)`. Beside arrays it would matter that the result is NumPy's."""
    is_shape = len(args) == 1 and isinstance(args[0], tuple) and not flow.trace.has_foreign
    return math.prod(args[0]) if is_shape and {Size} <= set(map(type, args[0])) <= {Size, int} else DECLINED


def _root(flow: Flow, *args: Any) -> Any:
    return applied("sqrt", *args) if [*map(type, args)] == [Size] and not flow.trace.has_foreign else DECLINED


def as_tensor(value: Any, dtype: Any = None) -> Tensor:
    """`Tensor(value, dtype)`."""
    if type(value) is not Number:
        return Tensor(value, dtype)
    wanted = dtypes.of_scalar(value.kind()) if dtype is None else dtypes.as_dtype(dtype)
    return this_thread.trace.tensor_for(converted(value, wanted))


def _tensor(flow: Flow, *args: Any) -> Any:
    return as_tensor(*args) if 0 < len(args) < 3 and type(args[0]) is Number else DECLINED


def item_of(flow: Flow, value: Any) -> Any:
    """`value.item()`."""
    found = _operands(flow, [value])
    return DECLINED if found is None else found[0]


def looked_up(flow: Flow, table: Any, position: Number) -> Any:
    """`table[position]`, for a list or a tuple of numbers of one type."""
    items = flow.account.iterated(table)
    kinds = set(map(type, items)) if len(items) <= _MOST_TABLE_ITEMS and position.kind is int else set()
    if len(kinds) != 1 or not all(map(numbers.is_number, items)) or (kind := kinds.pop()) is Number:
        return DECLINED
    with numbers.arithmetic():
        values = node_of(Tensor(np.array(items, dtypes.to_numpy(numbers.DTYPES[kind]))))
        return Number(prims.row_of(values, position.node), (min(items), max(items)) if kind is int else (0, 0))


_PARTIAL = "sqrt exp expm1 log log2 log10 log1p sin cos tan asin acos"
_ON_NUMBERS: dict[Any, Special] = {
    **{getattr(math, x): _on_numbers(getattr(math, x), _partial(getattr(prims, x))) for x in _PARTIAL.split()},
    **{
        getattr(math, x): _on_numbers(getattr(math, x), _total(getattr(prims, x)))
        for x in ("atan", "tanh", "erf", "erfc")
    },
    **{getattr(math, x): _on_numbers(getattr(math, x), _total(getattr(prims, x)), 2) for x in ("atan2", "copysign")},
    **{each: _on_numbers(each, _whole(getattr(prims, each.__name__))) for each in (math.floor, math.ceil, math.trunc)},
    math.pow: _on_numbers(math.pow, _partial(prims.power), 2),
    math.hypot: _on_numbers(math.hypot, _partial(hypot), 2),
    math.fabs: _on_numbers(math.fabs, _total(prims.absolute)),
    math.isnan: _on_numbers(math.isnan, _total(lambda x: ~prims.equal(x, x))),
    math.isinf: _on_numbers(math.isinf, _total(lambda x: prims.equal(prims.absolute(x), math.inf))),
    math.isfinite: _on_numbers(math.isfinite, _total(lambda x: prims.absolute(x) < math.inf)),
    int: _on_numbers(int, _whole(prims.trunc)),
    round: _on_numbers(round, _whole(prims.rint)),
    float: _on_numbers(float, _total(lambda x: x)),
}
_OTHERS: dict[Any, Special] = {
    **{min: _extreme(operator.lt, positions.least), max: _extreme(operator.gt, positions.greatest)},
    **{range: _range, enumerate: _enumerate, zip: _zip, reversed: _reversed},
    **{bool: _bool, complex: _complex, type: _type, len: _len, Tensor: _tensor, np.prod: _product, np.sqrt: _root},
}
SPECIAL = {id(function): special for function, special in {**_ON_NUMBERS, **_OTHERS}.items()}
