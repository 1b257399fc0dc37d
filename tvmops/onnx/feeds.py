"""Checks what a caller passes against what the model declares."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..frontend.tensors import arrays, tree
from ..frontend.tensors.arrays import Array
from ..frontend.tensors.tensor import Tensor
from ..ir import dtypes
from ..ir.graph import Node
from .model import Model, Port


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names)) or "none"


def check_output_names(model: Model, names: Sequence[str] | None) -> None:
    if isinstance(names, str | Mapping):
        raise TypeError(f"`output_names` is a {type(names).__name__}. Pass a list of names or None, and then the feed.")
    for name in (name for name in names or () if name not in model.outputs):
        raise ValueError(f"the model has no output {name!r}. Its outputs are {_listed(model.outputs)}.")


def checked_output(port: Port, value: Any) -> Any:
    for node in (node for node in tree.leaves(value, Node) if node.dtype is not port.element.dtype):
        message = f"output {port.name!r} is declared {port.element.name}, but its node gives {node.dtype.name}."
        raise TypeError(f"{message} Export the model again.")
    return value


def as_feed(names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """From inputs that are given as one dict, by keyword, or in the order of `names`."""
    if len(args) == 1 and isinstance(args[0], Mapping):
        return {**args[0], **kwargs}
    if len(args) > len(names) or not kwargs.keys().isdisjoint(names[: len(args)]):
        raise TypeError(f"got too many inputs. Pass each of {_listed(names)} once.")
    return {**dict(zip(names, args)), **kwargs}


def checked_feed(model: Model, feed: Mapping[str, Any]) -> dict[str, Any]:
    """For each input that has a value: an array, a list of them for a sequence, or None for an empty optional."""
    if not isinstance(feed, Mapping):
        raise TypeError(f"`input_feed` is a {type(feed).__name__}. Pass a dict from the inputs' names to arrays.")
    required = model.required_inputs
    for name in (name for name in feed if name not in model.inputs):
        raise ValueError(f"the model has no input {name!r}. Its inputs are {_listed(x.name for x in required)}.")
    if missing := [port.name for port in required if feed.get(port.name) is None and not port.is_optional]:
        raise ValueError(f"the feed lacks {_listed(missing)}. Pass an array for each of the model's inputs.")
    given = {name: _checked(model.inputs[name], value) for name, value in feed.items() if value is not None}
    return {**given, **{port.name: None for port in required if port.name not in given}}


def _checked(port: Port, value: Any) -> Array | list[Array]:
    if not port.is_sequence:
        return _as_array(port, value)
    if not isinstance(value, list | tuple):
        raise TypeError(f"input {port.name!r} is a sequence, and got a {type(value).__name__}. Pass a list of arrays.")
    return [_as_array(port._replace(shape=None), each) for each in value]


def _as_array(port: Port, value: Any) -> Array:
    wanted = port.element.numpy
    if isinstance(value, Tensor) or arrays.is_foreign(value):
        value = (value if isinstance(value, Tensor) else Tensor(value)).asnumpy()
    array = np.asarray(value)
    if not hasattr(value, "dtype") and array.dtype.kind in ("biuf" if port.element.dtype.is_inexact else "biu"):
        array = np.array(value, wanted)  # Python's numbers have no width of their own
    if array.dtype.newbyteorder("=") != wanted:
        raise TypeError(f"input {port.name!r} takes {wanted}, and got {array.dtype}. Convert it with `astype`.")
    _check_shape(port, array.shape)
    return array.astype(dtypes.to_numpy(port.element.dtype), copy=False)


def _check_shape(port: Port, shape: Sequence[int]) -> None:
    if port.shape is None:
        return
    if len(port.shape) != len(shape) or any(isinstance(x, int) and x != size for x, size in zip(port.shape, shape)):
        raise ValueError(
            f"input {port.name!r} takes shape {list(port.shape)}, and got {list(shape)}. "
            "Pass that shape, or export the model with dynamic axes."
        )
