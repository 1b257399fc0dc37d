"""Gathers, scatters, scans, sorts and results of unknown size, one op at a time in PyNative mode."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..case import Call, Case, Suite, normal

Draw = Callable[[], Sequence[np.ndarray]]
_SQUARE = (1024, 1024)


def draw_ids(count: int, *shape: int) -> Draw:
    return lambda: [np.random.default_rng(0).integers(count, size=shape)]


def op_case(name: str, draws: list[Draw], ours: Any, theirs: Any, reference: Any) -> Case:
    """`ours` gets `tvmops.ops` first, and `theirs` gets `torch`."""

    def with_tvmops(*inputs: np.ndarray) -> Call:
        import tvmops

        tvmops.set_context(mode=tvmops.PYNATIVE_MODE)
        tensors = list(map(tvmops.Tensor, inputs))
        return lambda: ours(tvmops.ops, *tensors)

    def with_torch(*inputs: np.ndarray) -> Call:
        import torch

        tensors = list(map(torch.tensor, inputs))
        return lambda: theirs(torch, *tensors)

    def inputs() -> list[np.ndarray]:
        return [array for draw in draws for array in draw()]

    setups = {"tvmops": with_tvmops, "torch": with_torch}
    return Case(name, inputs, setups=setups, reference=reference)


def alike(name: str, draws: list[Draw], formula: Any, reference: Any = None) -> Case:
    """A row that both packages spell the same way."""

    def call(_: Any, *tensors: Any) -> Any:
        return formula(*tensors)

    return op_case(name, draws, call, call, reference or formula)


def _added(x: np.ndarray, place: Any, updates: np.ndarray) -> np.ndarray:
    result = x.copy()
    np.add.at(result, place, updates)
    return result


SUITE = Suite(
    "Indexing, scatters, scans and sorts in PyNative mode",
    [
        alike("x[ids] 8192 rows of 256", [normal((5000, 256)), draw_ids(5000, 8192)], lambda x, ids: x[ids]),
        alike(
            "GatherD 1024x1024",
            [normal(_SQUARE), draw_ids(1024, *_SQUARE)],
            lambda x, index: x.gather(1, index),
            lambda x, index: np.take_along_axis(x, index, 1),
        ),
        alike(
            "index_add 16384 rows of 128",
            [normal((5000, 128), (16384, 128)), draw_ids(5000, 16384)],
            lambda x, rows, ids: x.index_add(0, ids, rows),
            lambda x, rows, ids: _added(x, ids, rows),
        ),
        op_case(
            "UnsortedSegmentSum 1M into 65536",
            [normal((1 << 20,)), draw_ids(1 << 16, 1 << 20)],
            lambda ops, x, ids: ops.unsorted_segment_sum(x, ids, 1 << 16),
            lambda torch, x, ids: torch.zeros(1 << 16).scatter_add_(0, ids, x),
            lambda x, ids: np.bincount(ids, x, 1 << 16),
        ),
        alike("CumSum 1024x1024", [normal(_SQUARE)], lambda x: x.cumsum(1)),
        alike("Cummax 1024x1024", [normal(_SQUARE)], lambda x: x.cummax(1)[0], lambda x: np.maximum.accumulate(x, 1)),
        alike("Sort 256x1024", [normal((256, 1024))], lambda x: x.sort()[0], np.sort),
        alike("TopK 50 of 32x50000", [normal((32, 50000))], lambda x: x.topk(50)[0], lambda x: -np.sort(-x)[:, :50]),
        alike("Median 256x1024", [normal((256, 1024))], lambda x: x.median(1)[0], lambda x: np.sort(x)[:, 511]),
        op_case(
            "SearchSorted 262144 in 10000",
            [lambda: [np.sort(*normal((10000,))())], normal((1 << 18,))],
            lambda ops, edges, x: ops.searchsorted(edges, x),
            lambda torch, edges, x: torch.searchsorted(edges, x),
            np.searchsorted,
        ),
        alike("x[x > 0] 1024x1024", [normal(_SQUARE)], lambda x: x[x > 0]),
        alike("NonZero 1024x1024", [draw_ids(2, *_SQUARE)], lambda x: x.nonzero(), np.argwhere),
        alike("unique 262144", [draw_ids(50000, 1 << 18)], lambda x: x.unique(), np.unique),
    ],
    peers=["torch"],
    row_target=0.5,
    order=60,
)
