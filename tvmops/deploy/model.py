"""A model that was loaded from its file."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import explained, explaining
from ..frontend.calls.array_arguments import ArrayArguments
from ..frontend.calls.compiled import Compiled
from ..frontend.effects.trust import Wrapper
from ..frontend.tensors import arrays, tree
from ..frontend.tensors.active import recording, this_thread
from ..frontend.tensors.declarations import Declaration, check_inputs
from ..frontend.tensors.foreign import Foreign, bridged, is_array
from ..frontend.tensors.tensor import Tensor, tensor_on
from ..ir import dtypes
from ..runtime import cache
from . import container
from .steps import FixedSize, replay
from .values import decoded


class Model(Wrapper):
    """Call it as the exported network was called. It takes Tensors or arrays, and returns what that returned."""

    def __init__(self, manifest: dict[str, Any], weights: Sequence[Tensor], kernels: cache.Bundle) -> None:
        self._manifest, self._weights, self._kernels = manifest, weights, kernels
        inputs = [Declaration(decoded(shape), dtypes.named(dtype)) for shape, dtype in manifest["inputs"]]
        self._arguments = decoded(manifest["arguments"], {"input": inputs})
        self._compiled = Compiled(self.construct, "the loaded model")

    def construct(self, *args: Any) -> Any:
        trace, manifest = this_thread.trace, self._manifest
        assert trace is not None
        check_inputs("the loaded model", self._arguments, args)
        # Tensors that the model made from Python data start afresh on every call.
        weights = [
            weight if kept else trace.tensor_for(trace.node_of(weight))
            for weight, (_, _, kept) in zip(self._weights, manifest["weights"])
        ]
        given = {"input": tree.leaves(args, Tensor), "weight": weights}
        cases, refusals = [manifest, *manifest.get("cases", ())], []
        for case in cases:
            try:
                return replay(trace, case["steps"], case["result"], given)
            except FixedSize as error:
                refusals.append(error)
        shapes = ", ".join(str(each.shape) for each in given["input"])
        message = (
            f"export found no graph for shapes {shapes}. See whether the model takes them, or export them as fixed."
        )
        raise explained(
            FixedSize(message) if manifest["steps"][-1]["kind"] == "graph" else refusals[0], "the loaded model"
        )

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        if named or (args and isinstance(args[0], Mapping) and "names" in self._manifest):
            args = self._in_order(args, named)
        if this_thread.trace is not None:
            return bridged(self.construct, tree.mapped(_as_tensor, args), {})
        if all(type(value) is Tensor for value in args):
            return self._compiled.call(args, {})
        passed, given = ArrayArguments(), {id(leaf): leaf for leaf in tree.leaves(args) if is_array(leaf)}
        tensors = {
            key: passed.tensor_on(arrays.parsed(x, None)[0], True) if isinstance(x, np.ndarray) else Tensor(x)
            for key, x in given.items()
        }
        result = self._compiled.call(tree.mapped(lambda leaf: tensors.get(id(leaf), leaf), args), {})
        passed.write_back()
        return tree.mapped(_as_array, result) if given and self._manifest.get("numpy") else result

    def _in_order(self, args: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
        """An ONNX session's inputs have names."""
        from ..onnx.feeds import as_feed

        names = self._manifest.get("names", ())
        with explaining("the loaded model"):
            if not names or (feed := as_feed(names, args, named)).keys() != set(names):
                raise TypeError(f"got the wrong names. Pass {', '.join(map(repr, names)) or 'the inputs in order'}.")
        return tuple(feed[name] for name in names)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._manifest, self._weights, self._kernels)


def _as_tensor(leaf: Any) -> Any:
    if isinstance(leaf, Foreign) or not is_array(leaf):
        return leaf
    return Tensor.from_numpy(leaf) if isinstance(leaf, np.ndarray) else Tensor(leaf)


def _as_array(leaf: Any) -> Any:
    return leaf.asnumpy()[()] if isinstance(leaf, Tensor) else leaf


def read_model(file_name: str | os.PathLike[str]) -> Model:
    path = Path(file_name)
    try:
        manifest, archive = container.read(path)
        weights = []
        for number, (shape, name, _) in enumerate(manifest["weights"]):
            dtype = dtypes.named(name)
            stored = np.frombuffer(archive.read(f"weights/{number}"), dtypes.to_numpy(dtype)).reshape(shape)
            weights.append(tensor_on(*arrays.copied_in(stored, dtype)))
        kernels = cache.Bundle({key: archive.read(f"kernels/{key}") for key in manifest["kernels"]})
        with recording(None):
            return Model(manifest, weights, kernels)
    except ValueError as error:
        raise explained(error, "load") from None
    except (LookupError, TypeError, zipfile.BadZipFile) as error:
        raise explained(ValueError(f"{path} is not laid out as a tvmops model. Export it again."), "load") from error
