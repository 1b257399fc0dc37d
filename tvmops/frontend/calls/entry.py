"""Writes the function that a warm call runs: check the guards, launch, make the results, repeat the writes.

It is generated Python, because a small kernel takes less time than a loop over its arguments would.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...runtime.plan import Plan
from ...runtime.storage import Storage
from ..effects.guards import Guards, Script
from ..effects.reads import Reads
from ..effects.rebuilding import Rebuilder
from ..tensors import tree
from ..tensors.spec import spec_of
from ..tensors.tensor import Tensor, tensor_on
from ..tracing.trace import Recording, Trace

Entry = Callable[..., Any]
FAULTED: Any = object()  # returned in the place of an error, by an entry that has changed nothing yet
_INPUTS_WRITTEN_OUT = 64


def returning(guards: Guards, result: object) -> Entry:
    """An entry that only checks `guards`, and then returns `result`."""
    return guards.script.function(guards.parameters, [*guards.lines(), f"return {guards.script.constant(result)}"])


def pin_hidden_tensors(trace: Trace, reads: Reads) -> None:
    """Our own code has some that the program never names, such as the state of the random generator."""
    for outer in trace.outer_tensors.values():
        if id(outer.tensor) not in reads.outer:
            reads.pin(outer.tensor, "a tensor that it captures")


def output_names(count: int) -> list[str]:
    return [f"t{number}" for number in range(count)]


def entry_for(
    trace: Trace,
    recording: Recording,
    plan: Plan | str,
    reads: Reads,
    ending: Sequence[str],
    reports_faults: bool = False,
) -> Entry:
    """`ending` is the code that follows the launch. It has the plan's results under their `output_names`.

    In the place of one plan, `plan` may name the variable in which the guards leave an `Instance`.
    """
    script, graph = reads.script, recording.graph
    script.values.update(Storage=Storage, Tensor=Tensor, new=object.__new__, FAULTED=FAULTED)
    sources = {outer.placeholder: (outer.tensor, "") for outer in trace.outer_tensors.values()}
    sources.update(
        (outer.span, (outer.tensor, ".span")) for outer in trace.outer_tensors.values() if outer.span is not None
    )
    inputs = [
        sources.get(node) or (tensor_on(spec_of(node.shape, node.dtype, trace.memory), storage), "")
        for node, storage in zip(graph.inputs, recording.storages)
    ]
    storages = [f"s{number}" for number in range(len(graph.outputs))]
    launch = list(_launch(reads, plan, inputs, storages))
    if reports_faults:
        launch = ["try:", *(f"    {line}" for line in launch), "except (IndexError, ValueError): return FAULTED"]
    results = []
    for at, (name, storage, node) in enumerate(zip(output_names(len(storages)), storages, graph.outputs)):
        spec = f"{plan}.specs[{at}]" if isinstance(plan, str) else script.constant(spec_of(*node.type, trace.memory))
        results.append(f"{name} = new(Tensor); {name}._spec = {spec}; {name}._storage = {storage}")
    return script.function(reads.guards.parameters, [*reads.guards.lines(), *launch, *results, *ending])


def op_entry(trace: Trace, recording: Recording, plan: Plan, arguments: Sequence[Tensor], result: Any) -> Entry:
    """Repeats a lone op, which gave `result`, for other `arguments` with the same specs."""
    reads = Reads(guards := Guards(len(arguments)), lambda _: None, lambda: False)
    for tensor, name in zip(arguments, guards.parameters):
        reads.argument(tensor, name, "an argument")
    pin_hidden_tensors(trace, reads)
    reads.distinct(lambda _: bool(recording.graph.writes))
    reads.specs(trace)
    outputs = tree.leaves(result, Tensor)
    rebuilder = Rebuilder(reads, dict(zip(map(id, outputs), output_names(len(outputs)))))
    returned = rebuilder.expression(result)
    return entry_for(trace, recording, plan, reads, [*rebuilder.lines, f"return {returned}"])


def _launch(
    reads: Reads, plan: Plan | str, inputs: Sequence[tuple[Tensor, str]], outputs: Sequence[str]
) -> Iterator[str]:
    """Each input is a tensor's storage, or the attribute of that in which a view has its elements."""
    script = reads.script

    def storage(tensor: Tensor, attribute: str) -> str:
        return f"{reads.name(tensor) if id(tensor) in reads.outer else script.constant(tensor)}._storage{attribute}"

    run = f"[{', '.join(outputs)}] = {f'{plan}.plan.run' if isinstance(plan, str) else script.constant(plan.run)}"
    if len(inputs) > _INPUTS_WRITTEN_OUT:
        is_pinned = [not part and not getattr(reads.outer.get(id(x)), "variable", None) for x, part in inputs]
        pinned = script.constant([tensor if flag else None for (tensor, _), flag in zip(inputs, is_pinned)])
        yield f"inputs = [None if each is None else each._storage for each in {pinned}]"
        yield from (f"inputs[{at}] = {storage(*inputs[at])}" for at, flag in enumerate(is_pinned) if not flag)
        yield f"{run}(inputs)"
        return
    storages = [storage(*each) for each in inputs]
    if isinstance(plan, str):
        yield f"plan = {plan}.plan"
        yield f"if plan.written or plan.has_host_steps: {run}([{', '.join(storages)}])"
        yield "else:"
        yield "    workspace = plan.allocate_workspace() if plan.workspace_bytes else None"
        yield from (f"    {output} = plan.allocators[{at}]()" for at, output in enumerate(outputs))
        arguments = "".join(f", {at}.address" for at in (*storages, *outputs))
        launch = f"plan.launch(plan.executable.handle, workspace.address if workspace else 0{arguments})"
        yield f"    if code := {launch}: plan.fail(code)"
        return
    if plan.written or plan.has_host_steps:
        yield f"{run}([{', '.join(storages)}])"
        return
    if plan.workspace_bytes:
        yield f"workspace = {script.constant(plan.allocate_workspace)}()"
    for output, allocate in zip(outputs, plan.allocators):
        yield from _allocate(script, output, allocate)
    addresses = [
        "workspace.address" if plan.workspace_bytes else "0",
        *(f"{at}.address" for at in (*storages, *outputs)),
    ]
    yield f"launch = {script.constant(plan)}.launch"
    handle = script.constant(plan.executable.handle)
    yield f"if code := launch({handle}, {', '.join(addresses)}): {script.constant(plan.fail)}(code)"


def _allocate(script: Script, name: str, allocate: Callable[[], Storage]) -> Iterator[str]:
    call = f"{name} = {script.constant(allocate)}()"
    if not hasattr(allocate, "shelf"):
        yield call
        return
    take, release = map(script.constant, allocate.shelf)
    yield f"try: block = {take}()"
    yield f"except IndexError: {call}"
    yield f"else: {name} = s = Storage(); s.address = block[0]; s.block = block; s.release = {release}"
