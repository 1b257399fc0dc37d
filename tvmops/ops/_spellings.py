"""Other spellings of a Tensor method: with newer keywords, with a leading `dim`, and in place."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ..frontend.calls.eager import op
from ..frontend.tensors.tensor import Tensor
from ..library.state import write

Method = Callable[..., Any]


def respelled(function: Method, **names: str | None) -> Method:
    """`function`, also with other keywords for its own. A keyword given as None is accepted and means nothing."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        renamed = ((names.get(name, name), value) for name, value in kwargs.items())
        return function(*args, **{name: value for name, value in renamed if name is not None})

    return call


def by_dim(with_dim: Method, without: Method) -> Method:
    """A method whose newer form starts with an int `dim`, and whose older one with a tensor."""

    @functools.wraps(without)
    def call(self: Tensor, *args: Any, **kwargs: Any) -> Any:
        has_dim = "dim" in kwargs or (bool(args) and hasattr(args[0], "__index__") and not hasattr(args[0], "__len__"))
        return (with_dim if has_dim else without)(self, *args, **kwargs)

    call.__doc__ = f"{without.__doc__} Or, starting with `dim`: {with_dim.__doc__}"
    return call


def or_older(current: Method, older: Method, *keywords: str) -> Method:
    """A function that an earlier release defined otherwise. Only that form has any of `keywords`."""

    @functools.wraps(current)
    def call(*args: Any, **kwargs: Any) -> Any:
        return (current if kwargs.keys().isdisjoint(keywords) else older)(*args, **kwargs)

    call.__doc__ = f"{current.__doc__}\n\nWith `{'` or `'.join(keywords)}`, as in MindSpore 1: {older.__doc__}"
    return call


def as_function(kind: Any) -> Method:
    """A primitive of one input, as a function of that input and the attributes."""

    def call(x: Tensor, *args: Any, **kwargs: Any) -> Any:
        return kind(*args, **kwargs)(x)

    call.__doc__ = f"it takes the attributes of {kind.__name__}."
    return call


def also_from_input(kind: Any) -> Any:
    """Lets a gradient primitive that takes `(dy, shape)` take the older `(x, dy)` too."""
    run = kind.__call__

    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) == 2 and all(isinstance(each, Tensor) and each.dtype.is_float for each in args):
            args = args[1], tuple(args[0].shape)
        return run(*args, **kwargs)

    kind.__call__ = staticmethod(call)
    return kind


def in_place(library_function: Method, name: str) -> Method:
    """The method that assigns a library function's result to its first argument, and returns that tensor."""

    @functools.wraps(library_function)  # the arguments are checked against its signature
    def assigning(x: Any, *args: Any, **kwargs: Any) -> None:
        result = library_function(x, *args, **kwargs)
        if result.dtype.is_float and not x.dtype.is_float:
            raise TypeError(f"a {result.dtype} result does not fit a {x.dtype} tensor. Cast it to a float type first.")
        write(x, result)

    run = op(assigning, name)

    def call(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        run(self, *args, **kwargs)
        return self

    call.__name__, call.__doc__ = name, f"`{name[:-1]}` in place. Returns this tensor."
    return call
