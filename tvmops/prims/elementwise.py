"""Primitives that apply one scalar operation with broadcast. `codegen.scalars` says what each computes."""

from __future__ import annotations

import itertools
import math
import operator
import typing
from collections.abc import Callable

from ..ir import dtypes
from ..ir.dtypes import DType, Scalar
from ..ir.expr import Expr, Operand, Position
from ..ir.graph import PRIMS, Batch, Node, Prim, Shape
from ..ir.sizes import is_nan
from .sources import constant

Value = Node | Scalar
# Called with the cotangent, the result and the operands.
Rule = Callable[..., Node]
_ANY, _NUMBER, _FLOAT, _INTEGER, _BITS = "biuf", "iuf", "f", "iu", "biu"
_COMPLEX = "c"
_shape_of = operator.attrgetter("shape")
_KIND_NAMES = {
    _NUMBER: "a number type",
    _FLOAT: "a float type",
    _INTEGER: "an integer type",
    _BITS: "bool or an integer type",
}


def broadcast_shapes(*shapes: Shape) -> Shape:
    longest = max(shapes, key=len)
    for shape in shapes:
        if shape and shape != longest[-len(shape) :]:
            return _stretched(shapes)
    return longest


def _stretched(shapes: tuple[Shape, ...]) -> Shape:
    extents = []
    for column in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        sizes = [size for size in column if size != 1]
        if any(size != sizes[0] for size in sizes):
            raise ValueError(
                f"shapes {' and '.join(map(str, shapes))} do not broadcast: "
                f"sizes {' and '.join(map(str, sorted(set(sizes))))} meet on one axis. "
                "Counting from the last axis, sizes must be equal or 1; reshape an operand."
            )
        extents.append(sizes.pop() if sizes else 1)
    return tuple(reversed(extents))


def same_dtype(operands: tuple[Value, ...], kinds: str) -> tuple[Node, ...]:
    """The operands as nodes of one dtype."""
    given = [operand.dtype for operand in operands if isinstance(operand, Node)]
    dtype, nodes = given[0], typing.cast("tuple[Node, ...]", operands)
    if len(given) < len(operands):
        nodes = tuple([operand if isinstance(operand, Node) else constant(operand, dtype) for operand in operands])
    if given.count(dtype) < len(given):
        raise TypeError(f"got dtypes {' and '.join(str(node.dtype) for node in nodes)}. Cast them to one dtype.")
    if dtype.kind not in kinds:
        require_real(nodes[0])
        raise TypeError(f"{dtype} is not supported. Cast the input to {_KIND_NAMES[kinds.removesuffix(_COMPLEX)]}.")
    return nodes


def require_real(x: Node) -> None:
    if x.dtype.is_complex:
        raise TypeError(f"{x.dtype} is not supported. Pass a real tensor, such as its real(), imag() or abs().")


class Elementwise(Prim):
    def __init__(self, name: str, kinds: str, *rules: Rule, result: DType | None = None) -> None:
        super().__init__(name)
        self._kinds, self._rules, self._result = kinds, rules, result

    def __call__(self, *operands: Value) -> Node:
        nodes = same_dtype(operands, self._kinds)
        return Node(self, nodes, (), broadcast_shapes(*map(_shape_of, nodes)), self._result or nodes[0].dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        return Expr(self.name, node.dtype, tuple(operand.broadcast(at) for operand in operands))

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        return self._rules[operand](cotangent, node, *node.inputs) if operand < len(self._rules) else None

    def batched(self, node: Node, batch: Batch) -> Node:
        return node.for_batch(batch.size, (batch.aligned(operand, node.ndim) for operand in node.inputs), ())


class _Select(Elementwise):
    def __call__(self, condition: Node, if_true: Value, if_false: Value) -> Node:  # type: ignore[override]
        if condition.dtype is not dtypes.bool_:
            raise TypeError(f"the condition is {condition.dtype}. Pass a Bool tensor, such as `condition != 0`.")
        nodes = condition, *same_dtype((if_true, if_false), self._kinds)
        return Node(self, nodes, (), broadcast_shapes(*map(_shape_of, nodes)), nodes[1].dtype)

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        return self(node.inputs[0], cotangent, 0) if operand == 1 else self(node.inputs[0], 0, cotangent)


class _Cast(Elementwise):
    def __call__(self, x: Node, dtype: DType) -> Node:  # type: ignore[override]
        """A complex tensor becomes complex or bool. It is an error to drop its imaginary part."""
        if x.dtype is dtype:
            return x
        if dtype.is_complex and not x.dtype.is_complex:
            return PRIMS["complex"](self(x, dtypes.part_of(dtype)), 0)
        if dtype is dtypes.bool_ and x.dtype.is_complex:
            return ~equal(x, 0)
        if not dtype.is_complex:
            require_real(x)
        return Node(self, (x,), (), x.shape, dtype)

    def rebuilt(self, node: Node) -> Node:
        return self(node.inputs[0], node.dtype)


def _other_is_picked(x: Node, y: Node, larger: bool) -> Node:
    """A tie goes to `x`; so does a NaN in `x`, since that is the one returned."""
    return ~(x >= y if larger else x <= y) & equal(x, x)


class _Extreme(Elementwise):
    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        """Beside a constant that is no NaN, one comparison does: the test for NaN goes."""
        bounds = [side for side, x in enumerate(node.inputs) if x.prim is constant and node.dtype.is_float]
        if len(bounds) != 1 or is_nan(value := dtypes.float_from_word(node.inputs[bounds[0]].attrs[0], node.dtype)):
            return super().expression(node, at, *operands)
        bound, x = (operands[side].broadcast(at) for side in (bounds[0], 1 - bounds[0]))
        test = "less_equal" if bounds[0] and not value else "less"  # of two zeros, the right one is picked
        is_beyond = Expr(test, dtypes.bool_, (x, bound) if self is maximum else (bound, x))
        return Expr("select", node.dtype, (is_beyond, bound, x))


def _extreme(name: str, larger: bool) -> Elementwise:
    return _Extreme(
        name,
        _ANY,
        lambda g, _, x, y: select(_other_is_picked(x, y, larger), 0, g),
        lambda g, _, x, y: select(_other_is_picked(x, y, larger), g, 0),
    )


_ERF_SLOPE = 2 / math.sqrt(math.pi)

select = _Select("select", _ANY + _COMPLEX)
cast: _Cast = _Cast("cast", _ANY, lambda g, _, x: cast(g, x.dtype))
bitcast = _Cast("bitcast", _NUMBER)  # between 32-bit or between 64-bit types
copy = Elementwise("copy", _ANY + _COMPLEX, lambda g, _, x: g)

add = Elementwise("add", _ANY + _COMPLEX, lambda g, *_: g, lambda g, *_: g)
sub = Elementwise("sub", _ANY + _COMPLEX, lambda g, *_: g, lambda g, *_: -g)
mul = Elementwise("mul", _ANY + _COMPLEX, lambda g, _, x, y: g * y, lambda g, _, x, y: g * x)
# Integers truncate.
div = Elementwise("div", _NUMBER + _COMPLEX, lambda g, _, x, y: g / y, lambda g, z, x, y: -(g / y) * z)
rem = Elementwise("rem", _NUMBER, lambda g, *_: g, lambda g, z, x, y: -g * rint((x - z) / y))
floor_div = Elementwise("floor_div", _NUMBER)
floor_mod = Elementwise("floor_mod", _NUMBER, lambda g, *_: g, lambda g, _, x, y: -g * floor_div(x, y))
power: Elementwise = Elementwise(
    "pow",
    _NUMBER + _COMPLEX,
    lambda g, _, x, y: g * y * power(x, select(equal(y, 0), 1, y - 1)),
    lambda g, z, x, y: g * z * log(select(equal(x, 0) if x.dtype.is_complex else x <= 0, 1, x)),
)
gcd = Elementwise("gcd", _INTEGER)
fma = Elementwise("fma", _FLOAT, lambda g, _, x, y, z: g * y, lambda g, _, x, y, z: g * x, lambda g, *_: g)
neg = Elementwise("neg", _NUMBER + _COMPLEX, lambda g, *_: -g)
absolute = Elementwise("abs", _ANY, lambda g, _, x: select(x > 0, g, select(x < 0, -g, 0)))
maximum, minimum = _extreme("maximum", larger=True), _extreme("minimum", larger=False)
copysign: Elementwise = Elementwise("copysign", _FLOAT, lambda g, z, x, y: g * copysign(1, x) * copysign(1, z))
floor, ceil, trunc = (Elementwise(name, _FLOAT) for name in ("floor", "ceil", "trunc"))
rint: Elementwise = Elementwise("rint", _FLOAT)

sqrt = Elementwise("sqrt", _FLOAT + _COMPLEX, lambda g, y, x: g * 0.5 / y)
exp = Elementwise("exp", _FLOAT + _COMPLEX, lambda g, y, x: g * y)
exp_nonpositive = Elementwise("exp_nonpositive", _FLOAT, lambda g, y, x: g * y)  # cheaper; for x <= 0 or NaN only
exp2 = Elementwise("exp2", _FLOAT, lambda g, y, x: g * y * math.log(2))
expm1 = Elementwise("expm1", _FLOAT + _COMPLEX, lambda g, y, x: g * exp(x))
log: Elementwise = Elementwise("log", _FLOAT + _COMPLEX, lambda g, y, x: g / x)
log2 = Elementwise("log2", _FLOAT + _COMPLEX, lambda g, y, x: g / x * math.log2(math.e))
log10 = Elementwise("log10", _FLOAT + _COMPLEX, lambda g, y, x: g / x * math.log10(math.e))
log1p = Elementwise("log1p", _FLOAT + _COMPLEX, lambda g, y, x: g / (1 + x))
tanh = Elementwise("tanh", _FLOAT + _COMPLEX, lambda g, y, x: g * (1 - y * y))
erf = Elementwise("erf", _FLOAT, lambda g, y, x: g * _ERF_SLOPE * exp_nonpositive(-(x * x)))
erfc = Elementwise("erfc", _FLOAT, lambda g, y, x: g * -_ERF_SLOPE * exp_nonpositive(-(x * x)))
sin = Elementwise("sin", _FLOAT + _COMPLEX, lambda g, y, x: g * cos(x))
cos: Elementwise = Elementwise("cos", _FLOAT + _COMPLEX, lambda g, y, x: -g * sin(x))
tan = Elementwise("tan", _FLOAT + _COMPLEX, lambda g, y, x: g * (1 + y * y))
asin = Elementwise("asin", _FLOAT, lambda g, y, x: g / sqrt((1 - x) * (1 + x)))
acos = Elementwise("acos", _FLOAT, lambda g, y, x: -g / sqrt((1 - x) * (1 + x)))
atan = Elementwise("atan", _FLOAT, lambda g, y, x: g / (1 + x * x))
atan2 = Elementwise(
    "atan2", _FLOAT, lambda g, _, y, x: g * x / (x * x + y * y), lambda g, _, y, x: -g * y / (x * x + y * y)
)

equal: Elementwise = Elementwise("equal", _ANY + _COMPLEX, result=dtypes.bool_)
less, less_equal = (Elementwise(name, _ANY, result=dtypes.bool_) for name in ("less", "less_equal"))
and_, or_, xor, not_ = (Elementwise(name, _BITS) for name in ("and", "or", "xor", "not"))
shift_left, shift_right = Elementwise("shift_left", _INTEGER), Elementwise("shift_right", _INTEGER)
