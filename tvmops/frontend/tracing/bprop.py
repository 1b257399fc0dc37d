"""Lets a Cell's `bprop(*inputs, out, dout)` stand in for the gradient of its `construct`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from ... import prims
from ..._errors import explained
from ...ir import dtypes
from ...ir.graph import Node
from ..tensors import tree
from ..tensors.tensor import Tensor
from .tape import Tape


class OwnGradient:
    """One call of such a Cell.

    A gradient rule belongs to one node, and `bprop` needs the cotangents of all results at once. So each result only
    notes its cotangent and passes a token to a shared node, which the sweep reaches after them all.
    """

    def __init__(self, cell: Any, args: Sequence[Any]) -> None:
        self._cell, self._tape = cell, Tape(f"{cell.cls_name}.bprop")
        self._weights = tuple(getattr(cell, "internal_params", ()))
        self._args = tree.refilled(tuple(args), Tensor, self._tape.nodes(tuple(args)))
        self._operands = [*tree.leaves(self._args, Node), *self._tape.nodes(self._weights)]
        self._noted: dict[int, Node] = {}

    def attached(self, result: Any) -> Any:
        with self._tape.own_op():
            self._token = prims.constant(0, dtypes.float32)
            shared = prims.custom_gradient(self._token, self._operands, self._gradients)
            self._results = [
                prims.custom_gradient(node, [shared], functools.partial(self._note, number))
                for number, node in enumerate(self._tape.nodes(result))
            ]
        self._out = tree.refilled(result, Tensor, self._results)
        return self._tape.tensors(self._out, self._results)

    def _note(self, number: int, cotangent: Node, _: Node) -> list[Node]:
        self._noted[number] = cotangent
        return [self._token]

    def _gradients(self, *_: Node) -> list[Node | None]:
        tape, results = self._tape, enumerate(self._results)
        dout = [self._noted.pop(at) if at in self._noted else prims.constant(0, x.dtype, x.shape) for at, x in results]
        args = tape.tensors(self._args, self._operands)
        found = self._cell.bprop(*args, tape.tensors(self._out, self._results), tape.tensors(self._out, dout))
        of_weights = {}
        if isinstance(found, tuple) and len(found) == 2 and isinstance(found[1], dict):
            found, of_weights = found[0], {id(weight): gradient for weight, gradient in found[1].items()}
        gradients = [*self._for_each_tensor(found), *(of_weights.get(id(weight)) for weight in self._weights)]
        return [
            None if gradient is None else self._fitted(gradient, operand)
            for gradient, operand in zip(gradients, self._operands, strict=True)
        ]

    def _for_each_tensor(self, found: Any) -> list[Any]:
        """`bprop` gives a gradient for each argument, or only for those that hold tensors."""
        found = found if isinstance(found, tuple | list) else (found,)
        args = self._args if len(found) == len(self._args) else [arg for arg in self._args if tree.leaves(arg, Node)]
        gradients: list[Any] = []
        for arg, gradient in zip(args, found):
            if count := len(tree.leaves(arg, Node)):
                gradients += [None] * count if gradient is None else tree.leaves(gradient)
        if len(found) != len(args) or len(gradients) != len(self._operands) - len(self._weights):
            message = f"it returned {len(found)} gradients for {len(self._args)} arguments. Return one for each."
            raise explained(TypeError(message), self._tape.name)
        return gradients

    def _fitted(self, gradient: Any, operand: Node) -> Node:
        if not isinstance(gradient, Tensor):
            return self._tape.matched(gradient, [operand], "a gradient")[0]
        prims.broadcast_shapes(tuple(gradient.shape), operand.shape)
        return prims.cast(self._tape.trace.node_of(gradient), operand.dtype)
