"""Data sets of rows that Python holds or makes."""

from __future__ import annotations

import copy
import itertools
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import explained, explaining
from ..ir import dtypes
from . import samplers
from ._dataset import Dataset, workers_of
from ._stages import Epoch, Job, Row, Sliced, Stage, Streamed, as_row, blaming


class Indexed(Stage):
    """Rows that can be loaded by number, in the order of a sampler."""

    def __init__(self, columns: Sequence[str], length: Callable[[], int], row_at: Callable[[int], Row]) -> None:
        super().__init__()
        self.columns, self._length, self._row_at = columns, length, row_at
        self.sampler: samplers.Sampler = samplers.SequentialSampler()
        self.name_at: Callable[[int], str] = "row {}".format

    def jobs(self, epoch: Epoch) -> Iterator[Job]:
        generator = epoch.generator(self, self.sampler._is_shared())
        first, places = int(generator.integers(1 << 60)), self.sampler._chosen(self._length(), generator).tolist()
        # A row's seed goes by its place before sharding, so any number of ranks transforms it alike.
        shard, shards = getattr(self.sampler, "shard_id", 0), getattr(self.sampler, "num_shards", 1)
        return map(Job, places, itertools.count(first + shard, shards))

    def load(self, job: Job) -> Row:
        with blaming(lambda: f"cannot load {self.origin(job)}"):
            return self._row_at(job.key)

    def count(self) -> int:
        return len(self.sampler._chosen(self._length(), np.random.default_rng(0)))

    def origin(self, job: Job) -> str:
        return self.name_at(job.key)


def slices_of(columns: Sequence[str], arrays: Sequence[np.ndarray[Any, Any]]) -> Indexed:
    """Each row is a copy, which a transform may change."""
    return Indexed(columns, arrays[0].__len__, lambda at: tuple([each[at, ...].copy() for each in arrays]))


class Sampled(Dataset):
    """Takes a `sampler`, or else `num_samples`, `shuffle`, which is the default, and a shard."""

    _stage: Indexed

    def __init__(
        self,
        stage: Indexed,
        num_samples: int | None,
        workers: int | None,
        shuffle: bool | None,
        sampler: Any,
        num_shards: int | None,
        shard_id: int | None,
    ) -> None:
        super().__init__(stage)
        stage.workers = workers
        if sampler is not None:
            if (num_shards, shard_id) != (None, None) or shuffle:
                message = "got a `sampler` together with `shuffle` or a shard. Leave those to the sampler."
                raise explained(ValueError(message), type(self).__name__)
            self.use_sampler(sampler)
            if num_samples:
                self.add_sampler(samplers.SequentialSampler(0, num_samples))
        elif (num_shards, shard_id) != (None, None):
            stage.sampler = samplers.DistributedSampler(num_shards, shard_id, shuffle is not False, num_samples)  # type: ignore[arg-type]
        else:
            kind = samplers.SequentialSampler if shuffle is False else samplers.RandomSampler
            stage.sampler = kind(num_samples=num_samples)

    def use_sampler(self, new_sampler: Any) -> None:
        """Choose the rows by this Sampler, or by any iterable of their numbers."""
        is_sampler = isinstance(new_sampler, samplers.Sampler)
        self._stage.sampler = new_sampler if is_sampler else samplers.SubsetSampler(new_sampler)

    def add_sampler(self, new_sampler: samplers.Sampler) -> None:
        """Choose again among the rows that are chosen now."""
        new_sampler.add_child(self._stage.sampler)
        self._stage.sampler = new_sampler


class GeneratorDataset(Sampled):
    """Rows from `source`: a sequence, or else an iterable or a function that gives one, whose rows come in order.

    With `num_parallel_workers` above 1, a sequence is read in that many processes.
    """

    def __init__(
        self,
        source: Any,
        column_names: str | Sequence[str] | None = None,
        column_types: Sequence[Any] | None = None,
        schema: None = None,
        num_samples: int | None = None,
        num_parallel_workers: int = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        python_multiprocessing: bool = True,
        max_rowsize: int | None = None,
    ) -> None:
        names = [column_names] if isinstance(column_names, str) else list(column_names or ())
        if not names:
            raise explained(
                ValueError("it has no `column_names`. Pass a name for each value of a row."), "GeneratorDataset"
            )
        kinds = [dtypes.to_numpy(dtypes.as_dtype(each)) for each in column_types or ()]

        def typed(value: Any) -> Row:
            row = as_row(value, names)
            return tuple(map(np.asarray, row, kinds)) if kinds else row

        if hasattr(source, "__getitem__") and hasattr(source, "__len__"):
            stage = Indexed(names, source.__len__, lambda at: typed(source[at]))
            stage.runs_users_code = True
            workers = workers_of(num_parallel_workers, python_multiprocessing)
            super().__init__(stage, num_samples, workers, shuffle, sampler, num_shards, shard_id)
            return
        with explaining("GeneratorDataset"):
            if sampler is not None or not (callable(source) or hasattr(source, "__iter__")):
                raise TypeError(f"got a {type(source).__name__}. Pass a sequence, or without a `sampler` any iterable.")
        stream: Stage = _stream(source, typed, names)
        if (num_shards, shard_id) != (None, None):
            samplers.require_shard(num_shards, shard_id)
            stream = Sliced(stream, slice(shard_id, stream.count() // num_shards * num_shards, num_shards))  # type: ignore[operator]
        Dataset.__init__(self, Sliced(stream, slice(num_samples)) if num_samples else stream)


def _stream(source: Any, typed: Callable[[Any], Row], names: Sequence[str]) -> Streamed:
    # A generator object can be read only once, so its rows are kept for the later epochs.
    replay = itertools.tee(map(typed, source), 1)[0] if isinstance(source, types.GeneratorType) else None

    def rows(epoch: Epoch) -> Iterator[Row]:
        with blaming(lambda: "the source of a GeneratorDataset failed"):
            yield from copy.copy(replay) if replay else map(typed, source if hasattr(source, "__iter__") else source())

    stage = Streamed(rows)
    stage.columns, stage.known_count = names, len(source) if hasattr(source, "__len__") else None
    return stage


class NumpySlicesDataset(Sampled):
    """The slices along the first axis of an array, or of each in a tuple or a dict, which are then the columns."""

    def __init__(
        self,
        data: Any,
        column_names: str | Sequence[str] | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
    ) -> None:
        given = data.values() if isinstance(data, Mapping) else data if isinstance(data, tuple) else [data]
        arrays = [np.asarray(each) for each in given]
        usual = list(data) if isinstance(data, Mapping) else [f"column_{at}" for at in range(len(arrays))]
        names = [column_names] if isinstance(column_names, str) else column_names or usual
        if len(names) != len(arrays) or len({each.shape[:1] for each in arrays} - {()}) != 1:
            message = (
                f"got shapes {[each.shape for each in arrays]} for {list(names)}. Pass one of one length for each."
            )
            raise explained(ValueError(message), "NumpySlicesDataset")
        super().__init__(slices_of(names, arrays), num_samples, None, shuffle, sampler, num_shards, shard_id)
