"""What `Model` calls around its runs, epochs and steps."""

from ..._exports import export as _export
from ._base import Callback, RunContext
from ._checkpoints import BackupAndRestore, CheckpointConfig, ModelCheckpoint
from ._monitors import History, LambdaCallback, LossMonitor, SummaryCollector, TimeMonitor
from ._steering import EarlyStopping, LearningRateScheduler, OnRequestExit, ReduceLROnPlateau

__all__ = [
    "BackupAndRestore",
    "Callback",
    "CheckpointConfig",
    "EarlyStopping",
    "History",
    "LambdaCallback",
    "LearningRateScheduler",
    "LossMonitor",
    "ModelCheckpoint",
    "OnRequestExit",
    "ReduceLROnPlateau",
    "RunContext",
    "SummaryCollector",
    "TimeMonitor",
]
__getattr__ = _export(globals())
