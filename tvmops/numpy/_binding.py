"""Makes a function of Tensors from one that calls NumPy."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from .. import numpy_code
from ..frontend.calls.one_graph import OneGraph
from ..frontend.tensors import tree
from ..frontend.tensors.foreign import unwrapped
from ..frontend.tensors.tensor import Tensor
from ..ir import dtypes
from ..ir.dtypes import DType

_USUAL = {"i": dtypes.int32, "u": dtypes.uint32, "f": dtypes.float32, "c": dtypes.complex64}


def dtype_of(dtype: Any) -> DType:
    """Python's `int` and `float` have 32 bits."""
    if dtype is int or dtype is float:
        return _USUAL[np.dtype(dtype).kind]
    return dtypes.as_dtype(np.dtype(dtype) if isinstance(dtype, str) and dtype not in dtypes.BY_NAME else dtype)


def _narrowed(x: Tensor, given: Collection[DType]) -> Tensor:
    """Without the widths that only NumPy's rules have brought in."""
    is_kept = x.dtype in given or dtypes.part_of(x.dtype) in map(dtypes.part_of, given)
    return x.astype(_USUAL[x.dtype.kind]) if not is_kept and (x.itemsize > 4 or x.dtype.is_half) else x


def as_tensor(data: Any) -> Tensor:
    """Numbers and arrays get 32 bits. Lists may hold Tensors."""
    if isinstance(data, Tensor):
        return data
    if isinstance(data, tuple | list) and tree.leaves(data, Tensor):
        return _stack([*map(as_tensor, data)])
    made = Tensor(data)
    return made if made.itemsize <= 4 else Tensor(data, _USUAL[made.dtype.kind])


def _result(function: Callable[..., Any], dtype: DType | None, /, *args: Any, **kwargs: Any) -> Any:
    given = {each.dtype for each in tree.leaves((args, kwargs), Tensor)}
    args, kwargs = numpy_code.as_traced((args, kwargs))

    def finished(leaf: Any) -> Any:
        leaf = Tensor(leaf) if isinstance(leaf, np.ndarray | np.generic) else leaf
        return leaf if not isinstance(leaf, Tensor) else _narrowed(leaf, given) if dtype is None else leaf.astype(dtype)

    return tree.mapped(finished, unwrapped(function(*args, **kwargs)))


def bound(function: Callable[..., Any], name: str = "", parameters: str = "") -> Callable[..., Any]:
    """`function` gets arrays. `parameters` names the arguments after the first, if NumPy has them in another order.

    A `dtype` is that of the result, and for a reduction that of its operand too.
    """
    name, later = name or function.__name__, parameters.split()
    count = function.nin if isinstance(function, np.ufunc) else 1 if later else None
    run = OneGraph(functools.partial(_result, function), f"numpy.{name}")

    def call(*args: Any, **kwargs: Any) -> Any:
        if not args and "condition" not in kwargs:  # NumPy may have other names for the operands, or none
            args = tuple([kwargs.pop(each) for each in ("a", "arr", "x", "x1", "x2") if each in kwargs])
        kwargs.update(zip(later or ["dtype"], args[count:] if count else ()))
        args, kwargs = tree.mapped(lambda x: as_tensor(x) if isinstance(x, np.ndarray) else x, (args[:count], kwargs))
        dtype = None if (given := kwargs.pop("dtype", None)) is None else dtype_of(given)
        if args and not tree.leaves(args[:count], Tensor):
            args = as_tensor(args[0]), *args[1:]
        if dtype is not None and "axis" in later:
            args = (as_tensor(args[0]).astype(dtype),)
        return run(dtype, *args, **{key: value for key, value in kwargs.items() if value is not None or not later})

    call.__name__ = call.__qualname__ = name
    call.__module__, call.__doc__ = "tvmops.numpy", f"NumPy's `{name}`, on Tensors."
    return call


_stack = bound(np.stack)
