"""The native half of the CUDA runtime: one call from Python queues all of a plan's launches.

It is compiled for the host by TVM, and reaches the driver through the addresses in a `GpuState`.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ...ir import abi
from ...ir.abi import GpuNode, GpuProgram, GpuState, GpuStep
from ..atomics import atomic_update
from ..llvm import LlvmBuilder, llvm_type
from ..memory import Array
from ..steps import Cursor
from ..values import Int, Val

_DLPACK_CUDA = 2


class _DriverCode:
    """Calls to the driver. After one fails, `status` keeps its code."""

    def __init__(self, b: LlvmBuilder, address: Val) -> None:
        self.b, self.address, self.state = b, address, b.array(address, "int64", "state")
        self.status = b.variable(b.const(0, "int32"))
        device = b.const(_DLPACK_CUDA, "int32"), self.state.load(GpuState.ORDINAL).to("int32")
        named = b.call("TVMFFIEnvGetStream", "int64", *device)
        self.stream = b.select(named.equals(abi.LEGACY_STREAM), 0, named)

    def call(self, function: int, *operands: Int) -> None:
        b = self.b
        values = [b.spread(operand, 1, "int64") for operand in operands]
        listed = ", ".join(f"{llvm_type(value.dtype)} %{position}" for position, value in enumerate(values, 1))
        text = f"%f = inttoptr i64 %0 to ptr\n%out = call i32 %f({listed})"
        code = b.inline("driver", text, [self.state.load(function), *values], "int32", effect=True)
        self.status.set(b.select(self.status.get().equals(0), code, self.status.get()))

    def read(self, address: Val, nbytes: int) -> Val:
        """A small unsigned number in the device's memory, once the kernels so far have run."""
        word = self.b.local_array(1, "int64")
        word.store(0, 0)
        self.call(GpuState.DOWNLOAD, self.b.address(word, 0), address, nbytes, self.stream)
        self.call(GpuState.AWAIT_STREAM, self.stream)
        return word.load(0)

    @contextlib.contextmanager
    def _held(self) -> Iterator[Val]:
        """Yields the stream of the last work."""
        b, lock = self.b, self.address + 8 * GpuState.HELD
        with b.while_(lambda: atomic_update(b, "xchg", lock, 1) > 0):
            b.call("sched_yield", "int32")
        yield self.state.load(GpuState.LAST_STREAM)
        atomic_update(b, "xchg", lock, 0)

    def _follow(self, last: Val) -> None:
        event = self.state.load(GpuState.EVENT)
        with self.b.when(last.equals(0)):
            self.call(GpuState.RECORD, event, 0)
        self.call(GpuState.FOLLOW, self.stream, event, 0)
        self.state.store(GpuState.LAST_STREAM, self.stream)

    def begin(self) -> None:
        """Puts this stream behind all our earlier work, since the pool reuses blocks without asking.

        Only stream 0 is known by its handle. Another may have been destroyed and made anew, or be each thread's own.
        """
        with self._held() as last, self.b.when(~(last | self.stream).equals(0)):
            self._follow(last)

    def end(self) -> None:
        """Makes the work since `begin` part of what later work follows. Another thread may have queued some too."""
        with self._held() as last:
            with self.b.when(~last.equals(self.stream) | last.equals(abi.PER_THREAD_STREAM)):
                self._follow(last)
            with self.b.when(~self.stream.equals(0)):
                self.call(GpuState.RECORD, self.state.load(GpuState.EVENT), self.stream)


def _launch(b: LlvmBuilder, args: Array, result: Array) -> None:
    address = args.load(1)
    program = b.array(address, "int64", "program")
    driver = _DriverCode(b, program.load(GpuProgram.STATE))
    pointers, parameters = b.local_array(abi.MAX_POINTERS + 1, "int64"), b.local_array(abi.MAX_GPU_WORDS + 1, "int64")
    pointers_at, parameters_at = b.address(pointers, 0), b.address(parameters, 0)
    one, zero, node = b.const(1, "int32"), b.const(0, "int32"), b.local_array(GpuNode.SIZE, "int64")
    cursor, fault = Cursor(b, program, GpuProgram.FIRST_STEP), b.variable(b.const(0, "int64"))
    opener = b.variable(b.const(0, "int64"))  # the first step of a run whose graph this call holds

    def pointer(place: Val) -> Val:
        return args.load(program.load(place) * 2 + 1) + program.load(place + 1)

    def lock_of(step: Val) -> Val:
        return address + (step + GpuStep.HELD) * 8

    def run_in_graph(step: Val, count: Val, addresses: Val) -> None:
        """Only a node whose tensors lie elsewhere than last time costs a call."""
        graph, has_moved = program.load(opener.get() + GpuStep.GRAPH), b.variable(b.const(False, "bool"))
        with b.loop(0, count) as i:
            has_moved.set(has_moved.get() | ~program.load(addresses + i).equals(pointers.load(i)))
            program.store(addresses + i, pointers.load(i))
        with b.when(has_moved.get()):
            function, blocks, threads = (
                program.load(step + x) for x in (GpuStep.FUNCTION, GpuStep.BLOCKS, GpuStep.THREADS)
            )
            shape = blocks + (1 << 32), threads * (1 << 32) + 1, 1 + (1 << 32), 0
            described: tuple[Int, ...] = function, *shape, parameters_at, 0, 0, 0
            for at, word in enumerate(described):
                node.store(at, word)
            driver.call(GpuState.SET_NODE, graph, program.load(step + GpuStep.NODE), b.address(node, 0))
        # After a failure the graph stays held, and so is never used again.
        with b.when((program.load(step + GpuStep.ENDS_RUN) > 0) & driver.status.get().equals(0)):
            driver.call(GpuState.LAUNCH_GRAPH, graph, driver.stream)
            atomic_update(b, "xchg", lock_of(opener.get()), 0)
            opener.set(b.const(0, "int64"))

    def run(step: Val) -> Val:
        count, word_count = program.load(step + GpuStep.POINTER_COUNT), program.load(step + GpuStep.WORD_COUNT)
        with b.loop(0, count) as i:
            pointers.store(i, pointer(step + i * 2 + GpuStep.POINTERS))
            parameters.store(i, pointers_at + i * 8)
        # The driver reads as many entries as the kernel has parameters. The simulator reads one more: the sizes.
        words = step + count * 2 + GpuStep.POINTERS
        with b.loop(0, word_count + 1) as i:
            parameters.store(count + i, address + (words + i) * 8)
        with (
            b.when(program.load(step + GpuStep.GRAPH) > 0),
            b.when(atomic_update(b, "xchg", lock_of(step), 1).equals(0)),
        ):
            opener.set(step)  # if another thread holds it, this one launches kernel by kernel
        is_alone, addresses = b.variable(opener.get().equals(0)), words + word_count + count + 1
        with b.when(is_alone.get()):
            blocks, threads = (program.load(step + word).to("int32") for word in (GpuStep.BLOCKS, GpuStep.THREADS))
            shape = blocks, one, one, threads, one, one, zero
            driver.call(GpuState.LAUNCH, program.load(step + GpuStep.FUNCTION), *shape, driver.stream, parameters_at, 0)
        with b.when(~is_alone.get()):
            run_in_graph(step, count, addresses)
        with b.when(program.load(step + GpuStep.IS_CHECKED) > 0):  # nothing may run on after a bad index
            fault.set(driver.read(program.load(words), 8))
        return addresses + count

    def goes_on() -> Val:
        is_within = cursor.position.get() < program.load(GpuProgram.LENGTH)
        return is_within & driver.status.get().equals(0) & fault.get().equals(0)

    driver.call(GpuState.PUSH_CONTEXT, driver.state.load(GpuState.CONTEXT))
    with b.when(driver.status.get().equals(0)):
        driver.begin()
        with b.while_(goes_on):
            cursor.advance(run, lambda at: driver.read(pointer(at), 1), lambda error: fault.set(error + abi.EXCEPTION))
        driver.end()
        driver.call(GpuState.POP_CONTEXT, pointers_at)
    status = driver.status.get().to("int64")
    code = b.select(fault.get() < abi.EXCEPTION, (cursor.number.get() - 1) * abi.CHECKS_PER_STEP, 0) + fault.get()
    result.store(1, b.select(status.equals(0) & (fault.get() > 0), -code, status))


def write_launcher(b: LlvmBuilder) -> None:
    """Define `launch(program, *addresses)`, which returns the driver's status, or minus a fault's code.

    Other work goes between `begin(state)` and `end(state)`, which return its stream, or minus the driver's status.
    """
    with b.exported("launch") as (args, result):
        _launch(b, args, result)
    for action in _DriverCode.begin, _DriverCode.end:
        with b.exported(action.__name__) as (args, result):
            action(driver := _DriverCode(b, args.load(1)))
            result.store(1, b.select(driver.status.get().equals(0), driver.stream, -driver.status.get().to("int64")))
