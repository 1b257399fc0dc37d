"""The points that one thread works on at a time, with their values in registers."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel, Store

if TYPE_CHECKING:
    from ...codegen.cuda.frame import ThreadFrame
    from ...codegen.memory import Array
    from ...codegen.values import Val


def early_loads(kernel: Kernel, roots: Iterable[int], axes: Sequence[int], known: Container[int] = ()) -> list[int]:
    """The loads behind `roots` that vary along `axes` and wait for no reduction."""
    return [
        ref
        for ref in kernel.needed(roots, known)
        if kernel.body[ref].op == "load" and not kernel.level_of[ref] and not kernel.axes_of[ref].isdisjoint(axes)
    ]


class Strip:
    """`steps` vectors of `lanes` points each. Points are numbered along `axes`, and a vector stays within the last.

    The vectors start at point `first` and lie `pitch` points apart; those from `stop` on are left out. `aligned` has
    a bit for each address at which a vector can be moved whole.
    """

    def __init__(
        self,
        frame: ThreadFrame,
        axes: Sequence[int],
        first: Val,
        stop: Val,
        steps: int = 1,
        pitch: int = 0,
        lanes: int = 1,
        aligned: int = 0,
    ) -> None:
        self._b, self._frame, self._kernel, self._axes = frame.b, frame, frame.kernel, axes
        self._first, self._stop, self._steps, self._pitch, self._lanes = first, stop, steps, pitch, lanes
        self._aligned = aligned if lanes > 1 else 0
        self._loaded: dict[int, Array] = {}  # as they lie in memory
        self._kept: dict[int, Array] = {}

    @contextmanager
    def _each_vector(self) -> Iterator[tuple[dict[int, Val], Val]]:
        """Its coordinates, and its place in the strip's registers."""
        with self._b.unrolled(self._steps, "step") as step:
            flat = self._first + self._frame.index(step) * self._pitch if self._steps > 1 else self._first
            with self._b.when(flat < self._stop):
                yield self._frame.coordinates(self._axes, flat), step * self._lanes

    @contextmanager
    def _each_lane(self, start: dict[int, Val], place: Val) -> Iterator[tuple[ThreadFrame, Val]]:
        """A frame that knows what the strip holds, and the lane's number."""
        from ...codegen import scalars

        with self._b.unrolled(self._lanes, "lane") as lane:
            moved = {self._axes[-1]: start[self._axes[-1]] + self._frame.index(lane)} if self._lanes > 1 else {}
            point = self._frame.child({**start, **moved})
            for ref, registers in self._loaded.items():
                point.bind(ref, scalars.from_memory(registers.load(place + lane), self._kernel.body[ref].dtype))
            for ref, registers in self._kept.items():
                point.bind(ref, registers.load(place + lane))
            yield point, lane

    def fetch(self, roots: Iterable[int]) -> None:
        """Start every load that `roots` need before anything waits for one."""
        b, kernel, frame = self._b, self._kernel, self._frame
        if self._steps * self._lanes == 1:
            return
        for ref in early_loads(kernel, roots, self._axes, {*frame.known, *self._loaded, *self._kept}):
            instr = kernel.body[ref]
            memory = frame.arrays[instr.attr]
            registers = b.local_array(self._steps * self._lanes, memory.dtype)
            with self._each_vector() as (start, place), ExitStack() as lanes:
                if self._aligned >> instr.args[0] & 1 and len(instr.args) == 1:
                    b.load_vector(registers, place, memory, frame.child(start).raw(instr.args[0]), self._lanes)
                else:
                    point, lane = lanes.enter_context(self._each_lane(start, place))
                    registers.store(place + lane, point.stored(instr))
            self._loaded[ref] = registers

    def run(
        self, stores: Sequence[Store], visit: Callable[[ThreadFrame], None] | None = None, keep: Sequence[int] = ()
    ) -> None:
        """At each point, `visit` it and make the `stores`. Later runs find the values in `keep` in registers."""
        from ...codegen import scalars

        b, kernel, arrays = self._b, self._kernel, self._frame.arrays
        count = self._steps * self._lanes
        kept = {ref: b.local_array(count, scalars.register_type(kernel.body[ref].dtype)) for ref in keep}
        with self._each_vector() as (start, place):
            whole = [store for store in stores if self._aligned >> store.at & 1]
            vectors = {store: b.local_array(self._lanes, arrays[store.buffer].dtype) for store in whole}
            with self._each_lane(start, place) as (point, lane):
                if visit is not None:
                    visit(point)
                for ref, registers in kept.items():
                    registers.store(place + lane, point.value(ref))
                for store, vector in vectors.items():
                    vector.store(lane, scalars.to_memory(point.value(store.values[0]), kernel.buffers[store.buffer]))
                point.store_all([store for store in stores if store not in vectors])
            for store, vector in vectors.items():
                b.store_vector(arrays[store.buffer], self._frame.child(start).raw(store.at), vector, 0, self._lanes)
        self._kept.update(kept)
