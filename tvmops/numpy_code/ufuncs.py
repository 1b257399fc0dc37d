"""Calling a ufunc. NumPy itself says in which dtypes it computes."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..frontend.tensors import tree
from ..frontend.tensors.foreign import Foreign
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing.numbers import Number
from ..ir.sizes import type_of
from ..library import indexing
from . import by_value, masks, views
from .array import TracedArray, asarray, compute
from .complex_ufuncs import COMPLEX_UFUNCS
from .dispatch import UFUNC_METHODS, lacking, operand, stored
from .reductions import COMBINERS
from .ufunc_table import UFUNCS

_COMPARISONS = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}
# A number that stays one saves an op while tracing, and as an exponent it may allow a cheaper way than `pow`.
_TAKING_NUMBERS = {np.add, np.subtract, np.multiply, np.divide, np.power, *_COMPARISONS}


def kind_of(value: Any) -> Any:
    """What `resolve_dtypes` takes. A Python number is weak: it goes by the other operands."""
    if type_of(value) in (int, float, complex):
        return type_of(value)
    if type(value) is Number:
        return np.dtype(bool) if value.kind is bool else value.kind
    if isinstance(value, Tensor | list | tuple):
        value = asarray(value)
    return value.dtype if isinstance(value, Foreign) else np.asarray(value).dtype  # type: ignore[attr-defined]


def _call(
    ufunc: np.ufunc,
    *inputs: Any,
    out: Any = None,
    where: Any = True,
    dtype: Any = None,
    casting: Any = "same_kind",
    order: str = "K",
    subok: bool = True,
) -> Any:
    if ufunc.__name__ not in UFUNCS:
        raise lacking()
    if Number in map(type, inputs):
        inputs = _with_numbers(ufunc, inputs)
    targets = out or ()
    for target in targets:
        if type(target) is TracedArray:
            target.require_writable()
    is_plain = where is True and ufunc.nout == 1 and all(map(masks.picked_by, targets))
    if is_plain and (picked := masks.shared_by(ufunc, (*inputs, *targets))):
        sources = tuple(map(masks.source_of, targets))
        result = _call(ufunc, *map(masks.source_of, inputs), out=sources, dtype=dtype, casting=casting)
        return targets[0] if targets else TracedArray.picking(result, picked.mask)
    outs = out or (None,) * ufunc.nout
    given: Any = map(kind_of, inputs)
    if by_value.IS_NUMPY_1:
        values, given = by_value.counted_as(inputs, ufunc)
        inputs = tuple(values)
    kinds = *given, *(None if each is None else each.dtype for each in outs)
    signature: dict[str, Any] = (
        {} if dtype is None else {"signature": (None,) * ufunc.nin + (np.dtype(dtype),) * ufunc.nout}
    )
    loop = ufunc.resolve_dtypes(kinds, casting=casting, **signature)
    results = _compared_by_value(ufunc, inputs, loop) if ufunc in _COMPARISONS else None
    if results is None:
        results = _in_loop(ufunc, inputs, loop)
    results = results if isinstance(results, tuple) else (results,)
    results = [result.astype(kind, copy=False) for result, kind in zip(results, loop[ufunc.nin :])]
    results = [result if target is None else stored(result, target, where) for result, target in zip(results, outs)]
    return results[0] if ufunc.nout == 1 else tuple(results)


def _with_numbers(ufunc: np.ufunc, inputs: Any) -> Any:
    """An int is compared by its value, whatever the other operand can hold."""
    if ufunc in _COMPARISONS and all(np.dtype(kind_of(each)).kind in "biu" for each in inputs):
        return [asarray(each) if type(each) is Number else each for each in inputs]
    return inputs


def _in_loop(ufunc: np.ufunc, inputs: Any, loop: Any) -> Any:
    name = ufunc.__name__
    if name.startswith("logical_") and not by_value.IS_NUMPY_1:  # NumPy 2 converts a Python int before all else
        inputs = [np.int64(value) if type_of(value) is int else value for value in inputs]
    keeps_numbers = ufunc in _TAKING_NUMBERS and any(isinstance(value, Foreign) for value in inputs)
    keeps_numbers &= ufunc is np.power or loop[0].kind != "c"
    operands = [operand(value, dtype, keeps_numbers) for value, dtype in zip(inputs, loop)]
    return compute((COMPLEX_UFUNCS.get(name) if loop[0].kind == "c" else None) or UFUNCS[name], *operands)


def _compared_by_value(ufunc: np.ufunc, inputs: Any, loop: Any) -> Any:
    """The comparison of integers that no one dtype holds, and None for all other operands."""
    for at, (number, array) in enumerate((inputs, inputs[::-1])):
        if type_of(number) is int and (array := asarray(array)).dtype.kind in "iu":
            limits = np.iinfo(array.dtype)
            if not limits.min <= number <= limits.max:  # every element compares with it as 0 does
                sign = 1 if number > 0 else -1
                return np.full_like(array, ufunc(0, sign) if at else ufunc(sign, 0), bool)[()]
    if {loop[0].kind, loop[1].kind} != {"i", "u"}:
        return None
    left, right = map(asarray, inputs)
    is_negative, if_negative = (left < 0, ufunc(-1, 0)) if loop[0].kind == "i" else (right < 0, ufunc(0, -1))
    return np.where(is_negative, if_negative, ufunc(left.astype(np.uint64), right.astype(np.uint64)))[()]


def _outer(ufunc: np.ufunc, left: Any, right: Any, **kwargs: Any) -> Any:
    left, right = asarray(left), asarray(right)
    return ufunc(left.reshape(left.shape + (1,) * right.ndim), right, **kwargs)


def _at(ufunc: np.ufunc, a: Any, indices: Any, b: Any = None) -> None:
    if ufunc not in COMBINERS and ufunc is not np.subtract:
        raise lacking()
    target, key = asarray(a), views.prepared(indices)
    target.require_writable()
    amounts = asarray(b)
    if amounts.shape[:1] == (1,) and amounts.ndim > target[indices].ndim:  # which an assignment would allow
        raise ValueError(f"the values have shape {amounts.shape}, more axes than the index selects. Reshape them.")
    loop = ufunc.resolve_dtypes((target.dtype, amounts.dtype, None))
    if not _can_scatter(ufunc, target.dtype, b, loop[0]):
        values = np.array(target)  # which warns that this is slow
        ufunc.at(
            values, tree.mapped(lambda item: item.asnumpy() if isinstance(item, Tensor) else item, key), np.array(b)
        )
        stored(asarray(values), a)
        return
    amounts = amounts.astype(target.dtype)
    amounts, combiner = (-amounts, "add") if ufunc is np.subtract else (amounts, COMBINERS[ufunc])
    stored(compute(indexing.updated, target, key, amounts, combiner), a)


def _can_scatter(ufunc: np.ufunc, dtype: np.dtype[Any], b: Any, loop: np.dtype[Any]) -> bool:
    """NumPy casts the result of each step to the array's dtype. A scatter casts `b` first, which is often the same."""
    if dtype.kind == "c":
        return ufunc in (np.add, np.subtract)
    if dtype.kind == "b" or loop == dtype:
        return loop == dtype
    if not isinstance(b, Foreign | Tensor | list | tuple) and np.isrealobj(b):
        with np.errstate(all="ignore"):
            if np.all(np.asarray(b).astype(dtype) == b):
                return True
    is_wrapping = loop.kind in "iu" and ufunc not in (np.maximum, np.minimum)
    return is_wrapping or loop.kind == dtype.kind == "f"


UFUNC_METHODS.update(__call__=_call, outer=_outer, at=_at)
