"""Writes a whole loop of small kernels as one function, in which numbers stay in registers from step to step."""

from __future__ import annotations

from ...codegen import scalars
from ...codegen.llvm import LlvmBuilder
from ...codegen.memory import Array
from ...codegen.signals import Signals
from ...codegen.simd import SimdFrame, kernel_function
from ...codegen.values import Val
from ...ir import abi
from .nest_form import Block, Member, NestForm
from .plain_loops import PlainLoops

_WORK_BETWEEN_POLLS = 1 << 20


def write_nest(b: LlvmBuilder, form: NestForm) -> None:
    """It is called like any kernel, and its one task is the whole loop."""
    with kernel_function(b) as (pointers, words, *_):
        _Nest(b, form, pointers, words).emit()


class _StoppingFrame(SimdFrame):
    """The first failed check ends the function."""

    first_check = 0

    def _fail(self, check: int, index: Val) -> None:
        super()._fail(self.first_check + check, index)
        self.b.return_zero()


class _Nest:
    def __init__(self, b: LlvmBuilder, form: NestForm, pointers: Array, words: Array) -> None:
        self._b, self._form, self._signals = b, form, Signals(b)
        passed = [number for number, buffer in enumerate(form.buffers) if buffer.is_passed]
        types = [scalars.memory_type(buffer.dtype) for buffer in form.buffers]
        self._memory = {number: b.array(pointers.load(at), types[number]) for at, number in enumerate(passed)}
        self._arrays = [
            b.local_array(buffer.held, types[number]) if buffer.held else self._memory[number]
            for number, buffer in enumerate(form.buffers)
        ]
        self._faults = b.array(pointers.load(len(passed)), "int64", "faults")
        self._words = [words.load(slot) for slot in range(form.word_count)]
        self._budget = b.variable(b.const(_WORK_BETWEEN_POLLS, "int64"))

    def emit(self) -> None:
        held = [(self._form.buffers[at], memory, self._arrays[at]) for at, memory in self._memory.items()]
        for buffer, memory, own in held:
            for element in range(buffer.held):
                own.store(element, memory.load(element))
        self._block(self._form.block)
        for buffer, memory, own in held:
            for element in range(buffer.held * buffer.is_written):
                memory.store(element, own.load(element))

    def _block(self, block: Block) -> None:
        def is_set() -> Val:
            return self._arrays[block.flag].load(0) > 0

        with self._b.while_(is_set) if block.is_loop else self._b.when(is_set()):
            for item in block.items:
                self._block(item) if isinstance(item, Block) else self._member(item)
            if block.is_loop:
                self._poll(self._words[block.work])

    def _poll(self, work: Val) -> None:
        b = self._b
        self._budget.set(left := self._budget.get() - work)
        with b.when(b.unlikely(left < 0)):
            self._budget.set(_WORK_BETWEEN_POLLS)
            with b.when((error := self._signals.raised()) > 0):
                self._faults.store(1, error)
                self._faults.store(0, abi.INTERRUPTED)
                b.return_zero()

    def _member(self, member: Member) -> None:
        b = self._b
        words = [b.const(word, "int64") if is_fixed else self._words[word] for is_fixed, word in member.words]
        frame = _StoppingFrame(b, member.kernel, [self._arrays[at] for at in member.buffers], words, self._faults)
        frame.first_check = member.first_check
        PlainLoops(frame, member.lanes).emit()
