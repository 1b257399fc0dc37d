"""A session's constants on its device."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ..compiler.backend import Backend
from ..compiler.constants import ConstantPool
from ..frontend.tensors import arrays
from ..frontend.tensors.arrays import Array
from ..runtime.device import HOST, Memory
from ..runtime.storage import Storage
from .model import LargeWeight, Subgraph, as_array


def placed(array: Array, memory: Memory) -> Storage:
    """For kernels to read. On the host, a contiguous array is not copied."""
    spec, storage = arrays.shared_in(array, writable=False)
    return storage if memory is HOST else arrays.moved(spec, storage, memory)


class Weights:
    """Each of the model's arrays has one storage, by which the `pool` knows it in every signature."""

    def __init__(self, graph: Subgraph, backend: Backend, precision: str) -> None:
        self.pool, self.memory, self._graph = ConstantPool(backend, precision), backend.device.memory, graph
        self._storages = {id(value): self._placed(value) for value in _values_in(graph) if math.prod(value.shape) > 1}

    def storage_of(self, value: Array | LargeWeight) -> Storage:
        """Also for an array that was computed for one signature."""
        return self._storages.get(id(value)) or self._placed(value)

    def _placed(self, value: Array | LargeWeight) -> Storage:
        return (
            value.storage
            if isinstance(value, LargeWeight) and self.memory is HOST
            else placed(as_array(value), self.memory)
        )


def _values_in(graph: Subgraph) -> Iterator[Array | LargeWeight]:
    yield from graph.initializers.values()
    for value in (value for operation in graph.operations for value in operation.attributes.values()):
        if isinstance(value, Subgraph):
            yield from _values_in(value)
        elif isinstance(value, np.ndarray):
            yield value
