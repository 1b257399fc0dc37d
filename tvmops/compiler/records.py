"""What the tuner found: one JSON file for each kernel and machine, kept apart from the disposable cache."""

from __future__ import annotations

import functools
import json
import math
import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .._errors import warn
from .._files import replacing
from ..ir.kernel import Kernel
from ..runtime.cache import key_of
from ..schedules.base import Params

VERSION = 1
_MAX_BYTES = 1 << 22


class Trial(NamedTuple):
    changes: Params
    ratio: float | None  # its time over the defaults'; None if it failed
    problem: str = ""


class Record(NamedTuple):
    machine: str
    schedule: str
    kernel: str  # a description for people; the file's name is the key
    changes: Params  # to the schedule's defaults; none if they won
    default_seconds: float
    tuned_seconds: float
    trials: Sequence[Trial] = ()


def key_for(kernel: Kernel, schedule: str, machine: str) -> str:
    """Sizes count and constants do not: another learning rate is the same kernel."""
    body = [(op, dtype.name, args, None if op == "scalar" else attr) for op, dtype, args, attr in kernel.body]
    loops, stores = (list(map(tuple, parts)) for parts in (kernel.loops, kernel.stores))
    return key_of(machine, schedule, loops, [dtype.name for dtype in kernel.buffers], body, stores)[:32]


def _checked(value: Any, kind: type) -> Any:
    if kind is float and type(value) in (int, float) and 0 < value < math.inf:
        return float(value)
    if kind is float or type(value) is not kind:
        raise ValueError(f"{str(value)[:40]!r} is not a {'positive number' if kind is float else kind.__name__}")
    return value


def _changes(value: Any) -> Params:
    return {name: _checked(number, int) for name, number in _checked(value, dict).items()}


def parse(text: str | bytes) -> Record:
    """Raises ValueError for anything but a whole record of this version."""
    try:
        fields = _checked(json.loads(text), dict)
        if fields["version"] != VERSION:
            raise ValueError(f"its version is {fields['version']!r}, and this release reads version {VERSION}")
        trials = [
            Trial(_changes(changes), None if ratio is None else _checked(ratio, float), _checked(problem, str))
            for changes, ratio, problem in (
                (each["changes"], each["ratio"], each["problem"]) for each in fields["trials"]
            )
        ]
        machine, schedule, kernel = (_checked(fields[name], str) for name in ("machine", "schedule", "kernel"))
        before, after = (_checked(fields[name], float) for name in ("default_seconds", "tuned_seconds"))
        return Record(machine, schedule, kernel, _changes(fields["changes"]), before, after, trials)
    except KeyError as error:
        raise ValueError(f"it lacks {error}") from None
    except (TypeError, OverflowError, RecursionError) as error:
        raise ValueError(str(error)) from None


def is_offered(changes: Params, space: Mapping[str, Sequence[int]]) -> bool:
    """A value that the schedule does not offer could make a wrong kernel."""
    return all(value in space.get(name, ()) for name, value in changes.items())


class Records:
    """One folder. It is listed once, so a kernel without a record costs no file access."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._skipped: set[str] = set()
        self.refresh()

    def refresh(self) -> None:
        try:
            self.keys = {name.removesuffix(".json") for name in os.listdir(self.folder) if name.endswith(".json")}
        except OSError:
            self.keys = set()

    def path(self, key: str) -> Path:
        return self.folder / f"{key}.json"

    def read(self, key: str, space: Mapping[str, Sequence[int]]) -> Record | None:
        try:
            with self.path(key).open("rb") as file:
                record = parse(file.read(_MAX_BYTES))
            if not is_offered(record.changes, space):
                raise ValueError(f"the {record.schedule} schedule does not offer {record.changes}")
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            if key not in self._skipped:
                self._skipped.add(key)
                warn(f"tvmops skips the tuning record {self.path(key)}: {error}. Tune again, or delete the file.")
            return None
        self._skipped.discard(key)
        return record

    def write(self, key: str, record: Record) -> None:
        """Readers see the old record or the new. One that could not be read is renamed, never overwritten."""
        path, unique = self.path(key), uuid.uuid4().hex[:8]
        fields = {"version": VERSION, **record._asdict(), "trials": [trial._asdict() for trial in record.trials]}
        with replacing(path) as partial:
            partial.write_text(json.dumps(fields, indent=1) + "\n")
            if key in self._skipped and path.exists():
                path.rename(path.with_suffix(f".{unique}.skipped"))
        self._skipped.discard(key)
        self.keys.add(key)


@functools.cache
def _records_at(folder: str) -> Records:
    if not folder:
        import platformdirs

        folder = os.path.join(platformdirs.user_data_dir("tvmops"), "tuning")
    return Records(Path(folder).expanduser().absolute())


def current() -> Records:
    return _records_at(os.environ.get("TVMOPS_TUNING_DIR", ""))


def describe(changes: Params) -> str:
    return " ".join(f"{name}={value}" for name, value in sorted(changes.items())) or "the defaults won"
