"""Reads a kernel as `tvm.te` computes: one for each operation, over the loop axes along which its value varies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import tvm_ffi
from tvm import te, tirx

from ...ir.kernel import Kernel

Axes = Mapping[int, int]  # the extent of each axis, outermost first
Point = Mapping[int, Any]  # the coordinate along each axis
Select = tirx.Select


def int64(number: int) -> Any:
    return tirx.IntImm("int64", number)


def substituted(expression: Any, values: Mapping[Any, Any]) -> Any:
    return tvm_ffi.structural_map(expression, (tirx.Var, lambda variable: values.get(variable, variable)))


class Computed(NamedTuple):
    """A `te.Tensor` whose dimensions are loop axes."""

    tensor: Any
    axes: Axes

    def at(self, point: Point) -> Any:
        return self.tensor(*(point.get(axis, int64(0)) for axis in self.axes))


def computed(axes: Axes, formula: Callable[[Point], Any], name: str) -> Computed:
    shape = [int64(extent) for extent in axes.values()]
    return Computed(te.compute(shape, lambda *indices: formula(dict(zip(axes, indices))), name), axes)


def reduce_axes(axes: Axes) -> dict[int, Any]:
    return {axis: te.reduce_axis((int64(0), int64(extent)), f"r{axis}") for axis, extent in axes.items()}


class Expression(ABC):
    """Addresses are TVM's integer arithmetic. A subclass says how elements are read and what operations become."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.known: dict[int, Callable[[Point], Any]] = {}  # the instructions that have a compute

    @abstractmethod
    def element(self, buffer: int, index: Any, point: Point) -> Any:
        """The value at a row-major `index`, which is written in the coordinates of `point`."""

    @abstractmethod
    def operation(self, ref: int, point: Point) -> Any:
        """A constant, a range check or a scalar operation."""

    def define(self, ref: int) -> Computed:
        """Give an instruction a compute of its own, which its users then read."""
        name = f"{self.kernel.body[ref].op}_{ref}"
        found = computed(self.kernel.extents(self.kernel.axes_of[ref]), lambda point: self.value(ref, point), name)
        self.known[ref] = found.at
        return found

    def within(self, ref: int, point: Point) -> Any:
        instr = self.kernel.body[ref]
        index = self.value(instr.args[0], point)
        return tirx.And(index >= 0, index < int64(instr.attr))

    def value(self, ref: int, point: Point) -> Any:
        if ref in self.known:
            return self.known[ref](point)
        op, _, args, attr = self.kernel.body[ref]
        if op == "axis":
            return point.get(attr, int64(0))
        if op == "index":
            return sum((self.value(term, point) * int64(weight) for term, weight in zip(args, attr[0])), int64(attr[1]))
        if op == "digit":
            return self.value(args[0], point) // int64(attr[0]) % int64(attr[1])
        if op == "load":
            index = self.value(args[0], point)
            if args[1:]:  # where a condition fails any element will do, and the first one exists
                index = Select(tirx.all(*(self.within(each, point) for each in args[1:])), index, int64(0))
            return self.element(attr, index, point)
        return self.operation(ref, point)
