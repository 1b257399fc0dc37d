"""torch.compile with each back end. Every cell is a fresh process with empty caches."""

from __future__ import annotations

import argparse
import os
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from .measure import seconds_per_call
from .process import isolated

BACK_ENDS = ("tvmops", "inductor")
Workload = tuple[Callable[..., Any], Any]


def _pointwise(torch: Any) -> Workload:
    return lambda x: torch.softmax(x.tanh() * 2 + 1, -1), torch.randn(8, 64)


def _mlp(torch: Any) -> Workload:
    nn = torch.nn
    return nn.Sequential(nn.Linear(256, 512), nn.GELU(), nn.LayerNorm(512), nn.Linear(512, 10)), torch.randn(64, 256)


def _cnn(torch: Any) -> Workload:
    nn, layers = torch.nn, []
    for before, after in (3, 16), (16, 32), (32, 64):
        layers += nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(1024, 10)), torch.randn(8, 3, 32, 32)


def _transformer(torch: Any) -> Workload:
    layer = torch.nn.TransformerEncoderLayer(128, 4, 512, batch_first=True)
    return torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=False), torch.randn(4, 64, 128)


def _graph_breaks(torch: Any) -> Workload:
    """Each turn is a parallel op of torch's, and then a parallel kernel."""
    eager = torch.compiler.disable(lambda x: x.sin())

    def turn(x: Any) -> Any:
        return (eager(x) * 2).tanh() + 1

    def turns(x: Any) -> Any:
        return turn(turn(turn(turn(x))))

    return turns, torch.randn(512, 512)


# Each with whether it is a training step.
ROWS = {
    "pointwise": (_pointwise, False),
    "graph breaks": (_graph_breaks, False),
    "MLP": (_mlp, False),
    "CNN": (_cnn, False),
    "transformer": (_transformer, False),
    "CNN, training": (_cnn, True),
    "transformer, training": (_transformer, True),
}


def measure(row: str, back_end: str) -> Iterator[list[float]]:
    """The first call's CPU time from `torch.compile` on, the C++ compiler's included, and a warm call's time."""
    import torch
    import torch._dynamo

    make, is_training = ROWS[row]
    function, x = make(torch)
    if isinstance(function, torch.nn.Module):
        function.train(is_training)
    torch.set_grad_enabled(is_training)
    start, fast = sum(os.times()[:4]), torch.compile(function, backend=back_end)

    def call() -> None:
        result = fast(x)
        if is_training:
            result.sum().backward()

    call()
    yield [sum(os.times()[:4]) - start, seconds_per_call(call, 1)]


def _cold(row: str, back_end: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        # The default back end keeps its precompiled header under TMPDIR, whatever its cache directory.
        # With one compile thread its compilers are children of the process, and their time counts.
        caches = dict.fromkeys(("TVMOPS_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TMPDIR"), folder)
        (times,) = isolated(measure, row, back_end, env={**caches, "TORCHINDUCTOR_COMPILE_THREADS": "1"})
        return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="row", help=f"by default all: {'; '.join(ROWS)}")
    rows = parser.parse_args().rows or ROWS
    if unknown := set(rows) - set(ROWS):
        parser.error(f"no row is called {', '.join(unknown)}")
    print(
        "| Work | First call, CPU time | Default back end | Share | Warm call | Default back end |\n" + "|---" * 6 + "|"
    )
    for row in rows:
        (first, warm), (their_first, their_warm) = (_cold(row, back_end) for back_end in BACK_ENDS)
        cold = f"{first:.1f} s | {their_first:.1f} s | {first / their_first:.2f}"
        print(f"| {row} | {cold} | {warm * 1e3:.3g} ms | {their_warm * 1e3:.3g} ms |", flush=True)
    return 0
