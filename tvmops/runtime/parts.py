"""Runs a plan in parts, with Python between them: for its host steps, or to time each kernel."""

from __future__ import annotations

import bisect
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence

from ..ir import abi
from .device import Device, Executable, Jump, Step, raise_interruption
from .host_steps import Arguments, HostResults, HostStep

AnyStep = Step | Jump | HostStep


class Parts:
    """Each host step is one, and so is each run of steps that needs no Python. A loop around a host step does."""

    def __init__(self, device: Device, steps: Sequence[AnyStep], by_kernel: bool = False) -> None:
        on_host = [number for number, step in enumerate(steps) if isinstance(step, HostStep)]
        in_python, cuts = set(on_host), {0, len(steps)}
        for number, step in enumerate(steps):
            if isinstance(step, Jump):
                spans_host = bisect.bisect_left(on_host, number) != bisect.bisect_left(on_host, number + step.ahead)
                if by_kernel or spans_host:
                    in_python.add(number)
                    cuts.add(number + step.ahead)
            elif by_kernel and getattr(steps[number - 1], "kernel", None) != step.kernel:
                cuts.add(number)
        cuts.update(in_python, (number + 1 for number in in_python))
        self._parts: dict[int, tuple[AnyStep | Executable, int]] = {}
        for start, stop in itertools.pairwise(sorted(cuts)):
            native = [step for step in steps[start:stop] if not isinstance(step, HostStep)]
            self._parts[start] = steps[start] if start in in_python else device.prepare(native), stop

    def in_turn(self, is_set: Callable[[tuple[int, int]], bool]) -> Iterator[tuple[int, Executable | HostStep]]:
        """What to run next, with the number of its first step."""
        number = 0
        while number in self._parts:
            part, following = self._parts[number]
            if isinstance(part, Executable | HostStep):
                yield number, part
            elif isinstance(part, Jump) and is_set(part.flag) == part.when:
                following = number + part.ahead
            number = following


def interleaved(device: Device, steps: Sequence[AnyStep]) -> Executable:
    """One native call for each run of kernels, and for a plan without host steps nothing more."""
    native = [step for step in steps if not isinstance(step, HostStep)]
    if len(native) == len(steps):
        return device.prepare(native)
    parts, offender = Parts(device, steps), threading.local()

    def launch(results: HostResults, *addresses: int) -> int:
        arguments = Arguments(device.memory, results, addresses)
        for first_step, part in parts.in_turn(arguments.is_set):
            if isinstance(part, HostStep):
                arguments.run(part)
            elif code := part.launch(part.handle, *arguments.addresses):
                raise_interruption(code)
                offender.value = part.fault_value()
                return code + first_step * abi.CHECKS_PER_STEP
        return 0

    return Executable(launch, None, lambda: offender.value)
