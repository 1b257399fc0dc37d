"""The CUDA back end."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from .. import _settings
from .._host import toolchain_lock
from ..ir.kernel import Kernel
from ..runtime import cache
from ..runtime.cuda import simulator
from ..runtime.cuda.compilers import compile_cuda, find_compiler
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

    _takes_cubins: bool | None = None

    @functools.cached_property
    def _compiler(self) -> bytes:
        """Its name, if one is installed."""
        try:
            found = find_compiler(self.device.machine.sm, self.device.context.driver.version)
        except RuntimeError:
            return b""
        return str(found).encode()

    @functools.cached_property
    def _card_and_driver(self) -> str:
        return f"sm_{self.device.machine.sm} {self.device.context.driver.version // 1000} {cache.generator_identity()}"

    @property
    def identity(self) -> str:
        """A process that cannot compile goes by the compiler that filled the cache, or the exported model."""
        own = b"" if _settings.flag("TVMOPS_CACHE_ONLY") else self._compiler
        with toolchain_lock:
            compiler = cache.current().remembered(cache.key_of("cuda compiler", self._card_and_driver), own)
        return f"{self._card_and_driver} {compiler.decode()}"

    def arranged(self, kernel: Kernel) -> Kernel:
        return cuda.arranged(kernel)

    def _compiled(self, scheduled: Scheduled, form: str) -> bytes:
        version = self.device.context.driver.version
        return compile_cuda(self.source(scheduled), self.device.machine.sm, form, driver_version=version).code

    def build(self, scheduled: Scheduled) -> bytes:
        """A cubin, unless the driver has refused this compiler's first."""
        binary = self._compiled(scheduled, "ptx" if self._takes_cubins is False else "cubin")
        if self._takes_cubins is None:
            try:
                self.device.load(binary)
            except cache.Refused:
                self._takes_cubins = False
                return self.build(scheduled)
            self._takes_cubins = True
        return binary

    def source(self, scheduled: Scheduled) -> str:
        return self._emitted(scheduled).source(self.device.machine.sm)

    def tir(self, scheduled: Scheduled) -> str:
        return self._emitted(scheduled).script()

    def assembly(self, scheduled: Scheduled) -> str:
        return self._compiled(scheduled, "ptx").decode()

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
        return f"simulated {simulator.identity()} {self._card_and_driver}"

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
