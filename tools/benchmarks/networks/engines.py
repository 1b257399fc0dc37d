"""Each engine's call of a network, set up as its users would for speed. Importing this loads no engine."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..case import Call, Case
from . import files
from .catalogue import Network

OURS = ("tvmops.onnx", "tvmops.torch", "tvmops.freeze")


def _threads() -> int:
    """The peers count the host's cores, which a container may not have."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _onnx_file(network: Network) -> str:
    return str(files.folder(network) / "model.onnx")


def _our_session(network: Network) -> Call:
    import tvmops.onnx

    return functools.partial(tvmops.onnx.InferenceSession(_onnx_file(network)).run, None, network.feeds())


def _our_cells(network: Network) -> Call:
    import tvmops

    from .cells import cell

    tvmops.set_context(mode=tvmops.GRAPH_MODE)
    with np.load(files.folder(network) / "weights.npz") as weights:
        frozen = tvmops.freeze(cell(network.model, weights))
    return functools.partial(frozen, *map(tvmops.Tensor, network.feeds().values()))


def _onnxruntime(network: Network) -> Call:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = _threads()
    return functools.partial(onnxruntime.InferenceSession(_onnx_file(network), options).run, None, network.feeds())


def _openvino(network: Network) -> Call:
    sys.modules["openvino.tools.ovc"] = None  # the converter, whose import sends telemetry
    import openvino

    config = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": _threads()}
    request, feeds = (
        openvino.Core().compile_model(_onnx_file(network), "CPU", config).create_infer_request(),
        network.feeds(),
    )
    return lambda: request.infer(feeds, share_inputs=True)[0]


def _compiled(net: Any, backend: str | None, **options: bool) -> Any:
    import torch

    return torch.compile(net, backend=backend, dynamic=False, options=options or None) if backend else net


def _torch_inference(backend: str | None, network: Network) -> Call:
    """The peers get channels-last images and weights, and we the module as it is."""
    import torch
    from torch._inductor import config

    from . import modules

    net, inputs = modules.module(network), modules.inputs(network)
    if backend != "tvmops" and inputs[0].ndim == 4:
        net, inputs = net.to(memory_format=torch.channels_last), [inputs[0].to(memory_format=torch.channels_last)]
    config.freezing = backend == "inductor"  # tracing reads it too, before any options apply
    torch.set_grad_enabled(False)
    return functools.partial(_compiled(net, backend, freezing=True), *inputs)


def _torch_training(backend: str | None, network: Network) -> Call:
    from . import modules

    net = modules.module(network)
    return modules.training_step(net, functools.partial(_compiled(net, backend), *modules.inputs(network)))


_BACK_ENDS = {"tvmops.torch": "tvmops", "torch": None, "torch.compile": "inductor"}
_TRAINING = {engine: functools.partial(_torch_training, backend) for engine, backend in _BACK_ENDS.items()}
_INFERENCE = {
    "tvmops.onnx": _our_session,
    "tvmops.freeze": _our_cells,
    "onnxruntime": _onnxruntime,
    "openvino": _openvino,
    **{engine: functools.partial(_torch_inference, backend) for engine, backend in _BACK_ENDS.items()},
}


def case(network: Network, is_trained: bool = False) -> Case:
    setups: dict[str, Callable[[Network], Call]] = _TRAINING if is_trained else _INFERENCE
    return Case(
        network.name + ", training step" * is_trained,
        list,
        setups={engine: functools.partial(setup, network) for engine, setup in setups.items()},
        reference=functools.partial(files.expected, network, is_trained),
        tolerance=5e-2 if is_trained else 1e-4,  # rounding switches a few ReLUs, which moves a gradient
        provide=functools.partial(files.provide, network, is_trained),
    )
