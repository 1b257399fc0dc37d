"""The CUDA back end."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from .. import _settings
from ..ir.kernel import Kernel
from ..runtime import cache
from ..runtime.cuda import simulator
from ..runtime.cuda.compilers import compile_cuda
from ..runtime.cuda.device import CudaDevice
from ..runtime.cuda.driver import installed_driver
from ..schedules import cuda
from .backend import Backend, Scheduled

if TYPE_CHECKING:
    from ..codegen.cuda.builder import CudaBuilder


class CudaBackend(Backend):
    device: CudaDevice
    schedules = cuda.SCHEDULES
    te_schedule = cuda.TeThreads()

    @property
    def identity(self) -> str:
        driver_major = self.device.context.driver.version // 1000  # it decides which compiler is used
        return f"sm_{self.device.machine.sm} {driver_major} {cache.generator_identity()}"

    def arranged(self, kernel: Kernel) -> Kernel:
        return cuda.arranged(kernel)

    def build(self, scheduled: Scheduled) -> bytes:
        version = self.device.context.driver.version
        return compile_cuda(self.source(scheduled), self.device.machine.sm, driver_version=version).code

    def source(self, scheduled: Scheduled) -> str:
        return self._emitted(scheduled).source(self.device.machine.sm)

    def tir(self, scheduled: Scheduled) -> str:
        return self._emitted(scheduled).script()

    def assembly(self, scheduled: Scheduled) -> str:
        version = self.device.context.driver.version
        ptx = compile_cuda(self.source(scheduled), self.device.machine.sm, "ptx", driver_version=version).code
        return ptx.rstrip(b"\0").decode()

    def _emitted(self, scheduled: Scheduled) -> CudaBuilder:
        from ..codegen.cuda.builder import CudaBuilder
        from ..codegen.cuda.frame import gpu_kernel

        b, variant = CudaBuilder(), scheduled.launch.variant
        arguments = len(scheduled.words), scheduled.setting_names
        with gpu_kernel(b, scheduled.generic, *arguments, variant["threads"], variant["index_bits"]) as code:
            scheduled.schedule.emit(code, variant)
        return b


class SimulatedCudaBackend(CudaBackend):
    """The same source and the same runtime, on a simulated card."""

    is_simulated = True

    @property
    def identity(self) -> str:
        return f"simulated {simulator.identity()} {super().identity}"

    def build(self, scheduled: Scheduled) -> bytes:
        return simulator.compile_for_host(self.source(scheduled))


def cuda_backend(device_id: int) -> CudaBackend:
    return _backend(device_id, _settings.flag("TVMOPS_CUDASIM"))


@functools.cache
def _backend(device_id: int, simulated: bool) -> CudaBackend:
    """One for each card, so that tensors stay where they are when the number of CPU threads changes."""
    if simulated:
        return SimulatedCudaBackend(CudaDevice(simulator.simulated_driver(), device_id))
    return CudaBackend(CudaDevice(installed_driver(), device_id))
