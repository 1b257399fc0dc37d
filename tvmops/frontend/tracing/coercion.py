"""Checks an op's arguments against its library function's annotations, so that no op repeats those checks.

| Annotation | The argument |
|---|---|
| `Node` | must be a tensor |
| `Value` | must be a tensor or a number |
| `Sequence[Node]` | must be a tuple or list of tensors |
| `DType` | is converted from any spelling of a dtype |
| `int`, `float`, `bool`, `str` | must be one; a tensor is read |
| `Ints` | must be an int or a sequence of ints; a tensor is read, and a list becomes a tuple |
| `Pairs` | must be a sequence of pairs of ints; a tensor is read |

Each may be followed by `| None`. Other annotations are not checked. A keyword may be any of its `_SYNONYMS`.
"""

from __future__ import annotations

import functools
import inspect
import itertools
import reprlib
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

from ...ir import dtypes
from ...ir.graph import Node, building

_Rule = Callable[[str, Any], Any]
_PLAIN = inspect.Parameter.POSITIONAL_OR_KEYWORD
# MindSpore spells these differently from op to op and from release to release.
_SYNONYMS = (
    ("axis", "dim", "dims"),
    ("keep_dims", "keepdims", "keepdim"),
    ("input", "x", "input_x"),
    ("other", "y", "x", "divisor", "exponent", "value"),
    ("shape", "size"),
    ("axis0", "dim0"),
    ("axis1", "dim1"),
    ("axis2", "dim2"),
    ("block_shape", "block_size"),
    ("dims", "input_perm"),
    ("dims", "multiples", "reps"),
    ("end", "stop"),
    ("ord", "p"),
    ("split_size_or_sections", "split_size"),
    ("steps", "num"),
    ("tensors", "input_x", "inputs"),
)
# Keywords that ask for nothing with these values. Any op accepts them.
_IDLE = {"out": None, "dtype": None, "inplace": False}


def _read(value: Any) -> Any:
    if isinstance(value, Node):
        return _read(building.evaluate(value).tolist())
    return tuple(map(_read, value)) if isinstance(value, tuple | list | range) else value


def _is_int(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def _all(test: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, tuple | list) and all(map(test, value))


def _is_pair(value: Any) -> bool:
    return _all(_is_int)(value) and len(value) == 2


def _rule(wanted: str, test: Callable[[Any], bool], prepare: Callable[[Any], Any] = lambda value: value) -> _Rule:
    def check(name: str, given: Any) -> Any:
        value = prepare(given)
        if not test(value):
            shown = repr(given) if isinstance(given, Node) else f"{type(given).__name__} {reprlib.repr(given)}"
            raise TypeError(f"`{name}` got {shown}. Pass {wanted}.")
        return value

    return check


def _read_one(value: Any) -> Any:
    return building.evaluate(value).item() if isinstance(value, Node) and value.size == 1 else value


RULES: dict[str, _Rule] = {
    "Node": _rule("a Tensor", lambda value: isinstance(value, Node)),
    "Value": _rule("a Tensor or a number", lambda value: isinstance(value, Node | int | float | complex)),
    "Sequence[Node]": _rule("a tuple or list of Tensors", _all(lambda value: isinstance(value, Node))),
    "DType": lambda name, value: dtypes.as_dtype(value),
    "int": _rule("an int", _is_int, _read_one),
    "float": _rule("a number", lambda value: isinstance(value, int | float), _read_one),
    "bool": _rule("True or False", lambda value: isinstance(value, bool), _read_one),
    "str": _rule("a string", lambda value: isinstance(value, str)),
    "Ints": _rule("an int or a tuple of ints", lambda value: _is_int(value) or _all(_is_int)(value), _read),
    "Pairs": _rule("pairs of ints, such as ((1, 1), (0, 2))", _all(_is_pair), _read),
}


def _rule_for(parameter: inspect.Parameter) -> _Rule:
    annotation = str(parameter.annotation)
    rule = RULES.get(annotation.removesuffix(" | None"), lambda name, value: value)
    return (
        (lambda name, value: None if value is None else rule(name, value)) if annotation.endswith(" | None") else rule
    )


class _Parameters:
    """A library function's."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.signature = inspect.signature(function)
        each = self.signature.parameters.values()
        self.rules = {parameter.name: _rule_for(parameter) for parameter in each}
        self.plain = list(itertools.takewhile(lambda name: self._kind(name) is _PLAIN, self.rules))
        self.keywords = {name for name in self.rules if self._kind(name) in (_PLAIN, inspect.Parameter.KEYWORD_ONLY)}
        self.required = {
            x.name for x in each if x.default is x.empty and x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)
        }

    def _kind(self, name: str) -> object:
        return self.signature.parameters[name].kind

    def fit_as_they_are(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
        """Whether each argument goes to a parameter of its own, under its own name, and none is missing."""
        given = {*self.plain[: len(args)], *kwargs}
        return len(given) == len(args) + len(kwargs) and self.required <= given <= self.keywords


_parameters_of = functools.lru_cache(maxsize=4096)(_Parameters)  # users' ops come and go


def checked_argument(function: Callable[..., Any], name: str, value: Any) -> Any:
    """One argument, checked ahead of the call."""
    rule = _parameters_of(function).rules.get(name)
    return value if rule is None else rule(name, value)


def _respelled(kwargs: dict[str, Any], known: Container[str], taken: Container[str]) -> dict[str, Any]:
    found = dict(kwargs)
    for name in [name for name in kwargs if name not in known]:
        if name in _IDLE and found[name] is _IDLE[name]:
            del found[name]
            continue
        options = (other for group in _SYNONYMS if name in group for other in group if other not in taken)
        ours = next((other for other in options if other in known and other not in found), name)
        found[ours] = found.pop(name)
    return found


def coerced(function: Callable[..., Any], args: Any, kwargs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    parameters = _parameters_of(function)
    signature, rules = parameters.signature, parameters.rules
    if parameters.fit_as_they_are(args, kwargs):  # `bind` takes longer than most ops
        args = tuple([rules[name](name, value) for name, value in zip(parameters.plain, args)])
        return args, {name: rules[name](name, value) for name, value in kwargs.items()}
    kwargs = _respelled(kwargs, signature.parameters, list(signature.parameters)[: len(args)])
    for place, (name, parameter) in enumerate(signature.parameters.items() if kwargs else ()):
        if parameter.kind is parameter.VAR_POSITIONAL and name in kwargs and place == len(args):
            args = *args, kwargs.pop(name)  # as in `x.reshape(shape=(2, 3))`
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"{error}. Its arguments are ({', '.join(signature.parameters)}).") from None
    for name, value in bound.arguments.items():
        parameter = signature.parameters[name]
        if parameter.kind is parameter.VAR_POSITIONAL:
            bound.arguments[name] = tuple(rules[name](name, item) for item in value)
        elif parameter.kind is not parameter.VAR_KEYWORD:
            bound.arguments[name] = rules[name](name, value)
    return bound.args, bound.kwargs
