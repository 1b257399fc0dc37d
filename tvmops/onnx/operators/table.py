"""How an op is entered in the table.

Its function takes the inputs in order, with None for an omitted one, and the attributes by name. So where an attribute
has become an input over the opsets, one parameter serves both. A first parameter named `context` gets the `Context`.
It returns a Node or an array, a tuple for several outputs, or NotImplemented for the standard's definition.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

from ...frontend.tensors.arrays import Array
from ...ir.graph import Node, building
from ..model import Subgraph

Value = Node | list[Node] | None  # a tensor, a sequence, or an empty optional
Static = Node | Sequence[int]  # integers that must be known at compile time
F = TypeVar("F", bound=Callable[..., Any])


class Context(Protocol):
    output_count: int

    def literal(self, array: Array) -> Node:
        """A constant tensor."""

    def known(self, node: Node) -> Array | None:
        """The value, if it is at hand without running anything."""

    def run(self, graph: Subgraph, arguments: Sequence[Value]) -> list[Value]:
        """The outputs of a branch or a loop's body."""

    def attempt(self, build: Callable[[], Any]) -> Any:
        """`build()`, or None if that fails, or needs a value that only a run can give."""

    def holding(self, values: list[Any]) -> AbstractContextManager[None]:
        """Within the block, the nodes in `values` count as still needed."""

    def random_state(self, seed: float | None) -> Node:
        """A generator's state that differs for each op and each call."""


class Translator:
    def __init__(self, function: Callable[..., Any], tensors_only: bool, shared: Sequence[str]) -> None:
        self._function, self._tensors_only = function, tensors_only
        parameters = inspect.signature(function).parameters
        self._names, self._takes_context = {*parameters, *shared}, "context" in parameters
        positional = [each for each in parameters.values() if each.kind <= each.VAR_POSITIONAL][self._takes_context :]
        self._is_variadic = any(each.kind is each.VAR_POSITIONAL for each in positional)
        self._required = [at for at, x in enumerate(positional) if x.default is x.empty and "None" not in str(x)]

    def unknown(self, attributes: Iterable[str]) -> list[str]:
        return [name for name in attributes if name not in self._names or name == "context"]

    def __call__(self, context: Context, inputs: Sequence[Value], attributes: Mapping[str, Any]) -> Any:
        for number, value in enumerate(inputs if self._tensors_only else ()):
            if isinstance(value, list) or (value is None and (self._is_variadic or number in self._required)):
                raise TypeError(f"input {number} is {'missing' if value is None else 'a sequence'}. Pass a tensor.")
        given = list(inputs)
        while given and given[-1] is None and self._tensors_only:
            given.pop()
        return self._function(*[context][: self._takes_context], *given, **attributes)


_TABLE: dict[str, dict[int, Translator]] = {}


def op(names: str, since: int = 0, tensors_only: bool = True, shared: Sequence[str] = ()) -> Callable[[F], F]:
    """Enters a function for the ops in `names`, from the opset `since` until another entry takes over.

    `shared` names further attributes, which the function takes as `**shared`.
    """

    def entered(function: F) -> F:
        for name in names.split():
            _TABLE.setdefault(name, {})[since] = Translator(function, tensors_only, shared)
        return function

    return entered


def ops(**functions: Callable[..., Any]) -> None:
    for name, function in functions.items():
        op(name)(function)


def find(name: str, opset: float) -> Translator | None:
    versions = _TABLE.get(name, {})
    return versions.get(max((since for since in versions if since <= opset), default=-1))


def numbers(value: Node | Sequence[Any]) -> list[Any]:
    """The elements, at compile time. If they depend on the feed, each value that they take gets its own plan."""
    return building.evaluate(value).ravel().tolist() if isinstance(value, Node) else list(value)


def ints(value: Static) -> list[int]:
    if isinstance(value, Node) and not value.dtype.is_integer:
        raise TypeError(f"got {value!r} where integers are needed. Cast it to int64.")
    return numbers(value)


def number(value: Node | float) -> Any:
    if isinstance(value, Node) and value.size != 1:
        raise ValueError(f"got {value!r} where one number is needed. Pass a scalar.")
    return numbers(value)[0] if isinstance(value, Node) else value


def chosen(name: str, value: str, choices: Mapping[str, Any]) -> Any:
    if value not in choices:
        raise ValueError(f"`{name}` is {value!r}. Use one of {', '.join(choices)}.")
    return choices[value]
