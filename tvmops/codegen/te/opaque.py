"""The tensor expression that the TE route compiles. TVM can schedule its operations, but not look into them.

Each is a call of one intrinsic, whose first argument numbers an expansion: a function that writes the operation through
a `Frame`, as the tuned schedules do. Values have their types in memory, so TVM meets no bool and no half.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tvm
from tvm import te, tirx

from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.kernel import Kernel
from .. import scalars
from ..frame import Frame
from ..values import Val
from .expression import Computed, Expression, Point, int64

OPERATION = "tvmops.operation"
USUALLY = "tvmops.usually"  # marks a condition that holds along an interval of each loop, and mostly does

for _name in (OPERATION, USUALLY):
    tvm.get_global_func("ir.RegisterOp")(_name, "")
    tvm.ir.register_op_attr(_name, "TVectorizable", True)
    tvm.ir.register_op_attr(_name, "TCallEffectKind", tirx.CallEffectKind.Pure.value)


def usually(condition: Any) -> Any:
    return tirx.call_intrin("bool", USUALLY, condition)


def is_call(node: Any, name: str) -> bool:
    return isinstance(node, tvm.ir.Call) and getattr(node.op, "name", "") == name


class OpaqueExpression(Expression):
    """Its inputs are flat, and as long as any index needs."""

    def __init__(self, kernel: Kernel, frame: Frame) -> None:
        super().__init__(kernel)
        self.frame = frame
        self.expansions: list[Callable[..., Val]] = []
        self._numbers: dict[object, int] = {}
        self.inputs = [
            te.placeholder((int64(1 << 60),), scalars.memory_type(dtype), f"buffer{number}")
            for number, dtype in enumerate(kernel.buffers)
        ]

    def _call(self, key: object, write: Callable[..., Val], dtype: DType, *operands: tuple[Any, DType]) -> Any:
        """A call that expands to `write(*operands)`. Equal keys mean equal code."""
        types = [kind for _, kind in operands]
        if self._numbers.setdefault(key, len(self.expansions)) == len(self.expansions):
            self.expansions.append(
                lambda *stored: scalars.to_memory(write(*map(scalars.from_memory, stored, types)), dtype)
            )
        return tirx.call_intrin(scalars.memory_type(dtype), OPERATION, self._numbers[key], *(x for x, _ in operands))

    def element(self, buffer: int, index: Any, point: Point) -> Any:
        return self.inputs[buffer](index)

    def within(self, ref: int, point: Point) -> Any:
        body, condition = self.kernel.body, super().within(ref, point)
        is_affine = all(body[term].op == "axis" for term in body[body[ref].args[0]].args)
        return usually(condition) if is_affine else condition

    def operation(self, ref: int, point: Point) -> Any:
        body, instr = self.kernel.body, self.kernel.body[ref]
        if instr.op == "within":
            return tirx.Cast("uint8", self.within(ref, point))

        def write(*operands: Val) -> Val:
            return self.frame.given(dict(zip(instr.args, operands))).value(ref)

        return self._call(ref, write, instr.dtype, *((self.value(arg, point), body[arg].dtype) for arg in instr.args))

    def _as(self, dtype: DType, value: Any) -> Any:
        """Converts between a reduction's type and the wider one of its running sums."""
        if str(value.ty.dtype) == scalars.memory_type(dtype):
            return value
        source = dtypes.named(str(value.ty.dtype))
        return self._call((source, dtype), lambda given: scalars.cast(given, dtype), dtype, (value, source))

    def _combined(self, combiner: str, dtype: DType, *operands: Any) -> Any:
        write = functools.partial(scalars.compute, combiner, dtype)
        return self._call((combiner, dtype), write, dtype, *((operand, dtype) for operand in operands))

    def read(self, tensor: Computed, dtype: DType, point: Point) -> Any:
        return self._as(dtype, tensor.at(point))

    def term(self, ref: int, point: Point) -> Any:
        """What a reduction or a dot takes in at one point."""
        instr = self.kernel.body[ref]
        operands = [self.value(arg, point) for arg in instr.args]
        return self._combined("mul", instr.dtype, *operands) if instr.op == "dot" else operands[0]

    def reduce(self, ref: int, dtype: DType, term: Any, axes: Iterable[Any], conditions: Sequence[Any]) -> Any:
        """`term` combined as reduction `ref` does, but in `dtype`, over the points where all `conditions` hold."""
        combiner, term = self.kernel.body[ref].attr or "add", self._as(dtype, term)
        start = self._call(("start", combiner, dtype), lambda: scalars.identity(self.frame.b, combiner, dtype), dtype)
        reducer = te.comm_reducer(lambda total, more: self._combined(combiner, dtype, total, more), lambda _: start)
        if conditions:  # under TVM's own Select, its simplifier could drop the same conditions from the term's reads
            counts = tirx.Cast("uint8", tirx.all(*conditions)), dtypes.bool_
            term = self._call(("select", dtype), self.frame.b.select, dtype, counts, (term, dtype), (start, dtype))
        return reducer(term, list(axes))
