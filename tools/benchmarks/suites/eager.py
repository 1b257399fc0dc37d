"""One small op at a time in PyNative mode, where the cost is all in the call."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ..case import Call, Case, Suite, normal
from ..engines import Vocabulary


def _case(name: str, shapes: list[tuple[int, ...]], ours: Any, theirs: Any, reference: Any) -> Case:
    """`ours` and `theirs` pick the op from its package."""

    def with_tvmops(*inputs: np.ndarray) -> Call:
        import tvmops

        tvmops.set_context(mode=tvmops.PYNATIVE_MODE)
        op, tensors = ours(tvmops.ops), list(map(tvmops.Tensor, inputs))
        return lambda: op(*tensors)

    def with_torch(*inputs: np.ndarray) -> Call:
        import torch

        op, tensors = theirs(torch), list(map(torch.tensor, inputs))
        return lambda: op(*tensors)

    return Case(name, normal(*shapes), setups={"tvmops": with_tvmops, "torch": with_torch}, reference=reference)


SUITE = Suite(
    "One small op in PyNative mode",
    [
        _case("x + y 4x16", [(4, 16)] * 2, lambda ops: operator.add, lambda torch: operator.add, operator.add),
        _case("ReLU 4x16", [(4, 16)], lambda ops: ops.ReLU(), lambda torch: torch.relu, Vocabulary().relu),
        _case(
            "Softmax 4x16",
            [(4, 16)],
            lambda ops: ops.Softmax(),
            lambda torch: torch.nn.Softmax(-1).forward,
            lambda x: Vocabulary().softmax(x, -1),
        ),
    ],
    peers=["torch"],
    order=20,
)
