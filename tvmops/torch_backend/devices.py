"""torch's devices as ours: the CPU with torch's own threads, and a card with torch's current stream."""

from __future__ import annotations

import functools
from contextlib import AbstractContextManager
from typing import Any

import torch

from .._host import import_quietly
from ..compiler.backend import Backend
from ..compiler.cpu import CpuBackend
from ..compiler.targets import backend_for
from ..runtime.cpu import CpuDevice, host_cpu

GPU_ALIGNMENT = 256  # which the schedules' vector loads rely on


def is_host(device: torch.device) -> bool:
    return device.type == "cpu"


def backend_of(device: torch.device) -> Backend:
    return _cpu_backend(torch.get_num_threads()) if device.type == "cpu" else backend_for("GPU", device.index or 0, 0)


@functools.cache
def _cpu_backend(threads: int) -> Backend:
    return CpuBackend(CpuDevice(host_cpu(threads), on_openmp=True))


def on_current_stream(device: torch.device) -> AbstractContextManager[Any]:
    """Within it, this thread's kernels queue behind torch's."""
    ffi = import_quietly("tvm_ffi")
    return ffi.use_raw_stream(ffi.device("cuda", device.index or 0), torch.cuda.current_stream(device).cuda_stream)


def placed(tensor: torch.Tensor, device: torch.device, span: int) -> torch.Tensor:
    """The `span` elements from the first of `tensor`, where a card's kernels can use them. It copies if it must."""
    if tensor.device == device and not tensor.data_ptr() % GPU_ALIGNMENT:
        return tensor
    return memory_of(tensor, span).to(device, copy=True)


def memory_of(tensor: torch.Tensor, span: int) -> torch.Tensor:
    """The elements as they lie, without the signs that torch may have noted beside them."""
    memory = torch.empty(0, dtype=tensor.dtype, device=tensor.device)
    return memory.set_(tensor.untyped_storage(), tensor.storage_offset(), (span,))


def put_back(copy: torch.Tensor, tensor: torch.Tensor) -> None:
    """After kernels have written what `placed` gave for `tensor`."""
    if copy is not tensor:
        memory_of(tensor, len(copy)).copy_(copy)
