"""An FX graph as a function, which has an entry for each signature of sizes and strides that it meets."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import torch
from torch import fx

from .._host import collection_paused
from ..runtime import cache
from ..runtime.eviction import evict
from .entry import Draft, Entry, draft_for
from .fallbacks import Warner
from .lowering import Lowering
from .nodes import expected, obstacle_in
from .partition import addressed_inputs, calls_in, device_of, has_attributes, lacking_in, split
from .sized import Family
from .weights import Weights

_SIGNATURES_KEPT = 1024
_programs: weakref.WeakSet[Program] = weakref.WeakSet()
_CPU = torch.device("cpu")


class Shared(NamedTuple):
    """What the pieces of a graph have in common."""

    warn: Warner
    weights: Weights | None


class Program:
    """A graph with ops that we lack is cut around them, and each piece is a program again.

    `is_guarded` says that torch calls it only with the dtypes, and the fixed sizes and strides, that it traced.
    """

    def __init__(self, module: fx.GraphModule, shared: Shared, is_guarded: bool = False) -> None:
        self._module, self._shared = module, shared
        self._entries: dict[Hashable, Entry] = {}
        self._splits: dict[frozenset[fx.Node], Entry] = {}
        _programs.add(self)
        self._lacking = lacking_in(module.graph)
        self._devices = {device_of(node) for node in calls_in(module.graph)} - {None}
        self._is_whole = not self._lacking and len(self._devices) < 2 and not has_attributes(module.graph)
        inputs = map(expected, module.graph.find_nodes(op="placeholder")) if self._is_whole else ()
        self._varying = [(at, describe) for at, x in enumerate(inputs) if (describe := _describer(x, is_guarded))]
        self._sized = [at for at, _ in self._varying]
        self._traced = [*map(expected, module.graph.find_nodes(op="placeholder"))] if is_guarded else []
        self._families: dict[Hashable, Family] = {}
        if self._is_whole:
            self._varying += ((at, torch.Tensor.storage_offset) for at in addressed_inputs(module.graph))

    def __call__(self, arguments: Sequence[Any]) -> Any:
        signature = torch.get_num_threads(), *[describe(arguments[at]) for at, describe in self._varying]
        entry = self._entries.get(signature)
        if entry is None:
            with collection_paused():
                entry = self._entries[signature] = self._for_any_size(arguments) or self._compiled(arguments)
            evict(self._entries, _SIGNATURES_KEPT)
        return entry(*arguments)

    def _for_any_size(self, arguments: Sequence[Any]) -> Entry | None:
        if not self._sized:
            return None
        offsets = (describe(arguments[at]) for at, describe in self._varying[len(self._sized) :])
        if (
            key := (torch.get_num_threads(), *(_kind(arguments[at]) for at in self._sized), *offsets)
        ) not in self._families:
            self._families[key] = Family(self._sized, self._traced)
            evict(self._families, _SIGNATURES_KEPT)

        def lower(sized: dict[int, Any]) -> Draft | None:
            lowering = Lowering(self._module.graph, arguments, sized)
            return None if lowering.refused else self._draft(lowering)

        return self._families[key].entry_for(arguments, lower)

    def _draft(self, lowering: Lowering) -> Draft:
        return draft_for(self._module.graph, lowering, next(iter(self._devices), _CPU), self._shared.weights)

    def _compiled(self, arguments: Sequence[Any]) -> Entry:
        in_torch = self._lacking
        if self._is_whole:
            lowering = Lowering(self._module.graph, arguments)
            if not (in_torch := lowering.refused):
                return self._draft(lowering).entry()
        for node, reason in in_torch.items():
            self._shared.warn(node, reason)
        if (key := frozenset(in_torch)) not in self._splits:
            self._splits[key] = split(self._module, key, self._piece).forward
        return self._splits[key]

    def _piece(self, module: fx.GraphModule) -> Entry:
        program = Program(module, self._shared)
        return lambda *arguments: program(arguments)


def _forget_entries() -> None:
    for program in list(_programs):
        program._entries.clear()
        program._families.clear()


cache.on_clear.append(_forget_entries)


def _describer(traced: Any, is_guarded: bool) -> Callable[[Any], Hashable] | None:
    """What of an argument belongs in the signature."""
    if not isinstance(traced, torch.Tensor):
        return repr  # which tells 0.0 from -0.0, and finds NaN again
    if obstacle_in(traced):
        return None
    if not is_guarded:
        return _whole_description
    return None if all(isinstance(number, int) for number in (*traced.shape, *traced.stride())) else _layout


def _kind(argument: Any) -> Hashable:
    """Its description without the numbers that may be symbols."""
    if isinstance(argument, torch.Tensor):
        return argument.ndim, _whole_description(argument)[2:]
    return int if type(argument) is int else repr(argument)


def _layout(tensor: torch.Tensor) -> Hashable:
    return tensor.shape, tensor.stride()


def _whole_description(tensor: torch.Tensor) -> tuple[Hashable, ...]:
    return tensor.shape, tensor.stride(), tensor.dtype, tensor.is_conj(), tensor.is_neg(), tensor._is_zerotensor()
