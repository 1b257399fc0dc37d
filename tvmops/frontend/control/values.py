"""What a loop can carry and a branch can choose between: tensors, arrays, numbers, and containers of those."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node, Shape
from ...ir.sizes import type_of
from ..tensors import foreign, tree
from ..tensors.active import this_thread
from ..tensors.foreign import Foreign
from ..tensors.tensor import Tensor
from ..tracing import numbers
from ..tracing.numbers import Number
from ..tracing.variables import Variable
from ..tracing.weak_operands import converted
from .flow import Abandoned, Flow

UNBOUND: Any = type("Unbound", (), {})()
_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


def is_traced(value: Any) -> bool:
    return type(value) is Number or issubclass(type(value), (Tensor, Foreign))


def node_of(value: Any) -> Node:
    """Of a traced value."""
    if type(value) is Number:
        return value.node
    return this_thread.trace.node_of(value.tensor if isinstance(value, Foreign) else value)


def as_flag(value: Any) -> Any:
    """The truth of a traced value, as a Number unless its bounds decide. None if Python would not take it for one."""
    if type(value) is Number:
        return value if value.kind is bool else value != 0
    if (node := node_of(value)).size != 1:
        return None
    with numbers.arithmetic():
        return Number(prims.cast(prims.reshape(node, ()), dtypes.bool_))


class Form(NamedTuple):
    """All that the program can know of a carried value while it is traced."""

    maker: str  # "number", "tensor", or NumPy's "scalar" or "array"
    shape: Shape
    dtype: DType

    def __str__(self) -> str:
        return f"a {self.dtype} {self.maker}" + f" of shape {self.shape}" * bool(self.shape)

    def made(self, node: Node) -> Any:
        if self.maker == "number":
            return Number(node)
        tensor = this_thread.trace.tensor_for(node)
        return tensor if self.maker == "tensor" else foreign.numpy_door().traced(tensor, self.maker == "scalar")

    def joined(self, other: Form, may_widen: bool) -> Form:
        """A Python number may become what it meets, as it would in the first operation between the two."""
        weak, strong = sorted((self, other), key=lambda form: (form.maker != "number", _RANKS[form.dtype.kind]))
        is_weak = weak.maker == "number" and _RANKS[weak.dtype.kind] <= _RANKS[strong.dtype.kind]
        is_scalar_array = {weak.maker, strong.maker} == {"scalar", "array"} and weak[1:] == strong[1:]
        if self != other and not (may_widen and (is_weak or is_scalar_array)):
            raise Abandoned(f"gives a variable both {self} and {other}", may_settle=True)
        return strong


class Leaf(NamedTuple):
    """A value as it was at one moment. `variable` is the tensor that a write to it would change."""

    value: Any
    form: Form
    node: Node
    variable: Variable | None = None
    is_view: bool = False

    def node_as(self, form: Form) -> Node:
        if self.form[1:] == form[1:]:
            return self.node
        number = self.value if type(self.value) is Number else Number(self.node, numbers.bounds_of(0))
        if type_of(self.value) is int and form.dtype.is_integer and not _fits(self.value, form.dtype):
            raise Abandoned(f"gives a variable both {self.value} and {form}")
        return prims.broadcast(converted(number, form.dtype), form.shape)


def _fits(value: int, dtype: DType) -> bool:
    least, most = dtypes.integer_range(dtype)
    return least <= value <= most


def leaf_of(flow: Flow, value: Any) -> Leaf | None:
    """None for a value that no node can stand for."""
    if numbers.is_number(value):
        node = numbers.node_of(value, numbers.kind_of(value))
        return Leaf(value, Form("number", (), node.dtype), node)
    if flow.trace.has_foreign and (type(value) in (np.ndarray, complex) or issubclass(type(value), np.generic)):
        if np.asarray(value).dtype.name not in dtypes.BY_NAME:
            return None
        array = foreign.numpy_door().constant(flow.account.use(value))
        return Leaf(value, Form("scalar" if array.is_scalar else "array", *(node := node_of(array)).type), node)
    if isinstance(value, Foreign):
        base, is_view = value.storage()
        form = Form("array" if base is not None else "scalar", *(node := node_of(value)).type)
        return Leaf(value, form, node, None if base is None else flow.trace.variable_of(base), is_view)
    if isinstance(value, Tensor):
        return Leaf(value, Form("tensor", *(node := node_of(value)).type), node, flow.trace.variable_of(value))
    return None


def is_void(value: Any) -> bool:
    """Whether it is unbound, or what an earlier speculation has left in a dead variable."""
    if isinstance(value, Foreign):
        return value.is_void()
    if type(value) is Number:
        return value.birthplace is not None and value.birthplace.is_over
    if type(value) in (tuple, list, dict) and not this_thread.trace.flow.account.is_outer(value):
        return any(map(is_void, value.values() if type(value) is dict else value))
    return value is UNBOUND or (isinstance(value, Tensor) and value._is_valueless())


class Layout(NamedTuple):
    """A value's containers, with a `Leaf` or a fixed object at each end."""

    container: Any  # None at an end
    parts: Any

    @classmethod
    def of(cls, flow: Flow, value: Any) -> Layout:
        if type(value) in (tuple, list) or tree.is_named_tuple(value):
            return cls(value, [cls.of(flow, item) for item in flow.account.iterated(value)])
        if type(value) is dict:
            return cls(value, [cls.of(flow, item) for item in flow.account.iterated(value).values()])
        return cls(None, leaf_of(flow, value) or (value,))

    def leaves(self) -> Iterator[Leaf]:
        if self.container is not None:
            yield from (leaf for part in self.parts for leaf in part.leaves())
        elif isinstance(self.parts, Leaf):
            yield self.parts

    def containers(self) -> Iterator[Any]:
        """Those that can change."""
        if self.container is not None:
            yield from [self.container] * (not isinstance(self.container, tuple))
            yield from (each for part in self.parts for each in part.containers())

    def require_like(self, other: Layout) -> None:
        if self.container is None and other.container is None:
            are_leaves = [isinstance(each.parts, Leaf) for each in (self, other)]
            if all(are_leaves) or (not any(are_leaves) and _is_same(self.parts[0], other.parts[0])):
                return
        elif type(self.container) is type(other.container) and self._keys() == other._keys():
            for first, second in zip(self.parts, other.parts):
                first.require_like(second)
            return
        raise Abandoned(f"gives a variable both {self._described()} and {other._described()}", may_settle=True)

    def _keys(self) -> list[Any]:
        return list(self.container if type(self.container) is dict else range(len(self.parts)))

    def _described(self) -> str:
        if self.container is not None:
            return f"a {type(self.container).__name__} of {len(self.parts)}"
        return str(self.parts.form) if isinstance(self.parts, Leaf) else f"a {type(self.parts[0]).__name__}"

    def filled(self, next_value: Callable[[], Any]) -> Any:
        if self.container is None:
            return next_value() if isinstance(self.parts, Leaf) else self.parts[0]
        items: Sequence[Any] = [part.filled(next_value) for part in self.parts]
        if type(self.container) is dict:
            return dict(zip(self.container, items))
        return self.container._make(items) if tree.is_named_tuple(self.container) else type(self.container)(items)


def _is_same(first: Any, second: Any) -> bool:
    return first is second or (type(first) is type(second) is str and first == second)
