"""Draws random programs. Each step runs in PyNative mode as it is drawn, which gives its results' shapes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np
from hypothesis import strategies as st
from scipy import special

from tests.op_table import ROWS, complex_numbers
from tests.op_table.row import ALL, FLOATS, numpy_dtype, resolve
from tests.op_table.run import as_cell, drawn
from tvmops import Tensor, ops
from tvmops.frontend.tensors import tree

ROW = {row.name: row for row in ROWS}
# These rows' references are right for any shapes and any values.
UNARY = [
    "Neg",
    "Square",
    "Sqrt",
    "Exp",
    "Log",
    "Erf",
    "ReLU",
    "Tanh",
    "Sigmoid",
    "Abs",
    "Floor",
    "Rint",
    "Sin",
    "Cos",
    "Atan",
    "Log1p",
    "Expm1",
    "Sign",
    "IsNan",
]
BINARY = [
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Maximum",
    "Minimum",
    "Less",
    "Equal",
    "GreaterEqual",
    "Atan2",
    "LogicalAnd",
    "BitwiseXor",
]
SMOOTH = ["Neg", "Square", "Erf", "Tanh", "Sigmoid", "Sin", "Cos", "Atan", "Add", "Sub", "Mul"]
REDUCTIONS = ["ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"]
# Rows that are called in the usual way, and so cannot be among those that draw random numbers.
PLAIN_ROWS = [row for row in ROWS if row.call is None and not row.updates and not row.name.startswith("nn.")]
PLAIN_ROWS = [row for row in PLAIN_ROWS if row not in complex_numbers.ROWS]  # the steps here compare their operands
EXTENTS = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 255, 257, 1023, 1025, 4099, 0]
DTYPES = ["float32"] * 8 + ["float64", "float16", "int32"] * 2 + list(ALL)
MAX_ELEMENTS = 40_000


@dataclass
class Step:
    """`run` takes tensors and `reference` takes arrays, whose floats are float64.

    A step that `reorders` may add up in another order when it is fused. With `scale`, its error is measured against
    `scale(*arrays)` rather than against the result.
    """

    label: str
    operands: list
    run: Callable
    reference: Callable | None
    reorders: bool = False
    scale: Callable | None = None
    assigns: bool = False
    results: list = field(default_factory=list)
    given: list = field(default_factory=list)  # the operands' values in PyNative mode


@dataclass
class Program:
    inputs: dict = field(default_factory=dict)  # value number -> array
    steps: list = field(default_factory=list)
    outputs: list = field(default_factory=list)
    made: dict = field(default_factory=dict)  # value number -> what its step gave in PyNative mode

    def __repr__(self):
        lines = [f"v{at} = input {array.dtype}{array.shape}" for at, array in self.inputs.items()]
        lines += [f"v{step.results} = {step.label} of v{step.operands}" for step in self.steps]
        return "\n".join([*lines, f"return v{self.outputs}"])


def random_array(random, shape, dtype, flavour):
    kind = numpy_dtype(dtype)
    if dtype == "bool":
        return np.asarray(random.random(shape) < 0.5)
    usual = np.asarray(random.standard_normal(shape) * 2 if flavour != "whole" else random.integers(-4, 5, shape))
    if dtype in FLOATS:
        limits = ml_dtypes.finfo(kind)
        extremes = [
            np.nan,
            np.inf,
            -np.inf,
            -0.0,
            0.0,
            1,
            limits.smallest_subnormal,
            limits.tiny,
            limits.max,
            limits.min,
        ]
    else:
        limits, usual = np.iinfo(kind), usual.astype(np.int64)
        extremes = [limits.min, limits.max, 0, 1, limits.max - 1]
    array = usual.astype(kind)
    if flavour == "extreme":
        rare = random.random(shape) < min(0.3, 4 / max(array.size, 1) + 0.002)
        array = np.where(rare, np.array(extremes, kind)[random.integers(len(extremes), size=shape)], array)
    return array


class Drawer:
    """With `smooth`, it draws a float64 program that finite differences can check."""

    def __init__(self, draw, smooth, dtypes=None):
        self.dtypes = dtypes or DTYPES
        self.draw, self.smooth, self.program, self.values = draw, smooth, Program(), []
        self.random = np.random.default_rng(draw(st.integers(0, 2**32)))
        self.flavour = "normal" if smooth else self.pick(["normal", "whole", "extreme"])

    def pick(self, choices):
        return self.draw(st.sampled_from(list(choices)))

    def number(self, low, high):
        return self.draw(st.integers(low, high))

    def drawn_program(self):
        shape = [self.pick(EXTENTS) for _ in range(self.pick([2, 3, 1, 2, 4, 0]))]
        while math.prod(shape) > MAX_ELEMENTS:
            shape[shape.index(max(shape))] = self.pick(EXTENTS[:10])
        self.input(tuple(shape), "float64" if self.smooth else self.pick(self.dtypes))
        moves = [self.binary] * 4 + [self.unary, self.reduction, self.view] * 2 + [self.softmax, self.matmul, self.join]
        moves += [self.gather, self.scan] if self.smooth else [self.gather, self.scan, self.cast, self.select]
        moves += [] if self.smooth else [self.assign, self.any_row, self.any_row, self.control]
        for _ in range(self.number(2, 9)):
            self.pick(moves)(self.recent())
        last = len(self.values) - 1
        self.program.outputs = [last, *(self.number(0, last) for _ in range(self.number(0, 2)))]
        return self.program

    def recent(self):
        return max(0, len(self.values) - 1 - self.pick([0, 0, 0, 1, 2, 3, 5]))

    def input(self, shape, dtype, array=None):
        array = random_array(self.random, shape, dtype, self.flavour) if array is None else array
        self.program.inputs[len(self.values)] = array
        self.values.append(Tensor(array))
        return len(self.values) - 1

    def add(self, step):
        step.given = [self.values[at].asnumpy().copy() for at in step.operands]
        for result in tree.leaves(step.run(*(self.values[at] for at in step.operands)), Tensor):
            self.program.made[len(self.values)] = result.asnumpy().copy()
            step.results.append(len(self.values))
            self.values.append(result)
        self.program.steps.append(step)
        return len(self.values) - 1

    def dtype(self, at):
        return self.values[at].dtype.name

    def partner(self, at, dtype=None):
        """A value that broadcasts with another: one that is there already, or a new input."""
        shape, dtype = tuple(self.values[at].shape), dtype or self.dtype(at)

        def fits(other):
            pairs = list(zip(other.shape[::-1], shape[::-1]))
            size = other.size * math.prod(shape) // max(1, math.prod(a for a, b in pairs if a == b))
            return other.dtype.name == dtype and all(a == b or 1 in (a, b) for a, b in pairs) and size <= MAX_ELEMENTS

        known = [other for other, value in enumerate(self.values) if fits(value)]
        if known and self.number(0, 2):
            return self.pick(known)
        thinned = tuple(self.pick([size, size, 1]) for size in shape)
        return self.input(thinned[self.pick([0, 0, 1]) :], dtype)

    def row_for(self, names, at):
        rows = [ROW[name] for name in names if name in SMOOTH or not self.smooth or name in REDUCTIONS[:2]]
        rows = [row for row in rows if self.dtype(at) in row.dtypes]
        return self.pick(rows) if rows else None

    def unary(self, at):
        if row := self.row_for(UNARY, at):
            self.add(Step(row.name, [at], resolve(row.name)(), row.reference))

    def binary(self, at):
        if not (row := self.row_for(BINARY, at)):
            return
        function = resolve(row.name)()
        if self.dtype(at) != "bool" and not self.number(0, 3):
            number = self.pick([2, 0, 1, 0.5, -0.0, -1.5] if self.dtype(at) in FLOATS else [2, 0, 1, 3])
            self.add(
                Step(f"{row.name} {number}", [at], lambda x: function(x, number), lambda x: row.reference(x, number))
            )
        else:
            self.add(Step(row.name, [at, self.partner(at)][:: self.pick([1, -1])], function, row.reference))

    def select(self, at):
        self.add(
            Step(
                "select",
                [self.partner(at, "bool"), at, at if self.number(0, 1) else self.negated(at)],
                ops.select,
                np.where,
            )
        )

    def negated(self, at):
        return at if self.dtype(at) == "bool" else self.add(Step("neg", [at], ops.neg, np.negative))

    def control(self, at):
        """Python's own loop and branch, which a graph compiles and PyNative mode runs step by step."""
        count = self.pick([3, 11, 40])

        def run(x, y):
            x = ops.maximum(x, y)
            for step in range(count):
                x = ops.minimum(-x, y) if (x > y).any() or step % 3 == 0 else ops.maximum(x * 2, y)
            return x

        if self.dtype(at) in ("float32", "float64", "int32") and self.values[at].size:
            self.add(Step(f"{count} steps with a branch", [at, self.partner(at)], run, None))

    def cast(self, at):
        dtype = self.pick(DTYPES)
        undefined = self.dtype(at) in FLOATS and dtype not in (*FLOATS, "bool")  # in NumPy, when out of range
        self.add(Step(f"cast {dtype}", [at], lambda x: x.astype(dtype), None if undefined else lambda x: x))

    def reduction(self, at):
        shape = self.values[at].shape
        if not shape or not (row := self.row_for(REDUCTIONS, at)):
            return
        axes = tuple(self.draw(st.sets(st.integers(0, len(shape) - 1), min_size=1)))
        keep, adds = self.pick([True, True, False]), row.name in REDUCTIONS[:2]
        if (not adds and 0 in shape) or (row.name == "ReduceMean" and self.dtype(at) not in FLOATS):
            return
        function, reference = resolve(row.name)(keep), lambda x: row.reference(x, axes, keep)
        scale = (lambda x: reference(np.abs(x))) if adds else None
        self.add(Step(f"{row.name} {axes} {keep}", [at], lambda x: function(x, axes), reference, True, scale))

    def softmax(self, at):
        if self.values[at].ndim and self.values[at].size and self.dtype(at) in FLOATS:
            axis = self.number(0, self.values[at].ndim - 1)
            reference = lambda x: special.softmax(x, axis)  # noqa: E731
            scale = lambda x: reference(x) * (1 + np.abs(x - x.max(axis, keepdims=True)))  # noqa: E731
            self.add(Step(f"softmax {axis}", [at], lambda x: ops.softmax(x, axis), reference, True, scale))

    def scan(self, at):
        if self.values[at].ndim and self.dtype(at) != "bool":
            axis, function = self.number(0, self.values[at].ndim - 1), ops.CumSum()
            reference = lambda x: np.cumsum(x, axis)  # noqa: E731
            self.add(
                Step(
                    f"cumsum {axis}", [at], lambda x: function(x, axis), reference, True, lambda x: reference(np.abs(x))
                )
            )

    def matmul(self, at):
        x, columns = self.values[at], self.pick(EXTENTS[:17])
        if x.ndim >= 2 and self.dtype(at) != "bool" and math.prod(x.shape[:-1]) * columns <= MAX_ELEMENTS:
            other = self.input((x.shape[-1], columns), self.dtype(at))
            self.add(Step("matmul", [at, other], ops.matmul, np.matmul, True, lambda a, b: np.abs(a) @ np.abs(b)))

    def view(self, at):
        x, kind = self.values[at], self.pick(["transpose", "index", "reshape", "broadcast"])
        if kind == "transpose":
            order = tuple(self.draw(st.permutations(range(x.ndim))))
            self.add(Step(f"transpose {order}", [at], lambda x: ops.transpose(x, order), lambda x: x.transpose(order)))
        elif kind == "index":
            slices = [slice(None), slice(None, None, -1), slice(1, None), slice(None, -1), slice(None, None, 2)]
            key = tuple(self.pick([*slices, slice(-2, None, -3), *([-1] if size else [])]) for size in x.shape)
            self.add(Step(f"index {key}", [at], lambda x: x[key], lambda x: x[key]))
        elif kind == "reshape" and x.size:
            first = self.pick([size for size in range(1, 70) if x.size % size == 0])
            shape = self.pick([(first, -1), (-1, first), (-1,), tuple(x.shape[::-1]), (1, *x.shape)])
            self.add(Step(f"reshape {shape}", [at], lambda x: x.reshape(shape), lambda x: x.reshape(shape)))
        elif x.size * 9 <= MAX_ELEMENTS and x.ndim < 5:
            shape = tuple(
                self.pick([2, 9]) if size == 1 and axis == x.ndim - 1 else size for axis, size in enumerate(x.shape)
            )
            shape = shape if shape != x.shape else (self.pick([2, 9]), *shape)
            self.add(
                Step(
                    f"broadcast {shape}",
                    [at],
                    lambda x: ops.broadcast_to(x, shape),
                    lambda x: np.broadcast_to(x, shape),
                )
            )

    def join(self, at):
        x = self.values[at]
        if not x.ndim or 2 * x.size > MAX_ELEMENTS:
            return
        if self.number(0, 1):
            widths = tuple((self.number(0, 1), self.number(0, 1)) for _ in x.shape)
            self.add(Step(f"pad {widths}", [at], ops.Pad(widths), lambda x: np.pad(x, widths)))
        else:
            axis = self.number(0, x.ndim - 1)
            other = self.pick(
                k for k, value in enumerate(self.values) if (value.shape, value.dtype) == (x.shape, x.dtype)
            )
            self.add(
                Step(
                    f"concat {axis}",
                    [at, other],
                    lambda *xs: ops.concat(xs, axis),
                    lambda *xs: np.concatenate(xs, axis),
                )
            )

    def gather(self, at):
        x = self.values[at]
        if x.ndim and x.size:
            axis = self.number(0, x.ndim - 1)
            count, size = self.pick([3, 17, x.shape[axis]]), x.shape[axis]
            indices = self.input(None, None, self.random.integers(-size, size, count).astype(self.pick(["i4", "i8"])))
            self.add(
                Step(f"gather {axis}", [at, indices], lambda x, i: ops.gather(x, i, axis), lambda x, i: x.take(i, axis))
            )

    def assign(self, at):
        x = self.values[at]
        alike = [k for k, value in enumerate(self.values) if (value.shape, value.dtype) == (x.shape, x.dtype)]
        target = self.pick(alike) if self.number(0, 2) else self.input(tuple(x.shape), self.dtype(at))
        if self.number(0, 1):
            self.add(Step("assign", [target, at], ops.assign, lambda _, x: x, assigns=True))
        else:
            self.add(Step("assign_add", [target, at], ops.assign_add, np.add, assigns=True))

    def any_row(self, at):
        """Any op at its sample's values, behind a producer. The op table has checked it against its reference."""
        row = self.pick(PLAIN_ROWS)
        args, kwargs = drawn(row, self.pick(row.samples), self.pick(row.dtypes[:3]))
        cell, operands = as_cell(row, row.name, kwargs), []
        for array in tree.leaves(args, np.ndarray):
            flipped = self.input(None, None, np.ascontiguousarray(array.T).reshape(array.T.shape))
            operands.append(self.add(Step("T", [flipped], lambda x: ops.maximum(x, x).T, np.transpose)))
        self.add(Step(row.name, operands, lambda *xs: cell(*tree.refilled(args, np.ndarray, xs)), None, True))
