"""A session's constants on its device."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..compiler.backend import Backend
from ..compiler.constants import ConstantPool
from ..frontend.tensors import arrays
from ..frontend.tensors.arrays import Array
from ..runtime.device import HOST, Memory
from ..runtime.storage import Storage
from .model import Subgraph


def placed(array: Array, memory: Memory) -> Storage:
    """For kernels to read. On the host, a contiguous array is not copied."""
    spec, storage = arrays.shared_in(array, writable=False)
    return storage if memory is HOST else arrays.moved(spec, storage, memory)


class Weights:
    """Each of the model's arrays has one storage, by which the `pool` knows it in every signature."""

    def __init__(self, graph: Subgraph, backend: Backend) -> None:
        self.pool, self.memory, self._graph = ConstantPool(backend), backend.device.memory, graph
        self._storages = {id(array): placed(array, self.memory) for array in _arrays_in(graph) if array.size > 1}

    def storage_of(self, array: Array) -> Storage:
        """Also for an array that was computed for one signature."""
        return self._storages.get(id(array)) or placed(array, self.memory)


def _arrays_in(graph: Subgraph) -> Iterator[Array]:
    yield from graph.initializers.values()
    for value in (value for operation in graph.operations for value in operation.attributes.values()):
        if isinstance(value, Subgraph):
            yield from _arrays_in(value)
        elif isinstance(value, np.ndarray):
            yield value
