"""Stores an ONNX session that has dynamic axes: its operations as they are, in one step."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..compiler.precision import warn_of_lost_precision
from ..frontend.tensors.tensor import Tensor
from ..onnx.stored import as_data
from ..onnx.tracing import TensorCall
from .values import Reference, encoded


def recorded_session(call: TensorCall) -> tuple[dict[str, Any], list[Tensor]]:
    """The manifest's steps, result and weights, and the tensors of those weights."""
    if not all(isinstance(each, Tensor) for each in call.arguments):
        raise ValueError("a sequence or an empty optional cannot be stored with dynamic axes. Export fixed shapes.")
    warn_of_lost_precision(call.precision)
    weights: list[Tensor] = []

    def refer(leaf: Any) -> Reference | None:
        if isinstance(leaf, np.ndarray | Tensor):
            weights.append(leaf if isinstance(leaf, Tensor) else Tensor.from_numpy(leaf))
            return Reference("weight", len(weights) - 1)
        return leaf if isinstance(leaf, Reference) else None

    feed = {name: Reference("input", number) for number, name in enumerate(call.names)}
    step = {"kind": "onnx", "args": encoded((as_data(call.graph), feed, call.entropy), refer)}
    result = encoded([Reference("value", number) for number in range(len(call.graph.outputs))], refer)
    described = [[each.shape, each.dtype.name, True] for each in weights]
    return {"steps": [step], "result": result, "weights": described}, weights
