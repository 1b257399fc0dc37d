"""The machine's limits, from bare loops that share nothing with the schedules but the code generator and threads."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Iterator
from typing import Any

from .measure import seconds_per_call

_FMA_STEPS = 1 << 20
_CHAINS = 12  # independent sums: enough to hide an FMA's latency, few enough for 16 registers
_LINE = 16  # floats


def _seconds(device: Any, write: Callable[[Any, Any], None], buffers: list[Any]) -> float:
    """Time a kernel with one task for each thread."""
    from tvmops.codegen.llvm import LlvmBuilder
    from tvmops.codegen.simd import cpu_kernel
    from tvmops.ir.dtypes import float32
    from tvmops.ir.kernel import Kernel
    from tvmops.runtime.device import Step
    from tvmops.runtime.plan import FIRST_BUFFER, WORKSPACE, Plan

    b, threads = LlvmBuilder(device.machine.isa), device.machine.threads
    with cpu_kernel(b, Kernel((), (float32, float32), (), ()), 0, ()) as code, code.parallel() as task:
        write(code, task)
    pointers = [(FIRST_BUFFER, 0), (FIRST_BUFFER + 1, 0), (WORKSPACE, 0)]
    step = Step(device.load(b.object_code()), threads, threads, pointers, sizes=[], words=[], checks=[], kernel=0)
    plan = Plan(device, [], [], (), 0, [step])
    return seconds_per_call(lambda: plan.run(buffers), 0.2)


def _copy(length: int, streams: int, code: Any, task: Any) -> None:
    (source, target), part = code.frame.arrays, length // streams
    with code.b.loop(task * length, task * length + part, _LINE) as at:
        for stream in range(streams):
            code.b.stream(target, at + stream * part, source.load(at + stream * part, _LINE))
    code.b.fence()


def _multiply_add(lanes: int, code: Any, task: Any) -> None:
    b, (source, target) = code.b, code.frame.arrays
    factor, *sums = (b.variable(source.load(chain * lanes, lanes)) for chain in range(_CHAINS + 1))
    with b.loop(0, _FMA_STEPS):
        for total in sums:
            total.set(b.fma(factor.get(), factor.get(), total.get()))
    for chain, total in enumerate(sums):
        target.store((task * _CHAINS + chain) * lanes, total.get())


def machine_limits() -> Iterator[dict[str, Any]]:
    from tvmops.runtime.cpu import CpuDevice, host_cpu
    from tvmops.runtime.storage import host_allocator

    cpu = host_cpu()
    device, lanes = CpuDevice(cpu), cpu.isa.vector_bytes // 4
    lines = min(max(4 * cpu.l3_bytes, 128 << 20), 1 << 30) // (4 * _LINE * cpu.threads)
    length = (lines // 4 + 17) * 4 * _LINE  # an odd distance between streams keeps them off one cache set
    nbytes = 4 * length * cpu.threads
    buffers = [host_allocator(nbytes)() for _ in range(2)]
    for buffer in buffers:
        ctypes.memset(buffer.address, 0x3C, nbytes)
    copy = min(_seconds(device, functools.partial(_copy, length, streams), buffers) for streams in (1, 2, 4))
    arithmetic = _seconds(device, functools.partial(_multiply_add, lanes), buffers)
    yield {
        "processor": cpu.model,
        "isa": cpu.isa.name,
        "threads": cpu.threads,
        "l3_bytes": cpu.l3_bytes,
        "bandwidth": 2 * nbytes / copy,
        "flops": 2 * lanes * _CHAINS * _FMA_STEPS * cpu.threads / arithmetic,
    }
