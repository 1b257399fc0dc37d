"""Writes a model's graph, weights and kernels to a file."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from ..frontend.tensors.spec import spec_of
from ..frontend.tensors.tensor import Tensor, tensor_on
from ..frontend.tracing.trace import Trace
from ..inspection.programs import Net
from ..ir.graph import Graph
from ..onnx import InferenceSession
from ..onnx.tracing import TensorCall
from ..runtime import cache
from . import container
from .model import Model
from .recorder import OpRecorder, Recorder
from .sessions import recorded_session
from .values import Reference, encoded

Sizes = Mapping[int, int]  # for each position at which inputs have a dynamic axis, its size
_EXAMPLE_SIZES = (8, 32, 224, 3, 1)  # traced in turn, until the model accepts one
# Schedules change at tile and vector widths and where threads start to pay, so small sizes are tried closely.
_BUNDLED_SIZES = (*range(1, 18), *(size + odd for size in (24, 32, 48, 64, 96, 128) for odd in (0, 1)))
_BUNDLED_SIZES += (192, 256, 383, 512, 767, 1024, 2048, 4096, 16384, 65536)
_COARSE_SIZES = (1, 2, 5, 8, 16, 33, 64, 128, 512)  # for axes that vary apart
_MAX_COARSE_SHAPES = 81
_MAX_BUNDLED_ELEMENTS = 1 << 26


def write_model(
    net: Net, inputs: Sequence[Any], named_inputs: Mapping[str, Any], file_name: str | os.PathLike[str]
) -> None:
    try:
        if isinstance(net, InferenceSession):
            net = TensorCall(net, inputs, named_inputs)
            inputs = net.arguments
        elif named_inputs:
            raise TypeError(f"got the keyword {next(iter(named_inputs))!r}. Pass the inputs in order.")
        is_numpy = not isinstance(net, Cell) and holds_arrays(inputs) and not tree.leaves(tuple(inputs), Tensor)
        net = foreign.numpy_door().exportable(net) if is_numpy else net
        arguments = tree.mapped(_declared, (net.get_inputs() if isinstance(net, Cell) else ()) or tuple(inputs))
        declarations = tree.leaves(arguments, Declaration)
        if any(each.shape is None for each in declarations):
            raise ValueError("an input has an unknown rank. Give its shape, with None for each dynamic axis.")
        axes = sorted({axis for each in declarations for axis, size in enumerate(each.shape) if size is None})
        if isinstance(net, TensorCall):
            manifest, weights, example = _recorded(net, arguments, axes, Recorder)
            manifest, weights = recorded_session(net) if axes else (manifest, weights)
            manifest.update(_signature(arguments), numpy=True, names=net.names)
        else:
            net = net if is_numpy else without_lasting_writes(net)
            manifest, weights, example = _recorded(net, arguments, axes, OpRecorder if axes else Recorder)
            manifest.update(_signature(arguments), numpy=is_numpy)
        kernels = _kernels(_graphs(Model(manifest, weights, cache.Bundle()), arguments, example))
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


def _stand_ins(arguments: Any, sizes: Sizes) -> Any:
    """Tensors to trace with. Nothing runs on them, so they have no room for elements."""
    memory = current_backend().device.memory

    def stand_in(each: Declaration) -> Tensor:
        return tensor_on(spec_of(_shape(each, sizes), each.dtype, memory), memory.allocator(0)())

    return tree.refilled(arguments, Declaration, map(stand_in, tree.leaves(arguments, Declaration)))


def _shape(declaration: Declaration, sizes: Sizes) -> tuple[int, ...]:
    return tuple(sizes[axis] if size is None else size for axis, size in enumerate(declaration.shape or ()))


def _recorded(
    net: Callable[..., Any], arguments: Any, axes: Sequence[int], kind: type[Recorder]
) -> tuple[dict[str, Any], list[Tensor], Sizes]:
    errors = []
    for size in _EXAMPLE_SIZES if axes else (0,):
        recorder, sizes = kind(), dict.fromkeys(axes, size)
        try:
            with traced(recorder, net, _stand_ins(arguments, sizes), {}, call_argument) as (finished, _):
                result = recorder.encoded_result(finished)
                weights = [
                    [each.shape, each.dtype.name, id(each) in recorder.outer_tensors] for each in recorder.weights
                ]
        except (ValueError, IndexError) as error:
            errors.append(error)
        else:
            return {"steps": recorder.steps, "result": result, "weights": weights}, recorder.weights, sizes
    raise errors[0]


def _other_sizes(arguments: Any, example: Sizes) -> Iterator[Sizes]:
    """Sizes across the likely range, so that the file has the loop nests for nearly any input."""
    alike = ((size,) * len(example) for size in (*_BUNDLED_SIZES, *(2 * size for size in example.values())))
    apart = itertools.islice(itertools.product(_COARSE_SIZES, repeat=len(example)), _MAX_COARSE_SHAPES)
    for combination in dict.fromkeys((*alike, *apart)):
        sizes = {**example, **dict(zip(example, combination))}
        largest = max(math.prod(_shape(each, sizes)) for each in tree.leaves(arguments, Declaration))
        if sizes != example and largest <= _MAX_BUNDLED_ELEMENTS:
            yield sizes


def _graphs(model: Model, arguments: Any, example: Sizes) -> list[Graph]:
    """What the stored model traces to, which is also the proof that its dynamic axes can vary."""

    def graph_at(sizes: Sizes) -> Graph:
        with model._compiled.rehearsed(Trace(), _stand_ins(arguments, sizes), {}) as call:
            return call.finished.graph

    graphs, fixed, refusal = [graph_at(example)], set(example), None
    for sizes in _other_sizes(arguments, example) if example else ():
        try:
            graphs.append(graph_at(sizes))
            fixed -= {axis for axis in sizes if sizes[axis] != example[axis]}
        except (ValueError, IndexError, MemoryError) as error:
            refusal = error if refusal is None or any(sizes[axis] != example[axis] for axis in fixed) else refusal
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
