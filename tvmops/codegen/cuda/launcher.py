"""The native half of the CUDA runtime: one call from Python queues all of a plan's launches.

It is compiled for the host by TVM, and reaches the driver through the addresses in a `GpuState`.
"""

from __future__ import annotations

from ...ir import abi
from ...ir.abi import GpuProgram, GpuState, GpuStep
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
        self.stream = b.call("TVMFFIEnvGetStream", "int64", *device)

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

    def follow_stream(self) -> None:
        """Wait for the device if its last work went to another stream: the pool reuses blocks without asking.

        Doing so both before and after queueing work also covers two threads that queue at the same time.
        """
        text = "%at = inttoptr i64 %0 to ptr\n%out = atomicrmw xchg ptr %at, i64 %1 seq_cst"
        place = self.address + 8 * GpuState.LAST_STREAM
        last = self.b.inline("exchange", text, [place, self.stream], "int64", effect=True)
        with self.b.when(~last.equals(self.stream)):
            self.call(GpuState.SYNCHRONIZE)


def _launch(b: LlvmBuilder, args: Array, result: Array) -> None:
    address = args.load(1)
    program = b.array(address, "int64", "program")
    driver = _DriverCode(b, program.load(GpuProgram.STATE))
    pointers, parameters = b.local_array(abi.MAX_POINTERS + 1, "int64"), b.local_array(abi.MAX_GPU_WORDS + 1, "int64")
    pointers_at, parameters_at = b.address(pointers, 0), b.address(parameters, 0)
    one, zero = b.const(1, "int32"), b.const(0, "int32")
    cursor, fault = Cursor(b, program, GpuProgram.FIRST_STEP), b.variable(b.const(0, "int64"))

    def pointer(place: Val) -> Val:
        return args.load(program.load(place) * 2 + 1) + program.load(place + 1)

    def run(step: Val) -> Val:
        count, word_count = program.load(step + GpuStep.POINTER_COUNT), program.load(step + GpuStep.WORD_COUNT)
        with b.loop(0, count) as i:
            pointers.store(i, pointer(step + i * 2 + GpuStep.POINTERS))
            parameters.store(i, pointers_at + i * 8)
        # The driver reads as many entries as the kernel has parameters. The simulator reads one more: the sizes.
        words = step + count * 2 + GpuStep.POINTERS
        with b.loop(0, word_count + 1) as i:
            parameters.store(count + i, address + (words + i) * 8)
        blocks, threads = (program.load(step + word).to("int32") for word in (GpuStep.BLOCKS, GpuStep.THREADS))
        shape = blocks, one, one, threads, one, one, zero
        driver.call(GpuState.LAUNCH, program.load(step + GpuStep.FUNCTION), *shape, driver.stream, parameters_at, 0)
        with b.when(program.load(step + GpuStep.IS_CHECKED) > 0):  # nothing may run on after a bad index
            fault.set(driver.read(program.load(words), 8))
        return words + word_count + count + 1

    def goes_on() -> Val:
        is_within = cursor.position.get() < program.load(GpuProgram.LENGTH)
        return is_within & driver.status.get().equals(0) & fault.get().equals(0)

    driver.call(GpuState.PUSH_CONTEXT, driver.state.load(GpuState.CONTEXT))
    with b.when(driver.status.get().equals(0)):
        driver.follow_stream()
        with b.while_(goes_on):
            cursor.advance(run, lambda at: driver.read(pointer(at), 1), lambda error: fault.set(error + abi.EXCEPTION))
        driver.follow_stream()
        driver.call(GpuState.POP_CONTEXT, pointers_at)
    status = driver.status.get().to("int64")
    code = b.select(fault.get() < abi.EXCEPTION, (cursor.number.get() - 1) * abi.CHECKS_PER_STEP, 0) + fault.get()
    result.store(1, b.select(status.equals(0) & (fault.get() > 0), -code, status))


def write_launcher(b: LlvmBuilder) -> None:
    """Define `stream(state)`, and `launch(program, *addresses)`: the driver's status, or minus a fault's code.

    The latter returns the stream to queue other work on. Call it in the device's context, before and after.
    """
    with b.exported("launch") as (args, result):
        _launch(b, args, result)
    with b.exported("stream") as (args, result):
        driver = _DriverCode(b, args.load(1))
        driver.follow_stream()
        result.store(1, driver.stream)
