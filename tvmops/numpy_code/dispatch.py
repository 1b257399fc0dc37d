"""Finds our version of a NumPy function, and runs it as one op."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from .. import prims
from .._errors import explained, warn
from ..frontend.tensors import tree
from ..frontend.tensors.active import this_thread
from ..frontend.tensors.foreign import Foreign, unwrapped
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing import numbers
from ..frontend.tracing.numbers import Number
from ..frontend.tracing.op import apply
from ..frontend.tracing.trace import Trace
from ..frontend.tracing.weak_operands import converted
from ..ir import dtypes
from ..ir.sizes import Size, applied, fixed, type_of, whole
from ..library import arithmetic

F = TypeVar("F", bound=Callable[..., Any])
FUNCTIONS: dict[Any, Callable[..., Any]] = {}
UFUNC_METHODS: dict[str, Callable[..., Any]] = {}  # each takes the ufunc first
MOVING: dict[str, Callable[..., Any]] = {}  # "view" and "write", for keys that follow a loop's counter
_TAKING_NUMBERS = (np.where, np.full_like, np.stack, np.dot)


def implements(*names: str) -> Callable[[F], F]:
    """Register a function as `np.NAME` for each name that this release of NumPy has."""

    def register(function: F) -> F:
        for name in names or [function.__name__]:
            found: Any = np
            for part in name.split("."):
                found = getattr(found, part, None)
            if found is not None:
                FUNCTIONS[found] = function
        return function

    return register


class Lacking(NotImplementedError, TypeError):
    """NumPy raises TypeError for a function that an array type does not implement."""


def lacking(what: str = "this") -> Lacking:
    return Lacking(
        f"jit cannot trace {what}. Call it outside the jitted function, or write it with the functions that "
        "docs/numpy.md lists."
    )


def trace() -> Trace:
    if this_thread.trace is None:
        message = "this array was made while a call was traced, and has no value outside it. Return it from the call."
        raise explained(RuntimeError(message), "jit")
    return this_thread.trace


@contextmanager
def as_op(name: str) -> Iterator[None]:
    """All within is one op, unless it is already part of another."""
    current = trace()
    outer, current.enclosing = current.enclosing, current.enclosing or current.new_origin(name)
    try:
        yield
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        raise (error if outer else explained(error, name)) from None
    finally:
        current.enclosing = outer


def run(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Apply a library function, and give its Tensors."""
    current = trace()
    name = current.enclosing.op if current.enclosing else "indexing"
    return apply(current, function, name, *unwrapped((args, kwargs)))


def require_plain(value: Any) -> None:
    """Refuse a subclass with arithmetic of its own, such as a matrix, a masked array or one with units."""
    kind = type(value)
    if kind is np.ndarray or not issubclass(kind, np.ndarray):
        return
    if any(getattr(kind, name) is not getattr(np.ndarray, name) for name in ("__mul__", "__array_ufunc__")):
        cure = "`array.filled(value)`" if hasattr(value, "mask") else "`np.asarray(array)`"
        raise TypeError(f"a {kind.__name__} has rules of its own, which jit does not follow. Pass {cure}.")


def operand(value: Any, dtype: Any = None, keep_numbers: bool = True) -> Any:
    """A Tensor in `dtype`, or with `keep_numbers` a Python number that `dtype` can hold."""
    if isinstance(value, Foreign | Tensor):
        return unwrapped(value) if dtype is None else run(arithmetic.cast, value, np.dtype(dtype))
    if type(value) is Number:
        return _from_number(value, dtype)
    if type(value) is Size:
        return _from_size(value, np.dtype(type_of(value) if dtype is None else dtype), keep_numbers)
    if isinstance(value, list | tuple) and holds_traced(value):
        items = value if dtype is None else [operand(item, dtype, keep_numbers=False) for item in value]
        return operand(FUNCTIONS[np.stack](items))
    require_plain(value)
    array = np.asarray(value, dtype)
    if array.ndim or array.dtype.kind not in "biufc":
        return Tensor(array)
    return array.item() if keep_numbers else run(arithmetic.cast, array.item(), array.dtype)


def _from_size(size: Any, dtype: np.dtype[Any], keep_numbers: bool) -> Any:
    if dtype.kind in "iu" and not np.iinfo(dtype).min <= (size := whole(size)) <= np.iinfo(dtype).max:
        return operand(fixed(size), dtype)  # for NumPy's error
    return (
        applied("represent", size, dtype.name)
        if keep_numbers and dtype.kind == "f"
        else run(arithmetic.cast, size, dtype)
    )


def _from_number(number: Number, dtype: Any) -> Tensor:
    wanted = number.node.dtype if dtype is None else dtypes.as_dtype(np.dtype(dtype))
    if wanted.is_integer and number.kind is float:
        with numbers.arithmetic():
            whole = prims.trunc(number.node)
            number = numbers.integer(prims.cast(whole, dtypes.int64), (-1 << 63, 1 << 63), lambda: whole)
    return trace().tensor_for(converted(number, wanted))


def holds_traced(value: Any) -> bool:
    return bool(tree.leaves(value, (Foreign, Tensor, Number, Size)))


def call(ours: Callable[..., Any] | None, theirs: Any, args: Any, kwargs: Any, ufunc: np.ufunc | None = None) -> Any:
    """Run `ours` for NumPy's function or ufunc method `theirs`."""
    if ufunc is None:
        name = f"{theirs.__module__}.{theirs.__name__}".replace("numpy", "np", 1)
    else:
        name = f"np.{ufunc.__name__}.{theirs.__name__}".removesuffix(".__call__")
    with as_op(name):
        try:
            if ours is None:
                raise lacking()
            if ufunc is not None:
                return ours(ufunc, *args, **kwargs)
            args, kwargs = _with_out_by_name(theirs, args, kwargs)
            if trace().has_numbers and theirs not in _TAKING_NUMBERS:
                args, kwargs = tree.mapped(numbers.plain, (args, kwargs))
            return _function_call(ours, args, kwargs)
        except Lacking:
            if kwargs.get("out") is not None or not are_constants((args, kwargs)):
                raise
    # As without jit: nothing here depends on the arguments, and `np.zeros` was traced only in case.
    args, kwargs = tree.mapped(_read_only_values, (args, kwargs))
    return theirs(*args, **kwargs)


signature_of = functools.cache(inspect.signature)


def _function_call(ours: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """The result goes to `out` here, unless `ours` takes that itself."""
    signature = signature_of(ours)
    out = None if "out" in signature.parameters else kwargs.get("out")
    kwargs = {name: value for name, value in kwargs.items() if name != "out" or name in signature.parameters}
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:  # NumPy has accepted them already
        raise lacking(f"these arguments ({error})") from None
    result = ours(*args, **kwargs)
    return result if out is None else stored(result, out, may_broadcast=False)


@functools.cache
def _parameters(function: Any) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # older releases have none for functions in C
        return []
    return [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]


def _with_out_by_name(function: Any, args: Any, kwargs: Any) -> tuple[Any, Any]:
    names = _parameters(function)
    at = names.index("out") if "out" in names and len(args) <= len(names) else len(args)
    return args[:at], {**dict(zip(names[at:], args[at:])), **kwargs}


def are_constants(values: Any) -> bool:
    return all(trace().is_constant(trace().node_of(array.tensor)) for array in tree.leaves(values, Foreign))


def _read_only_values(leaf: Any) -> Any:
    return np.asarray(leaf) if isinstance(leaf, Foreign) else leaf


def stored(result: Any, out: Any, where: Any = True, may_broadcast: bool = True) -> Any:
    """Write `result` to `out`, which may also be a real array."""
    if (prims.broadcast_shapes(result.shape, out.shape) if may_broadcast else result.shape) != out.shape:
        raise ValueError(f"the result has shape {result.shape} and `out` {out.shape}. Pass an `out` that fits.")
    if type(out) is type(result):
        out[...] = result if where is True else np.where(where, result.astype(out.dtype), out)
    else:
        warn("jit: this line writes traced values to an array that is not traced. Pass that array as an argument.")
        np.copyto(out, result.computed(), "unsafe", where.computed() if type(where) is type(result) else where)
    return out
