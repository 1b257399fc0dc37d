"""The session: it finds the compiled stages for a feed, and runs them."""

from __future__ import annotations

import itertools
import os
import secrets
import weakref
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import explained
from .._host import collection_paused
from ..compiler.precision import checked_precision
from ..frontend.tensors import tree
from ..runtime import cache
from ..runtime.eviction import evict
from ..runtime.storage import Storage
from .feeds import check_output_names, checked_feed
from .model import Model, ModelMetadata, NodeArg
from .options import CPU, Provider, chosen_provider
from .sized import Family
from .stages import ANSWERS_KEPT, Slot, Stage, StageBuilder, run_stages
from .weights import Weights, placed

_NAME = "InferenceSession"


class InferenceSession:
    """Runs an ONNX model, given as a path or as bytes. It stands in for ONNX Runtime's class. Threads may share it.

    `providers` lists "CUDAExecutionProvider" and "CPUExecutionProvider" in order of preference; the default is the
    context's device. The first call compiles, and so does the first in which an axis has changed. A `precision` of
    "bfloat16" or "int8" rounds the weights of products and convolutions, as `tvmops.freeze` does.

    >>> session = InferenceSession("model.onnx")
    >>> outputs = session.run(None, {"input_ids": ids})
    """

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        sess_options: Any = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        precision: str = "float32",
    ) -> None:
        self._threads = getattr(sess_options, "intra_op_num_threads", 0)
        try:
            self._precision = checked_precision(precision)
            self._model = _read(path_or_bytes)
        except (TypeError, ValueError, NotImplementedError) as error:
            raise explained(error, _NAME) from None
        self._calls, self._seed = itertools.count(), secrets.randbits(64)
        self._has_narrow_outputs = any(port.element.narrow for port in self._model.outputs.values())
        self.set_providers(providers, provider_options)
        _sessions.add(self)

    def get_inputs(self) -> list[NodeArg]:
        """The `name`, `type` and `shape` of each input."""
        return [port.node_arg for port in self._model.required_inputs]

    def get_outputs(self) -> list[NodeArg]:
        """The `name`, `type` and `shape` of each output."""
        return [self._model.outputs[name].node_arg for name in self._model.graph.outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that a feed may leave out, since an initializer has their default."""
        return [port.node_arg for name, port in self._model.inputs.items() if name in self._model.graph.initializers]

    def get_modelmeta(self) -> ModelMetadata:
        """What the model says of itself, such as its `custom_metadata_map`."""
        return self._model.metadata

    def get_providers(self) -> list[str]:
        """The provider in use, and after it the CPU's."""
        return list(dict.fromkeys([self._provider, CPU]))

    def set_providers(
        self, providers: Sequence[Provider] | None = None, provider_options: Sequence[Mapping[str, Any]] | None = None
    ) -> None:
        """Move to another device."""
        try:
            self._provider, backend = chosen_provider(providers, provider_options, self._threads)
        except (TypeError, ValueError) as error:
            raise explained(error, _NAME) from None
        weights = Weights(self._model.graph, backend, self._precision)
        self._compiled: tuple[Weights, dict[Hashable, Stage], dict[Hashable, Family]] = weights, {}, {}

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: Any = None
    ) -> list[Any]:
        """An array for each of `output_names`, or for every output. `input_feed` maps inputs' names to arrays."""
        weights, first_stages, _ = self._compiled
        first: Stage | None
        try:  # a signature is known only once it has passed the checks
            types = [(name, x.shape, x.dtype) if type(x) is np.ndarray else name for name, x in input_feed.items()]
            key = tuple(output_names or ()), *types
            first, fed = first_stages[key], list(input_feed.values())
        except (LookupError, AttributeError, TypeError):
            key, input_feed = self._checked(output_names, input_feed)
            first, fed = first_stages.get(key), tree.leaves(input_feed, np.ndarray)
        entropy = np.array([next(self._calls), self._seed], np.uint64) if self._model.is_random else None
        if first is None and (first := self._for_any_size(output_names, input_feed, entropy)) is not None:
            first_stages[key] = first
            evict(first_stages, ANSWERS_KEPT)
        slots = [placed(array, weights.memory) for array in (fed if entropy is None else (*fed, entropy))]
        if (last := run_stages(first, slots)) is None:
            with collection_paused():
                builder = StageBuilder(weights, first_stages, key, slots)
                last = builder.last_stage(self._model, input_feed, output_names or self._model.graph.outputs, entropy)
        results = [slot.array(slots) if type(slot) is Slot else _arrays_at(slot, slots) for slot in last.outputs]
        return self._narrowed(output_names, results) if self._has_narrow_outputs else results

    def _for_any_size(self, names: Sequence[str] | None, feed: Mapping[str, Any], entropy: Any) -> Stage | None:
        if not all(isinstance(each, np.ndarray) for each in feed.values()):
            return None
        (weights, _, families), names = self._compiled, tuple(names or self._model.graph.outputs)
        if (key := (names, *((name, x.ndim, x.dtype) for name, x in feed.items()))) not in families:
            families[key] = Family(self._model, weights, names)
        with collection_paused():
            return families[key].stage_for(feed, entropy)

    def _checked(self, output_names: Sequence[str] | None, feed: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        """The signature, and the feed as arrays."""
        try:
            check_output_names(self._model, output_names)
            feed = checked_feed(self._model, feed)
        except (TypeError, ValueError, OverflowError) as error:
            raise explained(error, f"{_NAME}.run") from None
        return (tuple(output_names or ()), *((name, *_type_of(value)) for name, value in feed.items())), feed

    def _narrowed(self, names: Sequence[str] | None, results: Sequence[Any]) -> list[Any]:
        elements = (self._model.outputs[name].element for name in names or self._model.graph.outputs)
        return [x.astype(element.numpy) if element.narrow else x for x, element in zip(results, elements)]


def _type_of(value: Any) -> tuple[Hashable, ...]:
    if isinstance(value, list):
        return (tuple(map(_type_of, value)),)
    return () if value is None else (value.shape, value.dtype)


def _arrays_at(sequence: Sequence[Slot] | None, slots: Sequence[Storage]) -> Any:
    return None if sequence is None else [slot.array(slots) for slot in sequence]


def _read(source: object) -> Model:
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        raise TypeError(f"got a {type(source).__name__}. Pass a path, or bytes such as `model.SerializeToString()`.")
    try:
        from .reader import read_model
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("reading a model needs the onnx package. Run `pip install tvmops[onnx]`.") from error
    with collection_paused():
        return read_model(source if isinstance(source, str | os.PathLike) else bytes(source))


def _forget() -> None:
    for session in list(_sessions):
        session._compiled = session._compiled[0], {}, {}


_sessions: weakref.WeakSet[InferenceSession] = weakref.WeakSet()
cache.on_clear.append(_forget)
