"""Passes a call's arrays to a plan: as they are if that can be, and otherwise as copies that are written back."""

from __future__ import annotations

from ..tensors import arrays
from ..tensors.tensor import Tensor, tensor_on


def _version(tensor: Tensor) -> int:
    return getattr(tensor._storage, "version", 0)


class ArrayArguments:
    def __init__(self) -> None:
        self._copies: list[tuple[arrays.Array, Tensor, int]] = []  # with the copy's version before the call

    def tensor_on(self, array: arrays.Array, may_be_written: bool) -> Tensor:
        """Memory that is read-only is shared only if it is certain not to be written."""
        tensor = tensor_on(*arrays.shared_in(array, writable=may_be_written))
        if not tensor._storage.is_shared:
            self._copies.append((array.view(), tensor, _version(tensor)))
            tensor._storage.lender = lambda: array  # which keeps it on the host
        return tensor

    def discard_copies(self) -> None:
        self._copies.clear()

    def write_back(self) -> None:
        for array, tensor, version in self._copies:
            if _version(tensor) != version:
                array[...] = tensor.asnumpy()
