"""The frozen weights of one model, as the compiler's constants."""

from __future__ import annotations

import functools
from collections.abc import Container, Iterable

import torch

from ..compiler.constants import ConstantPool
from ..ir.graph import Node
from ..runtime.storage import Storage, borrowed
from . import devices
from .lowering import Lowering


class Weights:
    """All pieces and signatures of a graph share what is computed from them. It holds their memory, but not them."""

    def __init__(self, tensors: Iterable[torch.Tensor], precision: str) -> None:
        self._storages: dict[int, Storage | None] = dict.fromkeys(map(id, tensors))
        self.pool = functools.cache(functools.partial(ConstantPool, precision=precision))

    def among(self, lowering: Lowering, used: Container[Node], device: torch.device) -> dict[Node, Storage]:
        """The value of each input that is one of the weights."""
        given = {}
        for node, buffer in lowering.buffers.items():
            tensor = lowering.arguments[node]
            if buffer in used and id(tensor) in self._storages and tensor.device == device:
                memory = tensor if devices.is_host(device) else devices.placed(tensor, device, buffer.size)
                storage = self._storages[id(tensor)] or borrowed(memory.data_ptr(), memory.untyped_storage())
                given[buffer] = self._storages[id(tensor)] = storage
        return given
