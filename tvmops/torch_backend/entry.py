"""Writes the function that a warm call runs: allocate, launch by address, return.

It is generated Python, because a small kernel takes less time than a loop over its arguments would. Only numbers go
into the text; every object is passed in as a value.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import torch
from torch import fx
from torch._C._dynamo.guards import _empty_strided_cpu

from ..compiler.pipeline import door_observers, plan_for
from ..compiler.sized_plans import SizedPlans
from ..frontend.effects.guards import Script
from ..ir.graph import Graph, Node, ancestors
from ..ir.sizes import Size
from ..runtime.plan import Plan
from ..runtime.storage import prefer_huge_pages
from . import devices
from .lowering import Lowering
from .results import Results
from .weights import Weights

Entry = Callable[..., Any]
_WORTH_HUGE_PAGES = 4 << 20  # torch keeps no pool on the CPU, so a large result often starts as untouched pages


class Draft(NamedTuple):
    """An entry whose values may have Sizes in them, and whose plan is yet to be given."""

    code: CodeType
    values: dict[str, Any]
    plans: Callable[[Sequence[int]], Plan] | None  # from the symbols' values

    def entry(self, symbols: Sequence[int] = ()) -> Entry:
        return FunctionType(self.code, {**self.values, "plan": self.plans and self.plans(symbols)})


def draft_for(graph: fx.Graph, lowering: Lowering, device: torch.device, weights: Weights | None) -> Draft:
    """Computes `graph` for arguments like those that it was lowered for."""
    results = Results(graph, lowering)
    plans: Callable[[Sequence[int]], Plan] | None = None
    source = _Source(lowering, device)
    outputs = tuple(allocation.buffer for allocation in results.allocations.values())
    writes = tuple((lowering.buffers[target], value) for target, value in lowering.writes.items())
    for base, (_, layout, dtype) in results.allocations.items():
        source.allocate(base, *layout, dtype)
    if outputs or writes:
        used = set(ancestors([*outputs, *(node for write in writes for node in write)]))
        inputs = tuple(node for node in (*lowering.buffers.values(), lowering.seed) if node in used)
        pure, backend = Graph(inputs, outputs, writes), devices.backend_of(device)
        if weights is not None and (given := weights.among(lowering, used, device)):
            frozen = weights.pool(backend).freeze(pure, given)
            source.name(frozen)  # which owns the constants
            pure, constants = frozen.graph, frozen.constants
            inputs = tuple(node for node in inputs if node not in given)
        else:
            constants = []
        source.launch(inputs, [storage.address for storage in constants], list(results.allocations))
        if pure.has_sizes:
            plans = SizedPlans(pure, backend, fuse=True).at
        else:
            plan = plan_for(pure, backend, fuse=True)
            plans, names = _always(plan), {buffer: node.name for node, buffer in lowering.buffers.items()}
            for observer in door_observers:
                observer(
                    "torch", pure, [names.get(x, "seed") for x in inputs] + ["frozen"] * len(constants), backend, plan
                )
    entry: Any = source.function(results, graph.output_node().args[0])
    return Draft(entry.__code__, entry.__globals__, plans)


def _always(plan: Plan) -> Callable[[Sequence[int]], Plan]:
    return lambda _: plan


class _Source:
    def __init__(self, lowering: Lowering, device: torch.device) -> None:
        self._lowering, self._device, self._on_cpu = lowering, device, devices.is_host(device)
        self._variables = {node: f"a{position}" for position, node in enumerate(lowering.arguments)}
        self._parameters, self._script = list(self._variables.values()), Script()
        self._lines: list[str] = []
        self.name = self._script.constant
        self._empty = self.name(_empty_strided_cpu if self._on_cpu else functools.partial(_empty_strided, device))

    def _assign(self, expression: str) -> str:
        variable = self._script.variable()
        self._lines.append(f"{variable} = {expression}")
        return variable

    def allocate(self, node: fx.Node, shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype) -> None:
        self._variables[node] = self._assign(
            f"{self._empty}({self.name(shape)}, {self.name(strides)}, {self.name(dtype)})"
        )
        nbytes = math.prod(shape) * dtype.itemsize
        if self._on_cpu and (type(nbytes) is Size or nbytes >= _WORTH_HUGE_PAGES):
            advice = f"{self.name(prefer_huge_pages)}({self._variables[node]}.data_ptr(), {self.name(nbytes)})"
            self._lines.append(f"if {self.name(nbytes)} >= {_WORTH_HUGE_PAGES}: {advice}")

    def launch(self, inputs: Sequence[Node], constants: Sequence[int], outputs: Sequence[fx.Node]) -> None:
        lowering = self._lowering
        tensors = {buffer: self._variables[node] for node, buffer in lowering.buffers.items()}
        if lowering.seed in inputs:
            tensors[lowering.seed] = self._assign(f"{self._empty}((), (), {self.name(torch.int64)}).random_()")
        read = {x: tensors[x] if self._on_cpu else self._placed(tensors[x], x.size) for x in inputs}
        addresses = [self._workspace(), *(f"{read[x]}.data_ptr()" for x in inputs), *map(str, constants)]
        addresses += (f"{self._variables[node]}.data_ptr()" for node in outputs)
        launch = f"plan.launch(plan.executable.handle, {', '.join(addresses)})"
        stream = "" if self._on_cpu else f"with {self.name(devices.on_current_stream)}({self.name(self._device)}): "
        self._lines += f"{stream}code = {launch}", "if code: plan.fail(code)"
        for buffer in () if self._on_cpu else map(lowering.buffers.__getitem__, lowering.writes):
            self._lines.append(f"{self.name(devices.put_back)}({read[buffer]}, {tensors[buffer]})")

    def _placed(self, tensor: str, span: int) -> str:
        return self._assign(f"{self.name(devices.placed)}({tensor}, {self.name(self._device)}, {self.name(span)})")

    def _workspace(self) -> str:
        """On a card it is torch's, whose allocator knows when the stream is done with it."""
        on_card = f"{self._empty}((plan.workspace_bytes,), (1,), {self.name(torch.uint8)})"
        held = self._assign(
            f"{'plan.allocate_workspace()' if self._on_cpu else on_card} if plan.workspace_bytes else None"
        )
        return f"0 if {held} is None else {held}.{'address' if self._on_cpu else 'data_ptr()'}"

    def _viewed(self, base: fx.Node, view: Callable[..., Any] | None, operands: Sequence[Any]) -> str:
        arguments = ", ".join([self._variables[base], *map(self.name, operands)])
        return arguments if view is None else self._assign(f"{self.name(view)}({arguments})")

    def function(self, results: Results, returned: Any) -> Entry:
        tensors = {node: self._viewed(*view) for node, view in results.views.items()}

        def text(item: Any) -> str:
            if isinstance(item, tuple | list):
                return f"({''.join(f'{text(each)}, ' for each in item)})"
            if isinstance(item, fx.Node):
                return tensors.get(item) or self._variables.get(item) or self.name(self._lowering.values[item])
            return self.name(item)

        self._lines.append(f"return {text(returned)}")
        return self._script.function(self._parameters, self._lines)


def _empty_strided(device: torch.device, shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype) -> Any:
    return torch.empty_strided(shape, strides, dtype=dtype, device=device)
