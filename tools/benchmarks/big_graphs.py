"""What a network of many small blocks costs on its first call, when its kernels are in the cache."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from .measure import peak_memory

BLOCKS = 1000
KINDS = ("norm, dense, GELU, residual", "dense, ReLU", "convolution, batch norm, ReLU")


def _network(kind: str, blocks: int) -> tuple[Any, tuple[int, ...]]:
    """The network, and the shape of its input and result."""
    from tvmops import nn, ops

    class Residual(nn.Cell):
        def __init__(self) -> None:
            super().__init__()
            self.norm, self.dense = nn.LayerNorm((32,)), nn.Dense(32, 32)

        def construct(self, x: Any) -> Any:
            return x + ops.gelu(self.dense(self.norm(x)))

    layers, shape = {
        KINDS[0]: (lambda: [Residual()], (8, 32)),
        KINDS[1]: (lambda: [nn.Dense(32, 32), nn.ReLU()], (8, 32)),
        KINDS[2]: (lambda: [nn.Conv2d(8, 8, 3), nn.BatchNorm2d(8), nn.ReLU()], (2, 8, 8, 8)),
    }[kind]
    return nn.SequentialCell([layer for _ in range(blocks) for layer in layers()]), shape


def first_call(kind: str, training: bool, blocks: int, checkout: str | None = None) -> Iterator[dict[str, float]]:
    """CPU time, and the peak memory of the whole process. A figure counts only if no kernel was `compiled`."""
    sys.path[:0] = [checkout] if checkout else []
    import tvmops
    from tvmops import nn

    tvmops.set_context(mode=tvmops.GRAPH_MODE)
    net, shape = _network(kind, blocks)
    inputs = [tvmops.Tensor(np.ones(shape, np.float32))] * (1 + training)
    if training:
        net = nn.TrainOneStepCell(nn.WithLossCell(net, nn.MSELoss()), nn.Adam(net.trainable_params())).set_train()
    start = time.process_time()
    net(*inputs)
    yield {"seconds": time.process_time() - start, "bytes": peak_memory(), "compiled": tvmops.cache.stats().compiled}
