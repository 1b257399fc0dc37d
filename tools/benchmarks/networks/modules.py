"""The networks as their libraries define them, with seeded random weights."""

from __future__ import annotations

import importlib.util
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from transformers import BertConfig, BertModel

from .catalogue import BERTS, Network

_TORCHVISION = ("", ".datasets", ".ops.misc", ".transforms", ".transforms.functional")


def _import_timm() -> Any:
    """timm imports torchvision, which these networks never call and which PyPI has no build of for a CPU torch."""
    if importlib.util.find_spec("torchvision"):
        return importlib.import_module("timm")
    absent = {f"torchvision{part}": mock.MagicMock(FrozenBatchNorm2d=type("Absent", (), {})) for part in _TORCHVISION}
    sys.modules.update(absent)
    try:
        return importlib.import_module("timm")
    finally:
        for name in absent:
            del sys.modules[name]


timm = _import_timm()


class _Encoder(torch.nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        no_dropout = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}  # or no result could be checked
        config = BertConfig(**BERTS[network.model], **no_dropout, max_position_embeddings=max(512, network.shape[1]))
        self.bert = BertModel(config, add_pooling_layer=False)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.bert(input_ids, attention_mask).last_hidden_state


def _batch_norms(net: torch.nn.Module) -> list[torch.nn.BatchNorm2d]:
    return [layer for layer in net.modules() if isinstance(layer, torch.nn.BatchNorm2d)]


def _match_variance(norm: torch.nn.BatchNorm2d, args: tuple[torch.Tensor]) -> None:
    """Otherwise the input's signal dies before the last layer, and the check sees only the biases."""
    norm.running_var *= args[0].square().mean()


@torch.no_grad()
def module(network: Network) -> torch.nn.Module:
    """In evaluation mode. No scale, bias or statistic keeps its initial 0 or 1, which would hide a wrong fold."""
    torch.manual_seed(0)
    net = _Encoder(network) if network.model in BERTS else timm.create_model(network.model)
    for name, tensor in net.state_dict().items():
        if name.endswith(("bias", "running_mean")):
            tensor.normal_(0, 0.1)
        elif tensor.ndim == 1:
            tensor.uniform_(0.7, 1.3)
    hooks = [norm.register_forward_pre_hook(_match_variance) for norm in _batch_norms(net)]
    net.eval()
    if hooks:
        net(inputs(network)[0][:1])
    for hook in hooks:
        hook.remove()
    return net


def inputs(network: Network) -> tuple[torch.Tensor, ...]:
    return tuple(map(torch.from_numpy, network.feeds().values()))


def training_step(net: torch.nn.Module, forward: Callable[[], torch.Tensor]) -> Callable[[], list[torch.Tensor]]:
    """The step gives its loss, and the gradients of an early and of the last matrix of weights."""
    optimiser = torch.optim.SGD(net.train().parameters(), lr=1e-3)
    matrices = [weight for weight in net.parameters() if weight.ndim > 1]

    def step() -> list[torch.Tensor]:
        optimiser.zero_grad()
        scores = forward().flatten(0, -2)
        loss = torch.nn.functional.cross_entropy(scores, torch.arange(len(scores)) % scores.shape[1])
        loss.backward()
        optimiser.step()
        return [loss.detach(), matrices[3].grad, matrices[-1].grad]

    return step


def export(network: Network, net: torch.nn.Module, path: Path) -> None:
    """Batch norms stay in the file, for each engine to fold."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            net,
            inputs(network),
            path,
            input_names=list(network.feeds()),
            output_names=["output"],
            opset_version=17,
            dynamo=False,  # the newer exporter takes ten times as long
            do_constant_folding=not _batch_norms(net),
        )
