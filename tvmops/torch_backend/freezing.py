"""Runs an inference graph with its parameters and buffers as constants."""

from __future__ import annotations

import itertools
import operator
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import fx

from .nodes import expected
from .program import Program, Shared
from .weights import Weights

_VERSION = operator.attrgetter("_version")


class _Model(NamedTuple):
    program: Program
    has_version: list[bool]  # a tensor that was made in inference mode has none
    state: list[int]
    watchers: list[weakref.ref[torch.Tensor]]


class FrozenProgram:
    """torch runs one graph for all models of a class, so each set of weights gets a program of its own.

    One whose weights torch has seen change, as `load_state_dict` changes them, is frozen anew.
    """

    def __init__(self, module: fx.GraphModule, shared: Shared, is_guarded: bool, precision: str) -> None:
        self._module, self._shared, self._is_guarded, self._precision = module, shared, is_guarded, precision
        traced, inputs = torch._guards.TracingContext.get().fw_metadata, module.graph.find_nodes(op="placeholder")
        first = len(traced.tokens)  # which stand for effects, and come before the inputs
        self._positions = [
            first + at
            for at in traced.static_input_indices
            if not traced.input_info[at].mutates_data and isinstance(expected(inputs[first + at]), torch.Tensor)
        ]
        self._models: dict[tuple[int, ...], _Model] = {}

    def __call__(self, arguments: Sequence[Any]) -> Any:
        weights = [arguments[position] for position in self._positions]
        key = tuple(map(id, weights))
        model = self._models.get(key)
        if model is None or model.state != _state(weights, model.has_version):
            shared = self._shared._replace(weights=Weights(weights, self._precision))
            program = Program(self._module, shared, self._is_guarded)
            watchers = [weakref.ref(weight, lambda _: self._models.pop(key, None)) for weight in weights]
            has_version = [not weight.is_inference() for weight in weights]
            model = self._models[key] = _Model(program, has_version, _state(weights, has_version), watchers)
        return model.program(arguments)


def _state(weights: Sequence[torch.Tensor], has_version: Sequence[bool]) -> list[int]:
    """It is taken on every call, of hundreds of tensors, so no Python runs for each."""
    return [*map(torch.Tensor.data_ptr, weights), *map(_VERSION, itertools.compress(weights, has_version))]
