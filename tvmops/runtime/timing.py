"""Times each kernel of every plan. It replaces the plans' `launch`, so a call pays nothing while nobody listens."""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from .._errors import SourceLine, user_line
from .._host import toolchain_lock
from ..ir import abi
from . import plan as plans
from .device import Device, raise_interruption
from .host_steps import Arguments, HostStep
from .parts import Parts
from .plan import KernelSummary, Plan


class Timing(NamedTuple):
    """One run of one kernel."""

    kernel: KernelSummary
    start: float  # by `time.perf_counter`
    seconds: float


class TimedCall(NamedTuple):
    line: SourceLine
    thread: int
    device: Device
    timings: Sequence[Timing]


Listener = Callable[[TimedCall], object]
_listeners: list[Listener] = []


class _TimedLaunch:
    """Launches a plan's kernels one by one."""

    def __init__(self, plan: Plan) -> None:
        self._plan = weakref.proxy(plan)  # the plan holds this object
        self._parts: Parts | None = None

    def __call__(self, handle: Any, *addresses: int) -> int:
        plan = self._plan
        if self._parts is None:
            with toolchain_lock:
                self._parts = Parts(plan.device, plan.steps, by_kernel=True)
        call = TimedCall(user_line(), threading.get_native_id(), plan.device, timings := [])
        arguments = Arguments(plan.device.memory, handle, addresses)
        for first_step, part in self._parts.in_turn(arguments.is_set):
            start = time.perf_counter()
            if isinstance(part, HostStep):
                arguments.run(part)
                seconds = time.perf_counter() - start
            else:
                code, seconds = plan.device.timed(part, arguments.addresses)
                if code:
                    raise_interruption(code)
                    plan.fail(code + first_step * abi.CHECKS_PER_STEP, part)
            timings.append(Timing(plan.kernels[plan.steps[first_step].kernel], start, seconds))
        for listener in list(_listeners) if timings else ():
            listener(call)
        return 0


def _time(plan: Plan) -> None:
    if plan.kernels:
        plan.launch = _TimedLaunch(plan)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Tell `listener` of every plan that any thread runs. Plans are made under the lock, so none is missed."""
    with toolchain_lock:
        if not _listeners:
            plans.on_new.append(_time)
            for plan in list(plans.living):
                _time(plan)
        _listeners.append(listener)
    try:
        yield
    finally:
        with toolchain_lock:
            _listeners.remove(listener)
            if not _listeners:
                plans.on_new.remove(_time)
                for plan in list(plans.living):
                    plan.launch = plan.executable.launch
