"""The two kinds of product in a nested contraction, and the packing of their operands.

Both keep a tile of sums in registers: a few keys or a few columns, by a strip of rows in vectors. What belongs to the
rows is turned, to lie as (feature, row). What belongs to the keys is read a number at a time. It lies as
(chunk, key, feature), so that all of a tile's numbers are at fixed distances from one pointer.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from ...codegen import scalars
from ...codegen.lanes import fold, transposed
from ...codegen.memory import Array, Variable
from ...codegen.simd import CpuKernel, SimdFrame
from ...codegen.values import Int, Val, bits_of
from ..analysis import Access, accesses
from ..base import Params
from ..nested import Product, Roles, crosswise_values, mix_of, products_of
from .common import prefetch_along
from .nested_form import CHUNK, TALLEST_TILE, slot_count

_KEYS_AHEAD = 16  # heads lie side by side, so one head's keys are short pieces, which the processor does not foresee


class Peak:
    """The largest magnitude among some floats. It is taken on their bits, so that NaN is the largest of all."""

    def __init__(self, like: Val) -> None:
        self._b, self._dtype = like.builder, like.dtype
        self._bits = self._b.variable(self._of(like))

    def _of(self, value: Val) -> Val:
        return abs(value).view(f"int{bits_of(self._dtype)}")

    def add(self, value: Val) -> Val:
        self._bits.set(self._b.maximum(self._bits.get(), fold(self._of(value), self._bits.lanes, self._b.maximum)))
        return value

    @property
    def value(self) -> Val:
        return self._bits.get().view(self._dtype)

    def is_below(self, limit: float) -> Val:
        return ~self._b.any(~(self.value < limit))


class Tiles:
    """A thread's scratch space, and the code that works on it."""

    def __init__(self, code: CpuKernel, variant: Params) -> None:
        self.code, self.b, self.kernel, self.settings = code, code.b, code.kernel, code.settings
        self.roles, self.lanes = Roles(*(variant[name] for name in Roles._fields)), variant["lanes"]
        self.mix, self.products = mix_of(self.kernel), products_of(self.kernel, self.roles)
        self.dtype = self.kernel.body[self.mix].dtype.name
        self.values, self.sums, self.turned = map(self._region, ("values", "sums", "turned"))
        self.slots = [self._region(f"slot{number}") for number in range(slot_count(self.kernel))]
        self.rows = {each: self._region(f"rows{each.ref}") for each in self.products}
        self.keys = {each: self._region(f"keys{each.ref}") for each in self.products}
        self.matrices = {
            ref: self._region(f"matrix{ref}", scalars.register_type(self.kernel.body[ref].dtype))
            for ref in crosswise_values(self.kernel, self.roles)
        }

    def _region(self, name: str, dtype: str = "") -> Array:
        start = self.code.scratch + self.code.worker * self.settings["worker_bytes"] + self.settings[f"{name}_at"]
        return self.b.array(start, dtype.replace("bool", "int32") or self.dtype, name)

    def filled(self, value: float, lanes: int) -> Val:
        return self.b.spread(value, lanes, self.dtype)

    def pack_keys(self, frame: SimdFrame, note: Callable[[Val], Val]) -> None:
        """All that belongs to the keys of one batch. Each vector passes through `note`."""
        operands = [(each.of_keys, each.depth, self.keys[each]) for each in self.products]
        operands.append((self.kernel.body[self.mix].args[1], self.roles.features, self.values))
        with self.b.loop(0, frame.extent(self.roles.keys), name="key") as key:
            line = frame.child({self.roles.keys: key})
            for ref, axis, packed in operands:

                def store(vector: SimdFrame, first: Val, ref: int = ref, packed: Array = packed) -> None:
                    packed.store(self._packed_at(key, first), note(self._without_tail(vector, ref)))
                    prefetch_along(vector, self._reads(ref), self.roles.keys, _KEYS_AHEAD)

                line.sweep(axis, 0, line.extent(axis), CHUNK, 1, store)

    def _reads(self, ref: int) -> list[Access]:
        needed = self.kernel.needed([ref])
        return [access for access in accesses(self.kernel) if access.read in needed]

    def _without_tail(self, vector: SimdFrame, ref: int) -> Val:
        mask = vector.mask()
        return vector.full(ref) if mask is None else self.b.select(mask, vector.full(ref), 0)

    def _packed_at(self, key: Val, feature: Val) -> Val:
        return (feature >> CHUNK.bit_length() - 1) * self.settings["chunk_pitch"] + key * CHUNK + (feature & CHUNK - 1)

    def pack_rows(self, frame: SimdFrame, top: Val, strip: int, note: Callable[[Val], Val]) -> None:
        """All that belongs to a strip of rows. Each vector of a factor passes through `note`."""
        for each in self.products:
            self._turn(frame, top, strip, each.of_rows, each.depth, self.rows[each], note)
        for ref, packed in self.matrices.items():
            self._turn(frame, top, strip, ref, self.roles.keys, packed, lambda value: value)

    def _turn(
        self, frame: SimdFrame, top: Val, strip: int, ref: int, axis: int, packed: Array, note: Callable[[Val], Val]
    ) -> None:
        """Past the edge, the last row is repeated."""
        b, lanes, last = self.b, self.lanes, frame.extent(self.roles.rows) - 1
        with b.loop(0, strip, lanes, name="row") as row:
            lines = [frame.child({self.roles.rows: b.minimum(top + row + ahead, last)}) for ahead in range(lanes)]

            def store(vector: SimdFrame, first: Val) -> None:
                along = [line.vector(axis, first, lanes, vector.active) for line in lines]
                for ahead, turned in enumerate(transposed([each.full(ref).to(packed.dtype) for each in along])):
                    packed.store((first + ahead) * strip + row, note(turned))
                for each in along:
                    prefetch_along(each, self._reads(ref), self.roles.rows, strip)

            frame.sweep(axis, 0, frame.extent(axis), lanes, 1, store)

    def multiply(self, product: Product, first: Val, count: Val, strip: int, slot: Array, slot_at: Int) -> None:
        """The inner products of the strip's rows with `count` keys."""
        b, rows, keys, depth = self.b, self.rows[product], self.keys[product], self.code.frame.extent(product.depth)

        def tile(key: Val, height: int) -> None:
            sums = self._sums(height, strip)
            with b.loop(0, depth, CHUNK, name="chunk") as front:
                origin = self._packed_at(first + key, front)
                with b.loop(0, b.minimum(depth - front, CHUNK), name="step") as step:
                    self._step(sums, rows.load((front + step) * strip, strip), keys, origin + step, CHUNK)
            for ahead, total in enumerate(sums):
                slot.store((key + slot_at + ahead) * strip, total.get())

        self._each_tile(count, strip, tile)

    def add_values(self, first: Val, count: Val, strip: int, slot_at: Int, decay: Val | None = None) -> None:
        """Add to the strip's sums, after their `decay`, the values of `count` keys times the weights in slot 0."""
        b, columns = self.b, self.code.frame.extent(self.roles.features)
        with b.loop(0, columns, CHUNK, name="chunk") as front:

            def tile(column: Val, height: int) -> None:
                sums, origin = self._sums(height, strip), self._packed_at(first, front) + column
                with b.loop(0, count, name="step") as step:
                    weights = self.slots[0].load((step + slot_at) * strip, strip)
                    self._step(sums, weights, self.values, origin + step * CHUNK, 1)
                for ahead, total in enumerate(sums):
                    old = self.sums.load(at := (front + column + ahead) * strip, strip)
                    self.sums.store(at, old + total.get() if decay is None else b.fma(old, decay, total.get()))

            self._each_tile(b.minimum(columns - front, CHUNK), strip, tile)

    def _sums(self, height: int, strip: int) -> list[Variable]:
        return [self.b.variable(self.filled(0, strip)) for _ in range(height)]

    def _step(self, sums: Sequence[Variable], vector: Val, numbers: Array, at: Val, stride: int) -> None:
        for ahead, total in enumerate(sums):
            total.set(self.b.fma(numbers.load(at + ahead * stride), vector, total.get()))

    def _each_tile(self, count: Val, strip: int, tile: Callable[[Val, int], None]) -> None:
        """Tiles three units tall fill the registers. With up to two shorter ones, they waste less than a unit."""
        b, unit = self.b, min(self.b.isa.vector_registers * self.lanes // (4 * strip), TALLEST_TILE // 3)
        units = b.maximum(b.ceil_divide(count, unit), 2)
        border = (units - units * 2 % 3 * 2) * unit
        with b.loop(0, border, 3 * unit, name="tall") as first:
            tile(first, 3 * unit)
        with b.loop(border, count, 2 * unit, name="short") as first:
            tile(first, 2 * unit)

    def each_column(self) -> AbstractContextManager[Val]:
        return self.b.loop(0, self.code.frame.extent(self.roles.features), name="column")

    def clear_sums(self, strip: int) -> None:
        with self.b.loop(0, self._pitch(), name="column") as column:
            self.sums.store(column * strip, self.filled(0, strip))

    def _pitch(self) -> Val:
        return self.code.frame.extent(self.roles.columns) + (CHUNK - 1) & -CHUNK

    @contextmanager
    def each_row_of_sums(self, strip: int, count: Val) -> Iterator[tuple[Val, Val]]:
        """Turns the sums back, and loops over the first `count` rows: the row, and where it starts in `turned`."""
        b, lanes, pitch = self.b, self.lanes, self._pitch()
        columns = self.code.frame.extent(self.roles.features)
        with b.loop(0, count, lanes, name="row") as row, b.loop(0, columns, lanes, name="column") as column:
            square = [self.sums.load((column + ahead) * strip + row, lanes) for ahead in range(lanes)]
            for ahead, vector in enumerate(transposed(square)):
                self.turned.store((row + ahead) * pitch + column, vector)
        with b.loop(0, count, name="row") as row:
            yield row, row * pitch
