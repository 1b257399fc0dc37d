"""The Dataset and its iterators."""

from __future__ import annotations

import bisect
import contextlib
import functools
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import explained, explaining
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing import seeds
from ..nn._hyperparameters import counts, non_negative
from . import _loading, _stages, config
from ._stages import Epoch, Row, Stage
from .transforms import Compose

Names = str | Sequence[str] | None


def workers_of(num_parallel_workers: int | None, python_multiprocessing: bool | None = None) -> int | None:
    """For a stage. 0 keeps the whole pipeline in this process."""
    if num_parallel_workers is not None:
        counts("Dataset", num_parallel_workers=num_parallel_workers)
    return 0 if python_multiprocessing is False else num_parallel_workers


def _as_tensor(value: Any) -> Any:
    return Tensor.from_numpy(value) if value.dtype.kind in "biufc" else value


class Dataset:
    """Rows with named columns. Each method gives a new Dataset, and nothing is loaded before it is iterated."""

    _init_step = 0

    def __init__(self, stage: Stage) -> None:
        if len(set(stage.columns)) < len(stage.columns):
            raise explained(ValueError(f"the columns would be {list(stage.columns)}. Name each once."), "Dataset")
        self._stage = stage

    def map(
        self,
        operations: Any,
        input_columns: Names = None,
        output_columns: Names = None,
        num_parallel_workers: int | None = None,
        *,
        python_multiprocessing: bool | None = None,
        **hints: Any,
    ) -> Dataset:
        """Passes some columns, by default the first, through a function of arrays or through a list of them."""
        with explaining("map"):
            function = Compose(operations if isinstance(operations, tuple | list) else [operations])
            stage = _stages.Mapped(self._stage, function, input_columns, output_columns)
        stage.runs_users_code, stage.decodes = function._runs_users_code, function._decodes
        stage.workers = workers_of(num_parallel_workers, python_multiprocessing if stage.runs_users_code else None)
        return Dataset(stage)

    def batch(
        self,
        batch_size: int,
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        *,
        per_batch_map: Callable[..., Any] | None = None,
        input_columns: Names = None,
        output_columns: Names = None,
        **hints: Any,
    ) -> Dataset:
        """Stacks rows. `per_batch_map` first gets a list for each of `input_columns`, then None, and returns lists."""
        counts("batch", batch_size=batch_size)
        if per_batch_map is None:
            return Dataset(_stages.Batched(self._stage, batch_size, drop_remainder))
        names = [self._stage.columns[at] for at in self._stage.places(input_columns or self._stage.columns)]
        lists = Dataset(_stages.Batched(self._stage, batch_size, drop_remainder, as_lists=names))
        return lists.map(lambda *columns: per_batch_map(*columns, None), names, output_columns, num_parallel_workers)

    def padded_batch(
        self,
        batch_size: int,
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        pad_info: Mapping[str, tuple[Any, Any]] | None = None,
    ) -> Dataset:
        """`batch`, after filling columns up. `pad_info` has a shape and a value for each; if empty, all get zeros."""
        counts("padded_batch", batch_size=batch_size)
        paddings = dict.fromkeys(self._stage.columns, (None, 0)) if pad_info == {} else pad_info
        return Dataset(_stages.Batched(self._stage, batch_size, drop_remainder, paddings))

    def bucket_batch_by_length(
        self,
        column_names: Sequence[str],
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        element_length_function: Callable[..., int] | None = None,
        pad_info: Mapping[str, tuple[Any, Any]] | None = None,
        *,
        drop_remainder: bool = False,
    ) -> Dataset:
        """Padded batches of rows whose lengths lie between the same boundaries."""
        source, places = self._stage, self._stage.places(column_names)

        def batch(rows: Sequence[Row]) -> Row:
            paddings = [(pad_info or {}).get(name, (None, 0)) for name in source.columns]
            return tuple(map(_stages.stacked, source.columns, zip(*rows), paddings))

        def batches(epoch: Epoch) -> Iterator[Row]:
            buckets: list[list[Row]] = [[] for _ in bucket_batch_sizes]
            for row in _stages.rows_of(source, epoch):
                at = bisect.bisect(bucket_boundaries, (element_length_function or len)(*(row[x] for x in places)))
                buckets[at].append(row)
                if len(buckets[at]) == bucket_batch_sizes[at]:
                    yield batch(buckets[at])
                    buckets[at] = []
            yield from (batch(rest) for rest in buckets if rest and not drop_remainder)

        return Dataset(_stages.Streamed(batches, source))

    def shuffle(self, buffer_size: int) -> Dataset:
        """Draws each row from the next `buffer_size`, anew in each epoch."""
        counts("shuffle", buffer_size=buffer_size)
        return Dataset(_stages.Shuffled(self._stage, buffer_size))

    def repeat(self, count: int | None = None) -> Dataset:
        """`count` epochs as one, or for None or -1 without end."""
        if count not in (None, -1):
            counts("repeat", count=count)
        return Dataset(_stages.Repeated(self._stage, None if count == -1 else count))

    def take(self, count: int = -1) -> Dataset:
        """The first `count` rows, or for -1 all."""
        if count == -1:
            return self
        counts("take", count=count)
        return Dataset(_stages.Sliced(self._stage, slice(count)))

    def skip(self, count: int) -> Dataset:
        non_negative("skip", count=count)
        return Dataset(_stages.Sliced(self._stage, slice(count, None)))

    def split(self, sizes: Sequence[float], randomize: bool = True) -> tuple[Dataset, ...]:
        """Parts of these counts or shares, which never overlap. Without a seed they are those of seed 0."""
        total, seed = len(self), config.get_seed() or 0
        if is_shares := any(isinstance(size, float) for size in sizes):
            lengths = [int(size * total + 0.5) for size in sizes]
            lengths[0] += total - sum(lengths)
        else:
            lengths = list(map(int, sizes))
        if min(lengths) < 1 or sum(lengths) != total or (is_shares and abs(sum(sizes) - 1) > 1e-5):
            message = f"{list(sizes)} do not divide {total} rows. Pass counts that add up to that, or shares to 1."
            raise explained(ValueError(message), "split")
        order = np.random.default_rng(seed).permutation(total) if randomize else np.arange(total)
        return tuple(
            Dataset(_stages.Part(self._stage, x.tolist(), seed))
            for x in np.split(order, np.cumsum(lengths[:-1], dtype=int))
        )

    def filter(self, predicate: Callable[..., bool], input_columns: Names = None, **hints: Any) -> Dataset:
        """The rows for whose `input_columns`, by default all, `predicate` holds."""
        source, places = self._stage, self._stage.places(input_columns or self._stage.columns)

        def kept(epoch: Epoch) -> Iterable[Row]:
            return (row for row in _stages.rows_of(source, epoch) if predicate(*(row[at] for at in places)))

        return Dataset(_stages.Streamed(kept, source))

    def concat(self, datasets: Dataset | Sequence[Dataset]) -> Dataset:
        """Its rows, and then theirs."""
        stages = [self._stage, *(each._stage for each in ([datasets] if isinstance(datasets, Dataset) else datasets))]
        if len(names := {tuple(each.columns) for each in stages}) > 1:
            raise explained(ValueError(f"got the columns {sorted(names)}. Give all the same ones."), "concat")
        return Dataset(_stages.Joined(*stages))

    __add__ = concat

    def zip(self, datasets: Dataset | Sequence[Dataset]) -> Dataset:
        """Its columns and theirs side by side, for as many rows as the shortest has."""
        others = [datasets] if isinstance(datasets, Dataset) else datasets
        return Dataset(_stages.Zipped(self._stage, *(each._stage for each in others)))

    def project(self, columns: str | Sequence[str]) -> Dataset:
        """Only these columns, in this order."""
        with explaining("project"):
            places = self._stage.places(columns)
        return Dataset(_stages.Projected(self._stage, places, [self._stage.columns[at] for at in places]))

    def rename(self, input_columns: str | Sequence[str], output_columns: str | Sequence[str]) -> Dataset:
        with explaining("rename"):
            new = [output_columns] if isinstance(output_columns, str) else output_columns
            names = dict(enumerate(self._stage.columns)) | dict(
                zip(self._stage.places(input_columns), new, strict=True)
            )
        return Dataset(_stages.Projected(self._stage, list(names), list(names.values())))

    def apply(self, apply_func: Callable[[Dataset], Dataset]) -> Dataset:
        return apply_func(self)

    def __len__(self) -> int:
        return self._stage.count()

    get_dataset_size = __len__

    def get_col_names(self) -> list[str]:
        return list(self._stage.columns)

    def _nearest(self, attribute: str, otherwise: Any) -> Any:
        return next(
            (getattr(each, attribute) for each in self._stage.upstream() if hasattr(each, attribute)), otherwise
        )

    def get_batch_size(self) -> int:
        return self._nearest("size", 1)

    def get_repeat_count(self) -> int:
        return self._nearest("times", 1) or -1

    def get_class_indexing(self) -> dict[str, int]:
        """The label of each folder of an ImageFolderDataset."""
        return dict(self._nearest("classes", {}))

    def num_classes(self) -> int | None:
        return len(self.get_class_indexing()) or None

    def _first_row(self) -> Row:
        return next(_stages.rows_of(self._stage, Epoch(0, 0, (0,))), ())

    def output_shapes(self) -> list[list[int]]:
        """Those of the first row."""
        return [list(value.shape) for value in self._first_row()]

    def output_types(self) -> list[np.dtype[Any]]:
        return [value.dtype for value in self._first_row()]

    def set_init_step(self, init_step: int) -> None:
        """Lets `Model.train` start after that many steps, counted over all epochs."""
        non_negative("set_init_step", init_step=init_step)
        self._init_step = int(init_step)

    def get_init_step(self) -> int:
        return self._init_step

    def _epoch(
        self, spare_seed: int | None, number: int, skipped: int = 0, convert: Callable[[Any], Any] = _as_tensor
    ) -> Generator[list[Any], None, None]:
        """`spare_seed` counts if none has been set."""
        if (seed := config.get_seed()) is None:
            own = int(seeds.host_generator().integers(1 << 62)) if spare_seed is None else spare_seed
        epoch = Epoch(own if seed is None else seed, seed or 0, (number,))
        with contextlib.closing(
            _loading.rows(self._stage, itertools.islice(self._stage.jobs(epoch), skipped, None))
        ) as rows:
            for row in rows:
                yield [*map(convert, row)]

    def create_tuple_iterator(
        self, columns: Names = None, num_epochs: int = -1, output_numpy: bool = False, do_copy: bool = False
    ) -> Epochs:
        """Gives each row as a list of Tensors, or of arrays. Each loop over it is the next epoch."""
        return Epochs(self.project(columns) if columns else self, num_epochs, output_numpy, list)

    def create_dict_iterator(self, num_epochs: int = -1, output_numpy: bool = False, do_copy: bool = False) -> Epochs:
        """Gives each row as a dict by column."""
        return Epochs(self, num_epochs, output_numpy, lambda row: dict(zip(self._stage.columns, row)))

    def __iter__(self) -> Epochs:
        return self.create_tuple_iterator(num_epochs=1)


class Epochs:
    """An iterator that, once it has ended, starts on the next epoch."""

    def __init__(self, dataset: Dataset, count: int, as_arrays: bool, form: Callable[[list[Any]], Any]) -> None:
        self._start = functools.partial(dataset._epoch, None, convert=np.asarray if as_arrays else _as_tensor)
        self._dataset, self._count, self._form, self._begun = dataset, count, form, 0
        self._rows: Iterator[list[Any]] | None = None

    def __iter__(self) -> Epochs:
        return self

    def __next__(self) -> Any:
        if self._rows is None:
            if self._begun == self._count:
                raise StopIteration if self._count == 1 else self._spent()
            self._rows, self._begun = self._start(self._begun), self._begun + 1
        if (row := next(self._rows, None)) is None:
            self._rows = None
            raise StopIteration
        return self._form(row)

    def _spent(self) -> Exception:
        message = f"its {self._count} epochs are over. Pass a larger `num_epochs`, or -1 for any number."
        return explained(RuntimeError(message), "the data set's iterator")
