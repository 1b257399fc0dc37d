"""The CPU back end."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..ir.kernel import Kernel
from ..runtime.cpu import CpuDevice
from ..schedules import cpu
from ..schedules.cpu.nest_form import NestForm
from ..schedules.cpu.plain_loops import in_plain_order
from ..schedules.limits import limits_of
from .backend import Backend, Scheduled
from .route import current_route

if TYPE_CHECKING:
    from ..codegen.llvm import LlvmBuilder


class CpuBackend(Backend):
    device: CpuDevice
    schedules = cpu.SCHEDULES
    te_schedule = cpu.TeVectors()

    @property
    def identity(self) -> str:
        return self.device.identity

    @property
    def machine_name(self) -> str:
        machine = self.device.machine
        return f"{machine.model}, {machine.isa.name}, {machine.threads} threads"

    @property
    def nests(self) -> bool:
        return current_route() == "tuned"

    @property
    def places_pieces(self) -> bool:
        return current_route() == "tuned"

    @property
    def fuses_loops(self) -> bool:
        return current_route() == "tuned"

    def arranged(self, kernel: Kernel) -> Kernel:
        return in_plain_order(kernel) if limits_of(kernel) else cpu.arranged(kernel, self.device.machine)

    def build_nest(self, form: NestForm) -> bytes:
        from ..codegen.llvm import LlvmBuilder
        from ..schedules.cpu.loop_nest import write_nest

        write_nest(b := LlvmBuilder(self.device.machine.isa), form)
        return b.object_code()

    def build(self, scheduled: Scheduled) -> bytes:
        return self.emitted(scheduled).object_code()

    def source(self, scheduled: Scheduled) -> str:
        return self.emitted(scheduled).script("kernel")

    tir = source

    def assembly(self, scheduled: Scheduled) -> str:
        return str(self.emitted(scheduled).build().inspect_source("asm"))

    def emitted(self, scheduled: Scheduled) -> LlvmBuilder:
        from ..codegen.llvm import LlvmBuilder
        from ..codegen.simd import cpu_kernel

        b = LlvmBuilder(self.device.machine.isa)
        with cpu_kernel(b, scheduled.generic, len(scheduled.words), scheduled.setting_names) as code:
            scheduled.schedule.emit(code, scheduled.launch.variant)
        return b
