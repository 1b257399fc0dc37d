"""Turns an FX graph into one of ours, for inputs of given sizes and strides."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node, Origin, as_origin
from ..library.arithmetic import cast
from ..library.indexing import fitted
from .aten import Call, rule_for
from .layouts import Layout
from .nodes import (
    ASSIGN,
    DTYPES,
    base_of,
    bodies_of,
    body_operands,
    expected,
    is_view,
    line_of,
    name_of,
    obstacle_in,
    origin_of,
)
from .partition import calls_in, is_arithmetic

_REFUSALS = (NotImplementedError, TypeError, ValueError, IndexError)  # if the arguments are bad, torch will say so
_DRAWS_APART = 1 << 32  # between the generator's states for two ops


class Lowering:
    """`values` has a node for each tensor, and the number for each size. An op that we cannot do is `refused`.

    `sized` has, by position, the layout or the number that stands for an argument whose sizes are symbols.
    """

    def __init__(self, graph: fx.Graph, arguments: Sequence[Any], sized: Mapping[int, Any] = {}) -> None:
        self.values: dict[fx.Node, Any] = {}
        self.buffers: dict[fx.Node, Node] = {}  # the memory of each input
        self.writes: dict[fx.Node, Node] = {}  # the new contents of some of those
        self.refused: dict[fx.Node, str] = {}
        self.arguments = dict(zip(graph.find_nodes(op="placeholder"), arguments, strict=True))
        self.seed = prims.placeholder((), dtypes.uint64)
        self._sized = {node: sized[at] for at, node in enumerate(self.arguments) if at in sized}
        self._draws = 0
        for node, argument in self.arguments.items():
            if not isinstance(argument, torch.Tensor):
                self.values[node] = self._sized.get(node, argument)
            elif not obstacle_in(argument):
                self.values[node] = self._input(node, argument)
        for node in calls_in(graph):
            if all(operand in self.values or operand in body_operands(node) for operand in node.all_input_nodes):
                try:
                    with as_origin(origin := origin_of(node)):
                        value = self.values[node] = self._value(node)
                    origin.note_shapes(
                        map(self.values.get, node.all_input_nodes), value if isinstance(value, list) else [value]
                    )
                except _REFUSALS as error:
                    self.refused[node] = f" with these arguments ({str(error).partition('. ')[0].rstrip('.')})"

    def _input(self, node: fx.Node, tensor: torch.Tensor) -> Node:
        layout, dtype = self.layout_of(node), DTYPES[tensor.dtype]
        if tensor._is_zerotensor():  # autograd's zeros, which have no memory
            return prims.constant(0, dtype, layout.shape)
        with as_origin(Origin("strides", line_of(node))):
            self.buffers[node] = prims.placeholder(layout.buffer_shape, dtype)
            value = layout.from_buffer(self.buffers[node])
            value = prims.conj(value) if tensor.is_conj() else value
            return -value if tensor.is_neg() else value

    def layout_of(self, node: fx.Node) -> Layout:
        """Of an input as it came, or of a result as torch expects it."""
        if node in self.arguments:
            return self._sized.get(node) or Layout.of(self.arguments[node])
        return Layout.of(expected(node)).for_result(self.values[node].shape)

    def _bodies(self, node: fx.Node) -> dict[fx.Node, Callable[..., Any]]:
        return {operand: functools.partial(self._results_of, body.graph) for operand, body in bodies_of(node).items()}

    def _results_of(self, graph: fx.Graph, *operands: Any) -> Any:
        self.values.update(zip(graph.find_nodes(op="placeholder"), operands, strict=True))
        for node in calls_in(graph):
            with as_origin(origin_of(node)):
                self.values[node] = self._value(node)
        results = fx.node.map_arg(graph.find_nodes(op="output")[0].args[0], self.values.__getitem__)
        results = results if isinstance(results, tuple | list) else [results]
        if not all(isinstance(each, Node) for each in results):
            raise NotImplementedError("it carries a Python number")
        return results

    def _control(self, name: str, first: Any, second: Any, third: Any, operands: Sequence[Any]) -> Sequence[Node]:
        if name == "cond":
            if not isinstance(first, Node):
                return (second if first else third)(*operands)
            return prims.branch(first, functools.partial(second, *operands), functools.partial(third, *operands))

        def step(_: Node, *carried: Node) -> Sequence[Node]:
            following = second(*carried, *operands)
            return *first(*following, *operands), *following

        draws, (goes,) = self._draws, first(*third, *operands)
        count = prims.select(
            prims.reshape(cast(goes, dtypes.bool_), ()), prims.constant(prims.ENDLESS, dtypes.int64), 0
        )
        if not all(isinstance(each, Node) for each in third):
            raise NotImplementedError("it carries a Python number")
        results = prims.loop(count, third, step, tests=True)
        if self._draws != draws:
            raise NotImplementedError("its steps draw random numbers")
        return results

    def _value(self, node: fx.Node) -> Any:
        if bodies := self._bodies(node):
            operands = fx.node.map_arg(node.args, lambda each: bodies.get(each) or self.values[each])
            return _as_expected(self._control(name_of(node), *operands), expected(node))
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), self.values.__getitem__)
        if node.target is operator.getitem or is_arithmetic(node):
            return node.target(*args, **kwargs)
        if node.target is ASSIGN:
            return self._assign(node.args[0], args[1])
        wanted = expected(node)
        if isinstance(wanted, torch.Tensor) and not is_view(node) and _is_always_empty(wanted):
            return prims.constant(0, DTYPES[wanted.dtype], tuple(wanted.shape))
        rule, rest = rule_for(node.target), node.target._schema.arguments[len(args) :]
        assert rule is not None
        call = Call(node, self._new_state, self._memory_of)
        return _as_expected(rule(call, *args, *(kwargs.get(each.name, each.default_value) for each in rest)), wanted)

    def _new_state(self) -> Node:
        self._draws += 1
        return self.seed + self._draws * _DRAWS_APART

    def start_of(self, node: fx.Node) -> int:
        """Where in its storage an input or a result starts."""
        return self.arguments[node].storage_offset() if node in self.arguments else 0

    def _memory_of(self, node: fx.Node, offset: int | None) -> tuple[Node, Layout, int]:
        """For an op that addresses a tensor's storage: the tensor, its layout, and `offset` from its first element."""
        if base_of(node) is not node or not (layout := self.layout_of(node)).is_dense:
            raise NotImplementedError("it addresses the memory of a view")
        start = 0 if offset is None else offset - self.start_of(node)
        if start < 0:
            raise NotImplementedError("it addresses memory before its tensor")
        return self.values[node], layout, start

    def _assign(self, target: fx.Node, value: Node) -> Node:
        tensor = self.arguments.get(target)
        if tensor is None or tensor.is_conj() or tensor.is_neg() or not self.layout_of(target).is_dense:
            raise NotImplementedError("the target is a view")
        old = self.values[target]
        new = self.values[target] = fitted(cast(value, old.dtype), old.shape)
        self.writes[target] = self.layout_of(target).to_buffer(new)
        return new


def _is_always_empty(tensor: torch.Tensor) -> bool:
    return all(isinstance(size, int) for size in tensor.shape) and 0 in tensor.shape


def _as_expected(value: Any, wanted: Any) -> Any:
    """A rule's result in the dtype that torch gives it. Its shape must be torch's, as far as that is fixed."""
    if isinstance(wanted, tuple | list):
        return [_as_expected(*pair) for pair in zip(value, wanted, strict=True)]
    if not isinstance(wanted, torch.Tensor):
        return value
    if value is None:  # a result that torch leaves unset, or that nothing reads
        return prims.constant(0, DTYPES[wanted.dtype], Layout.of(wanted).shape)
    if not wanted.ndim and value.size == 1:
        value = prims.reshape(value, ())
    if value.ndim != wanted.ndim or any(isinstance(n, int) and n != m for n, m in zip(wanted.shape, value.shape)):
        raise ValueError(f"its shape would be {value.shape}, where torch has {tuple(wanted.shape)}")
    return cast(value, DTYPES[wanted.dtype])
