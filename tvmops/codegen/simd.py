"""A frame that computes a vector of neighbouring points along one axis."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from ..ir.kernel import Instr, Kernel, Store
from . import interleave, scalars
from .frame import Frame
from .llvm import LlvmBuilder
from .memory import Array
from .values import Int, Val

_LINE_BYTES = 64
_PREFETCH_BYTES = 1024


class Ramp(NamedTuple):
    """An index that grows by `step` from lane to lane. Keeping this form is what finds the contiguous accesses."""

    first: Int
    step: Int


class SimdFrame(Frame):
    """Values that do not vary along the vector axis stay scalars."""

    b: LlvmBuilder
    lanes = 1
    active: Val | None = None  # in a tail, how many lanes are real
    overlaps = False  # whether a sweep may end by stepping back to a whole vector, and so do some points twice
    repeated: Val | None = None  # in such a vector, how many of the first lanes have been done before
    streamed: frozenset[int] = frozenset()  # buffers whose aligned vectors are stored past the caches
    peeled: frozenset[int] = frozenset()  # the same, but a sweep must first find where their cache lines start
    prefetched: frozenset[int] = frozenset()  # buffers that are asked for ahead of their loads
    in_step: frozenset[Instr] = frozenset()  # float instructions at which the vectors in flight wait for each other

    def vector(self, axis: int, first: Val, lanes: int, active: Val | None = None) -> SimdFrame:
        """A child frame for the points from `first` on."""
        child = self.child({axis: Ramp(first, 1)})
        child.lanes, child.active = lanes, active
        return child

    def given(self, values: Mapping[int, Val]) -> SimdFrame:
        child = super().given(values)
        child.lanes = max((value.lanes for value in values.values()), default=1)
        return child

    def with_array(self, buffer: int, start: Int) -> SimdFrame:
        """A child frame whose indices into `buffer` count from `start`, so that several can share one index."""
        child, whole = self.child(), self.arrays[buffer]
        shifted = self.b.array(whole.pointer(start), whole.dtype)
        child.arrays = [*self.arrays[:buffer], shifted, *self.arrays[buffer + 1 :]]
        return child

    def stepped_back(self, axis: int, first: Val, lanes: int, repeated: Val) -> SimdFrame:
        """A whole vector that begins with `repeated` points that have been done."""
        child = self.vector(axis, first, lanes)
        child.repeated, child.prefetched = repeated, frozenset()
        return child

    def sweep(
        self,
        axis: int,
        start: Int,
        stop: Int,
        lanes: int,
        unroll: int,
        body: Callable[[SimdFrame, Val], None],
        stores: Sequence[Store] = (),
    ) -> None:
        """Run `body(frame, first)` over a range: `unroll` vectors at a time, then the rest under a mask.

        Given the body's `stores`, it may also start under a mask, so as to stream whole cache lines.
        """
        b, step = self.b, lanes * unroll
        leader = next((store for store in stores if store.buffer in self.peeled), None)

        def whole(start: Int, stop: Int) -> None:
            with b.loop(start, stop, step) as first:
                vector = self.vector(axis, first, step)
                vector.streamed = self.streamed if leader is None else self.streamed | self.peeled
                body(vector, first)

        def masked(start: Int, stop: Int) -> None:
            with b.loop(start, stop, lanes, name="tail") as first:
                body(self.vector(axis, first, lanes, b.minimum(stop - first, lanes)), first)

        def overlapping(start: Int, stop: Int) -> None:
            with b.loop(start, stop, lanes, name="tail") as wanted:
                first = b.minimum(wanted, b.subtract(stop, lanes))
                body(self.stepped_back(axis, first, lanes, wanted - first), first)

        begin = start if leader is None else self._first_line(leader, axis, start, stop)
        rest = b.subtract(stop, b.subtract(stop, begin) & (step - 1))
        if leader is None:
            whole(start, rest)
            (overlapping if self.overlaps else masked)(rest, stop)
            return
        with b.loop(0, 2, name="end") as end:  # both ends share one copy of the masked code
            masked(b.select(end > 0, rest, start), b.select(end > 0, stop, begin))
            whole(b.select(end > 0, rest, begin), rest)

    def _first_line(self, store: Store, axis: int, start: Int, stop: Int) -> Val:
        """The first point whose store begins a cache line."""
        b, array, itemsize = self.b, self.arrays[store.buffer], self.kernel.buffers[store.buffer].itemsize
        index = self.child({axis: start}).value(store.at)
        for back in (1, _LINE_BYTES // itemsize):  # the far end gets plain stores, which would wait for their lines
            b.prefetch(array, index + b.subtract(stop, start) - back)
        return b.minimum((-b.address(array, index) & _LINE_BYTES - 1) // itemsize + start, stop)

    def prefetch(self, buffer: int, first: Int, elements: int) -> None:
        for offset in range(0, elements, _LINE_BYTES // self.kernel.buffers[buffer].itemsize):
            self.b.prefetch(self.arrays[buffer], first + offset)

    def _read_ahead(self, buffer: int, first: Int, elements: int) -> None:
        if buffer in self.prefetched and self.active is None:
            self.prefetch(buffer, first + _PREFETCH_BYTES // self.kernel.buffers[buffer].itemsize, elements)

    def _compute(self, instr: Instr) -> Any:
        value = super()._compute(instr)
        return self.b.in_step(value) if instr in self.in_step else value

    def value(self, ref: int) -> Val:
        raw = self.raw(ref)
        return self.b.ramp(raw.first, raw.step, self.lanes) if isinstance(raw, Ramp) else super().value(ref)

    def full(self, ref: int) -> Val:
        """A value in every lane."""
        return self.b.spread(self.value(ref), self.lanes)

    def mask(self, per_lane: int = 1) -> Val | None:
        """Which lanes are real, for a vector with `per_lane` elements to each."""
        if self.active is None:
            return None
        return self.b.ramp(0, 1, self.lanes * per_lane, "int32") < (self.active * per_lane).to("int32")

    def counted(self) -> Val | None:
        """Which lanes a reduction along the vector axis must take in."""
        if self.repeated is None:
            return self.mask()
        return self.b.ramp(0, 1, self.lanes, "int32") >= self.repeated.to("int32")

    def _wanted(self, conditions: Sequence[int]) -> Val | None:
        masks = [mask for mask in (self.mask(), self._all(conditions)) if mask is not None]
        return self.b.spread(functools.reduce(Val.__and__, masks), self.lanes) if masks else None

    def _op_index(self, instr: Instr) -> Any:
        first, step = self.number(instr.attr[1]), None
        for term, weight in zip(instr.args, instr.attr[0]):
            raw, factor = self.raw(term), self.number(weight)
            if isinstance(raw, Ramp):  # only the vector axis itself is one, and terms are distinct
                raw, step = raw.first, factor
            first = raw * factor + first
        if step is None:
            return first
        if isinstance(first, Val) and first.lanes > 1:
            return first + self.b.ramp(0, step, self.lanes)
        return Ramp(first, step)

    def _op_within(self, instr: Instr) -> Val:
        b, index = self.b, self.raw(instr.args[0])
        if not (isinstance(index, Ramp) and isinstance(index.step, int)):
            return super()._op_within(instr)
        # Compare in 32 bits, relative to the first lane.
        reach = abs(index.step) * self.lanes
        limits = b.subtract(0, index.first), b.subtract(self.number(instr.attr), index.first)
        low, high = (b.maximum(b.minimum(limit, reach), -reach).to("int32") for limit in limits)
        offsets = b.ramp(0, index.step, self.lanes, "int32")
        return (offsets >= low) & (offsets < high)

    def _report(self, failed: Val, index: Val, check: int) -> None:
        b, mask = self.b, self.mask()
        if failed.lanes == 1:
            return super()._report(failed, index, check)
        failed = failed if mask is None else failed & mask
        with b.when(b.any(failed)), self.each_lane(self.lanes, failed.to("uint8"), index) as (is_failed, offender):
            super()._report(is_failed > 0, offender, check)
        return None

    @contextmanager
    def each_lane(self, count: Int, *values: Val) -> Iterator[list[Val]]:
        """A loop over the first `count` lanes of `values`."""
        arrays = [self.b.local_array(self.lanes, value.dtype) for value in values]
        for array, value in zip(arrays, values):
            array.store(0, self.b.spread(value, self.lanes))
        with self.b.loop(0, count, name="lane") as lane:
            yield [array.load(lane) for array in arrays]

    def _op_load(self, instr: Instr) -> Val:
        index, conditions = self.raw(instr.args[0]), instr.args[1:]
        varies = isinstance(index, Ramp) or self.value(instr.args[0]).lanes > 1
        if not varies:
            wanted = self._all(conditions)
            safe = index if wanted is None else self.b.select(self.b.any(wanted), index, 0)
            return scalars.from_memory(self.arrays[instr.attr].load(safe), instr.dtype)
        array, wanted = self.arrays[instr.attr], self._wanted(conditions)
        if isinstance(index, Ramp) and isinstance(index.step, int):
            self._read_ahead(instr.attr, index.first, self.lanes * index.step)
            stored = self._load_span(array, index.first, index.step, wanted)
        else:
            stored = self._gather(array, instr.args[0], wanted)
        return scalars.from_memory(stored, instr.dtype)

    def loaded(self, buffer: int, index: int) -> Val:
        """What a load that the kernel does not have would give."""
        return self.b.spread(self._op_load(Instr("load", self.kernel.buffers[buffer], (index,), buffer)), self.lanes)

    def _load_span(self, array: Array, first: Int, step: int, wanted: Val | None) -> Val:
        """Load the short stretch that holds every lane's element, and pick them out."""
        b, reach = self.b, (self.lanes - 1) * step
        lowest = first + min(reach, 0)
        picks = [lane * step - min(reach, 0) for lane in range(self.lanes)]
        if wanted is None:
            return b.shuffle([array.load(lowest, abs(reach) + 1)], picks)
        if step != 1:
            sources = [picks.index(at) if at in picks else self.lanes for at in range(abs(step) * self.lanes)]
            wanted = b.shuffle([wanted, b.spread(False, self.lanes, "bool")], sources)
        return b.shuffle([b.masked_load(array, lowest, wanted)], picks)

    def _gather(self, array: Array, index_ref: int, wanted: Val | None) -> Val:
        b, index = self.b, self.raw(index_ref)
        if isinstance(index, Ramp) and wanted is None:
            return b.join([array.load(index.first + index.step * lane) for lane in range(self.lanes)])
        indices = self.value(index_ref) if wanted is None else b.select(wanted, self.value(index_ref), 0)
        return b.join([array.load(b.lane(indices, lane)) for lane in range(self.lanes)])

    def _op_record(self, instr: Instr) -> list[Val]:
        index, (buffer, width) = self.raw(instr.args[0]), instr.attr
        if not isinstance(index, Ramp):
            return super()._op_record(instr)
        array, mask, total = self.arrays[buffer], self.mask(width), self.lanes * width
        self._read_ahead(buffer, index.first, total)
        if mask is None and interleave.suits(self.b, array, width, self.lanes):
            fields = interleave.load_fields(self.b, array, index.first, width, self.lanes)
        else:
            stored = array.load(index.first, total) if mask is None else self.b.masked_load(array, index.first, mask)
            fields = [self.b.shuffle([stored], range(field, total, width)) for field in range(width)]
        return [scalars.from_memory(field, instr.dtype) for field in fields]

    def _store(self, store: Store, stored: list[Val]) -> None:
        b, array, index, width = self.b, self.arrays[store.buffer], self.raw(store.at), len(stored)
        if not isinstance(index, Ramp):
            return super()._store(store, stored)
        step = index.step if isinstance(index.step, int) else None
        if width == 1 and step == -1 and self.active is None:
            backwards = b.shuffle([b.spread(stored[0], self.lanes)], range(self.lanes)[::-1])
            return array.store(index.first - (self.lanes - 1), backwards)
        if width == 1 and step != 1:
            with self.each_lane(
                self.lanes if self.active is None else self.active, self.value(store.at), stored[0]
            ) as (at, value):
                array.store(at, value)
            return None
        stored = [b.spread(value, self.lanes) for value in stored]
        if self.active is None and store.buffer not in self.streamed and interleave.suits(b, array, width, self.lanes):
            return interleave.store_fields(b, array, index.first, stored)
        picks = [field * self.lanes + lane for lane in range(self.lanes) for field in range(width)]
        vector = b.shuffle(stored, picks)
        if self.active is None:
            return self._store_whole(store.buffer, index.first, vector)
        with b.when(self.active.equals(self.lanes)):
            self._store_whole(store.buffer, index.first, vector)
        with b.when(self.active < self.lanes):
            self._store_part(array, index.first, vector, self.active * width)
        return None

    def _store_whole(self, buffer: int, first: Int, vector: Val) -> None:
        b, array = self.b, self.arrays[buffer]
        if buffer not in self.streamed:
            return array.store(first, vector)
        # Checked here, not assumed: an assignment may write to memory that NumPy allocated.
        alignment = min(b.isa.vector_bytes, vector.lanes * self.kernel.buffers[buffer].itemsize)
        aligned = (b.address(array, first) & (alignment & -alignment) - 1).equals(0)
        with b.when(aligned):
            b.stream(array, first, vector)
        with b.when(~aligned):
            array.store(first, vector)
        return None

    def _store_part(self, array: Array, first: Int, vector: Val, count: Val) -> None:
        """Store the first `count` lanes. Before AVX-512, a masked store is slower than a few plain ones."""
        b = self.b
        if b.isa.vector_bytes == 64:
            return b.masked_store(array, first, vector, b.ramp(0, 1, vector.lanes, "int32") < count.to("int32"))
        spilled = b.local_array(vector.lanes, vector.dtype)
        spilled.store(0, vector)
        for size in (1 << bit for bit in range((vector.lanes - 1).bit_length())):
            with b.when((count & size) > 0):
                offset = count & -2 * size
                array.store(offset + first, spilled.load(offset, size))
        return None


class CpuKernel:
    """What a CPU schedule writes its loops with."""

    def __init__(self, frame: SimdFrame, settings: dict[str, Val], scratch: Val, tasks: tuple[Val, Val], worker: Val):
        self.b, self.frame, self.kernel = frame.b, frame, frame.kernel
        self.settings, self.scratch, self.worker = settings, scratch, worker
        self._tasks = tasks

    def parallel(self) -> Any:
        """The loop over this thread's share of the tasks. It must be outermost."""
        from tvm import tirx

        return self.b.loop(*self._tasks, name="task", kind=tirx.ForKind.PARALLEL)

    def stage(self, number: int) -> AbstractContextManager[None]:
        """Code that only the launches with this "stage" setting run."""
        return self.b.when(self.settings["stage"].equals(number))

    def scratch_array(self, offset: Int, dtype: str) -> Array:
        """The scratch space from a byte `offset` on."""
        return self.b.array(self.scratch + offset, dtype)


@contextmanager
def cpu_kernel(b: LlvmBuilder, kernel: Kernel, word_count: int, settings: Sequence[str]) -> Iterator[CpuKernel]:
    """Define `kernel(pointers, words, begin, end, worker)`, the function that the thread pool calls.

    `pointers` holds the buffers, the scratch space and the fault words; `words` the kernel's arguments, then the
    schedule's `settings`.
    """
    with kernel_function(b) as (pointers, words, begin, end, worker):
        count = len(kernel.buffers)
        arrays = [
            b.array(pointers.load(i), scalars.memory_type(dtype), f"buffer{i}")
            for i, dtype in enumerate(kernel.buffers)
        ]
        faults = b.array(pointers.load(count + 1), "int64", "faults")
        frame = SimdFrame(b, kernel, arrays, [words.load(slot) for slot in range(word_count)], faults)
        named = {name: words.load(word_count + slot) for slot, name in enumerate(settings)}
        yield CpuKernel(frame, named, pointers.load(count), (begin, end), worker)


@contextmanager
def kernel_function(b: LlvmBuilder) -> Iterator[list[Any]]:
    signature = {"pointers": "int64*", "words": "int64*", "begin": "int64", "end": "int64", "worker": "int64"}
    with b.function("kernel", **signature) as parameters:
        yield parameters
    with b.exported("address") as (_, result):
        result.store(1, b.address_of("kernel"))
