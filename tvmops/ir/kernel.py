"""A kernel before scheduling: loop axes, and straight-line code for one point of them.

| `op` | `args` | `attr` | Value |
|---|---|---|---|
| axis | | axis number | the loop counter |
| index | terms | (weights, offset) | a weighted sum; it is the only address form |
| digit | index | (unit, size) | `(index // unit) % size`, never negative |
| within | index | size | `0 <= index < size` |
| zero, scalar | | the number as a word | a constant |
| load | index, conditions... | buffer | an element; anything where a condition fails |
| record | index | (buffer, width) | `width` neighbouring elements, to be read with `field` |
| field | record | position | one of them |
| checked | value, conditions... | (size, check number) | the value as a safe index; out of range is a fault |
| reduce | value | combiner | the value combined over every reduced axis |
| dot | left, right | a word product? | the product summed over every reduced axis; see `word_products` |
| inner | left, right, depth | | the product summed over the one reduced axis that the index `depth` counts |
| mix | weight, value, row, column, feature, key | is running | the product summed over the one that `key` counts |
| panel | load | width | the load; its buffer is whole panels of `width` columns, each stored row by row |
| winograd | weight, panel | | the weight of a 3 by 3 convolution; the panel is the first of 36 with its Winograd form |
| scatter | index, value, condition? | combiner | the stored element combined with the value; "update" replaces it |
| scan | index, value | combiner | the value combined over the reduced axis, up to and including this point |
| sort | index, key | (count, descending) | at point r of the reduced axis, the position of the rth key |

Any other `op` is a scalar operation on its `args`.

A nested kernel has one `mix`, whose weight is computed from `inner`s and from `reduce`s along the keys. The weight does
not vary along the column, nor the value along the row. Of an inner's factors, one does not vary along the row and the
other not along the key. In a running `mix` the weight is a softmax, which may be taken in one sweep. The `feature` is
the column, unless the values have fewer columns than the result. It then counts a reduced axis of their own, which is
read at the column; beyond its end the result is anything.

The last three are ordered. A kernel has at most one of them, no reduction beside it, and one store, which writes that
instruction at its `index`.

- A scatter's buffer holds the initial values, and the kernel reads none that it writes. Points that differ along a kept
  axis never meet. Those along the reduced axes may, and take effect in row-major order, where the condition holds.
- A scan and a sort have exactly one reduced axis. A reversed scan simply has negative strides.
- A sort is stable, takes NaN as the largest key, and stores only the first `count` points of the reduced axis.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from . import dtypes, sizes
from .dtypes import DType


class Arg(NamedTuple):
    """An integer that the kernel receives at run time."""

    slot: int


class Loop(NamedTuple):
    extent: Any  # an int, or an Arg in a generic kernel; so are weights, offsets and sizes
    reduced: bool


class Instr(NamedTuple):
    op: str
    dtype: DType
    args: tuple[int, ...] = ()
    attr: Any = None


class Store(NamedTuple):
    """Writes `values` to neighbouring elements, from `index` on."""

    buffer: int
    at: int
    values: tuple[int, ...]


ADDRESSING = ("axis", "index", "digit", "within")
MEMORY_READS = ("load", "record")
REDUCTIONS = ("reduce", "dot", "inner", "mix")
ORDERED = ("scatter", "scan", "sort")


@dataclass(frozen=True)
class Kernel:
    """Instructions refer to earlier ones by position. A buffer that is updated in place is read and written."""

    loops: tuple[Loop, ...]
    buffers: tuple[DType, ...]
    body: tuple[Instr, ...]
    stores: tuple[Store, ...]
    checks_first: bool = False  # a scatter into the user's tensor: it must write nothing if any range check fails

    @cached_property
    def kept(self) -> tuple[int, ...]:
        return tuple(axis for axis, loop in enumerate(self.loops) if not loop.reduced)

    @cached_property
    def reduced(self) -> tuple[int, ...]:
        return tuple(axis for axis, loop in enumerate(self.loops) if loop.reduced)

    @cached_property
    def axes_of(self) -> tuple[frozenset[int], ...]:
        """For each instruction, the axes along which it varies."""
        found: list[frozenset[int]] = []
        for instr in self.body:
            axes = frozenset([instr.attr] if instr.op == "axis" else ()).union(*(found[arg] for arg in instr.args))
            axes = axes.union(self.reduced) if instr.op in ORDERED else axes
            if instr.op in REDUCTIONS:
                axes = axes.difference(found[instr.args[2]] if instr.op == "inner" else self.reduced)
            found.append(axes)
        return tuple(found)

    @cached_property
    def level_of(self) -> tuple[int, ...]:
        """For each instruction, how many sweeps over the reduced axes must end before it is known."""
        levels: list[int] = []
        for instr in self.body:
            levels.append(max((levels[arg] for arg in instr.args), default=0) + (instr.op in REDUCTIONS))
        return tuple(levels)

    def find(self, *ops: str) -> list[int]:
        return [ref for ref, instr in enumerate(self.body) if instr.op in ops]

    def needed(self, roots: Iterable[int], known: Container[int] = ()) -> list[int]:
        """The instructions to run, in order, to get `roots` when `known` are at hand."""
        seen = {root for root in roots if root not in known}
        pending = list(seen)
        while pending:
            for arg in self.body[pending.pop()].args:
                if arg not in seen and arg not in known:
                    seen.add(arg)
                    pending.append(arg)
        return sorted(seen)

    def stride(self, index: int, axis: int) -> Any:
        """How far an index moves per step along `axis`; None when not by a fixed amount."""
        instr, stride = self.body[index], 0
        for term, weight in zip(instr.args, instr.attr[0]):
            if axis in self.axes_of[term]:
                if self.body[term].op != "axis":
                    return None
                stride = weight
        return stride

    def extents(self, axes: Iterable[int]) -> dict[int, int]:
        """The extent of each of `axes`, outermost first."""
        return {axis: self.loops[axis].extent for axis in sorted(axes)}

    def stored_axes(self, store: Store) -> dict[int, int]:
        """The extents of the axes whose row-major order is that of the buffer. Not for an ordered kernel."""
        axes = sorted(self.axes_of[store.at], key=lambda axis: -self.stride(store.at, axis))
        return {axis: self.loops[axis].extent for axis in axes}

    def buffer_of(self, read: int) -> int:
        instr = self.body[read]
        return int(instr.attr if instr.op == "load" else instr.attr[0])

    def reordered(self, order: Sequence[int]) -> Kernel:
        """The same kernel with old axis `order[i]` as axis i."""
        if list(order) == list(range(len(self.loops))):
            return self
        body = (instr._replace(attr=order.index(instr.attr)) if instr.op == "axis" else instr for instr in self.body)
        return replace(self, loops=tuple(self.loops[axis] for axis in order), body=tuple(body))

    def with_last(self, axis: int) -> Kernel:
        return self.reordered([*(other for other in range(len(self.loops)) if other != axis), axis])

    def pruned(self) -> Kernel:
        """The same kernel without the instructions that no store needs."""
        live = self.needed(ref for store in self.stores for ref in (store.at, *store.values))
        renamed = {ref: position for position, ref in enumerate(live)}.__getitem__
        body = (self.body[ref]._replace(args=tuple(map(renamed, self.body[ref].args))) for ref in live)
        stores = (Store(store.buffer, renamed(store.at), tuple(map(renamed, store.values))) for store in self.stores)
        return replace(self, body=tuple(body), stores=tuple(stores))

    def with_fixed_sizes(self) -> Kernel:
        """With numbers for its Sizes, as it has to be to be compiled."""
        if sizes.current.scope is None:
            return self
        loops, body = sizes.mapped(sizes.fixed, (self.loops, self.body))
        return replace(self, loops=loops, body=body)

    def generic(self, is_fixed: Callable[[int | None, int], bool]) -> tuple[Kernel, list[int]]:
        """This kernel with its numbers turned into arguments, and their values: one binary serves every size.

        A weight stays in the code if it is 1 or -1, or if `is_fixed(axis, weight)`.
        """
        values: list[int] = []

        def lifted(value: Any) -> Arg:
            values.append(value)
            return Arg(len(values) - 1)

        def weight_of(term: Instr, weight: int) -> int | Arg:
            fixed = abs(weight) == 1 or is_fixed(term.attr if term.op == "axis" else None, weight)
            return weight if fixed else lifted(weight)

        loops = tuple(Loop(lifted(loop.extent), loop.reduced) for loop in self.loops)
        body = []
        for instr in self.body:
            attr = instr.attr
            if instr.op == "index":
                weights = tuple(weight_of(self.body[term], weight) for term, weight in zip(instr.args, attr[0]))
                attr = weights, attr[1] and lifted(attr[1])
            elif instr.op in ("within", "scalar"):
                attr = lifted(attr)
            elif instr.op == "digit":
                attr = tuple([lifted(each) if type(each) is sizes.Size else each for each in attr])
            elif instr.op in ("checked", "sort"):
                attr = lifted(attr[0]), attr[1]
            body.append(Instr(instr.op, instr.dtype, instr.args, attr))
        return replace(self, loops=loops, body=tuple(body)), values


class Body:
    """Collects instructions, each distinct one once."""

    def __init__(self) -> None:
        self.instrs: list[Instr] = []
        self._refs: dict[tuple[Instr, object], int] = {}

    def add(self, op: str, dtype: DType, args: tuple[int, ...] = (), attr: Any = None, tag: object = None) -> int:
        """`tag` keeps apart constants that are equal by chance, which would make a different kernel."""
        instr = Instr(op, dtype, args, attr)
        ref = self._refs.setdefault((instr, tag), len(self.instrs))
        if ref == len(self.instrs):
            self.instrs.append(instr)
        return ref

    def index(self, terms: Iterable[tuple[int, int]], offset: int) -> int:
        """The weighted sum of `(instruction, weight)` terms."""
        weights: dict[int, int] = {}
        for term, weight in terms:
            weights[term] = weights.get(term, 0) + weight
        args = tuple(sorted(term for term in weights if weights[term]))
        return self.add("index", dtypes.int64, args, (tuple(weights[term] for term in args), offset))
