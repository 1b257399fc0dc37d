"""Trains and evaluates a network over a data set."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from .. import _mpi, amp, boost, nn
from .._errors import explained
from .._metrics import get_metrics
from .._metrics.base import Loss
from .._parallel import get_auto_parallel_context
from ..frontend.calls.one_graph import OneGraph
from ..frontend.tensors import tree
from ..frontend.tensors.foreign import is_array
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing import seeds
from ..nn._hyperparameters import counts, non_negative
from ..nn._one_plan import OnePlanCell
from .callback import BackupAndRestore, Callback, RunContext
from .callback._base import Params, loss_of

__all__ = ["DatasetHelper", "Model"]


def _size_of(dataset: Any, caller: str) -> int:
    if not hasattr(dataset, "__len__") or isinstance(dataset, str | Tensor):
        raise explained(TypeError(f"got a {type(dataset).__name__}. Pass a Dataset, or a list of batches."), caller)
    if not (size := len(dataset)):
        raise explained(ValueError("the data set is empty. Check its files, and `drop_remainder`."), caller)
    return size


def _batches(dataset: Any, seed: int | None = None, epoch: int = 0, skipped: int = 0) -> Any:
    """A generator of the lists of Tensors in one epoch."""
    if hasattr(dataset, "_epoch"):
        return dataset._epoch(seed, epoch, skipped)
    rows = (list(row) if isinstance(row, tuple | list) else [row] for row in itertools.islice(dataset, skipped, None))
    return (tree.mapped(lambda x: Tensor(x) if is_array(x) else x, row) for row in rows)


class DatasetHelper:
    """Iterating over it gives the next epoch of a data set."""

    def __init__(self, dataset: Any, dataset_sink_mode: bool = True, sink_size: int = -1, epoch_num: int = 1) -> None:
        self._dataset, self._epochs = dataset, itertools.count()

    def __iter__(self) -> Iterator[list[Tensor]]:
        return _batches(self._dataset, epoch=next(self._epochs))


class _Run:
    """Tells the callbacks of one call of `train`, `fit` or `eval`."""

    def __init__(self, callbacks: Any, params: Params, is_nested: bool = False) -> None:
        given = [] if callbacks is None else list(callbacks) if isinstance(callbacks, tuple | list) else [callbacks]
        if strays := [each for each in given if not isinstance(each, Callback)]:
            raise explained(TypeError(f"`callbacks` holds {strays[0]!r}. Pass instances of Callback."), "Model")
        self.callbacks, self.params, self.context, self._is_nested = given, params, RunContext(params), is_nested
        params.list_callback = given

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for callback in self.callbacks:
                stack.enter_context(callback)
            yield

    def tell(self, moment: str) -> None:
        name = f"on_{self.params.mode}_{moment}"
        for callback in self.callbacks:
            method = getattr(callback, name)
            if not (self._is_nested and getattr(method, "__func__", None) is getattr(Callback, name)):
                method(self.context)

    def steps(self, batches: Any, first: int, title: str) -> Iterator[list[Tensor]]:
        """With a progress bar, if a terminal shows the first rank's errors."""
        from tqdm import tqdm

        is_hidden = None if _mpi.job is None or not _mpi.job.rank else True
        with (
            contextlib.closing(batches),
            tqdm(None, title, self.params.batch_num, False, initial=first, disable=is_hidden) as bar,
        ):
            for batch in batches:
                self.params.cur_step_num += 1
                self.params[f"{self.params.mode}_dataset_element"] = batch
                self.tell("step_begin")
                yield self.params[f"{self.params.mode}_dataset_element"]
                if not bar.disable and self.params.mode == "train":
                    bar.set_postfix(loss=loss_of(self.params), refresh=False)
                bar.update()
                if self.context.get_stop_requested():
                    return


class Model:
    """A network with its loss, its optimiser and its metrics. Each step is one compiled plan, in either mode.

    Args:
        network: A Cell. Without `optimizer`, `train` takes it for a whole training step.
        loss_fn: Gets the network's result and the labels. Without it, the network returns the loss.
        optimizer: Updates the network.
        metrics: A set of names such as "accuracy" and "loss", or a dict of Metrics.
        eval_network: What `eval` runs in place of the network and the loss. The metrics get all its results.
        eval_indexes: Where among those results the loss, the predictions and the labels are.
        amp_level: A level of `amp.auto_mixed_precision`.
        boost_level: From "O1" on, `boost_config_dict` may ask for gradient accumulation.
        **kwargs: `boost_config_dict`, and the keywords of `amp.build_train_network`, such as `loss_scale_manager`.
    """

    def __init__(
        self,
        network: nn.Cell,
        loss_fn: Any = None,
        optimizer: Any = None,
        metrics: Any = None,
        eval_network: nn.Cell | None = None,
        eval_indexes: Sequence[int] | None = None,
        amp_level: str = "O0",
        boost_level: str = "O0",
        **kwargs: Any,
    ) -> None:
        self._network, self._loss_fn, self._optimizer = network, loss_fn, optimizer
        self._metric_fns = get_metrics(metrics) or {}
        accumulation = (kwargs.pop("boost_config_dict", None) or {}).get("grad_accumulation", {})
        if optimizer is not None:
            step: Any = amp.build_train_network(network, optimizer, loss_fn, amp_level, boost_level, **kwargs)
            count = accumulation.get("grad_accumulation_step", 1) if boost_level != "O0" else 1
            self.train_network: nn.Cell = boost.grad_accumulation.accumulating(step, count)
        else:
            amp.auto_mixed_precision(network, amp_level)
            self.train_network = network if loss_fn is None else nn.WithLossCell(network, loss_fn)
        if eval_network is None and self._metric_fns:
            if loss_fn is None:
                raise explained(ValueError("it has metrics and no loss. Pass `loss_fn` or `eval_network`."), "Model")
            eval_network, eval_indexes = nn.WithEvalCell(network, loss_fn), (0, 1, 2)
        if eval_indexes is not None and len(eval_indexes) != 3:
            raise explained(ValueError(f"`eval_indexes` is {eval_indexes}. Pass three positions."), "Model")
        self.eval_network, self._eval_indexes, self.predict_network = eval_network, eval_indexes, network
        cells = {id(cell): cell for cell in (self.train_network, eval_network, network) if cell is not None}
        self._plans = {key: x if isinstance(x, OnePlanCell) else OneGraph(x, x.cls_name) for key, x in cells.items()}
        self._epochs_trained = 0

    def _params(self, mode: str, size: int) -> Params:
        optimizer = self._optimizer or getattr(self.train_network, "optimizer", None)
        parallel = {"parallel_mode": get_auto_parallel_context("parallel_mode")}
        parallel["device_number"] = get_auto_parallel_context("device_num")
        cells = {"network": self._network, "loss_fn": self._loss_fn, "optimizer": optimizer}
        return Params(mode=mode, batch_num=size, cur_step_num=0, dataset_sink_mode=False, **cells, **parallel)

    def train(
        self,
        epoch: int,
        train_dataset: Any,
        callbacks: Any = None,
        dataset_sink_mode: bool = False,
        sink_size: int = -1,
        initial_epoch: int = 0,
    ) -> None:
        """Run the epochs from `initial_epoch`, or from the data set's `set_init_step`, up to `epoch`.

        The order of the data and every random draw follow from the seed and the step's number. So with the weights and
        the optimiser's state of a checkpoint, it goes on as the run that saved that did.
        """
        self.fit(epoch, train_dataset, callbacks=callbacks, initial_epoch=initial_epoch)

    def fit(
        self,
        epoch: int,
        train_dataset: Any,
        valid_dataset: Any = None,
        valid_frequency: int | Sequence[int] = 1,
        callbacks: Any = None,
        dataset_sink_mode: bool = False,
        valid_dataset_sink_mode: bool = False,
        sink_size: int = -1,
        initial_epoch: int = 0,
    ) -> None:
        """`train`, with an `eval` of `valid_dataset` after every `valid_frequency` epochs, or after those listed."""
        counts("Model.train", epoch=epoch)
        non_negative("Model.train", initial_epoch=initial_epoch)
        size, seed = _size_of(train_dataset, "Model.train"), seeds.get_seed()
        if valid_dataset is not None:
            self._require_metrics()
        params = self._params("train", size)
        params.update(train_network=self.train_network, train_dataset=train_dataset, valid_dataset=valid_dataset)
        params.epoch_num, params.seed = epoch - initial_epoch, int(seeds.first_state()) >> 1 if seed is None else seed
        params.steps_done = max(initial_epoch * size, getattr(train_dataset, "get_init_step", int)())
        is_listed = not isinstance(valid_frequency, int)
        validated = valid_frequency if is_listed else range(0, epoch + 1, valid_frequency)  # type: ignore[arg-type]
        with (run := _Run(callbacks, params)).entered():
            run.tell("begin")
            backups = [each for each in run.callbacks if isinstance(each, BackupAndRestore)]
            for backup in backups:
                backup.restore(params)
            params.cur_step_num = params.steps_done - initial_epoch * size
            # A second call does not repeat the first's order.
            earlier = 0 if params.steps_done else self._epochs_trained
            for number in range(params.steps_done // size, epoch):
                params.update(cur_epoch_num=number + 1, metrics=None, eval_results=None)
                self._train_epoch(run, earlier + number, backups)
                if valid_dataset is not None and number + 1 in validated:  # type: ignore[operator]
                    self._validate(run, valid_dataset)
                run.tell("epoch_end")
                self._epochs_trained = earlier + number + 1
                for backup in backups:
                    backup.step_done(params)
                if run.context.get_stop_requested():
                    break
            run.tell("end")

    def _train_epoch(self, run: _Run, number: int, backups: Sequence[BackupAndRestore]) -> None:
        params, step, rank = run.params, self._plans[id(self.train_network)], _mpi.job.rank if _mpi.job else 0
        self.train_network.set_train()
        run.tell("epoch_begin")
        first = params.steps_done % params.batch_num
        batches = _batches(params.train_dataset, params.seed, number, first)
        for place, batch in enumerate(run.steps(batches, first, f"Epoch {params.cur_epoch_num}"), first + 1):
            if not self.train_network.training or not self._network.training:  # a callback has evaluated it
                self.train_network.set_train()
            seeds.restart(params.seed, rank, number, place)
            params.net_outputs = step(*batch)
            params.steps_done += 1
            run.tell("step_end")
            for backup in backups if place < params.batch_num else ():
                backup.step_done(params)

    def _require_metrics(self) -> nn.Cell:
        if self.eval_network is None or not self._metric_fns:
            raise explained(ValueError("there is nothing to measure. Pass `metrics` to Model."), "Model.eval")
        return self.eval_network

    def _validate(self, training: _Run, dataset: Any) -> None:
        counters = {name: training.params[name] for name in ("cur_epoch_num", "steps_done")}
        params = Params(self._params("eval", _size_of(dataset, "Model.fit")), **counters)
        metrics, loss = self._evaluated(_Run(training.callbacks, params, is_nested=True), dataset)
        training.params.update(metrics=metrics, eval_results={**metrics, "eval_loss": loss})

    def _evaluated(self, run: _Run, dataset: Any) -> tuple[dict[str, Any], float | None]:
        """The metrics, and the mean loss if that is known."""
        network, params, losses = self._require_metrics().set_train(False), run.params, Loss()
        params.update(eval_network=network, valid_dataset=dataset)
        for metric in self._metric_fns.values():
            metric.clear()
        run.tell("begin")
        run.tell("epoch_begin")
        for batch in run.steps(_batches(dataset), 0, "Evaluating"):
            params.net_outputs = found = self._plans[id(network)](*batch)
            found = found if isinstance(found, tuple | list) else (found,)
            picked = None if self._eval_indexes is None else [found[at] for at in self._eval_indexes]
            for metric in (*self._metric_fns.values(), *[losses] * bool(picked)):
                metric.update(*(found if picked is None else picked[:1] if isinstance(metric, Loss) else picked[1:]))
            run.tell("step_end")
        params.metrics = {name: metric.eval() for name, metric in self._metric_fns.items()}
        run.tell("epoch_end")
        run.tell("end")
        return params.metrics, losses.eval() if self._eval_indexes else params.metrics.get("loss")

    def eval(self, valid_dataset: Any, callbacks: Any = None, dataset_sink_mode: bool = False) -> dict[str, Any]:
        """The metrics over a data set, by name. It leaves the network outside training."""
        with (run := _Run(callbacks, self._params("eval", _size_of(valid_dataset, "Model.eval")))).entered():
            return self._evaluated(run, valid_dataset)[0]

    def predict(self, *predict_data: Any) -> Any:
        """The network's result, outside training."""
        self._network.set_train(False)
        return self._plans[id(self._network)](*predict_data)
