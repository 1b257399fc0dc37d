"""Writes a model's graph, weights and kernels to a file."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import _settings
from .._errors import explained
from .._host import toolchain_lock
from ..compiler.nests import builders_of, nests_of
from ..compiler.pipeline import program_of
from ..compiler.targets import backend_for, current_backend
from ..frontend.calls.signature import call_argument
from ..frontend.calls.stand_ins import traced
from ..frontend.calls.traced_call import without_lasting_writes
from ..frontend.cells.cell import Cell
from ..frontend.tensors import foreign, tree
from ..frontend.tensors.declarations import Declaration, declaration_of
from ..frontend.tensors.foreign import holds_arrays, is_array
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing.trace import Trace
from ..inspection.programs import Net
from ..ir.graph import Graph
from ..onnx import InferenceSession
from ..onnx.tracing import TensorCall
from ..runtime import cache
from . import container
from .examples import Examples, Sizes
from .exploring import Explorer
from .model import Model
from .recorder import OpRecorder, Recorder, ValueNeeded, Weights
from .sessions import recorded_session
from .values import Reference, encoded

Recorded = tuple[dict[str, Any], list[Tensor], Sizes]  # part of the manifest, its weights, and sizes that it takes


def write_model(
    net: Net, inputs: Sequence[Any], named_inputs: Mapping[str, Any], file_name: str | os.PathLike[str]
) -> None:
    try:
        if isinstance(net, InferenceSession):
            net = TensorCall(net, inputs, named_inputs)
            inputs = net.arguments
        elif "file_format" in named_inputs:
            raise TypeError(
                f"tvmops writes no {named_inputs['file_format']} files, only its own format, which `tvmops.load` "
                "opens. Leave out `file_format`."
            )
        elif named_inputs:
            raise TypeError(f"got the keyword {next(iter(named_inputs))!r}. Pass the inputs in order.")
        arguments = tree.mapped(_declared, (net.get_inputs() if isinstance(net, Cell) else ()) or tuple(inputs))
        declarations = tree.leaves(arguments, Declaration)
        if any(each.shape is None for each in declarations):
            raise ValueError("an input has an unknown rank. Give its shape, with None for each dynamic axis.")
        examples = Examples(arguments)
        if isinstance(net, TensorCall):
            manifest, weights, example = _recorded(net, examples, Recorder)
            manifest, weights = recorded_session(net) if examples.places else (manifest, weights)
            manifest.update(_signature(arguments), numpy=True, names=net.names)
        else:
            manifest, weights, example = _in_its_language(net, inputs, examples)
            manifest.update(_signature(arguments))
        kernels = _kernels(_graphs(Model(manifest, weights, cache.Bundle()), examples, example))
    except (TypeError, ValueError) as error:
        raise explained(error, "export") from None
    members = {f"weights/{number}": weight.asnumpy().tobytes() for number, weight in enumerate(weights)}
    members.update({f"kernels/{key}": binary for key, binary in kernels.items()})
    container.write(Path(file_name), {**manifest, "kernels": list(kernels)}, members)


def _declared(leaf: Any) -> Any:
    return declaration_of(Tensor(leaf) if is_array(leaf) else leaf)


def _signature(arguments: Any) -> dict[str, Any]:
    numbers = itertools.count()

    def refer(leaf: Any) -> Reference | None:
        return Reference("input", next(numbers)) if isinstance(leaf, Declaration) else None

    inputs = [[encoded(each.shape), each.dtype.name] for each in tree.leaves(arguments, Declaration)]
    return {"inputs": inputs, "arguments": encoded(arguments, refer)}


def _in_its_language(net: Callable[..., Any], inputs: Sequence[Any], examples: Examples) -> Recorded:
    """Only a Tensor can declare a dynamic axis, so a function that cannot take those may yet be NumPy code."""
    may_be_numpy = not isinstance(net, Cell)
    is_numpy = may_be_numpy and holds_arrays(inputs) and not tree.leaves(tuple(inputs), Tensor)
    try:
        return _as(net, examples, is_numpy)
    except (TypeError, ValueError, AttributeError) as error:
        if is_numpy or not (may_be_numpy and examples.places):
            raise
        try:
            return _as(net, examples, is_numpy=True)
        except (TypeError, ValueError, AttributeError):
            if isinstance(error, ValueNeeded):
                raise
        raise


def _as(net: Callable[..., Any], examples: Examples, is_numpy: bool) -> Recorded:
    net = foreign.numpy_door().exportable(net) if is_numpy else without_lasting_writes(net)
    if not examples.places:
        manifest, weights, example = _recorded(net, examples, Recorder)
    else:
        manifest, weights, example = (
            Explorer(net, examples, Weights()).recorded() if is_numpy else _with_dynamic_axes(net, examples)
        )
    return manifest | {"numpy": is_numpy}, weights, example


def _recorded(net: Callable[..., Any], examples: Examples, kind: type[Recorder]) -> Recorded:
    errors = []
    for sizes in examples.first():
        recorder = kind(weights := Weights())
        scope = recorder.scope if isinstance(recorder, OpRecorder) else contextlib.nullcontext()
        try:
            with scope, traced(recorder, net, examples.stand_ins(sizes), {}, call_argument) as (finished, _):
                result = recorder.encoded_result(finished)
        except (ValueError, IndexError) as error:
            errors.append(error)
        else:
            return {"steps": recorder.steps, "result": result, "weights": weights.described}, weights.tensors, sizes
    raise errors[0]


def _with_dynamic_axes(net: Callable[..., Any], examples: Examples) -> Recorded:
    """Op by op where that can be, since some ops' shape rules take no symbols. Graphs serve the sizes that it lacks."""
    try:
        manifest, tensors, example = _recorded(net, examples, OpRecorder)
    except (ValueError, IndexError):
        return Explorer(net, examples, Weights()).recorded()
    if not any(step["kind"] == "require" for step in manifest["steps"]):
        return manifest, tensors, example
    model = Model({**manifest, **_signature(examples.arguments)}, list(tensors), cache.Bundle())

    def is_lacking(sizes: Sizes) -> bool:
        with contextlib.suppress(ValueError, IndexError):
            _graph_at(model, examples, sizes)
            return False
        return True

    weights = Weights(tensors, manifest["weights"])
    with contextlib.suppress(TypeError, ValueError, IndexError):
        if cases := [case for sizes, case in Explorer(net, examples, weights).cases() if is_lacking(sizes)]:
            return manifest | {"cases": cases, "weights": weights.described}, weights.tensors, example
    return manifest, tensors, example


def _graph_at(model: Model, examples: Examples, sizes: Sizes) -> Graph:
    with model._compiled.rehearsed(Trace(), examples.stand_ins(sizes), {}) as call:
        return call.finished.graph


def _graphs(model: Model, examples: Examples, example: Sizes) -> list[Graph]:
    """What the stored model traces to, which is also the proof that its dynamic axes can vary."""
    graph_at = functools.partial(_graph_at, model, examples)
    graphs, fixed, refusal = [graph_at(example)], set(examples.positions), None
    for sizes in examples.others(example):
        changed = {axis for (_, axis), size, own in zip(examples.places, sizes, example) if size != own}
        try:
            graphs.append(graph_at(sizes))
            fixed -= changed
        except (ValueError, IndexError, MemoryError) as error:
            refusal = error if refusal is None or fixed & changed else refusal
    if fixed:
        raise ValueError(f"axis {min(fixed)} is declared dynamic, but no other size works: {refusal}")
    return graphs


def _kernels(graphs: Sequence[Graph]) -> dict[str, bytes]:
    """The binaries for `graphs`, also for a process that is limited to one thread."""
    settings = _settings.current
    backends = dict.fromkeys([current_backend(), backend_for(settings.device, settings.device_id, 1)])
    builders: dict[str, Callable[[], bytes]] = {}
    for backend, graph in itertools.product(backends, graphs):
        program = program_of(graph, backend, fuse=True)
        builders |= builders_of(program, nests_of(program, backend))
    with toolchain_lock:
        current_backend().device.prepare([])  # which fetches the runtime's own binaries
        return cache.current().binaries(list(builders), lambda key: builders[key]())
