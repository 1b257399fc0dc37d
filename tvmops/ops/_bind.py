"""Gives library functions MindSpore's three forms: primitive class, function and Tensor method."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from .._errors import explained, explaining
from .._exports import define
from ..frontend.calls.eager import op
from ..frontend.tensors.augmented import reflection_of
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing.coercion import checked_argument
from ..ir.dtypes import DType
from ._attributes import check_attribute, respelled_attributes

F = TypeVar("F", bound=Callable[..., Any])
REQUIRED: Any = inspect.Parameter.empty
FUNCTIONS: dict[str, Any] = {}  # what the families export
METHODS: dict[str, Any] = {}  # what the families add to Tensor
PRIMITIVES: dict[str, dict[str, Any]] = {"operations": {}, "grad": {}, "inner": {}}  # theirs, by `Primitive._group`


class Primitive:
    """An op as an object: its attributes are given when it is made, and its inputs when it is called."""

    __slots__ = ("_run", "__dict__", "__weakref__")
    _run: Callable[..., Any] | None  # the op for the present attributes, once it has been called
    _group = "operations"  # which module of `ops.operations` exports it
    _attributes: tuple[str, ...] = ()  # those of a generated constructor

    def __init__(self, name: str | None = None) -> None:
        if name is not None and name != type(self).__name__:
            self._name = name

    @property
    def name(self) -> str:
        return str(vars(self).get("_name", type(self).__name__))

    @property
    def attrs(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def add_prim_attr(self, name: str, value: object) -> Primitive:
        setattr(self, name, value)
        return self

    def __setattr__(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)
        if name != "_run":
            object.__setattr__(self, "_run", None)

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, None]]:
        return vars(self), {"_run": None}

    def _hint(self, *args: object, **kwargs: object) -> Primitive:
        """Placement, sharding and recomputation hints mean nothing here."""
        return self

    set_device = shard = recompute = set_prim_instance_name = init_prim_io_names = set_stage = _hint

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """As in MindSpore, a primitive that defines no call runs the built-in one of its name, with its attributes."""
        kind = next((group[self.name] for group in PRIMITIVES.values() if self.name in group), None)
        if kind is None:
            raise explained(NotImplementedError("no built-in op has this name. Define `__call__`."), self.name)
        known = kind._attributes or inspect.signature(kind).parameters
        return kind(**{name: value for name, value in self.attrs.items() if name in known})(*args, **kwargs)

    def __repr__(self) -> str:
        return f"Prim[{self.name}]<{', '.join(f'{name}={value!r}' for name, value in self.attrs.items())}>"


def primitive(name: str, function: Callable[..., Any], /, **defaults: Any) -> Any:
    """The class whose instances call `function(*inputs, **attributes)`. Give the attributes in MindSpore's order."""
    return _primitive(name, function, defaults, "operations", "tvmops.ops.operations")


def grad_primitive(name: str, function: Callable[..., Any], /, **defaults: Any) -> Any:
    """A primitive of `ops.operations._grad_ops`."""
    return _primitive(name, function, defaults, "grad", "tvmops.ops.operations._grad_ops")


def check_when_made(check: Callable[[dict[str, Any]], object], *kinds: Any) -> None:
    """Lets primitives refuse bad attributes where they are made, as well as where they are called."""

    def checking(initialise: Callable[..., None]) -> Callable[..., None]:
        def initialise_and_check(self: Primitive, *args: Any, **kwargs: Any) -> None:
            initialise(self, *args, **kwargs)
            with explaining(self.name):
                check(self.attrs)

        return initialise_and_check

    for kind in kinds:
        kind.__init__ = checking(kind.__init__)


def python_primitive(name: str, function: Callable[..., Any]) -> Any:
    """A primitive without attributes, from a Python function on Tensors."""
    members = {"__call__": staticmethod(function), "__doc__": function.__doc__, "__module__": "tvmops.ops.operations"}
    return type(name, (Primitive,), members)


def _primitive(name: str, function: Callable[..., Any], defaults: dict[str, Any], group: str, module: str) -> Any:
    run = op(function, name)

    def initialise(self: Primitive, *args: Any, **kwargs: Any) -> None:
        given = {**defaults, **dict(zip(defaults, args)), **respelled_attributes(kwargs, defaults)}
        try:
            if len(args) > len(defaults) or len(given) > len(defaults) or any(v is REQUIRED for v in given.values()):
                raise TypeError(f"got attributes {args} and {kwargs}. Pass ({', '.join(defaults)}).")
            for attribute, value in given.items():
                if value is not defaults[attribute] and type(value) in (bool, int, float, str, tuple, list):
                    checked_argument(function, attribute, value)
                    check_attribute(attribute, value)
        except (TypeError, ValueError) as error:
            raise explained(error, name) from None
        vars(self).update(given)
        self._run = None

    @functools.lru_cache(maxsize=64)
    def with_attributes(key: Hashable, *values: Any) -> Callable[..., Any]:
        return op(function, name, dict(zip(defaults, values)))

    def call(self: Primitive, *inputs: Any, **kwargs: Any) -> Any:
        if self._run is None:
            attributes = {attribute: getattr(self, attribute) for attribute in defaults}
            if not all(map(_is_constant, attributes.values())):
                return run(*inputs, **{**attributes, **kwargs})
            self._run = with_attributes(repr(attributes), *attributes.values())  # 1 == 1.0, but their reprs differ
        return self._run(*inputs, **kwargs)

    members = {"__init__": initialise, "__call__": call if defaults else staticmethod(run), "_attributes": (*defaults,)}
    return type(name, (Primitive,), {**members, "_group": group, "__doc__": function.__doc__, "__module__": module})


def _is_constant(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_constant, value))
    return value is None or type(value) in (bool, int, float, str, DType)


def exported(function: F) -> F:
    """Marks a function on Tensors for `tvmops.ops`, which exports it under each name that its module has for it."""
    function.is_exported = True  # type: ignore[attr-defined]
    function.__module__ = "tvmops.ops"  # where pickle finds it
    return function


def function(library_function: Callable[..., Any], name: str = "") -> Callable[..., Any]:
    """The `ops.*` function for a library function."""
    return exported(op(library_function, name or library_function.__name__))


def both_forms(name: str, library_function: Callable[..., Any], /, **defaults: Any) -> tuple[Any, Callable[..., Any]]:
    """The `primitive` and the `function`."""
    return primitive(name, library_function, **defaults), function(library_function)


def method(library_function: Callable[..., Any], name: str) -> None:
    """Adds a Tensor method whose arguments differ from those of the `ops.*` function."""
    methods(op(library_function, name))


def methods(*functions: Callable[..., Any], **renamed: Any) -> None:
    """Adds `ops.*` functions to Tensor, as methods of their own names or of those given."""
    for name, member in {**{each.__name__: each for each in functions}, **renamed}.items():
        define(METHODS, name, member, "A family of ops")
        setattr(Tensor, name, member)


def operator(name: str, kind: Any, reflected: bool = True) -> None:
    """Lets `Tensor.__name__`, and its reflection, run a primitive that has no attributes."""
    run = kind.__call__
    methods(**{f"__{name}__": run})
    if reflected:
        methods(**{f"__r{name}__": reflection_of(run)})
