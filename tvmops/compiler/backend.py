"""What the compiler needs from a target: its schedules, and a way to turn a scheduled kernel into a binary."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..ir.kernel import Kernel
from ..runtime import cache
from ..runtime.device import Device
from ..schedules.base import Launch, Params, Schedule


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

    @property
    def setting_names(self) -> tuple[str, ...]:
        return tuple(sorted(self.launch.phases[0].settings))

    @cached_property
    def key(self) -> str:
        """Names the binary: equal keys mean equal code."""
        variant = sorted(self.launch.variant.items())
        return cache.key_of(self.backend.identity, self.schedule.name, variant, self.setting_names, self.generic)


class Backend(ABC):
    schedules: Sequence[Schedule]

    def __init__(self, device: Device) -> None:
        self.device = device

    @property
    @abstractmethod
    def identity(self) -> str:
        """All that a binary depends on besides its kernel: the processor, the tools and the code generator."""

    @abstractmethod
    def build(self, scheduled: Scheduled) -> bytes:
        """Compile. It may run on any thread."""

    @abstractmethod
    def source(self, scheduled: Scheduled) -> str:
        """The code, for people to read."""

    def arranged(self, kernel: Kernel) -> Kernel:
        """A chance to reorder or unroll axes before a schedule is chosen."""
        return kernel

    def schedule(self, kernel: Kernel, overrides: Params | None = None) -> Scheduled:
        machine: Any = self.device.machine
        kernel = self.arranged(kernel)
        schedule = next(schedule for schedule in self.schedules if schedule.accepts(kernel, machine))
        params = {**schedule.defaults(kernel, machine), **(overrides or {})}
        generic, words = kernel.generic(lambda axis, weight: schedule.is_fixed(kernel, axis, weight))
        return Scheduled(self, kernel, schedule, params, schedule.launch(kernel, machine, params), generic, words)
