"""The stages of a pipeline. Each lists the *jobs* of an epoch, which are small, and loads the row for one.

So a worker process runs the whole pipeline for a batch, and shuffling or skipping rows loads none.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._chance import global_sources_seeded, start_row

Row = tuple[Any, ...]


class Job(NamedTuple):
    key: Any
    seed: int


class Epoch(NamedTuple):
    seed: int
    shared_seed: int  # the same on every rank, even if no seed was set
    numbers: tuple[int, ...]  # the epoch's own, and that of each `repeat` that a stage is within

    def generator(self, stage: Stage, is_shared: bool = False) -> np.random.Generator:
        return np.random.default_rng([self.shared_seed if is_shared else self.seed, stage.depth, *self.numbers])


class RowError(RuntimeError):
    """Loading a row has failed. The message has all, since it may cross from a worker."""


@contextlib.contextmanager
def blaming(describe: Callable[[], str]) -> Iterator[None]:
    try:
        yield
    except RowError:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise RowError(
            f"{describe()}: {type(error).__name__}: {error}\n  at {place.filename}:{place.lineno}"
        ) from error


def as_row(value: Any, columns: Sequence[str]) -> Row:
    """What a user's function gave, as a new array for each column."""
    is_spread = isinstance(value, tuple) or (isinstance(value, list) and len(columns) > 1)
    if len(row := value if is_spread else (value,)) != len(columns):
        raise ValueError(f"got {len(row)} values for the columns {list(columns)}. Give one for each.")
    return tuple(np.frombuffer(x, np.uint8) if isinstance(x, bytes) else np.array(x) for x in row)


class Stage:
    """By default it passes on the jobs and the rows of its one input."""

    depth: int
    workers: int | None = None  # how many processes were asked for
    runs_users_code = decodes = False

    def __init__(self, *inputs: Stage) -> None:
        self.inputs, self.depth = inputs, 1 + max((each.depth for each in inputs), default=0)
        self.columns: Sequence[str] = inputs[0].columns if inputs else ()

    def jobs(self, epoch: Epoch) -> Iterator[Job]:
        return self.inputs[0].jobs(epoch)

    def load(self, job: Job) -> Row:
        return self.inputs[0].load(job)

    def count(self) -> int:
        return self.inputs[0].count()

    def origin(self, job: Job) -> str:
        """For an error."""
        return self.inputs[0].origin(job)

    def upstream(self) -> Iterator[Stage]:
        yield self
        for each in self.inputs:
            yield from each.upstream()

    @functools.cached_property
    def involves_users_code(self) -> bool:
        return any(each.runs_users_code for each in self.upstream())

    def places(self, names: str | Sequence[str]) -> list[int]:
        """Of some of its columns."""
        names = [names] if isinstance(names, str) else names
        if strays := [name for name in names if name not in self.columns]:
            raise ValueError(f"there is no column {strays[0]!r}. Pass some of {list(self.columns)}.")
        return [*map(list(self.columns).index, names)]


def loaded(stage: Stage, job: Job) -> Row:
    with global_sources_seeded(job.seed) if stage.involves_users_code else contextlib.nullcontext():
        try:
            start_row(job.seed)
            return stage.load(job)
        finally:
            start_row(None)


class Streamed(Stage):
    """Its jobs hold its rows, which this process makes one after another."""

    def __init__(self, rows: Callable[[Epoch], Iterable[Row]], *inputs: Stage) -> None:
        super().__init__(*inputs)
        self._rows = rows
        self.known_count: int | None = None

    def jobs(self, epoch: Epoch) -> Iterator[Job]:
        return map(Job, self._rows(epoch), itertools.count(int(epoch.generator(self).integers(1 << 60))))

    def load(self, job: Job) -> Row:
        return job.key

    def count(self) -> int:
        if self.known_count is None:
            self.known_count = sum(1 for _ in self.jobs(Epoch(0, 0, (0,))))
        return self.known_count

    def origin(self, job: Job) -> str:
        return "a row"


def rows_of(stage: Stage, epoch: Epoch) -> Iterator[Row]:
    return (loaded(stage, job) for job in stage.jobs(epoch))


class Sliced(Stage):
    def __init__(self, source: Stage, part: slice) -> None:
        super().__init__(source)
        self._part = part

    def jobs(self, epoch: Epoch) -> Iterator[Job]:
        return itertools.islice(super().jobs(epoch), self._part.start, self._part.stop, self._part.step)

    def count(self) -> int:
        is_endless = any(isinstance(each, Repeated) and each.times is None for each in self.upstream())
        return len(range(self._part.stop if is_endless and self._part.stop else super().count())[self._part])


class Shuffled(Stage):
    def __init__(self, source: Stage, buffer_size: int) -> None:
        super().__init__(source)
        self._size = buffer_size

    def jobs(self, epoch: Epoch) -> Iterator[Job]:
        coming, generator = super().jobs(epoch), epoch.generator(self)
        waiting = list(itertools.islice(coming, self._size))
        for job in coming:
            yield waiting[at := int(generator.integers(len(waiting)))]
            waiting[at] = job
        yield from map(waiting.__getitem__, generator.permutation(len(waiting)))


class Repeated(Stage):
    def __init__(self, source: Stage, times: int | None) -> None:
        super().__init__(source)
        self.times = times

    def jobs(self, epoch: Epoch) -> Iterator[Job]:
        for number in itertools.islice(itertools.count(), self.times if super().count() else 0):
            yield from super().jobs(epoch._replace(numbers=(*epoch.numbers, number)))

    def count(self) -> int:
        """An endless one counts one round."""
        return super().count() * (self.times or 1)


class Part(Stage):
    """Some of the rows of one fixed epoch, so that the parts of a split never overlap."""

    def __init__(self, source: Stage, places: Sequence[int], seed: int) -> None:
        super().__init__(source)
        self._places, self._epoch = places, Epoch(seed, seed, (0,))

    def jobs(self, epoch: Epoch) -> Iterator[Job]:
        every, first = list(super().jobs(self._epoch)), int(epoch.generator(self).integers(1 << 60))
        return (every[at]._replace(seed=first + at) for at in self._places)

    def count(self) -> int:
        return len(self._places)


class Joined(Stage):
    """The rows of one input after those of the other."""

    def jobs(self, epoch: Epoch) -> Iterator[Job]:
        return (Job((at, job), job.seed + at) for at, each in enumerate(self.inputs) for job in each.jobs(epoch))

    def load(self, job: Job) -> Row:
        return self.inputs[job.key[0]].load(job.key[1])

    def count(self) -> int:
        return sum(each.count() for each in self.inputs)

    def origin(self, job: Job) -> str:
        return self.inputs[job.key[0]].origin(job.key[1])


class Zipped(Stage):
    def __init__(self, *inputs: Stage) -> None:
        super().__init__(*inputs)
        self.columns = [name for each in inputs for name in each.columns]

    def jobs(self, epoch: Epoch) -> Iterator[Job]:
        return (Job(jobs, jobs[0].seed) for jobs in zip(*(each.jobs(epoch) for each in self.inputs)))

    def load(self, job: Job) -> Row:
        return tuple(value for each, own in zip(self.inputs, job.key) for value in each.load(own))

    def count(self) -> int:
        return min(each.count() for each in self.inputs)

    def origin(self, job: Job) -> str:
        return self.inputs[0].origin(job.key[0])


class Projected(Stage):
    def __init__(self, source: Stage, picked: Sequence[int], names: Sequence[str]) -> None:
        super().__init__(source)
        self._picked, self.columns = picked, names

    def load(self, job: Job) -> Row:
        return tuple(map(super().load(job).__getitem__, self._picked))


class Mapped(Stage):
    """As many outputs as inputs take their places. Any other number come before the untouched columns."""

    def __init__(self, source: Stage, function: Callable[..., Any], inputs: Any, outputs: Any) -> None:
        super().__init__(source)
        self._function, self._taken = function, source.places(inputs or source.columns[:1])
        named = [outputs] if isinstance(outputs, str) else outputs
        self._outputs = list(named or (source.columns[at] for at in self._taken))
        self.columns = self._placed(source.columns, self._outputs)

    def _placed(self, old: Sequence[Any], new: Sequence[Any]) -> Row:
        if len(new) != len(self._taken):
            return *new, *(value for at, value in enumerate(old) if at not in self._taken)
        replaced = dict(zip(self._taken, new))
        return tuple(replaced.get(at, value) for at, value in enumerate(old))

    def load(self, job: Job) -> Row:
        row = super().load(job)
        start_row(job.seed << 8 | self.depth)
        with blaming(lambda: f"map failed on {self.origin(job)}"):
            result = self._function(*(row[at] for at in self._taken))
            is_made = type(result) is np.ndarray and len(self._outputs) == 1
            return self._placed(row, (result,) if is_made else as_row(result, self._outputs))


def stacked(name: str, values: Sequence[Any], padding: tuple[Any, Any] | None = None) -> Any:
    """With `padding`, each is filled up to a shape, in which None is the greatest size, with a value."""
    if padding is not None:
        wanted = padding[0] or [None] * values[0].ndim
        shape = [max(each.shape[at] for each in values) if size is None else size for at, size in enumerate(wanted)]
        values = [x[tuple(map(slice, shape))] for x in values]
        values = [
            np.pad(x, [(0, n - m) for n, m in zip(shape, x.shape)], constant_values=padding[1] or 0) for x in values
        ]
    if len(shapes := {np.shape(each) for each in values}) > 1:
        raise ValueError(
            f"column {name!r} has the shapes {sorted(shapes)[:4]}. Resize its rows, or use `padded_batch`."
        )
    return np.array(values)  # in C order, which `np.stack` does not promise


class Batched(Stage):
    """The columns `as_lists` are not stacked."""

    def __init__(
        self, source: Stage, size: int, drops: bool, paddings: Any = None, as_lists: Sequence[str] = ()
    ) -> None:
        super().__init__(source)
        self.size, self._drops, self._paddings, self._as_lists = size, drops, paddings or {}, as_lists

    def jobs(self, epoch: Epoch) -> Iterator[Job]:
        coming = super().jobs(epoch)
        while len(jobs := list(itertools.islice(coming, self.size))) >= (self.size if self._drops else 1):
            yield Job(jobs, jobs[0].seed)

    def load(self, job: Job) -> Row:
        columns = zip(self.columns, zip(*map(super().load, job.key)))
        with blaming(lambda: f"batch failed on {self.origin(job)}"):
            return tuple(
                list(values) if name in self._as_lists else stacked(name, values, self._paddings.get(name))
                for name, values in columns
            )

    def count(self) -> int:
        return (super().count() + (0 if self._drops else self.size - 1)) // self.size

    def origin(self, job: Job) -> str:
        return f"the batch that starts with {super().origin(job.key[0])}"
