"""Traces a model into steps: as primitives when every size is fixed, and op by op when some are dynamic."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._errors import explained, user_line
from ..compiler.passes import CLEANING, simplified
from ..compiler.passes.rewriting import Options
from ..frontend.tensors import arrays, tree
from ..frontend.tensors.spec import Shape, spec_of
from ..frontend.tensors.tensor import Tensor, tensor_on
from ..frontend.tracing.op import OPS, key_for
from ..frontend.tracing.trace import Recording, Trace
from ..frontend.tracing.variables import Variable
from ..ir.graph import Node
from .sizes import Size
from .steps import NUMBER_FUNCTIONS, Instruction, computed_leaves, graph_step
from .values import Reference, encoded


class Recorder(Trace):
    """`weights` are the tensors that the model captured or made, in the order of their references."""

    has_values = False
    reads_through_views = False  # a stored model does not depend on how its examples lay in memory

    def __init__(self) -> None:
        super().__init__(fuse=True)
        self.steps: list[Instruction] = []
        self.weights: list[Tensor] = []

    def evaluate(self, node: Node) -> arrays.Array:
        if not self.is_constant(node):
            message = (
                "this line needs a tensor's value in Python, so the graph depends on the data and cannot be stored. "
                "Use ops.select in place of `if`, and avoid results whose size depends on the data. "
                "Export NumPy code with arrays as its inputs."
            )
            raise explained(ValueError(message), "export")
        return super().evaluate(node)

    def _stored(self, placeholder: Node) -> Reference:
        outer = next((outer for outer in self.outer_tensors.values() if outer.placeholder is placeholder), None)
        if outer is not None and outer.argument is not None:
            return Reference("input", outer.argument)
        spec = spec_of(placeholder.shape, placeholder.dtype, self.memory)
        self.weights.append(tensor_on(spec, self.storages[placeholder]) if outer is None else outer.tensor)
        return Reference("weight", len(self.weights) - 1)

    def encoded_result(self, recording: Recording) -> Any:
        """Complete the steps, and say how to make the result from their values."""
        args = ["tuple", *(list(self._stored(node)) for node in recording.graph.inputs)]
        self.steps.append(graph_step(simplified(recording.graph, Options(fuse=True), CLEANING), args))
        self.steps[-1].update({"traps": True} if self.traps else {})  # the last output is only for its assumptions
        numbers = iter(range(len(recording.graph.outputs)))
        return encoded(
            recording.result, lambda leaf: Reference("value", next(numbers)) if isinstance(leaf, Node) else None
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


class OpRecorder(Recorder):
    keeps_nodes = compiles_control = False

    def __init__(self) -> None:
        super().__init__()
        self._references: dict[Variable, Reference] = {}
        self._required: set[Reference] = set()
        self._count = 0
        self._result: Any = None

    def argument(self, tensor: Tensor, position: int) -> Tensor:
        return self._dynamic(super().argument(tensor, position), Reference("input", position))

    def _dynamic(self, tensor: Tensor, reference: Reference) -> Tensor:
        self._references[tensor._storage] = reference
        tensor._spec = _DynamicSpec(self, tensor._storage)  # type: ignore[assignment]
        return tensor

    def _refer(self, leaf: Any) -> Reference | None:
        if type(leaf) is Size:
            return leaf.reference
        if not isinstance(leaf, Tensor | np.ndarray | Variable):
            return None
        tensor = Tensor(leaf) if isinstance(leaf, np.ndarray) else leaf
        variable = tensor if isinstance(tensor, Variable) else self.variable_of(tensor)
        if variable not in self._references:
            if variable.node not in self.storages:
                message = "a gradient, vmap or loaded model cannot be stored with dynamic axes. Export fixed shapes."
                raise explained(ValueError(message), "export")
            self._references[variable] = self._stored(variable.node)
        return self._references[variable]

    def _add(self, kind: str, args: Any, results: Sequence[Any], **fields: Any) -> list[Any]:
        """Add a step. Returns its results, with their sizes now dynamic."""
        file, number = user_line()
        self.steps.append({"kind": kind, "args": args, "line": f"{os.path.basename(file)}:{number}", **fields})
        references = [Reference("value", self._count + at) for at in range(len(results))]
        self._count += len(results)
        return [
            self._dynamic(result, reference) if isinstance(result, Tensor) else Size(self, result, reference)
            for result, reference in zip(results, references)
        ]

    def sizes_of(self, variable: Variable) -> list[Any]:
        shape = variable.node.shape
        return self._add("shape", encoded((variable,), self._refer), shape, count=len(shape))

    def compute(self, function: str, *operands: Any) -> Any:
        result = NUMBER_FUNCTIONS[function](*map(_plain, operands))
        return self._add("number", encoded(operands, self._refer), [result], function=function)[0]

    def require(self, size: Size) -> Any:
        if size.reference not in self._required:
            self._required.add(size.reference)
            self._add("require", encoded((size, size.value), self._refer), [])
        return size.value

    def record(self, run: Callable[..., Any], function: Callable[..., Any], name: str, args: Any, kwargs: Any) -> Any:
        key = key_for(function, name)
        if OPS.get(key, (None, None))[1] is not function:
            raise explained(ValueError(f"{name} cannot be stored with dynamic axes. Export fixed shapes."), "export")
        stored = encoded((args, kwargs), self._refer)
        result = run(*tree.mapped(_plain, (args, kwargs)))
        leaves = computed_leaves(result)
        precision = {} if self.precision is None else {"precision": self.precision.name}
        dynamic = iter(self._add("op", stored, leaves, op=key, count=len(leaves), **precision))
        return tree.mapped(lambda leaf: next(dynamic) if computed_leaves(leaf) else leaf, result)

    def finish(self, result: Any) -> Recording:
        self._result = encoded(result, self._refer)
        return super().finish(result)

    def encoded_result(self, recording: Recording) -> Any:
        return self._result


def _plain(leaf: Any) -> Any:
    if type(leaf) is slice:
        return slice(*map(_plain, (leaf.start, leaf.stop, leaf.step)))
    return leaf.value if type(leaf) is Size else leaf
