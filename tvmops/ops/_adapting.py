"""Makes a library function into one of MindSpore's, where only names, defaults or promotion set them apart."""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
import re
from collections.abc import Callable, Container, Sequence
from typing import Any

from ..ir.graph import Node
from ._promotion import floats, promoted

Function = Callable[..., Any]


def spelled(function: Function, declaration: str) -> Function:
    """`function` as MindSpore declares it, such as "elu(input_x, alpha=1.0)".

    The parameters stand for its own, in order, and take their annotations. Any that are left out keep their defaults.
    Its docstring and its errors get the new names too.
    """
    declared: Any = ast.parse(f"def {declaration}: ...").body[0]
    names = [each.arg for each in declared.args.args]
    defaults = dict(zip(reversed(names), map(ast.literal_eval, reversed(declared.args.defaults))))
    signature = inspect.signature(function)
    own = dict(zip(names, signature.parameters.values()))
    public = {parameter.name: name for name, parameter in own.items()}

    def reworded(text: str) -> str:
        return re.sub("`[^`]*`", lambda code: re.sub(r"\w+", lambda word: public.get(word[0], word[0]), code[0]), text)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        given = {**defaults, **dict(zip(names, args)), **kwargs}
        try:
            return function(*(given[name] for name in names))
        except (TypeError, ValueError) as error:
            error.args = (reworded(str(error)),)
            raise

    call.__name__, call.__doc__ = declared.name, reworded(function.__doc__ or "")
    parameters = [each.replace(name=name, default=defaults.get(name, each.empty)) for name, each in own.items()]
    call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return call


def _converting(convert: Callable[..., Sequence[Node]], function: Function, takes_numbers: bool = True) -> Function:
    """`function` after `convert` on its operands, which are its leading tensors."""
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())
    kinds: Container[str] = ("Node", "Value") if takes_numbers else ("Node",)
    count = len(list(itertools.takewhile(lambda each: each.annotation in kinds, parameters)))

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*convert(*args[:count]), *args[count:], **kwargs)

    if takes_numbers:
        parameters[:count] = [each.replace(annotation="Value") for each in parameters[:count]]
    call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return call


def promoting(function: Function) -> Function:
    """Its operands may be tensors of any dtypes, or numbers. It gets them in their common dtype."""
    return _converting(promoted, function)


def promoting_tensors(function: Function) -> Function:
    """`promoting`, for operands that must be tensors."""
    return _converting(promoted, function, takes_numbers=False)


def wrapping(function: Function) -> Function:
    """`promoting`, where an int that does not fit the tensors' dtype wraps."""
    return _converting(functools.partial(promoted, wrapping=True), function)


def floating(function: Function) -> Function:
    """`promoting`, where integers become float32."""
    return _converting(floats, function)
