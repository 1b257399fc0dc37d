"""A CPU's limits, from bare loops that share nothing with the schedules but the code generator and the threads."""

from __future__ import annotations

import ctypes
import functools
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .._host import toolchain_lock
from ..ir.dtypes import float32
from ..ir.kernel import Kernel
from ..ir.machine import Cpu
from ..runtime import cache
from ..runtime.cpu import CpuDevice
from ..runtime.device import Step
from ..runtime.plan import FIRST_BUFFER, WORKSPACE, Plan
from ..runtime.storage import Storage, host_allocator

_FMA_STEPS = 1 << 20
_CHAINS = 12  # independent sums: enough to hide an FMA's latency, few enough for 16 registers
_LINE = 16  # floats


class Limits(NamedTuple):
    flops: float  # in float32, a second
    bandwidth: float  # bytes read and written a second, in copying buffers that exceed the caches


@functools.cache
def limits_of(cpu: Cpu, seconds: float = 0.05) -> Limits:
    """Each of four loops runs for `seconds`, and counts with its best time."""
    lanes, (length, buffers) = cpu.isa.vector_bytes // 4, _buffers(cpu)
    nbytes = 4 * length * cpu.threads
    copy = min(_best_time(_plan(cpu, _copy, length, streams), buffers, seconds) for streams in (1, 2, 4))
    arithmetic = _best_time(_plan(cpu, _multiply_add, lanes), buffers, seconds)
    return Limits(2 * lanes * _CHAINS * _FMA_STEPS * cpu.threads / arithmetic, 2 * nbytes / copy)


def reading_rate(cpu: Cpu, seconds: float) -> float:
    """Bytes a second for work that only reads, as decoding does."""
    length, buffers = _buffers(cpu)
    best = min(_best_time(_plan(cpu, _read, length, streams), buffers, seconds) for streams in (1, 2, 4))
    return 4 * length * cpu.threads / best


def _buffers(cpu: Cpu) -> tuple[int, list[Storage]]:
    """Two that exceed the caches, and how many floats of each a thread gets."""
    lines = min(max(4 * cpu.l3_bytes, 128 << 20), 1 << 29) // (4 * _LINE * cpu.threads)
    length = (lines // 4 + 17) * 4 * _LINE  # an odd distance between streams keeps them off one cache set
    buffers = [host_allocator(4 * length * cpu.threads)() for _ in range(2)]
    for buffer in buffers:
        ctypes.memset(buffer.address, 0x3C, 4 * length * cpu.threads)
    return length, buffers


def _best_time(plan: Plan, buffers: Sequence[Storage], seconds: float) -> float:
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        plan.run(buffers)
        times.append(time.perf_counter() - start)
    return min(times)


def _plan(cpu: Cpu, write: Callable[..., None], *sizes: int) -> Plan:
    """One kernel, with a task for each thread."""

    def build() -> bytes:
        from ..codegen.llvm import LlvmBuilder
        from ..codegen.simd import cpu_kernel

        b = LlvmBuilder(cpu.isa)
        with cpu_kernel(b, Kernel((), (float32, float32), (), ()), 0, ()) as code, code.parallel() as task:
            write(code, task, *sizes)
        return b.object_code()

    device = CpuDevice(cpu)
    key = cache.key_of(cache.generator_identity(), device.identity, Path(__file__).read_bytes(), write.__name__, sizes)
    with toolchain_lock:
        # Through a cache object of its own, or exported models would carry these loops.
        function = device.load(cache.KernelCache(cache.current().store.folder).support(key, build))
        pointers = [(FIRST_BUFFER, 0), (FIRST_BUFFER + 1, 0), (WORKSPACE, 0)]
        step = Step(function, cpu.threads, cpu.threads, pointers, sizes=[], words=[], checks=[], kernel=0)
        return Plan(device, [], [], (), 0, [step])


def _copy(code: Any, task: Any, length: int, streams: int) -> None:
    (source, target), part = code.frame.arrays, length // streams
    with code.b.loop(task * length, task * length + part, _LINE) as at:
        for stream in range(streams):
            code.b.stream(target, at + stream * part, source.load(at + stream * part, _LINE))
    code.b.fence()


def _read(code: Any, task: Any, length: int, streams: int) -> None:
    b, (source, target), part = code.b, code.frame.arrays, length // streams
    seen = b.variable(b.spread(0, _LINE, "int32"))
    with b.loop(task * length, task * length + part, _LINE) as at:
        for stream in range(streams):
            b.prefetch(source, at + stream * part + 32 * _LINE, locality=2)
            seen.set(seen.get() ^ source.load(at + stream * part, _LINE).view("int32"))
    target.store(task * _LINE, seen.get().view("float32"))


def _multiply_add(code: Any, task: Any, lanes: int) -> None:
    b, (source, target) = code.b, code.frame.arrays
    factor, *sums = (b.variable(source.load(chain * lanes, lanes)) for chain in range(_CHAINS + 1))
    with b.loop(0, _FMA_STEPS):
        for total in sums:
            total.set(b.fma(factor.get(), factor.get(), total.get()))
    for chain, total in enumerate(sums):
        target.store((task * _CHAINS + chain) * lanes, total.get())
