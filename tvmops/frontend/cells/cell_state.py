"""A Cell's tensors as a dict by path."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Protocol

from ..._errors import explained
from ..tensors.parameter import assign
from ..tensors.tensor import Tensor


class Network(Protocol):
    """What these functions need of a Cell."""

    def cells_and_names(self) -> Iterator[tuple[str, Any]]: ...
    def parameters_and_names(self) -> Iterator[tuple[str, Tensor]]: ...


class Unmatched(NamedTuple):
    """The names that only the Cell has, and those that only the dict has."""

    missing_keys: list[str]
    unexpected_keys: list[str]


def state_of(root: Network, prefix: str) -> OrderedDict[str, Tensor]:
    state: OrderedDict[str, Tensor] = OrderedDict((prefix + path, each) for path, each in root.parameters_and_names())
    state.update((prefix + path, each) for path, each in buffers_of(root, only_persistent=True))
    return state


def buffers_of(root: Network, only_persistent: bool = False) -> list[tuple[str, Tensor]]:
    return [
        (f"{path}.{name}" if path else name, buffer)
        for path, cell in root.cells_and_names()
        for name, is_persistent in cell._buffers.items()
        if (buffer := getattr(cell, name, None)) is not None and (is_persistent or not only_persistent)
    ]


def load_state(root: Network, given: Mapping[str, Tensor], strict: bool) -> Unmatched:
    if not isinstance(given, Mapping) or not all(isinstance(value, Tensor) for value in given.values()):
        raise explained(
            TypeError("that is not a dict of Tensors. Pass one such as `state_dict` gives."), "load_state_dict"
        )
    own = state_of(root, "")
    unmatched = Unmatched([name for name in own if name not in given], [name for name in given if name not in own])
    shared = [name for name in own if name in given]
    faults = [
        f"{name} has shape {given[name].shape} where {own[name].shape} is needed"
        for name in shared
        if given[name].shape != own[name].shape
    ]
    if strict:
        faults += [f"{', '.join(names)} {what}" for names, what in zip(unmatched, ("missing", "not expected")) if names]
    if faults:
        message = f"{'; '.join(faults)}. Nothing was loaded. Pass matching shapes, and all names unless strict=False."
        raise explained(RuntimeError(message), "load_state_dict")
    # One of the given tensors may be another of the Cell's own, which must be read before it is overwritten.
    targets = set(map(id, own.values()))
    values = [Tensor(given[name]) if id(given[name]) in targets else given[name] for name in shared]
    for name, value in zip(shared, values):
        assign(own[name], value)
    return unmatched
