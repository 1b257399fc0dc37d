"""Callbacks that change the learning rate, or end a run."""

from __future__ import annotations

import math
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..._errors import explained, explaining, warn
from ...frontend.tensors.parameter import Parameter
from ...library.checks import require_choice
from ...nn._hyperparameters import fraction, non_negative
from ..serialization import save_checkpoint
from ._base import Callback, RunContext, loss_of, say


def _rates(callback: Callback, params: Any) -> list[Parameter]:
    given = getattr(params.optimizer, "learning_rate", None)
    rates: list[Any] = list({id(rate): rate for rate in (given if isinstance(given, tuple) else [given])}.values())
    if not all(isinstance(rate, Parameter) for rate in rates):
        message = (
            "the optimiser has a schedule of its own, or there is none. Give Model one with a fixed learning rate."
        )
        raise explained(ValueError(message), type(callback).__name__)
    return rates


class LearningRateScheduler(Callback):
    """After each step, the rate becomes `learning_rate_function(rate, step)`."""

    def __init__(self, learning_rate_function: Callable[[Any, int], float]) -> None:
        self.learning_rate_function = learning_rate_function

    def on_train_step_end(self, run_context: RunContext) -> None:
        params = run_context.original_args()
        for rate in _rates(self, params):
            rate.set_data(float(self.learning_rate_function(rate.item(), params.cur_step_num)))


class _Watching(Callback):
    """Counts the epochs since `monitor` last improved by more than `min_delta`."""

    _kept: tuple[str, ...] = "best", "wait"  # across a restart

    def __init__(self, monitor: str, min_delta: float, patience: int, verbose: bool, mode: str) -> None:
        non_negative(type(self).__name__, patience=patience)
        with explaining(type(self).__name__):
            require_choice("mode", mode, ("auto", "min", "max"))
        self.monitor, self.min_delta, self.patience, self.verbose = monitor, abs(min_delta), patience, verbose
        self._sign = 1 if mode == "min" or (mode == "auto" and "loss" in monitor.lower()) else -1
        self.best, self.wait = self._sign * math.inf, 0

    def on_train_begin(self, run_context: RunContext) -> None:
        self.best, self.wait = self._sign * math.inf, 0

    def _is_better(self, value: float, than: float) -> bool:
        return (than - value) * self._sign > self.min_delta

    def _current(self, params: Any) -> float | None:
        """None in an epoch that has not measured it. "loss" is that of the last training step."""
        known = {**(params.eval_results or {}), "loss": loss_of(params)}
        if self.monitor not in known and (params.eval_results or params.valid_dataset is None):
            warn(f"{type(self).__name__}: there is no {self.monitor!r} to monitor. Use `fit`, or one of {list(known)}.")
        return None if self.monitor not in known else float(known[self.monitor])


class EarlyStopping(_Watching):
    """Ends the run after `patience` epochs without improvement. `restore_best_weights` goes back to the best."""

    def __init__(
        self,
        monitor: str = "eval_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: bool = False,
        mode: str = "auto",
        baseline: float | None = None,
        restore_best_weights: bool = False,
    ) -> None:
        super().__init__(monitor, min_delta, patience, verbose, mode)
        self.baseline, self.restore_best_weights, self.stopped_epoch = baseline, restore_best_weights, 0
        self._best_weights: list[tuple[Parameter, Any]] = []

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        if (current := self._current(params := run_context.original_args())) is None:
            return
        self.wait += 1
        if self._is_better(current, self.best):
            self.best = current
            self.wait = 0 if self.baseline is None or self._is_better(current, self.baseline) else self.wait
            if self.restore_best_weights:
                self._best_weights = [(each, each.value()) for each in params.train_network.get_parameters()]
        if self.wait >= max(self.patience, 1):
            self.stopped_epoch = params.cur_epoch_num
            run_context.request_stop()
            for parameter, value in self._best_weights:
                parameter.set_data(value)
            if self.verbose:
                say(f"Epoch {self.stopped_epoch}: early stopping")


class ReduceLROnPlateau(_Watching):
    """Multiplies the rate by `factor` after `patience` epochs without improvement, and then waits for `cooldown`."""

    _kept = "best", "wait", "cooldown_counter"

    def __init__(
        self,
        monitor: str = "eval_loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: bool = False,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        super().__init__(monitor, min_delta, patience, verbose, mode)
        fraction("ReduceLROnPlateau", factor=factor)
        self.factor, self.cooldown, self.min_lr, self.cooldown_counter = factor, cooldown, min_lr, 0

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        if (current := self._current(params := run_context.original_args())) is None:
            return
        self.cooldown_counter = max(self.cooldown_counter - 1, 0)
        if self._is_better(current, self.best):
            self.best, self.wait = current, 0
        elif not self.cooldown_counter:
            self.wait += 1
            if self.wait >= self.patience:
                self.cooldown_counter, self.wait = self.cooldown, 0
                for rate in _rates(self, params):
                    rate.set_data(min(max(rate.item() * self.factor, self.min_lr), rate.item()))
                    if self.verbose:
                        say(f"Epoch {params.cur_epoch_num}: the learning rate is now {rate.item():.6g}")


class OnRequestExit(Callback):
    """On the signal `sig`, ends the run after its step, and with `save_ckpt` writes `file_name`_train.ckpt."""

    def __init__(
        self,
        save_ckpt: bool = True,
        save_mindir: bool = False,
        file_name: str = "Net",
        directory: Any = "./",
        config_file: None = None,
        sig: int = signal.SIGTERM,
    ) -> None:
        if save_mindir:
            raise explained(ValueError("tvmops writes no MindIR. Pass save_mindir=False."), "OnRequestExit")
        self._path = Path(directory, f"{file_name}_train.ckpt") if save_ckpt else None
        self._signal, self.exit = sig, False

    def __enter__(self) -> OnRequestExit:
        self.exit, self._before = False, signal.signal(self._signal, lambda *_: setattr(self, "exit", True))
        return self

    def __exit__(self, *error: Any) -> None:
        signal.signal(self._signal, self._before)

    def step_end(self, run_context: RunContext) -> None:
        if self.exit:
            run_context.request_stop()
            if self._path is not None and (network := run_context.original_args().train_network) is not None:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                save_checkpoint(network, self._path)
