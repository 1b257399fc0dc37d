"""A Python int, float or bool that only the plan knows, such as the counter of a compiled loop.

Arithmetic follows Python's rules. Where those would raise, or an int would outgrow 62 bits, the plan fails an
assumption. Anything else that is asked of a number needs its value.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node, as_origin
from ...ir.sizes import Size, type_of, whole
from ..tensors import foreign
from ..tensors.active import this_thread

LIMIT = (1 << 62) - (1 << 55)  # the sum of two such ints does not wrap
_SLACK = 1 << 10  # no loop runs long enough to pass the limit by steps of this size
_MOST_GUARDED_STEPS = 16
DTYPES = {bool: dtypes.bool_, int: dtypes.int64, float: dtypes.float64}
Bounds = tuple[int, int]


class Source(NamedTuple):
    """A number that the call is given. `fix` traces again with that one as a constant."""

    tensor: Any
    fix: Callable[[], None]


class Hint(NamedTuple):
    """The value in this call, for a number that follows from its `sources`: `function` of the `operands`, if any."""

    value: Any
    sources: Mapping[int, Source] = {}  # by the id of the tensor
    function: Callable[..., Any] | None = None
    operands: tuple[Hint, ...] = ()
    steps: int = 0

    def value_for(self, given: Mapping[int, Any]) -> Any:
        if self.function is None:
            return given[next(iter(self.sources))] if self.sources else self.value
        return self.function(*(each.value_for(given) for each in self.operands))

    def holds_for(self, *tensors: Any) -> bool:
        """Whether another call has this value too, with these tensors for the sources."""
        return bool(self.value_for({key: each.item() for key, each in zip(self.sources, tensors)}) == self.value)


class Number:
    """An int has `bounds`. It is `offset` plus a weighted sum of nodes, so a constant difference can be seen."""

    __slots__ = ("node", "kind", "bounds", "terms", "offset", "hint", "birthplace")

    def __init__(self, node: Node, bounds: Bounds = (-LIMIT, LIMIT), hint: Hint | None = None) -> None:
        self.node, self.hint, this_thread.trace.has_numbers = node, hint, True
        self.kind: type = {"b": bool, "i": int, "f": float}[node.dtype.kind]
        self.bounds = (0, 1) if self.kind is bool else bounds
        self.terms: Mapping[Node, int] = {node: 1}
        self.offset = 0
        self.birthplace = next(reversed(this_thread.trace.journals), None)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.kind

    def value(self) -> Any:
        if self.hint is None:
            return this_thread.trace.evaluate(self.node).item()
        flow = this_thread.trace and this_thread.trace.flow
        if self.kind is bool and flow is not None and self.hint.steps <= _MOST_GUARDED_STEPS:
            flow.account.require_hint(self.hint)  # so `step % 10 == 0` needs two plans, and not one for each step
        else:
            for source in self.hint.sources.values():
                source.fix()
        return self.hint.value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(self.kind, name):
            raise AttributeError(f"{self.kind.__name__!r} object has no attribute {name!r}")
        return getattr(self.value(), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.value(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if this_thread.trace.has_foreign:
            return foreign.numpy_door().ufunc_call(ufunc, method, inputs, kwargs)
        return getattr(ufunc, method)(*map(plain, inputs), **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.kind, (self.value(),)

    def __neg__(self: Any) -> Any:
        return self * -1

    def __pos__(self: Any) -> Any:
        return self * 1

    def __invert__(self: Any) -> Any:
        return ~self.value() if self.kind is float else -1 - self

    def __abs__(self) -> Any:
        low, high = self.bounds
        return derived(abs, [self], lambda: Number(prims.absolute(_widened(self)), (0, max(-low, high))))

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self


def plain(value: Any) -> Any:
    if type(value) is slice:
        return slice(*map(plain, (value.start, value.stop, value.step)))
    return value.value() if type(value) is Number else value


def kind_of(value: Any) -> type:
    return value.kind if type(value) is Number else type_of(value)


def is_number(value: Any) -> bool:
    """Whether arithmetic with a Number can take it."""
    return type_of(value) in (Number, bool, float) or (type_of(value) is int and abs(value) <= LIMIT)


def bounds_of(value: Any) -> Bounds:
    return value.bounds if type(value) is Number else (whole(value), whole(value))


def node_of(value: Any, kind: type) -> Node:
    return prims.cast(value.node, DTYPES[kind]) if type(value) is Number else prims.constant(value, DTYPES[kind])


def _widened(value: Any) -> Node:
    return node_of(value, float if kind_of(value) is float else int)


def arithmetic() -> contextlib.AbstractContextManager[None]:
    trace = this_thread.trace
    return as_origin(trace.enclosing or trace.new_origin("Python's arithmetic"))


def derived(function: Callable[..., Any], operands: Iterable[Any], make: Callable[[], Any]) -> Any:
    """`make()`, which is `function` of the operands, or None if that cannot be compiled."""
    operands, hint = list(operands), None
    hints = [each.hint if type(each) is Number else None if type(each) is Size else Hint(each) for each in operands]
    if known := [each for each in hints if each is not None] if all(hints) else None:
        try:
            value = function(*(each.value for each in known))
        except (ArithmeticError, ValueError):
            return function(*map(plain, operands))
        sources = {key: source for each in known for key, source in each.sources.items()}
        steps = min(1 + sum(each.steps for each in known), _MOST_GUARDED_STEPS + 1)
        hint = Hint(value, sources, function, tuple(known) if steps <= _MOST_GUARDED_STEPS else (), steps)
    with arithmetic():
        result = make()
    if result is None:
        return function(*map(plain, operands))
    if type(result) is Number:
        result.hint = hint
    return result


def assumed(node: Node, holds: Node) -> Node:
    this_thread.trace.has_assumptions = True
    return prims.assumed(node, holds)


def integer(node: Node, bounds: Bounds, estimate: Callable[[], Node] | None = None) -> Number:
    """Beyond the limit it is checked: by itself, or if it may have wrapped, by an `estimate` in floats."""
    low, high = bounds
    if max(-low, high) > LIMIT + _SLACK:
        measure = node if estimate is None else estimate()
        node = assumed(node, (measure <= LIMIT) & (measure >= -LIMIT))
    return Number(node, (max(low, -LIMIT), min(high, LIMIT)))


def finite(node: Node) -> Number:
    """For a function at whose infinities and NaNs Python raises."""
    return Number(assumed(node, prims.absolute(node) < math.inf))


def _linear(value: Any) -> tuple[Mapping[Node, int], int]:
    return (value.terms, value.offset) if type(value) is Number else ({}, whole(value))


def _sum(left: Any, right: Any, sign: int) -> Any:
    (terms, offset), (other_terms, other_offset) = _linear(left), _linear(right)
    weights = {node: terms.get(node, 0) + sign * other_terms.get(node, 0) for node in {**terms, **other_terms}}
    if not any(weights.values()):
        return offset + sign * other_offset
    (low, high), (least, most) = bounds_of(left), sorted(sign * each for each in bounds_of(right))
    result = integer(
        (prims.add if sign > 0 else prims.sub)(_widened(left), _widened(right)), (low + least, high + most)
    )
    result.terms, result.offset = {node: x for node, x in weights.items() if x}, offset + sign * other_offset
    return result


def _corners(function: Callable[[int, int], int], left: Any, right: Any) -> Bounds:
    found = [*itertools.starmap(function, itertools.product(bounds_of(left), bounds_of(right)))]
    return min(found), max(found)


def _product(left: Any, right: Any) -> Any:
    node = _widened(left) * _widened(right)
    result = integer(node, _corners(operator.mul, left, right), lambda: node_of(left, float) * node_of(right, float))
    number, factor = (left, right) if type(left) is Number else (right, left)
    if type(factor) is not Number and factor:
        result.terms, result.offset = {x: weight * factor for x, weight in number.terms.items()}, number.offset * factor
    return result


def _divisor(value: Any, kind: type) -> Node:
    node = node_of(value, kind)
    low, high = value.bounds if type(value) is Number else (value, value)
    may_be_zero = low <= 0 <= high or (type(value) is Number and value.kind is float)
    return assumed(node, ~prims.equal(node, 0)) if may_be_zero else node


def _quotient(left: Any, right: Any) -> Number:
    reach = max(map(abs, bounds_of(left)))
    bounds = _corners(operator.floordiv, left, right) if bounds_of(right)[0] > 0 else (-reach, reach)
    return Number(prims.floor_div(_widened(left), _divisor(right, int)), bounds)


def _remainder(left: Any, right: Any) -> Number:
    low, high = bounds_of(right)
    return Number(prims.floor_mod(_widened(left), _divisor(right, int)), (min(low + 1, 0), max(high - 1, 0)))


def _power(base: Any, exponent: Any) -> Any:
    if type(exponent) is not Number:
        return functools.reduce(operator.mul, [base] * exponent, 1) if 0 <= exponent <= 8 else None
    if type(base) is Number or exponent.bounds[0] < 0:
        return None
    count: Any = exponent
    return 1 - count % 2 * 2 if base == -1 else 1 << count if base == 2 else None


def _places(count: Any) -> Node:
    node, (low, high) = _widened(count), bounds_of(count)
    return node if low >= 0 and high < 63 else assumed(node, (node >= 0) & (node < 63))


def _shifted_left(left: Any, right: Any) -> Number:
    most = min(max(bounds_of(right)[1], 0), 62)
    return _product(left, Number(prims.constant(1, dtypes.int64) << _places(right), (1, 1 << most)))


def _shifted_right(left: Any, right: Any) -> Number:
    low, high = bounds_of(left)
    return Number(_widened(left) >> _places(right), (min(low, 0), max(high, 0)))


def _bitwise(prim: prims.Elementwise, left: Any, right: Any) -> Number:
    if kind_of(left) is kind_of(right) is bool:
        return Number(prim(node_of(left, bool), node_of(right, bool)))
    positive = [high for low, high in map(bounds_of, (left, right)) if low >= 0]
    node, reach = prim(_widened(left), _widened(right)), max(map(abs, (*bounds_of(left), *bounds_of(right))))
    if prim is prims.and_ and positive:
        return Number(node, (0, min(positive)))
    return integer(node, (0 if len(positive) == 2 else -1 << reach.bit_length(), (1 << reach.bit_length()) - 1))


def _compared(name: str, left: Any, right: Any) -> Any:
    test, kind = getattr(operator, name), float if float in (kind_of(left), kind_of(right)) else int
    if kind is int:
        (terms, offset), (other_terms, other_offset) = _linear(left), _linear(right)
        low, high = (offset - other_offset,) * 2 if terms == other_terms else _corners(operator.sub, left, right)
        if len(outcomes := {test(each, 0) for each in (low, high, min(max(low, 0), high))}) == 1:
            return outcomes.pop()
    first, second = node_of(left, kind), node_of(right, kind)
    if name in ("eq", "ne"):
        return Number(prims.equal(first, second) if name == "eq" else ~prims.equal(first, second))
    return Number(test(first, second))


def _ratio(left: Any, right: Any) -> Number:
    return Number(node_of(left, float) / _divisor(right, float))


def _float_power(base: Any, exponent: Any) -> Number:
    x = node_of(base, float)
    return finite(x * x if type(exponent) is not Number and exponent == 2 else prims.power(x, node_of(exponent, float)))


_COMPARING = {name: functools.partial(_compared, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_ON_INTS: dict[str, Callable[[Any, Any], Any]] = {
    **{"add": functools.partial(_sum, sign=1), "sub": functools.partial(_sum, sign=-1), "mul": _product},
    **{"truediv": _ratio, "floordiv": _quotient, "mod": _remainder, "pow": _power},
    **{"lshift": _shifted_left, "rshift": _shifted_right, **_COMPARING},
    **{prim.name: functools.partial(_bitwise, prim) for prim in (prims.and_, prims.or_, prims.xor)},
}
_ON_FLOATS: dict[str, Callable[[Any, Any], Any]] = {
    "add": lambda left, right: Number(node_of(left, float) + node_of(right, float)),
    "sub": lambda left, right: Number(node_of(left, float) - node_of(right, float)),
    "mul": lambda left, right: Number(node_of(left, float) * node_of(right, float)),
    "floordiv": lambda left, right: Number(prims.floor_div(node_of(left, float), _divisor(right, float))),
    "mod": lambda left, right: Number(prims.floor_mod(node_of(left, float), _divisor(right, float))),
    **{"truediv": _ratio, "pow": _float_power, **_COMPARING},
}


def _operator(name: str, is_reflected: bool) -> Callable[[Number, Any], Any]:
    function = getattr(operator, f"__{name}__")

    def method(self: Number, other: Any) -> Any:
        operands = (other, self) if is_reflected else (self, other)
        if is_number(other):
            rule = (_ON_FLOATS if float in map(kind_of, operands) else _ON_INTS).get(name)
            return derived(function, operands, lambda: rule and rule(*operands))
        if type(other) is complex and this_thread.trace.has_foreign:
            return foreign.numpy_door().with_complex(function, *operands)
        is_array = isinstance(other, np.ndarray | np.generic) or hasattr(other, "_spec") or other is None
        return NotImplemented if is_array else function(*map(plain, operands))

    return method


def _by_value(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *args: function(self.value(), *args)


for _name in _ON_INTS:
    setattr(Number, f"__{_name}__", _operator(_name, is_reflected=False))
    if _name not in _COMPARING:
        setattr(Number, f"__r{_name}__", _operator(_name, is_reflected=True))
for _function in (
    bool,
    int,
    float,
    complex,
    operator.index,
    hash,
    repr,
    str,
    format,
    round,
    math.floor,
    math.ceil,
    math.trunc,
):
    setattr(Number, f"__{_function.__name__}__", _by_value(_function))
