"""Unrolls short axes out of a kernel, so that vectors can run along a longer one."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from ..ir.kernel import Body, Kernel, Store

Point = tuple[int, ...]


def unrolled(kernel: Kernel, axes: Sequence[int], vector_axis: int) -> Kernel:
    """`kernel` without `axes`, which are all of its reduced axes or none of them."""
    return _Unroller(kernel, axes, vector_axis).run()


class _Unroller:
    def __init__(self, kernel: Kernel, axes: Sequence[int], vector_axis: int) -> None:
        self.kernel, self.axes, self.vector_axis = kernel, list(axes), vector_axis
        self.remaining = [axis for axis in range(len(kernel.loops)) if axis not in axes]
        self.body = Body()
        self.copies: dict[tuple[int, Point], int] = {}

    def run(self) -> Kernel:
        kernel = self.kernel
        for ref in range(len(kernel.body)):
            for point in self._points(ref):
                self.copies[ref, point] = self._copy(ref, point)
        stores = []
        for store in kernel.stores:
            whole_records = self._is_record(store.at)
            for point in self._points(store.at):
                if not whole_records:
                    stores.append(Store(store.buffer, self._at(store.at, point), (self._at(store.values[0], point),)))
                elif point[-1] == 0:
                    fields = (self._at(store.values[0], (*point[:-1], field)) for field in range(self._width))
                    stores.append(Store(store.buffer, self._at(store.at, point), tuple(fields)))
        loops = tuple(kernel.loops[axis] for axis in self.remaining)
        return Kernel(loops, kernel.buffers, tuple(self.body.instrs), tuple(stores)).pruned()

    @property
    def _width(self) -> int:
        return int(self.kernel.loops[self.axes[-1]].extent)

    def _is_record(self, index: int) -> bool:
        """Whether the last unrolled axis runs over the fields of records that lie end to end along the vector axis."""
        strides = self.kernel.stride(index, self.axes[-1]), self.kernel.stride(index, self.vector_axis)
        return strides == (1, self._width)

    def _points(self, ref: int) -> list[Point]:
        varying = self.kernel.axes_of[ref]
        return list(itertools.product(*(range(self.kernel.loops[a].extent if a in varying else 1) for a in self.axes)))

    def _at(self, ref: int, point: Point) -> int:
        varying = self.kernel.axes_of[ref]
        return self.copies[ref, tuple(at if axis in varying else 0 for axis, at in zip(self.axes, point))]

    def _copy(self, ref: int, point: Point) -> int:
        body, instr = self.body, self.kernel.body[ref]
        if instr.op == "axis":
            if instr.attr in self.axes:
                return body.index([], point[self.axes.index(instr.attr)])
            return body.add("axis", instr.dtype, attr=self.remaining.index(instr.attr))
        if instr.op == "reduce" and self.kernel.loops[self.axes[0]].reduced:
            return self._tree(ref)
        if instr.op == "load" and len(instr.args) == 1 and self._is_record(instr.args[0]):
            first = self._at(instr.args[0], (*point[:-1], 0))
            return body.add(
                "field", instr.dtype, (body.add("record", instr.dtype, (first,), (instr.attr, self._width)),), point[-1]
            )
        args = tuple(self._at(arg, point) for arg in instr.args)
        if instr.op != "index":
            return body.add(instr.op, instr.dtype, args, instr.attr, tag=ref)
        terms, offset = [], instr.attr[1]
        for term, weight in zip(args, instr.attr[0]):
            if body.instrs[term].op == "index" and not body.instrs[term].args:
                offset += body.instrs[term].attr[1] * weight
            else:
                terms.append((term, weight))
        return body.index(terms, offset)

    def _tree(self, ref: int) -> int:
        """A reduction as pairwise operations."""
        instr = self.kernel.body[ref]
        everywhere = itertools.product(*(range(self.kernel.loops[axis].extent) for axis in self.axes))
        values = [self._at(instr.args[0], point) for point in everywhere]
        while len(values) > 1:
            pairs = [self.body.add(instr.attr, instr.dtype, pair) for pair in zip(values[::2], values[1::2])]
            values = pairs + values[2 * len(pairs) :]
        return values[0]
