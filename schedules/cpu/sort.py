"""Stable sorts: a task sorts one row's keys and positions in scratch space, by counting ranks or by radix.

When only the first few are wanted, the scratch space holds a few times as many candidates. Each time it fills they
are sorted and cut back, and the last one kept becomes the bar that vectors of later keys are tested against.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import count
from ..base import Launch, Params, Phase, round_up
from .common import LINE_BYTES
from .ordered import OrderedSchedule

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Val

_RANKED = 80  # up to here, comparing every pair in vectors beats the radix passes
_DIGIT_BITS = 8
_BUCKETS = 1 << _DIGIT_BITS
_CANDIDATES_PER_RESULT = 3
_MIN_CANDIDATES = 16
_TESTED_VECTORS = 2


class Sort(OrderedSchedule):
    name = "sort"

    def scalar_work(self, kernel: Kernel) -> float:
        return 30 * _candidates(kernel) / count(kernel, kernel.reduced)

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        key_bytes = max(4, kernel.body[kernel.body[kernel.stores[0].values[0]].args[1]].dtype.itemsize)
        lanes, candidates, length = (
            machine.isa.vector_bytes // key_bytes,
            _candidates(kernel),
            count(kernel, kernel.reduced),
        )
        position_bytes = 4 if length < 1 << 31 else 8
        room = round_up(candidates + 2 * _TESTED_VECTORS * lanes, LINE_BYTES)
        rows = count(kernel, kernel.kept)
        phase = Phase(rows, min(params["threads"], rows), {"candidates": candidates, "room": room})
        variant = {"lanes": lanes, "position_bytes": position_bytes, "selects": int(candidates < length)}
        return Launch(variant, [phase], phase.threads * 2 * room * (key_bytes + position_bytes))

    def emit(self, code: CpuKernel, variant: Params) -> None:
        with code.parallel() as task:
            _Row(code, variant, task).run()


def _candidates(kernel: Kernel) -> int:
    wanted = kernel.body[kernel.stores[0].values[0]].attr[0]
    return min(max(wanted * _CANDIDATES_PER_RESULT, _MIN_CANDIDATES), count(kernel, kernel.reduced))


class _Row:
    """The code for one task. Keys and positions have two halves each, and move from one to the other."""

    def __init__(self, code: CpuKernel, variant: Params, task: Val) -> None:
        from ...codegen.ordering import key_type
        from ...codegen.values import bits_of

        b, kernel, root = code.b, code.kernel, code.frame
        self._b, self._kernel, self._variant, self._settings = b, kernel, variant, code.settings
        (self._axis,), self._lanes = kernel.reduced, variant["lanes"]
        self._instr = kernel.body[kernel.stores[0].values[0]]
        self._dtype = kernel.body[self._instr.args[1]].dtype
        self._frame = root.child(root.coordinates(kernel.kept, task))
        self._frame.hoist(self._instr.args)
        self._key_bits, self._room = bits_of(key_type(self._dtype)), code.settings["room"]
        key_bytes, position_bytes = self._key_bits // 8, variant["position_bytes"]
        mine = code.scratch + code.worker * self._room * (2 * (key_bytes + position_bytes))
        self._keys = b.array(mine, key_type(self._dtype), "keys")
        self._positions = b.array(mine + self._room * (2 * key_bytes), f"int{8 * position_bytes}", "positions")
        self._half = b.variable(b.const(0, "int64"))  # where the half in use starts

    def run(self) -> None:
        b, frame = self._b, self._frame
        length, wanted = frame.extent(self._axis), frame.number(self._instr.attr[0])
        # The first fill also takes the odd elements, which leaves whole vectors.
        filled = self._settings["candidates"]
        filled += (length - filled) % (_TESTED_VECTORS * self._lanes)
        frame.sweep(self._axis, 0, filled, self._lanes, 1, self._fill)
        if self._variant["selects"]:
            self._select(filled, length, b.spread(wanted, 1))
        else:
            self._sort(length)

        def store(vector: SimdFrame, first: Val) -> None:
            positions = self._positions.load(self._half.get() + first, vector.lanes)
            vector.bind(self._kernel.stores[0].values[0], positions.to("int64"))
            vector.store_all(self._kernel.stores)

        frame.sweep(self._axis, 0, wanted, self._lanes, 1, store)

    def _key(self, vector: SimdFrame) -> Val:
        from ...codegen.ordering import sort_key

        return sort_key(vector.full(self._instr.args[1]), self._dtype, self._instr.attr[1])

    def _fill(self, vector: SimdFrame, first: Val) -> None:
        self._keys.store(first, self._key(vector))
        self._positions.store(first, self._b.ramp(first, 1, vector.lanes).to(self._positions.dtype))

    def _select(self, filled: Val, length: Val, wanted: Val) -> None:
        b, width = self._b, _TESTED_VECTORS * self._lanes
        held, seen, going = b.variable(filled), b.variable(filled), b.variable(b.const(True, "bool"))
        with b.while_(going.get):
            self._sort(held.get())
            half = self._half.get()
            bar = self._keys.load(half + wanted - 1)
            held.set(wanted)
            with b.while_(lambda: (seen.get() < length) & (held.get() < self._settings["candidates"])):
                first = seen.get()
                vector = self._frame.vector(self._axis, first, width)
                keys = self._key(vector)
                lanes = vector.each_lane(width, keys, b.ramp(0, 1, width, "int32"))
                with b.when(b.any(keys < bar)), lanes as (key, lane):
                    self._put(half + held.get(), key, (first + lane.to("int64")).to(self._positions.dtype))
                    held.set(held.get() + (key < bar).to("int64"))
                seen.set(first + width)
            going.set(held.get() > wanted)

    def _put(self, place: Val, key: Val, position: Val) -> None:
        self._keys.store(place, key)
        self._positions.store(place, position)

    def _sort(self, size: Val) -> None:
        with self._b.when(size <= _RANKED):
            self._by_rank(size)
        with self._b.when(size > _RANKED):
            self._by_radix(size)

    def _by_rank(self, size: Val) -> None:
        """An element's place is the number of smaller keys, and of equal keys before it."""
        b, lanes, source, signed = self._b, self._lanes, self._half.get(), f"int{self._key_bits}"
        target, ranks = self._room - source, b.local_array(_RANKED + lanes, signed)
        with b.loop(0, size, lanes) as first:
            keys, places = self._keys.load(source + first, lanes), b.ramp(first, 1, lanes).to(signed)
            rank = b.variable(b.spread(0, lanes, signed))
            with b.loop(0, size, name="other") as other:
                key = self._keys.load(source + other)
                ahead = (key < keys) | (key.equals(keys) & (other.to(signed) < places))
                rank.set(rank.get() + ahead.to(signed))
            ranks.store(first, rank.get())
        with b.loop(0, size) as at:
            place = target + ranks.load(at).to("int64")
            self._put(place, self._keys.load(source + at), self._positions.load(source + at))
        self._half.set(target)

    def _by_radix(self, size: Val) -> None:
        """Least significant digit first, skipping the digits in which all keys agree."""
        b, digits, counter = self._b, self._key_bits // _DIGIT_BITS, self._positions.dtype
        counts = b.local_array(digits * _BUCKETS, counter)

        def bucket(key: Val, digit: Val) -> Val:
            return digit * _BUCKETS + (key >> (digit * _DIGIT_BITS).to(key.dtype) & _BUCKETS - 1).to("int64")

        def advance(slot: Val) -> Val:
            before = counts.load(slot)
            counts.store(slot, before + 1)
            return before.to("int64")

        with b.loop(0, digits * _BUCKETS, self._lanes) as slot:
            counts.store(slot, b.spread(0, self._lanes, counter))
        with b.loop(self._half.get(), self._half.get() + size) as at:
            key = self._keys.load(at)
            for number in range(digits):
                advance(bucket(key, b.const(number, "int64")))
        with b.loop(0, digits, name="digit") as digit:
            source = self._half.get()
            target = self._room - source
            with b.when(counts.load(bucket(self._keys.load(source), digit)).to("int64") < size):
                total = b.variable(b.const(0, counter))
                with b.loop(digit * _BUCKETS, (digit + 1) * _BUCKETS) as slot:
                    members = counts.load(slot)
                    counts.store(slot, total.get())
                    total.set(total.get() + members)
                with b.loop(source, source + size) as at:
                    key = self._keys.load(at)
                    self._put(target + advance(bucket(key, digit)), key, self._positions.load(at))
                self._half.set(target)
