"""Callbacks that report on a run."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from ..._errors import explained
from ...nn._hyperparameters import counts, non_negative
from ..summary import SummaryRecord
from ._base import Callback, RunContext, loss_of, say, step_in_epoch


class LossMonitor(Callback):
    """Prints the loss every `per_print_times` steps, or for 0 never. A loss that is not finite raises ValueError."""

    def __init__(self, per_print_times: int = 1) -> None:
        non_negative("LossMonitor", per_print_times=per_print_times)
        self._per_print_times = per_print_times

    def step_end(self, run_context: RunContext) -> None:
        params = run_context.original_args()
        loss, place = loss_of(params), f"epoch: {params.cur_epoch_num or 1} step: {step_in_epoch(params)}"
        if not math.isfinite(loss):
            raise explained(
                ValueError(f"at {place} the loss is {loss}. Lower the rate, or check the data."), "LossMonitor"
            )
        if self._per_print_times and not params.cur_step_num % self._per_print_times:
            say(f"{place}, loss is {loss}")

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        self.epoch_end(run_context)
        if (params := run_context.original_args()).metrics:
            say(f"Eval result: epoch {params.cur_epoch_num}, metrics: {params.metrics}")


class TimeMonitor(Callback):
    """Prints the time of each epoch, and of its average step."""

    def __init__(self, data_size: int | None = None, data_time: bool = False) -> None:
        self.data_size, self.epoch_time = data_size, time.perf_counter()

    def epoch_begin(self, run_context: RunContext) -> None:
        self.epoch_time = time.perf_counter()

    def epoch_end(self, run_context: RunContext) -> None:
        params, taken = run_context.original_args(), (time.perf_counter() - self.epoch_time) * 1e3
        steps = params.batch_num or self.data_size or 1
        say(f"{params.mode.title()} epoch time: {taken:5.3f} ms, per step time: {taken / steps:5.3f} ms")


class History(Callback):
    """Keeps each epoch's last loss and its metrics in the dict `history`, and their numbers in `epoch["epoch"]`."""

    def __init__(self) -> None:
        self.history: dict[str, list[Any]] = {}
        self.epoch: dict[str, list[int]] = {"epoch": []}

    def begin(self, run_context: RunContext) -> None:
        self.epoch = {"epoch": []}

    def epoch_end(self, run_context: RunContext) -> None:
        params = run_context.original_args()
        self.epoch["epoch"].append(params.cur_epoch_num or 1)
        for name, value in {"net_output": loss_of(params), **(params.metrics or {})}.items():
            self.history.setdefault(name, []).append(value)


class LambdaCallback(Callback):
    """Takes the methods of a Callback as keywords. Each function gets the RunContext."""

    def __init__(self, **methods: Callable[[RunContext], object] | None) -> None:
        for name, function in methods.items():
            if not hasattr(Callback, name):
                raise explained(
                    TypeError(f"a Callback has no {name!r}. Pass such as `on_train_step_end`."), "LambdaCallback"
                )
            if function is not None:
                setattr(self, name, function)


class SummaryCollector(Callback):
    """Writes the loss and the learning rate every `collect_freq` steps, and the metrics, for TensorBoard."""

    def __init__(self, summary_dir: Any, collect_freq: int = 10, **for_mindinsight: Any) -> None:
        counts("SummaryCollector", collect_freq=collect_freq)
        self._folder, self._interval = summary_dir, collect_freq

    def __enter__(self) -> SummaryCollector:
        self._record = SummaryRecord(self._folder)
        return self

    def __exit__(self, *error: Any) -> None:
        self._record.close()

    def on_train_step_end(self, run_context: RunContext) -> None:
        params = run_context.original_args()
        if params.cur_step_num == 1 or not params.cur_step_num % self._interval:
            self._record.add_value("scalar", "loss", loss_of(params))
            if params.optimizer is not None and not isinstance(rate := params.optimizer.get_lr(), tuple):
                self._record.add_value("scalar", "learning_rate", rate)
            self._record.record(params.steps_done)

    def on_eval_end(self, run_context: RunContext) -> None:
        params = run_context.original_args()
        for name, value in params.metrics.items():
            if isinstance(value, int | float):
                self._record.add_value("scalar", f"eval/{name}", value)
        self._record.record(params.steps_done or 0)
