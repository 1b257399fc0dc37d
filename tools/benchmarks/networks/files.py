"""What torch writes for a network, kept between runs: the ONNX file, the weights, and results in float64."""

from __future__ import annotations

import functools
import hashlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..case import CACHE
from ..process import isolated
from .catalogue import Network


def folder(network: Network, is_trained: bool = False) -> Path:
    """Its name follows the source that defines the files."""
    source = b"".join(Path(__file__).with_name(name).read_bytes() for name in ("catalogue.py", "modules.py"))
    name = f"{network.name} {'step ' * is_trained}{hashlib.sha256(source).hexdigest()[:8]}"
    return CACHE / "networks" / name.replace(" ", "-")


def provide(network: Network, is_trained: bool) -> None:
    if not folder(network, is_trained).exists():
        list(isolated(_write, *network, is_trained))


def expected(network: Network, is_trained: bool, *_: np.ndarray) -> list[np.ndarray]:
    return list(np.load(folder(network, is_trained) / "expected.npz").values())


def _write(model: str, shape: list[int], is_trained: bool) -> Iterator[None]:
    import torch

    from . import modules

    network = Network(model, tuple(shape))
    net, target = modules.module(network), folder(network, is_trained)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch, torch.set_grad_enabled(is_trained):
        (partial := Path(scratch, "partial")).mkdir()
        inputs = [x.double() if x.is_floating_point() else x for x in modules.inputs(network)]
        if is_trained:
            results = modules.training_step(net.double(), functools.partial(net, *inputs))()
        else:
            modules.export(network, net, partial / "model.onnx")
            np.savez(partial / "weights.npz", **net.state_dict())
            results = [net.double()(*inputs)]
        np.savez(partial / "expected.npz", *results)
        partial.rename(target)
    yield None
