"""Traces a model into steps: as primitives, or op by op, which leaves each op's shape rule to the loaded model."""

from __future__ import annotations

import functools
import itertools
import math
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import explained, user_line
from ..compiler.passes import CLEANING, simplified
from ..compiler.passes.rewriting import Options
from ..frontend.tensors import arrays, tree
from ..frontend.tensors.active import recording
from ..frontend.tensors.spec import Shape, spec_of
from ..frontend.tensors.tensor import Tensor, tensor_on
from ..frontend.tracing.op import OPS, key_for
from ..frontend.tracing.precision import Mixed
from ..frontend.tracing.trace import Recording, Trace
from ..frontend.tracing.variables import Variable
from ..ir import formulas
from ..ir.cases import Symbols
from ..ir.formulas import Formula
from ..ir.graph import Node, ancestors
from ..ir.sizes import Scope, Size, current, hint, mapped, size_of, sizes_in
from .steps import Instruction, computed_leaves, graph_step
from .values import Reference, encoded


class ValueNeeded(ValueError):
    """The graph depends on the data."""


class Weights:
    """The tensors that a model captured or made, in the order of their references. Several traces may share them."""

    def __init__(self, tensors: Sequence[Tensor] = (), described: Sequence[Any] = ()) -> None:
        self.tensors, self.described = list(tensors), list(described)
        self._numbers: dict[Hashable, int] = {id(tensor): number for number, tensor in enumerate(tensors)}

    def number_of(self, tensor: Tensor, is_captured: bool, reading: int) -> int:
        """Each trace makes its constants anew, in the same order. Equal ones of one trace may be assigned to apart."""
        with recording(None):
            key = id(tensor) if is_captured else (tensor._spec, tensor.asnumpy().tobytes(), reading)
        if key not in self._numbers:
            self._numbers[key] = len(self.tensors)
            self.tensors.append(tensor)
            self.described.append([tensor.shape, tensor.dtype.name, is_captured])
        return self._numbers[key]


class Recorder(Trace):
    has_values = False
    reads_through_views = False  # a stored model does not depend on how its examples lay in memory

    def __init__(self, weights: Weights) -> None:
        super().__init__(fuse=True)
        self.steps: list[Instruction] = []
        self.weights, self._readings = weights, itertools.count()
        self._numbers: dict[Formula, Reference] = {}
        self._count = 0

    def _step(self, kind: str, args: Any, count: int, /, **fields: Any) -> list[Reference]:
        """Add one, and refer to its results."""
        file, number = user_line()
        self.steps.append({"kind": kind, "args": args, "line": f"{os.path.basename(file)}:{number}", **fields})
        self._count += count
        return [Reference("value", at) for at in range(self._count - count, self._count)]

    def _computed(self, function: str, *operands: Any) -> Reference:
        args = encoded(operands, lambda leaf: leaf if type(leaf) is Reference else None)
        return self._step("number", args, 1, function=function)[0]

    def _number(self, leaf: Any) -> Reference | None:
        """For a Size, after the steps that compute it."""
        if type(leaf) is not Size:
            return None
        for each in formulas.in_order([leaf.formula], self._numbers):
            if each.function == "sum":
                multiply, add = (functools.partial(self._computed, name) for name in ("mul", "add"))
                terms = [functools.reduce(multiply, map(self._numbers.get, atoms), x) for atoms, x in each.operands]
                self._numbers[each] = functools.reduce(add, terms)
            else:
                operands = (self._numbers[x] if type(x) is Formula else x for x in each.operands)
                self._numbers[each] = self._computed(each.function, *operands)
        return self._numbers[leaf.formula]

    def require(self, test: Formula, outcome: bool) -> None:
        """An equation that holds is stored as its two sides, which an error can show."""
        sides = test.operands if test.function == "eq" and outcome else (test, outcome)
        self._step("require", encoded(tuple(map(size_of, sides)), self._number), 0)

    def declare(self, number: int, tensor: Tensor, symbols: Mapping[int, int]) -> None:
        """Input `number` has, along some axes, the values of the symbols with these numbers."""
        sizes = self._step("shape", ["tuple", ["input", number]], tensor.ndim, count=tensor.ndim)
        self._numbers.update((formulas.symbol(each), sizes[axis]) for axis, each in symbols.items())

    def evaluate(self, node: Node) -> arrays.Array:
        if not self.is_constant(node):
            message = (
                "this line needs a tensor's value in Python, so the graph depends on the data and cannot be stored. "
                "Use ops.select in place of `if`, and avoid results whose size depends on the data. "
                "Export NumPy code with arrays as its inputs."
            )
            raise explained(ValueNeeded(message), "export")
        if isinstance(scope := current.scope, Symbols) and any(each.has_sizes for each in ancestors([node])):
            scope.pin_all()
        return super().evaluate(node)

    def _stored(self, placeholder: Node) -> Reference:
        outer = next((outer for outer in self.outer_tensors.values() if outer.placeholder is placeholder), None)
        if outer is not None and outer.argument is not None:
            return Reference("input", outer.argument)
        spec = spec_of(placeholder.shape, placeholder.dtype, self.memory)
        tensor = tensor_on(spec, self.storages[placeholder]) if outer is None else outer.tensor
        return Reference("weight", self.weights.number_of(tensor, outer is not None, next(self._readings)))

    def encoded_result(self, finished: Recording) -> Any:
        """Complete the steps, and say how to make the result from their values."""
        args = ["tuple", *(list(self._stored(node)) for node in finished.graph.inputs)]
        graph = simplified(finished.graph, Options(fuse=True), CLEANING)
        for test, outcome in list(current.scope.guards.items()) if current.scope else ():
            self.require(test, outcome)
        step = graph_step(graph, args, self._number)
        sizes = {id(leaf): self._number(leaf) for leaf in sizes_in(tree.leaves(finished.result))}
        self.steps.append(step | ({"traps": True} if self.traps else {}))  # the last output is only for its assumptions
        numbers = itertools.count(self._count)
        return encoded(
            finished.result,
            lambda leaf: Reference("value", next(numbers)) if isinstance(leaf, Node) else sizes.get(id(leaf)),
        )


class _DynamicSpec:
    """Stands in for a Spec. Asking it for the shape becomes a step."""

    memory = None

    def __init__(self, recorder: OpRecorder, variable: Variable) -> None:
        self._recorder, self._variable, self.dtype = recorder, variable, variable.node.dtype
        self._shape: Shape | None = None

    @property
    def shape(self) -> Shape:
        if self._shape is None:
            self._shape = Shape(self._recorder.sizes_of(self._variable))
        return self._shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


class _Required(Scope):
    """Each size of each tensor is a symbol of its own, which may be 0 or 1 too. Each guard becomes a step at once."""

    is_users = True

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(())
        self._recorder = recorder

    def holds(self, test: Formula) -> bool:
        if test not in self.guards:
            self._recorder.require(test, super().holds(test))
        return self.guards[test]

    def new_size(self, value: int) -> Any:
        self.values.append(value)
        return size_of(formulas.formula("free", (len(self.values) - 1,)))


class OpRecorder(Recorder):
    """Use it within its `scope`."""

    keeps_nodes = compiles_control = False

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self._references: dict[Variable, Reference] = {}
        self.scope = _Required(self)
        self._result: Any = None

    def argument(self, tensor: Tensor, position: int) -> Tensor:
        return self._dynamic(super().argument(tensor, position), Reference("input", position))

    def _dynamic(self, tensor: Tensor, reference: Reference) -> Tensor:
        self._references[tensor._storage] = reference
        tensor._spec = _DynamicSpec(self, tensor._storage)  # type: ignore[assignment]
        return tensor

    def _refer(self, leaf: Any) -> Reference | None:
        if type(leaf) is Size:
            return self._number(leaf)
        if not isinstance(leaf, Tensor | np.ndarray | Variable):
            return None
        tensor = Tensor(leaf) if isinstance(leaf, np.ndarray) else leaf
        variable = tensor if isinstance(tensor, Variable) else self.variable_of(tensor)
        if variable not in self._references:
            if variable.node not in self.storages:
                message = "a gradient, vmap or loaded model cannot be stored op by op. Export fixed shapes."
                raise explained(ValueError(message), "export")
            self._references[variable] = self._stored(variable.node)
        return self._references[variable]

    def _add(self, kind: str, args: Any, results: Sequence[Any], **fields: Any) -> list[Any]:
        """Add a step. Returns its results, with their sizes now dynamic."""
        found = []
        for result, reference in zip(results, self._step(kind, args, len(results), **fields)):
            if isinstance(result, Tensor):
                found.append(self._dynamic(result, reference))
            else:
                found.append(size := self.scope.new_size(result))
                self._numbers[size.formula] = reference
        return found

    def sizes_of(self, variable: Variable) -> list[Any]:
        shape = variable.node.shape
        return self._add("shape", encoded((variable,), self._refer), shape, count=len(shape))

    def record(self, run: Callable[..., Any], function: Callable[..., Any], name: str, args: Any, kwargs: Any) -> Any:
        key = key_for(function, name)
        if OPS.get(key, (None, None))[1] is not function or isinstance(self.precision, Mixed):
            raise explained(ValueError(f"{name} cannot be stored with dynamic axes. Export fixed shapes."), "export")
        stored = encoded((args, kwargs), self._refer)
        result = run(*mapped(hint, (args, kwargs)))
        leaves = computed_leaves(result)
        precision = {} if self.precision is None else {"precision": self.precision.name}
        dynamic = iter(self._add("op", stored, leaves, op=key, count=len(leaves), **precision))
        return tree.mapped(lambda leaf: next(dynamic) if computed_leaves(leaf) else leaf, result)

    def finish(self, result: Any) -> Recording:
        self._result = encoded(result, self._refer)
        return super().finish(result)

    def encoded_result(self, finished: Recording) -> Any:
        return self._result
