"""A 6-layer encoder of MiniLM's sizes meets lengths in random order. Each door has a process and an empty cache."""

from __future__ import annotations

import argparse
import io
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .process import isolated

Run = Callable[[np.ndarray], Any]
LAYERS, WIDTH, HEADS = 6, 384, 12
_LENGTHS = range(16, 257)
_KNOWN, _EARLY, _ALL = 3, 20, 100  # how many lengths come first, are the early ones, and are timed
_COMPARED = (24, 77, 200)
_SHAPES = [(WIDTH, WIDTH)] * 4 + [(WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]


def _weights() -> list[list[np.ndarray]]:
    generator = np.random.default_rng(0)
    return [
        [generator.standard_normal(shape, np.float32) / shape[0] ** 0.5 for shape in _SHAPES] for _ in range(LAYERS)
    ]


def _encoded(x: Any, layers: Any, softmax: Run, normalised: Run, rectified: Run) -> Any:
    """It is written in what NumPy, torch and Tensors share."""
    batch, length, width = x.shape
    for *projections, mixer, wide, narrow in layers:
        query, key, value = ((x @ w).reshape(batch, length, HEADS, -1).swapaxes(1, 2) for w in projections)
        weights = softmax(query @ key.swapaxes(2, 3) * (width // HEADS) ** -0.5)
        x = normalised(x + (weights @ value).swapaxes(1, 2).reshape(batch, length, width) @ mixer)
        x = normalised(x + rectified(x @ wide) @ narrow)
    return x


def _in_numpy(x: np.ndarray, layers: Any) -> np.ndarray:
    def softmax(x: np.ndarray) -> np.ndarray:
        e = np.exp(x - x.max(-1, keepdims=True))
        return e / e.sum(-1, keepdims=True)

    def normalised(x: np.ndarray) -> np.ndarray:
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)

    return _encoded(x, layers, softmax, normalised, lambda x: np.maximum(x, 0))


def _jit(is_fixed: bool) -> Run:
    import tvmops

    function, layers = tvmops.jit(lambda x, layers: _in_numpy(x, layers)), _weights()
    return lambda x: function(x, layers)


def _cell(is_fixed: bool, trains: bool = False) -> Run:
    import tvmops
    from tvmops import nn, ops

    class Encoder(nn.Cell):
        def __init__(self) -> None:
            super().__init__()
            self.weights = tvmops.ParameterTuple(
                tvmops.Parameter(w, f"w{at}") for at, w in enumerate(w for layer in _weights() for w in layer)
            )
            self.norm = nn.LayerNorm((WIDTH,), epsilon=1e-5)

        def construct(self, x: Any) -> Any:
            layers = [self.weights[at : at + len(_SHAPES)] for at in range(0, len(self.weights), len(_SHAPES))]
            y = _encoded(x, layers, ops.softmax, self.norm, ops.relu)
            return y[..., 0].square().mean() if trains else y

    tvmops.set_context(mode=tvmops.GRAPH_MODE, enable_graph_kernel=True)
    net: Any = Encoder()
    net = nn.TrainOneStepCell(net, nn.Adam(net.trainable_params(), 1e-5)) if trains else net
    return lambda x: net(tvmops.Tensor.from_numpy(x)).asnumpy()


def _module() -> Any:
    import torch
    from torch.nn import functional

    class Encoder(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.layers = torch.nn.ModuleList(torch.nn.ParameterList(map(torch.tensor, each)) for each in _weights())

        def forward(self, x: Any) -> Any:
            return _encoded(
                x, self.layers, lambda x: x.softmax(-1), lambda x: functional.layer_norm(x, (WIDTH,)), torch.relu
            )

    return Encoder().requires_grad_(False)


def _torch(is_fixed: bool) -> Run:
    import torch

    module = _module()
    # Dynamo keeps its graphs by the function.
    compiled = torch.compile(lambda x: module(x), backend="tvmops", dynamic=False) if is_fixed else None
    compiled = compiled or torch.compile(module, backend="tvmops")
    return lambda x: compiled(torch.from_numpy(x)).numpy()


def _onnx(is_fixed: bool) -> Run:
    import torch

    from tvmops.onnx import InferenceSession

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        axes = {"input_names": ["x"], "dynamic_axes": {"x": {1: "length"}}}
        torch.onnx.export(_module(), (torch.zeros(1, 8, WIDTH),), file := io.BytesIO(), dynamo=False, **axes)
    session = InferenceSession(file.getvalue())
    return lambda x: session.run(None, {"x": x})[0]


DOORS: dict[str, Callable[[bool], Run]] = {
    "Cell": _cell,
    "jit": _jit,
    "ONNX": _onnx,
    "torch": _torch,
    "Training": lambda is_fixed: _cell(is_fixed, trains=True),
}


def _seconds(run: Run, x: np.ndarray) -> float:
    start = time.perf_counter()
    run(x)
    return time.perf_counter() - start


def _row(door: str) -> Iterator[str]:
    generator, run, costs = np.random.default_rng(0), DOORS[door](False), []

    def example(length: int) -> np.ndarray:
        return generator.standard_normal((1, length, WIDTH), np.float32)

    for length in generator.permutation(_LENGTHS)[: _KNOWN + _ALL]:
        x = example(length)
        costs.append(_seconds(run, x) / statistics.median(_seconds(run, x) for _ in range(3)))
    slowdowns = []
    for x in map(example, _COMPARED):
        fixed = DOORS[door](True)
        if door != "Training":
            np.testing.assert_allclose(run(x), _in_numpy(x.astype(np.float64), _weights()), atol=1e-3)
        slowdowns.append(statistics.median(_seconds(run, x) / _seconds(fixed, x) for _ in range(41)))
    early, late = costs[_KNOWN : _KNOWN + _EARLY], costs[-_ALL // 2 :]
    medians = " | ".join(f"{statistics.median(each):.2f}" for each in (early, late))
    yield f"| {door} | {medians} | {sum(cost >= 3 for cost in costs[_KNOWN:])} | {max(slowdowns):.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("doors", nargs="*", metavar="door", help=f"of {', '.join(DOORS)}; by default all")
    print(f"| Door | First {_EARLY} | Last {_ALL // 2} | Of {_ALL}, at 3 or more | Warm, to a fixed shape |")
    print("|---|--:|--:|--:|--:|")
    for door in parser.parse_args().doors or DOORS:
        with tempfile.TemporaryDirectory() as cache:
            print(*isolated(_row, door, env={"TVMOPS_CACHE_DIR": cache}), flush=True)
