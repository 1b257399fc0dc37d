"""What the compiler needs from a target: its schedules, and a way to turn a scheduled kernel into a binary."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..ir.kernel import Kernel
from ..ir.machine import Cpu
from ..ir.sizes import fixed, steering
from ..runtime import cache
from ..runtime.device import Device, Step
from ..schedules import te_stages
from ..schedules.base import Launch, Params, Schedule
from ..schedules.cpu.nest_form import NestForm
from . import records
from .passes.rewriting import Options
from .route import current_route


@dataclass(frozen=True)
class Scheduled:
    """A kernel with every choice made."""

    backend: Backend
    kernel: Kernel
    schedule: Schedule
    params: Params
    launch: Launch
    generic: Kernel
    words: list[int]  # the values of the generic kernel's arguments
    record: records.Record | None = None  # the tuning record that chose `params`

    @property
    def setting_names(self) -> tuple[str, ...]:
        return tuple(sorted(self.launch.phases[0].settings))

    @cached_property
    def key(self) -> str:
        """Names the binary: equal keys mean equal code."""
        variant = sorted(self.launch.variant.items())
        return cache.key_of(self.backend.identity, self.schedule.name, variant, self.setting_names, self.generic)

    @cached_property
    def record_key(self) -> str:
        return records.key_for(self.kernel, self.schedule.name, self.backend.machine_name)

    def steps(
        self,
        function: Any,
        pointers: Sequence[tuple[int, int]],
        buffer_bytes: Sequence[int],
        checks: Sequence[tuple[str, int]],
        number: int,
    ) -> list[Step]:
        """The launches of the loaded binary, as the program's kernel `number`."""
        steps, sizes = [], [*buffer_bytes, self.launch.scratch_bytes]
        for phase in self.launch.phases:
            words = self.words + [phase.settings[name] for name in self.setting_names]
            steps.append(Step(function, phase.tasks, phase.threads, pointers, sizes, words, checks, number))
        return steps


class Backend(ABC):
    schedules: Sequence[Schedule]
    te_schedule: Schedule
    is_simulated = False  # if so, timing it says nothing

    def __init__(self, device: Device) -> None:
        self.device = device

    @property
    @abstractmethod
    def identity(self) -> str:
        """All that a binary depends on besides its kernel: the processor, the tools and the code generator."""

    def options(self, fuse: bool) -> Options:
        """For the passes."""
        machine = self.device.machine
        return Options(fuse, nests=self.nests, cpu=machine if isinstance(machine, Cpu) else None)

    @property
    def machine_name(self) -> str:
        """All that the best parameters depend on besides the kernel."""
        return repr(self.device.machine)

    @property
    def nests(self) -> bool:
        """Whether it has a schedule for nested contractions."""
        return False

    @property
    def places_pieces(self) -> bool:
        """Whether its contractions can store into part of a buffer."""
        return False

    @property
    def fuses_loops(self) -> bool:
        """Whether it has `build_nest`."""
        return False

    def build_nest(self, form: NestForm) -> bytes:
        raise NotImplementedError

    @abstractmethod
    def build(self, scheduled: Scheduled) -> bytes:
        """Compile. It may run on any thread."""

    @abstractmethod
    def source(self, scheduled: Scheduled) -> str:
        """The code, for people to read."""

    @abstractmethod
    def tir(self, scheduled: Scheduled) -> str:
        """What TVM is given."""

    @abstractmethod
    def assembly(self, scheduled: Scheduled) -> str:
        """The instructions that it compiles to."""

    def arranged(self, kernel: Kernel) -> Kernel:
        """A chance to reorder or unroll axes before a schedule is chosen."""
        return kernel

    def schedule(self, kernel: Kernel, overrides: Params | None = None, earlier: Sequence[Scheduled] = ()) -> Scheduled:
        """Without `overrides`, a tuning record may change the defaults. Other sizes of the kernel got the `earlier`."""
        machine: Any = self.device.machine
        if current_route() == "te" and self.te_schedule.accepts(kernel, machine):
            kernel, schedule = te_stages.arranged(kernel), self.te_schedule
        else:
            kernel = self.arranged(kernel)
            schedule = next(schedule for schedule in self.schedules if schedule.accepts(kernel, machine))
        record, store = None, records.current()
        if overrides is None and store.keys:
            key = records.key_for(kernel.with_fixed_sizes(), schedule.name, self.machine_name)
            record = store.read(key, schedule.space(kernel, machine)) if key in store.keys else None
        params = {**_defaults(schedule, kernel, machine, earlier), **(record.changes if record else overrides or {})}
        generic, words = schedule.generic(kernel)
        launch = schedule.launch(kernel, machine, params)
        launch = launch._replace(variant={name: fixed(value) for name, value in launch.variant.items()})
        return Scheduled(self, kernel, schedule, params, launch, generic.with_fixed_sizes(), words, record)


def _defaults(schedule: Schedule, kernel: Kernel, machine: Any, earlier: Sequence[Scheduled]) -> Params:
    """What came earlier may decide the speed, but never the bits of a result."""
    if not kernel.reduced:
        with steering():
            return schedule.defaults(kernel, machine)
    compiled = [each.params for each in earlier if each.schedule is schedule and each.record is None]
    return schedule.defaults_near(kernel, machine, compiled)
