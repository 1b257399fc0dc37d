"""Writes the function that a warm call runs: check the guards, allocate, launch, wrap the results.

It is generated Python, because a small kernel takes less time than a loop over its arguments would. Only numbers go
into the text; every object, and every name from the user's code, is passed in as a value.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ...ir.graph import Node
from ...runtime.plan import Plan
from ...runtime.storage import Storage
from ..tensors import tree
from ..tensors.spec import spec_of
from ..tensors.tensor import Tensor
from ..tracing.trace import Recording, Trace
from .guards import Guard

STALE: Any = object()  # returned by an entry whose guards fail
Entry = Callable[..., Any]
_MUTABLE = (np.ndarray, set, bytearray)


@functools.lru_cache(maxsize=512)
def _compiled(text: str) -> Any:
    return compile(text, "<tvmops entry>", "exec")


class _Source:
    def __init__(self, argument_count: int) -> None:
        self.arguments = [f"a{position}" for position in range(argument_count)]
        self._lines = [f"def entry({', '.join(self.arguments)}):"]
        self._values: dict[str, Any] = {"STALE": STALE, "Storage": Storage, "Tensor": Tensor, "new": object.__new__}

    def name(self, value: object) -> str:
        name = f"v{len(self._values)}"
        self._values[name] = value
        return name

    def add(self, line: str) -> None:
        self._lines.append(f"    {line}")

    def check(self, guards: Sequence[Guard]) -> None:
        if guards:
            self.add("try:")
            for guard in guards:
                self.add(f"    if not ({guard.test.format(*map(self.name, guard.values))}): return STALE")
            self.add("except (LookupError, AttributeError, ValueError): return STALE")

    def function(self) -> Entry:
        exec(_compiled("\n".join(self._lines)), self._values)
        return self._values.pop("entry")


def guarded(guards: Sequence[Guard], argument_count: int, result: object) -> Entry:
    """An entry that only checks `guards`, and then returns `result`."""
    source = _Source(argument_count)
    source.check(guards)
    source.add(f"return {source.name(result)}")
    return source.function()


def entry_for(
    trace: Trace, recording: Recording, plan: Plan, arguments: Sequence[Tensor], guards: Sequence[Guard] = ()
) -> Entry:
    """Repeats a traced call for other `arguments` with the same specs."""
    source, graph = _Source(len(arguments)), recording.graph
    outer_tensors = {outer.placeholder: outer for outer in trace.outer_tensors.values()}
    captured = [outer.tensor for outer in outer_tensors.values() if outer.is_captured]
    specs = [(outer.tensor, outer.spec) for outer in outer_tensors.values() if outer.is_captured]
    source.check([*guards, *(Guard("{}._spec is {}", pair, "") for pair in specs)])
    outer_tensors.update((outer.span, outer) for outer in trace.outer_tensors.values() if outer.span is not None)
    aliasing = functools.partial(_aliasing, {id(tensor): -1 - number for number, tensor in enumerate(captured)})
    pattern = aliasing(*arguments)
    if arguments and (graph.writes or pattern != tuple(range(len(arguments)))):
        source.add(f"if {source.name(aliasing)}({', '.join(source.arguments)}) != {source.name(pattern)}: return STALE")
    inputs = []
    for node, storage in zip(graph.inputs, recording.storages):
        if (outer := outer_tensors.get(node)) is None:
            inputs.append(source.name(storage))
        else:
            tensor = source.name(outer.tensor) if outer.argument is None else f"a{outer.argument}"
            inputs.append(f"{tensor}._storage.span" if node is outer.span else f"{tensor}._storage")
    outputs = [f"s{number}" for number in range(len(graph.outputs))]
    _launch(source, plan, inputs, outputs)
    for number, node in enumerate(graph.outputs):
        spec = source.name(spec_of(node.shape, node.dtype, trace.memory))
        source.add(f"t{number} = new(Tensor); t{number}._spec = {spec}; t{number}._storage = s{number}")
    source.add(f"return {_result(source, recording.result, len(outputs))}")
    return source.function()


def _aliasing(captured: dict[int, int], *arguments: Tensor) -> tuple[int, ...]:
    """For each argument, which captured tensor or earlier argument it is."""
    first: dict[int, int] = {}
    return tuple([captured.get(id(each)) or first.setdefault(id(each), at) for at, each in enumerate(arguments)])


def _launch(source: _Source, plan: Plan, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    if plan.written or plan.has_host_steps:
        source.add(f"[{', '.join(outputs)}] = {source.name(plan.run)}([{', '.join(inputs)}])")
        return
    if plan.workspace_bytes:
        source.add(f"workspace = {source.name(plan.allocate_workspace)}()")
    for output, allocate in zip(outputs, plan.allocators):
        _allocate(source, output, allocate)
    addresses = ["workspace.address" if plan.workspace_bytes else "0", *(f"{at}.address" for at in (*inputs, *outputs))]
    source.add(f"launch = {source.name(plan)}.launch")
    handle = source.name(plan.executable.handle)
    source.add(f"if code := launch({handle}, {', '.join(addresses)}): {source.name(plan.fail)}(code)")


def _allocate(source: _Source, name: str, allocate: Callable[[], Storage]) -> None:
    call = f"{name} = {source.name(allocate)}()"
    if not hasattr(allocate, "shelf"):
        source.add(call)
        return
    take, release = map(source.name, allocate.shelf)
    source.add(f"try: block = {take}()")
    source.add(f"except IndexError: {call}")
    source.add(f"else: {name} = s = Storage(); s.address = block[0]; s.block = block; s.release = {release}")


class _Slot:
    """Marks a tensor's place in a result, without keeping the graph alive."""


def _result(source: _Source, result: Any, count: int) -> str:
    tensors = "(" + "".join(f"t{number}, " for number in range(count)) + ")"
    if isinstance(result, Node):
        return "t0"
    if type(result) is tuple and all(isinstance(item, Node) for item in result):
        return tensors
    template = _filled(result, Node, [_Slot()] * count)
    return f"{source.name(functools.partial(_filled, template, _Slot))}({tensors})"


def _filled(template: Any, kind: type, values: Iterable[Any]) -> Any:
    """Like `tree.refilled`, with copies of the arrays and sets, since each caller may change its own."""
    remaining = iter(values)

    def leaf_for(leaf: Any) -> Any:
        if isinstance(leaf, kind):
            return next(remaining)
        return copy.copy(leaf) if isinstance(leaf, _MUTABLE) else leaf

    return tree.mapped(leaf_for, template)
