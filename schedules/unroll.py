"""Unrolls short axes out of a kernel, so that vectors can run along a longer one."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable, Sequence

from ..ir.kernel import Body, Kernel, Store

Point = tuple[int, ...]


def unrolled(kernel: Kernel, axes: Sequence[int], vector_axis: int) -> Kernel:
    """`kernel` without `axes`. Neighbouring elements along them are read and written together, as records."""
    return _Unroller(kernel, axes, vector_axis).run()


class _Unroller:
    def __init__(self, kernel: Kernel, axes: Sequence[int], vector_axis: int) -> None:
        self.kernel, self.axes, self.vector_axis = kernel, list(axes), vector_axis
        self.remaining = [axis for axis in range(len(kernel.loops)) if axis not in axes]
        self.body = Body()
        self.copies: dict[tuple[int, Point], int] = {}
        self.settled: dict[int, bool] = {}  # conditions that only the unrolled axes decided

    def run(self) -> Kernel:
        kernel = self.kernel
        for ref in range(len(kernel.body)):
            for point in self._grid(kernel.axes_of[ref]):
                self.copies[ref, point] = self._copy(ref, point)
        stores = []
        for store in kernel.stores:
            fields = self._fields(store.at)
            for point in self._grid(kernel.axes_of[store.at]):
                if self._without(point, fields) == point:
                    values = (self._at(store.values[0], _moved(point, field)) for field in fields)
                    stores.append(Store(store.buffer, self._at(store.at, point), tuple(values)))
        loops = tuple(kernel.loops[axis] for axis in self.remaining)
        return Kernel(loops, kernel.buffers, tuple(self.body.instrs), tuple(stores)).pruned()

    def _fields(self, index: int) -> list[Point]:
        """In order, the steps to each field of the records that lie end to end along the vector axis.

        Where `index` runs over no such records, there is only the step that stays in place.
        """
        width = self.kernel.stride(index, self.vector_axis) or 0
        strides = [self.kernel.stride(index, axis) or 0 for axis in self.axes]
        steps = self._grid(axis for axis, stride in zip(self.axes, strides) if 0 < stride < width)
        offsets = {sum(map(operator.mul, step, strides)): step for step in steps}
        if len(steps) == width and offsets.keys() == set(range(width)):
            return [offsets[field] for field in range(width)]
        return steps[:1]

    @staticmethod
    def _without(point: Point, fields: Sequence[Point]) -> Point:
        """The point of the first field of the record that `point` lies in."""
        return tuple(0 if furthest else at for at, furthest in zip(point, fields[-1]))

    def _grid(self, axes: Iterable[int]) -> list[Point]:
        """The points along those of the unrolled axes that are in `axes`."""
        chosen = set(axes)
        return list(itertools.product(*(range(self.kernel.loops[a].extent if a in chosen else 1) for a in self.axes)))

    def _at(self, ref: int, point: Point) -> int:
        varying = self.kernel.axes_of[ref]
        return self.copies[ref, tuple(at if axis in varying else 0 for axis, at in zip(self.axes, point))]

    def _copy(self, ref: int, point: Point) -> int:
        body, instr = self.body, self.kernel.body[ref]
        if instr.op == "axis":
            if instr.attr in self.axes:
                return body.index([], point[self.axes.index(instr.attr)])
            return body.add("axis", instr.dtype, attr=self.remaining.index(instr.attr))
        if instr.op == "reduce":
            return self._tree(ref, point)
        if instr.op == "load" and len(instr.args) == 1 and len(fields := self._fields(instr.args[0])) > 1:
            first = self._without(point, fields)
            record = body.add("record", instr.dtype, (self._at(instr.args[0], first),), (instr.attr, len(fields)))
            return body.add("field", instr.dtype, (record,), fields.index(tuple(map(operator.sub, point, first))))
        args = tuple(self._at(arg, point) for arg in instr.args)
        if instr.op != "index":
            return self._decided(ref, args)
        terms, offset = [], instr.attr[1]
        for term, weight in zip(args, instr.attr[0]):
            if body.instrs[term].op == "index" and not body.instrs[term].args:
                offset += body.instrs[term].attr[1] * weight
            else:
                terms.append((term, weight))
        return body.index(terms, offset)

    def _decided(self, ref: int, args: tuple[int, ...]) -> int:
        """A copy of an instruction, without the conditions that are now known."""
        body, instr, settled = self.body, self.kernel.body[ref], self.settled
        if instr.op == "select" and args[0] in settled:
            return args[1 if settled[args[0]] else 2]
        if instr.op == "and" and any(arg in settled for arg in args):
            known, other = args if args[0] in settled else args[::-1]
            return other if settled[known] else known
        if instr.op == "load":
            args = (args[0], *(condition for condition in args[1:] if not settled.get(condition)))
        copy = body.add(instr.op, instr.dtype, args, instr.attr, tag=ref)
        if instr.op == "within" and (index := body.instrs[args[0]]).op == "index" and not index.args:
            settled[copy] = 0 <= index.attr[1] < instr.attr
        return copy

    def _tree(self, ref: int, point: Point) -> int:
        """A reduction as pairwise operations along the unrolled axes, and as itself along any others."""
        instr = self.kernel.body[ref]
        values = [self._at(instr.args[0], _moved(point, step)) for step in self._grid(self.kernel.reduced)]
        while len(values) > 1:
            pairs = [self.body.add(instr.attr, instr.dtype, pair) for pair in zip(values[::2], values[1::2])]
            values = pairs + values[2 * len(pairs) :]
        if set(self.kernel.reduced).issubset(self.axes):
            return values[0]
        return self.body.add("reduce", instr.dtype, (values[0],), instr.attr)


def _moved(point: Point, step: Point) -> Point:
    return tuple(map(operator.add, point, step))
