"""What MindSpore's graph mode needs in place of plain Python. A trace runs Python, so here they are plain Python."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from ..._errors import explained
from ...common.sparse_tensor import COOTensor, CSRTensor, RowTensor
from ...frontend.tensors.tensor import Tensor
from .._bind import Primitive, exported

_TYPE_TESTS: dict[str, Callable[[object], bool]] = {
    "Tensor": lambda value: isinstance(value, Tensor),
    "Bool": lambda value: isinstance(value, bool),
    "Int": lambda value: isinstance(value, int),
    "Float": lambda value: isinstance(value, float),
    "Number": lambda value: isinstance(value, int | float | complex),
    "String": lambda value: isinstance(value, str),
    "Tuple": lambda value: isinstance(value, tuple),
    "List": lambda value: isinstance(value, list),
    "Dictionary": lambda value: isinstance(value, dict),
    "Slice": lambda value: isinstance(value, slice),
    "Ellipsis": lambda value: value is ...,
    "None": lambda value: value is None,
    "Function": callable,
    "RowTensor": lambda value: isinstance(value, RowTensor),
    "COOTensor": lambda value: isinstance(value, COOTensor),
    "CSRTensor": lambda value: isinstance(value, CSRTensor),
    "MapTensor": lambda value: False,  # optimisers register for it, but there is no such value here
}


@exported
class MultitypeFuncGraph:
    """A function with one definition for each combination of argument types."""

    def __init__(self, name: str, read_value: bool = False, **options: Any) -> None:
        self.name = name
        self.entries: list[tuple[tuple[str, ...], Callable[..., Any]]] = []

    def register(self, *type_names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        """A decorator. The names are such as "Tensor", "Number", "Bool", "Tuple" and "Function"."""
        for name in type_names:
            if name not in _TYPE_TESTS:
                raise explained(TypeError(f"{name!r} is not a type. Pass one of {', '.join(_TYPE_TESTS)}."), self.name)

        def registered(function: Callable[..., Any]) -> Callable[..., Any]:
            self.entries.append((type_names, function))
            self.entries.sort(key=lambda entry: 2 * entry[0].count("Number") + entry[0].count("Int"))  # narrow first
            return function

        return registered

    def __call__(self, *args: Any) -> Any:
        for names, function in self.entries:
            if len(names) == len(args) and all(_TYPE_TESTS[name](value) for name, value in zip(names, args)):
                return function(*args)
        if len(self.entries) == 1:  # MindSpore does not check the only definition, and programs rely on that
            return self.entries[0][1](*args)
        given = ", ".join(type(value).__name__ for value in args)
        raise explained(ValueError(f"no definition takes ({given}). Register one for these types."), self.name)


@exported
class Map:
    """Applies a function to the items of sequences in step, and returns a tuple. `reverse` starts from the end.

    The function is `ops`, or else the first argument.
    """

    def __init__(self, ops: Callable[..., Any] | None = None, reverse: bool = False) -> None:
        self.ops, self.reverse = ops, reverse

    def __call__(self, *args: Any) -> Any:
        function, *sequences = args if self.ops is None else (self.ops, *args)
        return self._over(function, sequences)

    def _over(self, function: Callable[..., Any], sequences: Any) -> Any:
        lengths = [len(each) if isinstance(each, tuple | list) else None for each in sequences]
        if None in lengths or len(set(lengths)) != 1:
            shown = ", ".join("no sequence" if length is None else str(length) for length in lengths)
            raise explained(ValueError(f"got lengths ({shown}). Pass sequences of one length."), type(self).__name__)
        step = -1 if self.reverse else 1
        return tuple([self._at(function, items) for items in list(zip(*sequences))[::step]][::step])

    def _at(self, function: Callable[..., Any], items: Any) -> Any:
        return function(*items)


@exported
class HyperMap(Map):
    """A Map that goes into nested sequences, and also takes single values."""

    def _over(self, function: Callable[..., Any], sequences: Any) -> Any:
        return super()._over(function, sequences) if isinstance(sequences[0], tuple | list) else function(*sequences)

    def _at(self, function: Callable[..., Any], items: Any) -> Any:
        return self._over(function, items)


@exported
def hyper_add(x: Any, y: Any) -> Any:
    """The sums of two nestings of values, item by item."""
    return HyperMap(operator.add)(x, y)


@exported
def partial(func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Callable[..., Any]:
    """`func` with its first arguments given."""
    return functools.partial(func, *args, **kwargs)


@exported
def depend(value: Any, expr: Any) -> Any:
    """Returns `value`. Assignments follow program order anyway."""
    return value


class Partial(Primitive):
    """Gives a function its first arguments."""

    __call__ = staticmethod(partial)


class Depend(Primitive):
    """Returns its first input. Assignments follow program order anyway."""

    __call__ = staticmethod(depend)


@exported
def constexpr(
    fn: Callable[..., Any] | None = None,
    get_instance: bool = True,
    name: str | None = None,
    reuse_result: bool = True,
    check: bool = True,
) -> Any:
    """Marks a function of static values. It runs when a call is traced, like any Python."""
    if fn is None:
        return functools.partial(constexpr, get_instance=get_instance, name=name)
    return fn if get_instance else type(name or fn.__name__, (Primitive,), {"__call__": staticmethod(fn)})
