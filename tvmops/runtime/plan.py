"""A prepared sequence of kernel launches."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, NoReturn

from .._errors import SourceLine, explained
from ..ir import abi
from ..ir.graph import Shape, TensorType
from .device import Device, Executable, Step, raise_interruption
from .host_steps import HostResults, HostStep
from .parts import AnyStep, interleaved
from .storage import Storage

# Positions among a launch's arguments; the executable's handle is first.
WORKSPACE, FIRST_BUFFER = 1, 2


class FailedAssumption(ValueError):
    """What was assumed in compiling some Python does not hold for these values."""


class KernelSummary(NamedTuple):
    """What a profile says of a kernel."""

    ops: tuple[str, ...]
    schedule: str
    results: tuple[TensorType, ...]
    bytes_read: int
    bytes_written: int
    flops: int = 0
    # Of the op that it mostly works for.
    layer: str = ""
    line: SourceLine | None = None
    operands: tuple[Shape, ...] = ()


class Plan:
    """Threads may share it: every call has its own workspace. Only a profiler changes it, by replacing `launch`."""

    def __init__(
        self,
        device: Device,
        inputs: Sequence[TensorType],
        outputs: Sequence[TensorType],
        written: Sequence[int],
        workspace_bytes: int,
        steps: Sequence[AnyStep],
        kernels: Mapping[int, KernelSummary] = {},
        executable: Executable | None = None,
    ) -> None:
        """Given the `executable` of steps that are all native, it looks at them only for an error or a profile."""
        self.device, self.inputs, self.outputs, self.written, self.steps = device, inputs, outputs, written, steps
        self.workspace_bytes = workspace_bytes
        self.allocate_workspace = device.memory.allocator(workspace_bytes)
        host_steps = [] if executable else [step for step in steps if isinstance(step, HostStep)]
        self.has_host_steps = bool(host_steps)
        # An output that a host step makes stays in the memory that it is made in.
        made = {slot for step in host_steps for slot, _ in step.results}
        self._output_slots = range(FIRST_BUFFER + len(inputs), FIRST_BUFFER + len(inputs) + len(outputs))
        sizes = (output.nbytes * (slot not in made) for slot, output in zip(self._output_slots, outputs))
        self.allocators = [device.memory.allocator(size) for size in sizes]
        self.executable = executable or interleaved(device, steps)
        self.launch, self.kernels = self.executable.launch, kernels
        living.add(self)
        for callback in on_new:
            callback(self)

    def run(self, inputs: Sequence[Storage]) -> list[Storage]:
        """The outputs, for inputs in the device's memory. The inputs at `written` are updated."""
        if self.written:
            inputs = self._without_overlap(inputs)
        workspace, outputs = self.allocate_workspace(), [allocate() for allocate in self.allocators]
        addresses = [storage.address for storage in (workspace, *inputs, *outputs)]
        made: HostResults = {}
        if code := self.launch(made if self.has_host_steps else self.executable.handle, *addresses):
            self.fail(code)
        return [*map(made.get, self._output_slots, outputs)] if made else outputs

    def _without_overlap(self, inputs: Sequence[Storage]) -> Sequence[Storage]:
        """Kernels take inputs to be disjoint, so those that overlap a written one are read from a copy."""
        for position in self.written:
            inputs[position].touch()
        if len(set(inputs)) == len(inputs) and not any(inputs[position].is_shared for position in self.written):
            return inputs
        spans = [(storage.address, storage.address + kind.nbytes) for storage, kind in zip(inputs, self.inputs)]
        separate = list(inputs)
        for position, (start, end) in enumerate(spans):
            if any(other != position and start < spans[other][1] and spans[other][0] < end for other in self.written):
                if position in self.written:
                    raise ValueError("two tensors that one call assigns to share memory. Give each its own copy.")
                separate[position] = self.device.memory.allocator(end - start)()
                self.device.memory.copy(inputs[position], separate[position], end - start)
        return separate

    def fail(self, code: int, executable: Executable | None = None) -> NoReturn:
        """Raise the error for a launch's fault code."""
        raise_interruption(code)
        step, check = divmod(code - 1, abi.CHECKS_PER_STEP)
        failed = self.steps[step]
        assert isinstance(failed, Step)
        op, size = failed.checks[check]
        if op == abi.ASSUMPTION:
            raise FailedAssumption(
                "a loop or a branch met a case that only its Python can take, such as a `raise`, a division by zero or "
                "an int beyond 64 bits. Call the original function with these arguments to see which."
            )
        index = (executable or self.executable).fault_value()
        least = 0 if -size <= index < 0 else -size  # such an index fails only where none counts from the end
        message = f"index {index} is out of range for an axis of size {size}."
        raise explained(IndexError(f"{message} Keep indices from {least} to {size - 1}."), op)


living: weakref.WeakSet[Plan] = weakref.WeakSet()
on_new: list[Callable[[Plan], None]] = []
