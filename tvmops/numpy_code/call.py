"""The boundary of a call on arrays: they become Tensors without a copy, and the results become arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._errors import explained
from ..frontend.calls.compiled import Compiled
from ..frontend.calls.guards import Opaque
from ..frontend.tensors import arrays, tree
from ..frontend.tensors.foreign import is_array, unwrapped
from ..frontend.tensors.tensor import Tensor, tensor_on
from .aliasing import READ_ONLY
from .array import TracedArray
from .dispatch import require_plain, trace
from .effects import Containers, OuterState
from .known import Known
from .substitution import substituted

_FLAT = frozenset({np.ndarray, int, float})


class _Passed(NamedTuple):
    """An array argument. A Fortran-ordered one is passed as its transpose."""

    tensor: Tensor
    read_only: str
    is_transposed: bool
    strides: tuple[int, ...] | None = None  # in elements, of one that is not contiguous


class _Returned(NamedTuple):
    """An array result: a new one, or else the argument with this number."""

    tensor: Tensor | None
    is_scalar: bool = False
    argument: int = -1
    view: Callable[[Any], Any] | None = None  # of an array that is still `Undecided`


class _WithChanges(NamedTuple):
    """The result of a function that changed containers among its arguments."""

    result: Any
    changes: Any


class _WithShapes(NamedTuple):
    """The result of a function that assigned to `shape` of arguments, and their new shapes by number."""

    result: Any
    shapes: dict[int, tuple[int, ...]]


def _converted(function: Callable[[Any], Any], kind: type, value: Any) -> Any:
    return tree.mapped(lambda leaf: function(leaf) if type(leaf) is kind else leaf, value, kind)


def _on_tensors(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """What is traced: `function`, from `_Passed` arguments to `_Returned` results."""
    trace().has_foreign = True
    state = OuterState(function, (args, kwargs))
    result = _on_stand_ins(function, args, kwargs)
    state.settle(result)
    return result


def _on_stand_ins(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    passed: list[TracedArray] = []

    def stand_in(argument: _Passed) -> TracedArray:
        array = TracedArray(argument.tensor, is_scalar=False, read_only=argument.read_only)
        if argument.strides is not None:
            array.take_strides(argument.strides)
        passed.append(array.T if argument.is_transposed else array)
        return passed[-1]

    def returned(array: TracedArray) -> _Returned:
        if array.undecided is not None:
            return _Returned(array.base_tensor, view=array.undecided.view)
        number = next((number for number, argument in enumerate(passed) if argument is array), -1)
        return _Returned(array.tensor, array.is_scalar) if number < 0 else _Returned(None, argument=number)

    args, kwargs = _converted(stand_in, _Passed, (args, kwargs))
    containers = Containers((args, tuple(kwargs.values())))
    shapes = [array.shape for array in passed]
    result = substituted(function)(*args, **kwargs)
    if changes := containers.changes():
        result = _WithChanges(result, changes)
    if reshaped := {at: array.shape for at, array in enumerate(passed) if array.shape != shapes[at]}:
        result = _WithShapes(result, reshaped)
    return _converted(returned, TracedArray, tree.mapped(_own_copy, result))


def _own_copy(leaf: Any) -> Any:
    """Every call must return an array of its own, even one that NumPy computed while it was traced."""
    is_numbers = type(leaf) in (np.ndarray, Known) and leaf.dtype.kind in "biufc"
    return TracedArray(Tensor(leaf), is_scalar=False) if is_numbers else leaf


class _Arguments:
    """The arrays of one call."""

    def __init__(self, args: Any, kwargs: Any) -> None:
        is_flat = not kwargs and _FLAT.issuperset(map(type, args))  # the usual call, for which walking a tree is slow
        leaves = args if is_flat else tree.leaves((args, kwargs))
        self.given = [leaf for leaf in leaves if is_array(leaf)]
        self._passed: dict[int, _Passed] = {}
        self._copied: list[tuple[arrays.Array, Tensor, int]] = []  # with the copy's version before the call
        passed = tuple(map(self._passed_as, leaves))
        call: tuple[Any, Any] = (passed, {}) if is_flat else tree.refilled((args, kwargs), object, passed)
        self.args, self.kwargs = call

    def _passed_as(self, leaf: Any) -> Any:
        if not is_array(leaf):
            return leaf
        if id(leaf) not in self._passed:
            try:
                require_plain(leaf)
                array = arrays.parsed(leaf, None)[0]
            except (TypeError, ValueError) as error:
                raise explained(error, "jit") from None
            read_only = self._why_read_only(array, leaf)
            is_transposed = array.flags.f_contiguous and not array.flags.c_contiguous
            array = array.T if is_transposed else array
            tensor = tensor_on(*arrays.shared_in(array, writable=False))
            if not tensor._storage.is_shared:
                self._copied.append((array, tensor, getattr(tensor._storage, "version", 0)))
                tensor._storage.lender = lambda: array  # which keeps it on the host
            strides = None if array.flags.c_contiguous else tuple(step // array.itemsize for step in array.strides)
            self._passed[id(leaf)] = _Passed(tensor, read_only, is_transposed, strides)
        return self._passed[id(leaf)]

    def write_back(self) -> None:
        for array, tensor, version in self._copied:
            if getattr(tensor._storage, "version", 0) != version:
                array[...] = tensor.asnumpy()

    def result(self, returned: _Returned) -> Any:
        if returned.tensor is None:
            return self.given[returned.argument]
        array = returned.tensor.asnumpy()
        if returned.view is not None:
            return returned.view(array)
        return array[()] if returned.is_scalar else array

    def _why_read_only(self, array: arrays.Array, leaf: Any) -> str:
        if not array.flags.writeable:
            return READ_ONLY
        for other in self.given:  # a write to one would have to show in the other
            is_view = (
                isinstance(other, np.ndarray)
                and other is not leaf
                and (array.base is not None or other.base is not None)
            )
            if is_view and np.may_share_memory(array, other) and np.shares_memory(array, other):
                return "this argument overlaps another, so it cannot be written. Pass one array and slice it inside."
        return ""


class ArrayCall(Opaque):
    """Calls a function of arrays through its graph."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self._compiled = Compiled(functools.partial(_on_tensors, function), name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        arguments = _Arguments(args, kwargs)
        result = self._compiled.call(arguments.args, arguments.kwargs)
        arguments.write_back()
        if type(result) is _Returned:
            return arguments.result(result)
        result = _converted(arguments.result, _Returned, result)
        if type(result) is _WithShapes:
            for number, shape in result.shapes.items():
                arguments.given[number].shape = shape
            result = result.result
        if type(result) is _WithChanges:
            Containers((args, tuple(kwargs.values()))).apply(result.changes)
            return result.result
        return result


def as_tensor_call(function: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Callable[..., Any], Any, Any]:
    """The same call as a function of Tensors and its arguments, for looking at its graph."""
    arguments = _Arguments(args, kwargs)
    return functools.partial(_on_tensors, function), arguments.args, arguments.kwargs


def exportable(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of arrays as one of Tensors, provided that a graph can do all that it does."""

    def call(*args: Any) -> Any:
        given = tree.leaves(args, Tensor)
        result = _on_tensors(function, *_converted(lambda tensor: _Passed(tensor, "", False), Tensor, args))
        if trace().is_dynamic or type(result) in (_WithChanges, _WithShapes):
            raise ValueError(
                "the function draws random numbers or changes Python objects, which a file cannot repeat. "
                "Pass those values as arrays, and return the results."
            )
        return _converted(lambda each: given[each.argument] if each.tensor is None else each.tensor, _Returned, result)

    return call


def on_tensors(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of arrays as one of Tensors, for a transform such as `grad`."""

    def call(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = _converted(lambda tensor: TracedArray(tensor, is_scalar=False), Tensor, (args, kwargs))
        return unwrapped(substituted(function)(*args, **kwargs))

    return call
