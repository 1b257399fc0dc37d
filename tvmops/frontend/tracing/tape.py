"""The stretch of a trace that one differentiation looks at."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from ... import prims
from ..._errors import explained, user_line
from ...autodiff.reverse import cotangents
from ...ir.graph import Node, Origin, as_origin
from ..tensors import tree
from ..tensors.active import this_thread
from ..tensors.parameter import Parameter
from ..tensors.tensor import Tensor
from .variables import Variable


class Tape:
    """Sources are nodes of their own, so that other uses of the same value do not count, and tapes can nest."""

    def __init__(self, name: str) -> None:
        assert this_thread.trace is not None
        self.trace, self.name = this_thread.trace, name
        self._weights: dict[Variable, Node] = {}
        self._arguments: list[tuple[Variable, Variable, Node]] = []  # the caller's, its stand-in, and the source

    def __enter__(self) -> Tape:
        self.trace.open_transforms += 1
        return self

    def __exit__(self, *error: object) -> None:
        self.trace.open_transforms -= 1
        for variable, source in self._weights.items():
            if variable.node is source:
                variable.node = source.inputs[0]
        for variable, stand_in, source in self._arguments:
            if stand_in.node is not source:  # the function assigned to its argument
                variable.node = stand_in.node

    def own_op(self) -> AbstractContextManager[None]:
        """For nodes that belong to none of the function's ops."""
        return as_origin(Origin(self.name, user_line()))

    def watch(self, weights: Any) -> Any:
        """The source of each Parameter. Every use of it counts, since the function reaches it by itself."""

        def source_of(weight: Parameter) -> Node:
            variable = self.trace.variable_of(weight)
            if not weight.requires_grad:
                return prims.alias(variable.node)
            if variable not in self._weights:
                self._weights[variable] = variable.node = prims.alias(variable.node)
            return self._weights[variable]

        with self.own_op():
            return None if weights is None else tree.mapped(source_of, weights)

    def watch_arguments(self, args: Sequence[Any], positions: Iterable[int]) -> tuple[tuple[Any, ...], dict[int, Any]]:
        """The arguments to call the function with, and the sources at each of `positions` that holds tensors."""
        args, watched = list(args), {}
        for position in positions:
            if position >= len(args):
                message = f"`grad_position` is {position} and there are {len(args)} positional arguments. Count from 0."
                raise explained(ValueError(message), self.name)
            if pairs := [self._stand_in(tensor) for tensor in tree.leaves(args[position], Tensor)]:
                watched[position] = tree.refilled(args[position], Tensor, (source for _, source in pairs))
                args[position] = tree.refilled(args[position], Tensor, (tensor for tensor, _ in pairs))
        return tuple(args), watched

    def _stand_in(self, tensor: Tensor) -> tuple[Tensor, Node]:
        if isinstance(tensor, Parameter) and tensor.requires_grad:
            return tensor, self.watch(tensor)
        variable = self.trace.variable_of(tensor)
        with self.own_op():
            source = prims.alias(variable.node)
        stand_in = self.trace.tensor_for(source)
        self._arguments.append((variable, stand_in._storage, source))
        return stand_in, source

    def nodes(self, value: Any) -> list[Node]:
        return [self.trace.node_of(tensor) for tensor in tree.leaves(value, Tensor)]

    def tensors(self, like: Any, nodes: Iterable[Node]) -> Any:
        """`like`, with a tensor for one of `nodes` in the place of each of its tensors or nodes."""
        return tree.refilled(like, (Node, Tensor), map(self.trace.tensor_for, nodes))

    def detached(self, value: Any) -> Any:
        with self.own_op():
            return self.tensors(value, map(prims.stop_gradient, self.nodes(value)))

    def gradients(self, value: Any, sens: Any, sources: Any) -> Any:
        """A tensor for each of `sources`. `sens` has the structure of `value`, or is None for ones."""
        results = self.nodes(value)
        with self.own_op():
            seeds = self.matched([1] * len(results) if sens is None else sens, results, "sens")
            return self.tensors(sources, cotangents(results, seeds, tree.leaves(sources, Node)))

    def matched(self, given: Any, nodes: Sequence[Node], name: str) -> list[Node]:
        """The user's tensors or numbers, one for each of `nodes`, in its shape and dtype."""
        leaves = tree.leaves(given, (Tensor, int, float))
        if len(leaves) != len(nodes):
            message = f"`{name}` holds {len(leaves)} tensors where there should be {len(nodes)}. Pass one for each."
            raise explained(ValueError(message), self.name)
        found = []
        for leaf, node in zip(leaves, nodes):
            if not isinstance(leaf, Tensor):
                found.append(prims.constant(leaf, node.dtype, node.shape))
            elif leaf.shape == node.shape or leaf.size == node.size == 1:
                found.append(prims.reshape(prims.cast(self.trace.node_of(leaf), node.dtype), node.shape))
            else:
                message = f"`{name}` has shape {tuple(leaf.shape)}. Pass a tensor of shape {node.shape}."
                raise explained(ValueError(message), self.name)
        return found
