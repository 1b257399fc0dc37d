"""The layers that hold only settings."""

from __future__ import annotations

import functools
from typing import Any

from ... import nn, ops
from ...frontend.tensors.tensor import Tensor
from ...nn._from_function import REQUIRED, layer
from .._naming import taken_from
from . import functional as F

_AS_IN_NN = """
    AdaptiveAvgPool1d AdaptiveAvgPool2d AdaptiveAvgPool3d AdaptiveMaxPool2d BCELoss ConstantPad1d ConstantPad2d
    ConstantPad3d CosineEmbeddingLoss CrossEntropyLoss Flatten Hardshrink=HShrink Hardsigmoid=HSigmoid Hardswish=HSwish
    Identity L1Loss Linear LogSigmoid MSELoss MaxUnpool2d Mish NLLLoss PixelShuffle ReflectionPad1d ReflectionPad2d
    ReflectionPad3d ReplicationPad1d ReplicationPad2d ReplicationPad3d SELU=SeLU Sigmoid SoftMarginLoss
    Softshrink=SoftShrink Tanh Upsample ZeroPad2d
"""
_WINDOWS = {"kernel_size": REQUIRED, "dilation": 1, "padding": 0, "stride": 1}
_POOL = {"kernel_size": REQUIRED, "stride": None, "padding": 0}
_AVERAGE = {**_POOL, "ceil_mode": False, "count_include_pad": True}
_RESIZING = {"size": None, "scale_factor": None}


def _zero_pad(rank: int, input: Tensor, padding: Any) -> Tensor:
    return ops.pad(input, (padding,) * 2 * rank if isinstance(padding, int) else padding)


_TABLE: dict[str, tuple[Any, dict[str, Any]]] = {
    "AdaptiveMaxPool1d": (F.adaptive_max_pool1d, {"output_size": REQUIRED, "return_indices": False}),
    "AvgPool1d": (F.avg_pool1d, _AVERAGE),
    "AvgPool2d": (F.avg_pool2d, {**_AVERAGE, "divisor_override": None}),
    "AvgPool3d": (F.avg_pool3d, {**_AVERAGE, "divisor_override": None}),
    "BCEWithLogitsLoss": (
        F.binary_cross_entropy_with_logits,
        {"weight": None, "reduction": "mean", "pos_weight": None},
    ),
    "ELU": (F.elu, {"alpha": 1.0, "inplace": False}),
    "Fold": (ops.fold, {"output_size": REQUIRED, **_WINDOWS}),
    "GELU": (ops.gelu, {"approximate": "none"}),
    "Hardtanh": (F.hardtanh, {"min_val": -1.0, "max_val": 1.0, "inplace": False}),
    "KLDivLoss": (F.kl_div, {"reduction": "mean", "log_target": False}),
    "LeakyReLU": (F.leaky_relu, {"negative_slope": 0.01, "inplace": False}),
    "LogSoftmax": (F.log_softmax, {"dim": None}),
    "MaxPool2d": (F.max_pool2d, {**_POOL, "dilation": 1, "return_indices": False, "ceil_mode": False}),
    "ReLU": (F.relu, {"inplace": False}),
    "ReLU6": (F.relu6, {"inplace": False}),
    "SiLU": (F.silu, {"inplace": False}),
    "SmoothL1Loss": (F.smooth_l1_loss, {"reduction": "mean", "beta": 1.0}),
    "Softmax": (F.softmax, {"dim": None}),
    "Threshold": (F.threshold, {"threshold": REQUIRED, "value": REQUIRED, "inplace": False}),
    "Unfold": (ops.unfold, _WINDOWS),
    "UpsamplingBilinear2d": (functools.partial(ops.interpolate, mode="bilinear", align_corners=True), _RESIZING),
    "UpsamplingNearest2d": (ops.interpolate, _RESIZING),
    "ZeroPad1d": (functools.partial(_zero_pad, 1), {"padding": REQUIRED}),
    "ZeroPad3d": (functools.partial(_zero_pad, 3), {"padding": REQUIRED}),
}
LAYERS = taken_from(nn, _AS_IN_NN)
for _name, (_function, _settings) in _TABLE.items():
    LAYERS[_name] = globals()[_name] = layer(_name, _function, **_settings)
