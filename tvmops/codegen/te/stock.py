"""A kernel as a tensor expression for TVM's users: tensors of their own shapes, and nothing that stock TVM lacks.

TVM's simplifier treats floats as if they were exact, but only within one compute. So each operation has its own.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Sequence
from typing import Any

import tvm
from tvm import te, tirx

from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.kernel import ADDRESSING, REDUCTIONS, Kernel, Store
from .. import scalars
from ..deferred import made
from ..values import Val
from .expression import Expression, Point, computed, int64, reduce_axes, substituted
from .stock_builder import StockBuilder

_CONSTANTS = ("scalar", "zero")
# What windows, padding and packing put between a product and its operands.
_VIEWING = ("select", "and", "copy", "cast", "panel", "winograd")
_COMPARING = ("maximum", "minimum", "less", "less_equal", "equal")
_LONGEST_NARROW_SUM = 1024  # terms; a longer sum of floats runs in float64


def tensor_expression(
    kernel: Kernel, shapes: Sequence[Sequence[int]], names: Sequence[str]
) -> tuple[dict[int, Any], dict[int, Any]]:
    """The `te.Tensor` for each buffer that the kernel reads, and for each that it writes."""
    expression = _StockExpression(kernel.pruned(), shapes, names)
    return expression.inputs, {store.buffer: expression.output(store) for store in kernel.stores}


class _StockExpression(Expression):
    """Halves are float32 between the inputs and the outputs, and round after each operation."""

    def __init__(self, kernel: Kernel, shapes: Sequence[Sequence[int]], names: Sequence[str]) -> None:
        super().__init__(kernel)
        self._shapes, self._names = [[int64(extent) for extent in shape] for shape in shapes], names
        self._analyzer = tvm.sym.Analyzer()
        self.inputs = {
            buffer: te.placeholder(self._shapes[buffer], kernel.buffers[buffer].name, names[buffer])
            for buffer in map(kernel.buffer_of, kernel.find("load"))
        }
        factors = kernel.needed(arg for ref in kernel.find("dot") for arg in kernel.body[ref].args)
        uses = [arg for instr in kernel.body for arg in instr.args]
        for ref, instr in enumerate(kernel.body):
            is_view = ref in factors and instr.op in _VIEWING and uses.count(ref) == 1
            if instr.op in REDUCTIONS:
                self._define_reduction(ref)
            elif not is_view and instr.op not in (*ADDRESSING, *_CONSTANTS, "load"):
                self.define(ref)

    def output(self, store: Store) -> Any:
        axes, shape = self.kernel.stored_axes(store), self._shapes[store.buffer]
        if math.prod(axes.values()) < math.prod(map(int, shape)):  # a piece of a join stands for itself
            shape = [int64(extent) for extent in axes.values()]

        def formula(*indices: Any) -> Any:
            flat = int64(0)
            for index, extent in zip(indices, shape):
                flat = flat * extent + index
            coordinates = self._unflattened(flat, axes.values(), zip(indices, shape))
            value = self.value(store.values[0], dict(zip(axes, coordinates)))
            return _as(self.kernel.buffers[store.buffer].name, value)

        return te.compute(shape, formula, self._names[store.buffer] + "_new" * (store.buffer in self.inputs))

    def _unflattened(self, flat: Any, shape: Iterable[Any], ranges: Iterable[tuple[Any, Any]]) -> list[Any]:
        """The coordinates of a row-major position. Knowing its variables' extents, TVM takes most divisions out."""
        for variable, extent in ranges:
            if isinstance(variable, tirx.Var):
                self._analyzer.bind(variable, tvm.ir.Range(int64(0), int64(int(extent))), allow_override=True)
        sizes = list(map(int, shape))
        digits = (flat // int64(math.prod(sizes[axis + 1 :])) % int64(size) for axis, size in enumerate(sizes))
        return list(map(self._analyzer.simplify, digits))

    def element(self, buffer: int, index: Any, point: Point) -> Any:
        ranges = ((point[axis], extent) for axis, extent in self.kernel.extents(point).items())
        element = self.inputs[buffer](*self._unflattened(index, self._shapes[buffer], ranges))
        return _as(scalars.register_type(self.kernel.buffers[buffer]), element)

    def operation(self, ref: int, point: Point) -> Any:
        op, dtype, args, attr = self.kernel.body[ref]
        b = StockBuilder(lambda value: self._kept(value, point))
        if op == "within":
            return self.within(ref, point)
        if op in _CONSTANTS:
            return made(b.const(_constant(attr, dtype), scalars.register_type(dtype)).expr)
        operands = [self.value(arg, point) for arg in args]
        if op == "checked":  # an expression cannot raise, so a bad index stands for 0
            index, size = _as("int64", operands[0]), int64(attr[0])
            index = tirx.Select(index < 0, index + size, index)
            return tirx.Select(tirx.And(index >= 0, index < size), index, int64(0))
        if op not in _VIEWING:
            # Hidden from the simplifier, which would drop the NaN of `x - x` or `x * 0`, and refuse `x / 0`.
            for position, arg in enumerate(args):
                is_special = self.kernel.body[arg].op in _CONSTANTS and self._is_special(operands[position], ref)
                if is_special or arg in args[:position]:
                    operands[position] = self._kept(operands[position], {} if is_special else point)
        return made(scalars.compute(op, dtype, *(_val(b, operand) for operand in operands)).expr)

    def _is_special(self, constant: Any, user: int) -> bool:
        value = getattr(constant, "value", math.nan)
        is_absorbing = value == 0 and self.kernel.body[user].op not in _COMPARING
        return is_absorbing or not math.isfinite(value) or not self.kernel.axes_of[user]

    def _kept(self, value: Any, point: Point) -> Any:
        """A read of a new compute for `value`, which is written in the variables of `point`."""

        def formula(own: Point) -> Any:
            return substituted(made(value), {point[axis]: own[axis] for axis in point})

        return computed(self.kernel.extents(point), formula, "kept").at(point)

    def _define_reduction(self, ref: int) -> None:
        op, dtype, args, combiner = self.kernel.body[ref]
        summed = self.kernel.reduced
        if self.kernel.find("mix"):  # the last argument of a nested kernel's products counts their axis
            counted = args if op == "inner" else self.kernel.body[self.kernel.find("mix")[0]].args
            summed, args = tuple(self.kernel.axes_of[counted[-1]]), args[:2]
        combiner, terms = combiner if op == "reduce" else "add", self.kernel.extents(summed)
        is_long = math.prod(terms.values()) > _LONGEST_NARROW_SUM
        running = scalars.running_type(combiner, dtype) if is_long else dtype
        b, name = StockBuilder(lambda value: value), scalars.register_type(running)
        reducer = te.comm_reducer(
            lambda total, term: made(scalars.compute(combiner, running, _val(b, total), _val(b, term)).expr),
            lambda _: made(scalars.identity(b, combiner, running).expr),
        )

        def formula(point: Point) -> Any:
            axes = reduce_axes(terms)
            point = {**point, **{axis: each.var for axis, each in axes.items()}}
            if op == "mix":
                column, feature = self.kernel.body[ref].args[3:5]
                for axis, extent in self.kernel.extents(self.kernel.axes_of[feature] - point.keys()).items():
                    point[axis] = tirx.Min(self.value(column, point), int64(extent - 1))
            operands = [self.value(arg, point) for arg in args]
            return reducer(_as(name, operands[0] if op == "reduce" else tirx.Mul(*operands)), list(axes.values()))

        found = computed(self.kernel.extents(self.kernel.axes_of[ref]), formula, f"{op}_{ref}")
        self.known[ref] = lambda point: _as(scalars.register_type(dtype), found.at(point))


def _constant(word: int, dtype: DType) -> dtypes.Scalar:
    """The inverse of `dtypes.to_word`."""
    if not dtype.is_float:
        return dtypes.represent(word, dtype)
    as_integer, as_float = "qd" if dtype is dtypes.float64 else "if"
    return struct.unpack(as_float, struct.pack(as_integer, word))[0]


def _val(b: StockBuilder, expression: Any) -> Val:
    return Val(b, expression, str(expression.ty.dtype))


def _as(dtype: str, expression: Any) -> Any:
    return expression if str(expression.ty.dtype) == dtype else tirx.Cast(dtype, expression)
