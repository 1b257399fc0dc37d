"""What a schedule is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..ir.kernel import Kernel

Params = Mapping[str, int]


class Phase(NamedTuple):
    """One launch of a kernel's code: on a CPU, tasks shared by threads; on a GPU, blocks of threads."""

    tasks: int
    threads: int
    settings: Mapping[str, int]  # run-time arguments of the loop nest, with the same names in every phase


class Launch(NamedTuple):
    """How to run one kernel at one size. Of all this, only `variant` is compiled in."""

    variant: Params
    phases: Sequence[Phase]
    scratch_bytes: int = 0


class Schedule(ABC):
    """A loop nest for kernels of one shape."""

    name: str

    @abstractmethod
    def accepts(self, kernel: Kernel, machine: Any) -> bool:
        """Whether this schedule can run `kernel` and suits it. The first to accept is chosen."""

    @abstractmethod
    def defaults(self, kernel: Kernel, machine: Any) -> Params:
        """The parameters to use when nothing has been tuned."""

    def defaults_near(self, kernel: Kernel, machine: Any, compiled: Sequence[Params]) -> Params:
        """The `defaults`, or to save a compile, those of other sizes if they are as good and sum in the same order."""
        return self.defaults(kernel, machine)

    @abstractmethod
    def space(self, kernel: Kernel, machine: Any) -> Mapping[str, Sequence[int]]:
        """Other values worth trying. Every combination gives a right result."""

    @abstractmethod
    def launch(self, kernel: Kernel, machine: Any, params: Params) -> Launch:
        """Size the launch."""

    @abstractmethod
    def emit(self, code: Any, variant: Params) -> None:
        """Write the loop nest for the generic form of the kernel."""

    def slices(self, kernel: Kernel, launch: Launch) -> int:
        """The most equal parts of the kept points, in order, that equal runs of the tasks compute, in order."""
        return 1

    def possible_slices(self, kernel: Kernel, launch: Launch, machine: Any) -> int:
        """The same, if the parameter "slices" may be set to a divisor of the answer."""
        return self.slices(kernel, launch)

    def is_fixed(self, kernel: Kernel, axis: int | None, weight: int) -> bool:
        """Whether to compile in a stride along `axis`, rather than pass it at run time."""
        return False

    def generic(self, kernel: Kernel) -> tuple[Kernel, list[int]]:
        """The form of the kernel that is compiled, and the values of its arguments."""
        return kernel.generic(lambda axis, weight: self.is_fixed(kernel, axis, weight))


def ceil_divide(count: int, size: int) -> int:
    return -(-count // size)


def round_up(count: int, multiple: int) -> int:
    return ceil_divide(count, multiple) * multiple


def power_of_two_below(count: int) -> int:
    """The greatest power of two that is at most `count`, and at least 1."""
    return 1 << max(count, 1).bit_length() - 1
