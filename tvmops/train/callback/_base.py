"""What `Model` tells its callbacks."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np


class Params(dict[str, Any]):
    """A dict whose items are also its attributes. One that is not set is None."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


class RunContext:
    """The state of a run, as its callbacks get it."""

    def __init__(self, original_args: dict[str, Any]) -> None:
        self._original_args, self._stop_requested = original_args, False

    def original_args(self) -> Any:
        """`cur_epoch_num`, `cur_step_num`, `batch_num`, `net_outputs`, `train_network` and more, as attributes."""
        return self._original_args

    def request_stop(self) -> None:
        """End the run after this step."""
        self._stop_requested = True

    def get_stop_requested(self) -> bool:
        return self._stop_requested


def _nothing(self: Callback, run_context: RunContext) -> None:
    pass


def _calling(name: str) -> Any:
    return lambda self, run_context: getattr(self, name)(run_context)


class Callback:
    """A subclass defines any of `on_train_` or `on_eval_` with `begin`, `epoch_begin`, `step_begin`, `step_end`,
    `epoch_end` and `end`. Each gets the RunContext.

    Without the prefix a method serves `train` and `eval` alike, but not the validation within `fit`. A run is within
    `with callback`.
    """

    begin = epoch_begin = step_begin = step_end = epoch_end = end = _nothing
    on_train_begin = on_eval_begin = _calling("begin")
    on_train_epoch_begin = on_eval_epoch_begin = _calling("epoch_begin")
    on_train_step_begin = on_eval_step_begin = _calling("step_begin")
    on_train_step_end = on_eval_step_end = _calling("step_end")
    on_train_epoch_end = on_eval_epoch_end = _calling("epoch_end")
    on_train_end = on_eval_end = _calling("end")

    def __enter__(self) -> Callback:
        return self

    def __exit__(self, *error: Any) -> None:
        pass


def loss_of(params: Any) -> float:
    """The mean of the step's first result."""
    outputs = params.net_outputs
    return float(np.mean(np.asarray(outputs[0] if isinstance(outputs, tuple | list) else outputs, np.float64)))


def step_in_epoch(params: Any) -> int:
    """Counted from 1."""
    return (params.cur_step_num - 1) % params.batch_num + 1


def say(text: str) -> None:
    """Prints above the progress bar."""
    from tqdm import tqdm

    tqdm.write(text)
    sys.stdout.flush()
