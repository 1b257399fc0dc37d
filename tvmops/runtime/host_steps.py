"""Runs NumPy between the kernels of a plan. On the CPU it reads the kernels' memory, and they read its results'."""

from __future__ import annotations

import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import SourceLine, explained
from ..ir import dtypes
from ..ir.graph import TensorType
from .device import HOST, Memory
from .storage import Storage, borrowed, leased

Array = np.ndarray[Any, Any]
# The handle of a launch with host steps. It gets the memory of their results, by the argument that each becomes.
HostResults = dict[int, Storage]


class HostStep(NamedTuple):
    compute: Callable[..., Sequence[Any]]  # of the operands' arrays, and then each option
    options: Sequence[Any]
    operands: Sequence[tuple[tuple[int, int], TensorType]]  # each with its argument of the launch and byte offset
    results: Sequence[tuple[int | None, TensorType]]  # each with the argument that it becomes, unless it is unused
    op: str
    line: SourceLine
    cure: str  # for a LinAlgError
    kernel: int  # its number among the plan's summaries


class Arguments:
    """The addresses for the launches of one run, to which host steps add those of their results."""

    def __init__(self, memory: Memory, results: HostResults, addresses: Sequence[int]) -> None:
        self._memory, self._results, self.addresses = memory, results, list(addresses)

    def run(self, step: HostStep) -> None:
        # A launch's first argument is its handle, which is not among the addresses.
        operands = [self._array(self.addresses[slot - 1] + offset, kind) for (slot, offset), kind in step.operands]
        try:
            with np.errstate(all="ignore"):  # as kernels do
                results = step.compute(operands, *step.options)
        except np.linalg.LinAlgError as error:
            raise explained(np.linalg.LinAlgError(f"{error}. {step.cure}"), step.op, step.line) from None
        except ValueError as error:
            raise explained(error, step.op, step.line) from None
        for result, (slot, kind) in zip(results, step.results, strict=True):
            if slot is not None:
                self._keep(slot, _laid_out(result, kind))

    def is_set(self, flag: tuple[int, int]) -> bool:
        slot, offset = flag
        return bool(self._array(self.addresses[slot - 1] + offset, TensorType((), dtypes.bool_)))

    def _array(self, address: int, kind: TensorType) -> Array:
        dtype = dtypes.to_numpy(kind.dtype)
        if self._memory is HOST and 0 not in kind.shape:
            interface = {"data": (address, True), "shape": kind.shape, "typestr": dtype.str, "version": 3}
            return np.asarray(types.SimpleNamespace(__array_interface__=interface))
        array = np.empty(kind.shape, dtype)
        self._memory.download(borrowed(address, self), borrowed(array.ctypes.data, array), array.nbytes)
        return array

    def _keep(self, slot: int, array: Array) -> None:
        storage = leased((array.ctypes.data, array), id)
        if self._memory is not HOST:
            on_host, storage = storage, self._memory.allocator(array.nbytes)()
            self._memory.upload(on_host, storage, array.nbytes)
        self.addresses += [0] * (slot - len(self.addresses))
        self.addresses[slot - 1], self._results[slot] = storage.address, storage


def _laid_out(result: Any, kind: TensorType) -> Array:
    """`result` itself, if kernels can use it as it is. A view of an operand is read-only, and so is copied."""
    array = np.asarray(result, dtypes.to_numpy(kind.dtype))
    assert array.shape == kind.shape
    return array if array.flags.carray else array.copy()
