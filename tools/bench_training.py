#!/usr/bin/env python3
"""Times an epoch of examples/image_folder.py beside MindSpore, and recurrent layers beside torch."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "image_folder.py"
# The kind, the length, the batch, the width and the number of layers.
RECURRENT = [("LSTM", 50, 32, 256, 2), ("LSTM", 100, 16, 64, 1), ("LSTM", 35, 20, 650, 1), ("GRU", 50, 32, 256, 2)]


def epoch_seconds(python: str, package: str) -> float:
    """The fastest after the first, which compiles."""
    source = EXAMPLE.read_text(encoding="utf-8").replace("tvmops", package)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "example.py").write_text(source, encoding="utf-8")
        command = [python, "example.py", "--epochs", "3"]
        # With AVX-512, MindSpore 2.10's convolutions fall back on oneDNN's reference code, which is far slower.
        env = {"ONEDNN_MAX_CPU_ISA": "AVX2", **os.environ}
        output = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=True).stdout
    return min(map(float, re.findall(r"epoch time: *([\d.]+) ms", output)[1:])) / 1e3


def recurrent_seconds(kind: str, length: int, batch: int, width: int, layers: int) -> list[float]:
    """Of our training step and torch's, and then of the two forward passes."""
    import torch

    import tvmops
    from tvmops import nn

    ours, theirs = getattr(nn, kind)(width, width, layers), getattr(torch.nn, kind)(width, width, layers)
    theirs.load_state_dict({name: torch.tensor(x.asnumpy()) for name, x in ours.parameters_and_names()})
    x = np.random.default_rng(0).standard_normal((length, batch, width), np.float32)
    our_x, their_x, descent = tvmops.Tensor(x), torch.tensor(x), torch.optim.SGD(theirs.parameters(), 0.1)
    with_loss = nn.WithLossCell(ours, lambda found, wanted: ((found[0] - wanted) ** 2).mean())
    our_step, our_forward = nn.TrainOneStepCell(with_loss, nn.SGD(ours.trainable_params(), 0.1)), tvmops.jit(ours)

    def their_step() -> float:
        descent.zero_grad()
        (loss := ((theirs(their_x)[0] - their_x) ** 2).mean()).backward()
        descent.step()
        return loss.item()

    calls = [lambda: our_step(our_x, our_x).item(), their_step, lambda: our_forward(our_x)]
    calls.append(torch.no_grad()(lambda: theirs(their_x)))
    for _ in range(3):
        np.testing.assert_allclose(calls[0](), calls[1](), 1e-4)

    def turn(call) -> float:
        time.sleep(0.05)  # until the other engine's threads have stopped spinning
        times = []
        for _ in range(9):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    return np.min([[*map(turn, calls)] for _ in range(3)], 0).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mindspore", metavar="PYTHON", help="an interpreter that has MindSpore, for the epoch")
    if python := parser.parse_args().mindspore:
        ours, theirs = epoch_seconds(sys.executable, "tvmops"), epoch_seconds(python, "mindspore")
        print(f"An epoch takes {ours:.2f} s, and MindSpore's {theirs:.2f} s: {theirs / ours:.2f} times as fast.")
    print("| Layer | Length | Batch | Width | Layers | Step, ms | Speed to torch | Forward, ms | Speed to torch |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    for row in RECURRENT:
        times = recurrent_seconds(*row)
        figures = (f"{ours * 1e3:.2f} | {theirs / ours:.2f}" for ours, theirs in (times[:2], times[2:]))
        print("|", " | ".join(map(str, (*row, *figures))), "|", flush=True)


if __name__ == "__main__":
    main()
