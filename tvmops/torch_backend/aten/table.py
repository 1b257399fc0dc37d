"""How an ATen op gets a rule.

A rule takes a `Call` and then every argument of the op's schema, in order, with nodes for tensors. Its results are cast
to the dtypes that torch gives them. For arguments that it cannot do it raises, and the op then runs in torch.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch import fx

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node
from ...library.arithmetic import cast
from ...library.checks import axes_in
from ..layouts import Layout
from ..nodes import DTYPES, tensors_of

Rule = Callable[..., Any]
R = TypeVar("R", bound=Rule)
_RULES: dict[str, Rule] = {}


class Call(NamedTuple):
    node: fx.Node
    new_state: Callable[[], Node]  # of the generator, for one op's draws
    memory_of: Callable[[fx.Node, int | None], tuple[Node, Layout, int]]

    @property
    def dtype(self) -> DType:
        """Of the first result."""
        return DTYPES[tensors_of(self.node)[0].dtype]

    def operand(self, value: Any) -> Node:
        """A tensor or a number in the dtype that the op computes in: the result's, or float32 for halves."""
        return as_node(value, widened(self.dtype))


def widened(dtype: DType) -> DType:
    return dtypes.float32 if dtype.is_half else dtype


def as_node(value: Any, dtype: DType) -> Node:
    return cast(value, dtype) if isinstance(value, Node) else prims.constant(value, dtype)


def with_an_axis(x: Node) -> Node:
    """torch lets a 0-d tensor answer to axis 0."""
    return x if x.ndim else prims.reshape(x, (1,))


def axes_of(x: Node, dims: int | Sequence[int] | None) -> Sequence[int]:
    """None, or no axes, stand for all."""
    return (
        range(x.ndim)
        if dims is None or (not isinstance(dims, int) and not dims) or not x.ndim
        else axes_in(dims, x.ndim)
    )


def rule(names: str) -> Callable[[R], R]:
    """Registers a rule for each of `names`: "max.dim" is one overload, and "max" all the others."""

    def register(function: R) -> R:
        _RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def direct(table: dict[str, Callable[..., Any]]) -> None:
    """Registers functions that need no `Call`."""
    for names, function in table.items():
        rule(names)(functools.partial(_without_call, function))


def _without_call(function: Callable[..., Any], call: Call, *args: Any) -> Any:
    return function(*args)


@functools.cache
def rule_for(op: object) -> Rule | None:
    if not isinstance(op, torch._ops.OpOverload) or op._schema.is_mutable:
        return None
    name = str(op).removeprefix("aten.")
    return _RULES.get(name) or _RULES.get(name.rpartition(".")[0])
