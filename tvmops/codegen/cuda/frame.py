"""A frame for one thread of a GPU, and the kernel around it."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from ...ir.kernel import Instr, Kernel
from .. import scalars
from ..frame import Frame
from ..memory import Array
from ..values import Int, Val
from .builder import CudaBuilder


class ThreadFrame(Frame):
    """Computes addresses in `index_type`: a GPU emulates 64-bit integers, so small kernels use 32."""

    b: CudaBuilder
    index_type: str
    settings: Mapping[str, Val]

    def index(self, number: Int) -> Val:
        """Any integer as an `index_type`."""
        return self.b.spread(number, 1, self.index_type).to(self.index_type)

    def setting(self, name: str) -> Val:
        return self.index(self.settings[name])

    def extent(self, axis: int) -> Val:
        return self.index(super().extent(axis))

    def count(self, axes: Iterable[int]) -> Val:
        extents = [self.extent(axis) for axis in axes]
        return functools.reduce(self.b.multiply, extents) if extents else self.index(1)

    def divmod(self, number: Val, name: str) -> tuple[Val, Val]:
        """Divide by one of a launch's `divisors`. In 32 bits that is a multiplication and a shift."""
        b, divisor = self.b, self.setting(name)
        if self.index_type == "int64":
            quotient = number // divisor
        else:
            reciprocal, unsigned = self.settings[f"{name}_reciprocal"], number.to("uint32")
            high = b.call("__umulhi", "uint32", unsigned, reciprocal.to("uint32"))
            quotient = ((high + unsigned) >> (reciprocal >> 32).to("uint32")).to("int32")
        return quotient, number - quotient * divisor

    def coordinates(self, axes: Sequence[int], flat: Val) -> dict[int, Val]:
        found = {}
        for axis in reversed(axes[1:]):
            flat, found[axis] = self.divmod(flat, f"extent{axis}")
        return {axes[0]: flat, **found} if axes else {}

    def value(self, ref: int) -> Val:
        value = super().value(ref)
        return value.to("int64") if self.kernel.body[ref].op in ("axis", "index", "digit") else value

    def _unsigned(self, number: Int) -> Val:
        return self.index(number).to(f"u{self.index_type}")

    def _op_index(self, instr: Instr) -> Val:
        total: Int = instr.attr[1] and self.index(self.number(instr.attr[1]))
        for term, weight in zip(instr.args, instr.attr[0]):
            factor = weight if isinstance(weight, int) else self.index(self.number(weight))
            total = self.index(self.raw(term)) * factor + total
        return self.index(total)

    def _op_digit(self, instr: Instr) -> Val:
        unit, size = (x if type(x) is int else self._unsigned(self.number(x)) for x in instr.attr)
        return self.index(self._unsigned(self.raw(instr.args[0])) // unit % size)

    def _op_within(self, instr: Instr) -> Val:
        return self._unsigned(self.raw(instr.args[0])) < self._unsigned(self.number(instr.attr))

    def _report(self, failed: Val, index: Val, check: int) -> None:
        # Many threads may fail at once. Maxima name the same offender whichever comes first.
        with self.b.when(failed):
            self.b.atomic("atomicMax", self.faults, 0, self.b.const(check + 1, "uint64"))
            self.b.atomic("atomicMax", self.faults, check + 1, index.to("uint64"))


class GpuKernel(NamedTuple):
    """What a GPU schedule writes a thread's code with."""

    b: CudaBuilder
    frame: ThreadFrame
    kernel: Kernel
    block: Val  # of the frame's index type
    thread: Val  # an int32
    scratch: Array
    threads: int  # in a block

    def stage(self, number: int) -> AbstractContextManager[None]:
        """Code that only the launches with this "stage" setting run."""
        return self.b.when(self.frame.settings["stage"].equals(number))

    @contextmanager
    def each_of(self, count: Val) -> Iterator[Val]:
        """Code for the first `count` threads of the grid, given each one's number."""
        number = self.block * self.threads + self.frame.index(self.thread)
        with self.b.when(number < count):
            yield number

    def scratch_array(self, offset: Int, dtype: str) -> Array:
        """The scratch space from a byte `offset` on."""
        address = self.b.address_of(self.scratch) + offset
        return self.b.array(address, dtype)


@contextmanager
def gpu_kernel(
    b: CudaBuilder, kernel: Kernel, word_count: int, settings: Sequence[str], threads: int, index_bits: int
) -> Iterator[GpuKernel]:
    """Define `kernel(*buffers, scratch, faults, *words, *settings)`."""
    written = {store.buffer for store in kernel.stores}
    buffers = {
        f"buffer{number}": f"{'' if number in written else 'const '}{scalars.memory_type(dtype)}*"
        for number, dtype in enumerate(kernel.buffers)
    }
    words = [f"word{slot}" for slot in range(word_count)]
    parameters = {**buffers, "scratch": "uint8*", "faults": "uint64*", **dict.fromkeys([*words, *settings], "int64")}
    with b.kernel(threads, parameters) as given:
        arrays = [given[name] for name in buffers]
        frame = ThreadFrame(b, kernel, arrays, [given[name] for name in words], given["faults"])
        frame.index_type, frame.settings = f"int{index_bits}", {name: given[name] for name in settings}
        yield GpuKernel(b, frame, kernel, frame.index(given["block"]), given["thread"], given["scratch"], threads)
