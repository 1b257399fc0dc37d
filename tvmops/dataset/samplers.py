"""Samplers choose which rows of a source come in an epoch, and in which order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._errors import explained
from ..nn._hyperparameters import counts

__all__ = [
    "DistributedSampler",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "SubsetRandomSampler",
    "SubsetSampler",
    "WeightedRandomSampler",
]

Array = np.ndarray[Any, Any]


class Sampler:
    """A subclass defines `__iter__`, which gives row numbers and may read `dataset_size`."""

    num_samples: int | None = None
    child_sampler: Sampler | None = None
    dataset_size = 0

    def __init__(self, num_samples: int | None = None) -> None:
        if num_samples:
            counts(type(self).__name__, num_samples=num_samples)
        self.num_samples = num_samples or None

    def __iter__(self) -> Iterator[int]:
        raise explained(NotImplementedError("define `__iter__`, which gives row numbers."), type(self).__name__)

    def add_child(self, sampler: Sampler) -> None:
        """From now on it chooses among the rows that `sampler` has chosen."""
        self.child_sampler = sampler

    def _is_shared(self) -> bool:
        """Whether all ranks have to draw the same numbers for it."""
        return self.child_sampler is not None and self.child_sampler._is_shared()

    def _among(self, count: int, generator: np.random.Generator) -> Array:
        self.dataset_size = count
        return np.fromiter(self, np.int64)

    def _chosen(self, count: int, generator: np.random.Generator) -> Array:
        pool = np.arange(count) if self.child_sampler is None else self.child_sampler._chosen(count, generator)
        places = np.asarray(self._among(len(pool), generator), np.int64)[: self.num_samples]
        if len(strays := places[(places < 0) | (places >= len(pool))]):
            message = f"it chose row {strays[0]} of {len(pool)}. Keep row numbers from 0 to {len(pool) - 1}."
            raise explained(IndexError(message), type(self).__name__)
        return pool[places]


class SequentialSampler(Sampler):
    """The rows from `start_index` on, in order."""

    def __init__(self, start_index: int | None = None, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self.start_index = start_index or 0

    def _among(self, count: int, generator: np.random.Generator) -> Array:
        return np.arange(self.start_index, count)


class RandomSampler(Sampler):
    """The rows in a random order, or with `replacement`, as many random draws."""

    def __init__(self, replacement: bool = False, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self.replacement = replacement

    def _among(self, count: int, generator: np.random.Generator) -> Array:
        return (
            generator.integers(count, size=self.num_samples or count)
            if self.replacement
            else generator.permutation(count)
        )


class SubsetSampler(Sampler):
    """The rows at `indices`. That may be any iterable, which is read again in each epoch."""

    def __init__(self, indices: Any, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self.indices = list(indices) if iter(indices) is indices else indices

    def __iter__(self) -> Iterator[int]:
        return iter(self.indices)


class SubsetRandomSampler(SubsetSampler):
    """The rows at `indices`, in a random order."""

    def _among(self, count: int, generator: np.random.Generator) -> Array:
        return generator.permutation(super()._among(count, generator))


class WeightedRandomSampler(Sampler):
    """Draws each row as often as its weight says."""

    def __init__(self, weights: Sequence[float], num_samples: int | None = None, replacement: bool = True) -> None:
        super().__init__(num_samples)
        self.weights, self.replacement = np.asarray(weights, np.float64), replacement
        if not (self.weights.ndim == 1 and self.weights.any() and (self.weights >= 0).all()):
            raise explained(
                ValueError("pass a list of weights from 0, of which some are above."), "WeightedRandomSampler"
            )

    def _among(self, count: int, generator: np.random.Generator) -> Array:
        wanted = self.num_samples or count
        wanted = wanted if self.replacement else min(wanted, int(np.count_nonzero(self.weights)))
        return generator.choice(len(self.weights), wanted, self.replacement, self.weights / self.weights.sum())


class DistributedSampler(Sampler):
    """Every `num_shards`-th row of an order that all ranks share. The first rows come again to make shards equal."""

    def __init__(self, num_shards: int, shard_id: int, shuffle: bool = True, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        require_shard(num_shards, shard_id)
        self.num_shards, self.shard_id, self.shuffle = num_shards, shard_id, shuffle

    def _is_shared(self) -> bool:
        return True

    def _among(self, count: int, generator: np.random.Generator) -> Array:
        order = generator.permutation(count) if self.shuffle else np.arange(count)
        return np.resize(order, count + -count % self.num_shards)[self.shard_id :: self.num_shards]


def require_shard(num_shards: int | None, shard_id: int | None) -> None:
    if num_shards is None or shard_id not in range(num_shards):
        message = f"got num_shards={num_shards} and shard_id={shard_id}. Pass both, with an id from 0 below the count."
        raise explained(ValueError(message), "Dataset")
