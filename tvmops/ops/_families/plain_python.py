"""Python's own operators and containers, under the names that MindSpore's compiler has for them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from ..._errors import explained
from ...frontend.tensors import tree
from ...frontend.tensors.tensor import Tensor
from .._bind import Primitive, exported, python_primitive


def _named(name: str, function: Callable[..., Any], meaning: str) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        return function(*args)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = f"Python's `{meaning}`."
    return exported(call)


def _replaced(container: Any, key: Any, value: Any) -> Any:
    copy: Any = dict(container) if isinstance(container, dict) else list(container)
    copy[key] = value
    return tuple(copy) if isinstance(container, tuple) else copy


_MEANINGS: dict[str, tuple[Callable[..., Any], str]] = {
    "scalar_add string_concat": (operator.add, "a + b"),
    "scalar_sub": (operator.sub, "a - b"),
    "scalar_mul": (operator.mul, "a * b"),
    "scalar_div": (operator.truediv, "a / b"),
    "scalar_floordiv": (operator.floordiv, "a // b"),
    "scalar_mod": (operator.mod, "a % b"),
    "scalar_pow": (operator.pow, "a ** b"),
    "scalar_uadd positive": (operator.pos, "+a"),
    "scalar_usub": (operator.neg, "-a"),
    "scalar_log": (math.log, "math.log(a)"),
    "scalar_max": (max, "max(a, b)"),
    "scalar_min": (min, "min(a, b)"),
    "scalar_eq bool_eq string_eq list_equal tuple_equal": (operator.eq, "a == b"),
    "scalar_ne": (operator.ne, "a != b"),
    "scalar_lt": (operator.lt, "a < b"),
    "scalar_le": (operator.le, "a <= b"),
    "scalar_gt": (operator.gt, "a > b"),
    "scalar_ge": (operator.ge, "a >= b"),
    "bool_and": (lambda a, b: a and b, "a and b"),
    "bool_or": (lambda a, b: a or b, "a or b"),
    "bool_not": (operator.not_, "not a"),
    "is_nonzero": (bool, "bool(a)"),
    "is_": (operator.is_, "a is b"),
    "is_not": (operator.is_not, "a is not b"),
    "in_dict": (lambda a, b: a in b, "a in b"),
    "not_in_dict": (lambda a, b: a not in b, "a not in b"),
    "switch": (lambda a, b, c: b if a else c, "b if a else c"),
    "switch_layer": (lambda a, b: b[a], "b[a]"),
    "tuple_getitem list_getitem dict_getitem": (operator.getitem, "a[b]"),
    "tuple_setitem list_setitem dict_setitem": (_replaced, "a[b] = c`, on a copy of `a"),
    "tuple_reversed": (lambda a: tuple(reversed(a)), "tuple(reversed(a))"),
    "tuple_div": (lambda a, b: tuple(map(operator.floordiv, a, b)), "a // b`, item by item in `a"),
    "list_len": (len, "len(a)"),
    "make_list": (lambda *items: list(items), "[a, b, ...]"),
    "make_dict": (lambda a, b: dict(zip(a, b)), "dict(zip(a, b))"),
    "make_range": (lambda *bounds: tuple(range(*bounds)), "tuple(range(...))"),
    "make_slice": (slice, "slice(a, b, c)"),
    "array_to_scalar": (Tensor.item, "a.item()"),
    "augassign_add": (operator.iadd, "a += b"),
    "augassign_sub": (operator.isub, "a -= b"),
    "augassign_mul": (operator.imul, "a *= b"),
    "augassign_div": (operator.itruediv, "a /= b"),
    "augassign_floordiv": (operator.ifloordiv, "a //= b"),
    "augassign_mod": (operator.imod, "a %= b"),
}
globals().update({name: _named(name, *meaning) for names, meaning in _MEANINGS.items() for name in names.split()})


@exported
def reduced_shape(shape: Sequence[int], axis: int | Sequence[int]) -> tuple[int, ...]:
    """`shape` with size 1 along `axis`, or if that is empty, along all."""
    axes = {each % len(shape) for each in ([axis] if isinstance(axis, int) else axis or range(len(shape)))}
    return tuple(1 if at in axes else size for at, size in enumerate(shape))


def _inverted(input_x: Sequence[int]) -> tuple[int, ...]:
    """For each number of a permutation, its place."""
    if sorted(input_x) != list(range(len(input_x))):
        raise explained(ValueError(f"got {input_x}. Pass each number from 0 once."), "InvertPermutation")
    return tuple(sorted(range(len(input_x)), key=input_x.__getitem__))


InvertPermutation = python_primitive("InvertPermutation", _inverted)
TensorToTuple = python_primitive("TensorToTuple", lambda input_x: tuple(input_x.tolist()))


@exported
def mixed_precision_cast(dtype: Any, value: Any) -> Any:
    """`value`, with every float tensor in it cast to `dtype`."""
    return tree.mapped(lambda x: x.astype(dtype) if isinstance(x, Tensor) and x.dtype.is_float else x, value)


class Assert(Primitive):
    """Raises RuntimeError, with the first `summarize` values of each tensor, unless the condition holds."""

    def __init__(self, summarize: int = 3) -> None:
        self.summarize = summarize

    def __call__(self, condition: Tensor | bool, input_data: Sequence[Tensor]) -> None:
        if not condition:
            shown = [each.ravel().tolist()[: self.summarize] for each in input_data]
            raise explained(RuntimeError(f"the condition does not hold, for {shown}."), "Assert")
