"""Callbacks that save a run."""

from __future__ import annotations

import glob
import itertools
import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ... import _mpi
from ..._errors import explained, explaining
from ...frontend.cells.cell import Cell
from ...library.checks import require_choice
from ...nn._hyperparameters import counts, non_negative
from .._checkpoint_files import FORMATS
from ..serialization import load_checkpoint, refuse_encryption, save_checkpoint
from ._base import Callback, RunContext, step_in_epoch

_RUN = "tvmops.run"  # the entry of a backup that says where the run stood


class CheckpointConfig:
    """When ModelCheckpoint saves: every so many steps, or else seconds. It keeps the last few, or one per interval.

    `append_info` lists "epoch_num", "step_num" and dicts of further entries. `exception_save` saves on an exception.
    """

    def __init__(
        self,
        save_checkpoint_steps: int | None = 1,
        save_checkpoint_seconds: float | None = 0,
        keep_checkpoint_max: int | None = 5,
        keep_checkpoint_per_n_minutes: float | None = 0,
        integrated_save: bool = True,
        async_save: bool | str = False,
        saved_network: Cell | None = None,
        append_info: Sequence[Any] | None = None,
        enc_key: None = None,
        enc_mode: str = "AES-GCM",
        exception_save: bool = False,
        crc_check: bool = False,
        remove_redundancy: bool = False,
        format: str = "ckpt",
    ) -> None:
        self.save_checkpoint_steps, self.save_checkpoint_seconds = save_checkpoint_steps, save_checkpoint_seconds
        self.keep_checkpoint_max, self.keep_checkpoint_per_n_minutes = (
            keep_checkpoint_max,
            keep_checkpoint_per_n_minutes,
        )
        non_negative("CheckpointConfig", **{name: value or 0 for name, value in vars(self).items()})
        self.saved_network, self.exception_save, self.crc_check, self.format = (
            saved_network,
            exception_save,
            crc_check,
            format,
        )
        self.append_dict: dict[str, Any] = {}
        with explaining("CheckpointConfig"):
            refuse_encryption(enc_key)
            require_choice("format", format, FORMATS)
            if not (save_checkpoint_steps or save_checkpoint_seconds):
                raise ValueError("it would never save. Pass `save_checkpoint_steps` or `save_checkpoint_seconds`.")
            for item in append_info or ():
                if not isinstance(item, dict):
                    require_choice("an item of append_info", item, ("epoch_num", "step_num"))
                self.append_dict |= item if isinstance(item, dict) else {item: 0}


class ModelCheckpoint(Callback):
    """Saves the network and its optimiser as `prefix-EPOCH_STEP.ckpt`, also at the end of the run.

    If an earlier run has used the prefix there, this one appends a number to it. The files of that run stay.
    """

    def __init__(self, prefix: Any = "CKP", directory: Any = None, config: CheckpointConfig | None = None) -> None:
        if not isinstance(config, CheckpointConfig | None) or (isinstance(prefix, str) and "/" in prefix):
            message = f"got {prefix!r} and {config!r}. Pass a prefix without a folder, and a CheckpointConfig."
            raise explained(ValueError(message), "ModelCheckpoint")
        self._prefix, self._directory, self._config = prefix, directory or ".", config or CheckpointConfig()
        self._saved: list[tuple[Path, float]] = []
        self._params: Any = None
        self.latest_ckpt_file_name = ""

    def _folder(self) -> Path:
        return Path(self._directory(self._params) if callable(self._directory) else self._directory).absolute()

    def on_train_begin(self, run_context: RunContext) -> None:
        self._params, self._saved_step, self._saved_at = run_context.original_args(), None, time.monotonic()
        if isinstance(self._prefix, str):
            prefixes = itertools.chain([self._prefix], (f"{self._prefix}_{n}" for n in itertools.count(1)))
            self._own_prefix = next(x for x in prefixes if not any(self._folder().glob(f"{glob.escape(x)}-*_*.*")))
        self.begin(run_context)

    def step_end(self, run_context: RunContext) -> None:
        config, params = self._config, run_context.original_args()
        if params.mode != "train":
            return
        if config.save_checkpoint_steps:
            is_due = not params.steps_done % config.save_checkpoint_steps
        else:
            is_due = time.monotonic() - self._saved_at >= (config.save_checkpoint_seconds or 0)
        if is_due:
            self._save()

    def end(self, run_context: RunContext) -> None:
        params = run_context.original_args()
        if params.mode == "train" and params.net_outputs is not None and self._saved_step != params.steps_done:
            self._save()

    def __exit__(self, *error: Any) -> None:
        if (
            error[0] is not None
            and self._config.exception_save
            and self._params
            and self._params.net_outputs is not None
        ):
            self._save("_breakpoint")

    def _save(self, mark: str = "") -> None:
        config, params = self._config, self._params
        place = f"{params.cur_epoch_num}_{step_in_epoch(params)}"
        stem = self._prefix(params) if callable(self._prefix) else f"{self._own_prefix}-{place}"
        path = self._folder() / f"{stem}{mark}.{config.format}"
        counters = {"epoch_num": params.cur_epoch_num, "step_num": params.steps_done}
        extra = {name: x + counters[name] if name in counters else x for name, x in config.append_dict.items()}
        path.parent.mkdir(parents=True, exist_ok=True)
        save_checkpoint(
            config.saved_network or params.train_network, path, append_dict=extra, crc_check=config.crc_check
        )
        self._saved_step, self._saved_at = params.steps_done, time.monotonic()
        self.latest_ckpt_file_name = params.latest_ckpt_file = str(path)
        self._saved = [*(pair for pair in self._saved if pair[0] != path), (path, self._saved_at)]
        self._remove_old()

    def _remove_old(self) -> None:
        """Only once the new one is whole."""
        most, minutes, saved = self._config.keep_checkpoint_max, self._config.keep_checkpoint_per_n_minutes, self._saved
        if most and len(saved) > most:
            saved.pop(0)[0].unlink(missing_ok=True)
        elif not most and minutes and len(saved) > 2 and saved[-2][1] - saved[-3][1] < minutes * 60:
            saved.pop(-2)[0].unlink(missing_ok=True)


class BackupAndRestore(Callback):
    """Saves the run after each epoch, or every `save_freq` steps. Started again, it goes on from there.

    With `delete_checkpoint`, a run that ends removes its backup. Of several ranks on a host, the first writes it.
    """

    def __init__(self, backup_dir: Any, save_freq: int | str = "epoch", delete_checkpoint: bool = True) -> None:
        if save_freq != "epoch":
            counts("BackupAndRestore", save_freq=save_freq)
        self.backup_file, self.save_freq = Path(backup_dir, "backup.ckpt").absolute(), save_freq
        self.delete_checkpoint = delete_checkpoint

    def _with_state(self, params: Any) -> list[Any]:
        return [each for each in params.list_callback if hasattr(each, "_kept")]

    def _is_writer(self) -> bool:
        return _mpi.job is None or _mpi.job.rank == _mpi.job.on_this_host[0]

    def restore(self, params: Any) -> None:
        """`Model` calls this once all callbacks have begun."""
        if self.backup_file.exists():
            run = json.loads(load_checkpoint(self.backup_file, params.train_network)[_RUN])
            params.update(steps_done=run["steps_done"], seed=run["seed"])
            for callback, state in zip(self._with_state(params), run["callbacks"]):
                vars(callback).update(state)

    def step_done(self, params: Any) -> None:
        """`Model` calls this after all callbacks, and at the end of an epoch after theirs for that."""
        if self._is_writer() and not params.steps_done % (
            params.batch_num if self.save_freq == "epoch" else self.save_freq
        ):
            states = [{name: getattr(each, name) for name in each._kept} for each in self._with_state(params)]
            run = {"format": 1, "steps_done": params.steps_done, "seed": params.seed, "callbacks": states}
            self.backup_file.parent.mkdir(parents=True, exist_ok=True)
            save_checkpoint(params.train_network, self.backup_file, append_dict={_RUN: json.dumps(run)})

    def on_train_end(self, run_context: RunContext) -> None:
        if self.delete_checkpoint and self._is_writer():
            self.backup_file.unlink(missing_ok=True)
