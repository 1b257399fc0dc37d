"""Turns a kernel's instructions into code, at whatever point of a loop nest a schedule asks for them."""

from __future__ import annotations

import copy
import functools
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from ..ir.kernel import REDUCTIONS, Arg, Instr, Kernel, Store
from . import scalars
from .builder import Builder
from .memory import Array
from .values import Int, Val

F = TypeVar("F", bound="Frame")


class Frame:
    """The values of a generic kernel's instructions with some axes fixed. This class computes one element at a time.

    A value is computed once per frame and seen by its children, so make a child for each loop body and each branch.
    `faults` is two words that a failed range check sets to its number plus one and the offending value.
    """

    def __init__(self, b: Builder, kernel: Kernel, arrays: Sequence[Array], words: Sequence[Val], faults: Array):
        self.b, self.kernel, self.arrays, self.words, self.faults = b, kernel, arrays, words, faults
        self.axes: dict[int, Any] = {}
        self.known: ChainMap[int, Any] = ChainMap()

    def number(self, number: int | Arg) -> Int:
        return self.words[number.slot] if isinstance(number, Arg) else number

    def extent(self, axis: int) -> Val:
        return self.words[self.kernel.loops[axis].extent.slot]

    def count(self, axes: Iterable[int]) -> Val:
        """The number of points along `axes`."""
        return functools.reduce(self.b.multiply, map(self.extent, axes), self.b.const(1, "int64"))

    def coordinates(self, axes: Sequence[int], flat: Val) -> dict[int, Val]:
        """Where the `flat`th point along `axes` lies."""
        found = {}
        for axis in reversed(axes[1:]):
            found[axis], flat = flat % self.extent(axis), flat // self.extent(axis)
        return {axes[0]: flat, **found} if axes else {}

    def child(self: F, axes: Mapping[int, Any] | None = None) -> F:
        """A frame in which more axes are fixed."""
        child = copy.copy(self)
        child.axes, child.known = {**self.axes, **(axes or {})}, self.known.new_child()
        return child

    def bind(self, ref: int, value: Any) -> None:
        """Supply a value, such as a reduction's result."""
        self.known[ref] = value

    def given(self: F, values: Mapping[int, Val]) -> F:
        """A child frame that takes these instructions' values as they are."""
        child = self.child()
        child.known.update(values)
        return child

    def raw(self, ref: int) -> Any:
        """An instruction's value in whatever form this kind of frame keeps it."""
        if ref not in self.known:
            for step in self.kernel.needed([ref], self.known):
                self.known[step] = self._compute(self.kernel.body[step])
        return self.known[ref]

    def value(self, ref: int) -> Val:
        return self.b.spread(self.raw(ref), 1, "int64") if isinstance(self.raw(ref), int) else self.raw(ref)

    def hoist(self, roots: Iterable[int]) -> None:
        """Compute now whatever `roots` need that depends only on the axes fixed so far."""
        kernel = self.kernel
        for ref in kernel.needed(roots, self.known):
            instr = kernel.body[ref]
            ready = instr.op not in REDUCTIONS and all(arg in self.known for arg in instr.args)
            if ready and kernel.axes_of[ref] <= self.axes.keys():
                self.known[ref] = self._compute(instr)

    def store_all(self, stores: Sequence[Store]) -> None:
        """Every load precedes the first store, which makes updating a buffer in place safe."""
        for ref in operands_of(stores):
            self.raw(ref)
        for store in stores:
            dtype = self.kernel.buffers[store.buffer]
            self._store(store, [scalars.to_memory(self.value(ref), dtype) for ref in store.values])

    def _compute(self, instr: Instr) -> Any:
        special = getattr(self, f"_op_{instr.op}", None)
        if special is not None:
            return special(instr)
        return scalars.compute(instr.op, instr.dtype, *map(self.value, instr.args))

    def _all(self, conditions: Iterable[int]) -> Val | None:
        values = [self.value(ref) for ref in conditions]
        return functools.reduce(Val.__and__, values) if values else None

    def _op_axis(self, instr: Instr) -> Any:
        return self.axes[instr.attr]

    def _op_zero(self, instr: Instr) -> Val:
        return self.b.const(0, scalars.register_type(instr.dtype))

    def _op_scalar(self, instr: Instr) -> Val:
        return scalars.from_word(self.words[instr.attr.slot], instr.dtype)

    def _op_index(self, instr: Instr) -> Any:
        total = self.number(instr.attr[1])
        for term, weight in zip(instr.args, instr.attr[0]):
            total = self.value(term) * self.number(weight) + total
        return total

    def _op_digit(self, instr: Instr) -> Val:
        unit, size = (
            x if type(x) is int else self.b.spread(self.number(x), 1, "int64").view("uint64") for x in instr.attr
        )
        return (self.value(instr.args[0]).view("uint64") // unit % size).view("int64")

    def _op_within(self, instr: Instr) -> Val:
        size = self.b.spread(self.number(instr.attr), 1, "int64")
        return self.value(instr.args[0]).view("uint64") < size.view("uint64")

    def _op_checked(self, instr: Instr) -> Val:
        b, size = self.b, self.b.spread(self.number(instr.attr[0]), 1, "int64")
        given, wanted = self.value(instr.args[0]), self._all(instr.args[1:])
        index = given.to("int64")

        def from_the_end() -> Val:
            valid = (index < size) & (index >= (0 if given.dtype.startswith("uint") else b.subtract(0, size)))
            self._report(~valid if wanted is None else ~valid & wanted, index, instr.attr[1])
            return b.select(valid, b.wrapping("add", index, size), 0)

        return b.rarely(index.view("uint64") >= size.view("uint64"), index, from_the_end)

    def _report(self, failed: Val, index: Val, check: int) -> None:
        with self.b.when(failed):
            self._fail(check, index)

    def _fail(self, check: int, index: Val) -> None:
        self.faults.store(0, check + 1)
        self.faults.store(1, index)

    def stored(self, load: Instr) -> Val:
        """The element that `load` reads at this point, as it lies in memory."""
        index, wanted = self.value(load.args[0]), self._all(load.args[1:])
        return self.arrays[load.attr].load(index if wanted is None else self.b.select(wanted, index, 0))

    def _op_load(self, instr: Instr) -> Val:
        return scalars.from_memory(self.stored(instr), instr.dtype)

    def _op_record(self, instr: Instr) -> list[Val]:
        buffer, width = instr.attr
        first = self.value(instr.args[0])
        return [scalars.from_memory(self.arrays[buffer].load(first + field), instr.dtype) for field in range(width)]

    def _op_field(self, instr: Instr) -> Val:
        return self.raw(instr.args[0])[instr.attr]

    def _store(self, store: Store, stored: list[Val]) -> None:
        for field, value in enumerate(stored):
            self.arrays[store.buffer].store(self.value(store.at) + field, value)


def operands_of(stores: Iterable[Store]) -> list[int]:
    """The instructions that `stores` need."""
    return [ref for store in stores for ref in (store.at, *store.values)]
