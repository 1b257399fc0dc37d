"""`Model`, its callbacks and metrics, and checkpoints."""

import sys as _sys

from .. import _metrics, amp
from .._exports import also_under as _also_under
from .._exports import export as _export
from ..amp import DynamicLossScaleManager, FixedLossScaleManager, LossScaleManager, build_train_network
from ..deploy import export, load
from . import callback, model, serialization, summary
from .model import DatasetHelper, Model
from .serialization import load_checkpoint, load_param_into_net, save_checkpoint
from .summary import SummaryRecord

__all__ = [
    "DatasetHelper",
    "DynamicLossScaleManager",
    "FixedLossScaleManager",
    "LossScaleManager",
    "Model",
    "SummaryRecord",
    "amp",
    "build_train_network",
    "callback",
    "export",
    "load",
    "load_checkpoint",
    "load_param_into_net",
    "model",
    "save_checkpoint",
    "serialization",
    "summary",
]
__getattr__ = _export(globals(), {name: getattr(callback, name) for name in callback.__all__}, _metrics.BY_NAME)
_also_under(globals(), "dataset_helper loss_scale_manager metrics")
_sys.modules[f"{__name__}.amp"] = amp
