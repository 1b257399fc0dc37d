"""Whole networks for inference, through each door, beside the engines that people deploy with."""

from ..case import Suite
from ..networks import catalogue, engines

SUITE = Suite(
    "Networks",
    list(map(engines.case, catalogue.HEADLINE)),
    ours=engines.OURS,
    peers=["onnxruntime", "openvino", "torch", "torch.compile"],
    mean_target=1.3,
    in_turns=True,
    seconds=1.2,
    order=1,
)
