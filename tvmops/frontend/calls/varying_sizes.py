"""Once an axis has been seen to change, a call is traced with a symbol for it, and one entry serves every size."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from ...compiler.sized_plans import SizedPlans
from ...ir.cases import Case, Symbols, Variation
from ...ir.graph import TensorType
from ...runtime.eviction import evict
from ...runtime.plan import Plan
from ..effects.reads import Reads
from ..tensors.spec import Spec, spec_of
from ..tensors.tensor import Tensor
from ..tracing.trace import Trace, move_to

SIZES = "the sizes"  # the subject of the guard on them
_SIZES_KEPT = 1024


def family_key(key: Any) -> Any:
    """A call's key without its tensors' sizes."""
    if type(key) is Spec and key.strided is None:
        return Spec, len(key.shape), key.dtype, key.memory
    return tuple(map(family_key, key)) if type(key) is tuple else key


class Family(Variation):
    """The calls of one function that differ only in their sizes. An argument's place is its number."""

    def __init__(self) -> None:
        super().__init__()
        self.variants: tuple[Any, ...] = ()  # those that have symbols

    def varying_axes(self, place: Hashable, tensor: Tensor) -> list[int]:
        spec = tensor._spec
        return [
            axis for axis, size in enumerate(() if spec.strided else spec.shape) if self.varies((place, axis), size)
        ]

    def note_arguments(self, found: Sequence[Any]) -> None:
        for place, value in enumerate(found):
            if type(value) is Tensor:
                self.varying_axes(place, value)
            elif type(value) is int:
                self.varies(place, value, is_declared=True)


class Instance(NamedTuple):
    """What an entry needs for one choice of sizes."""

    plan: Plan
    specs: Sequence[Spec]  # of the plan's outputs
    numbers: Sequence[Any]  # the Sizes that the call returns or stores


class Sizing:
    """Gives one trace its symbols, and then tells its entry where to find their values."""

    def __init__(self, family: Family, trace: Trace, symbols: Symbols) -> None:
        self._family, self._trace, self._symbols = family, trace, symbols
        self._sources: list[tuple[Tensor | int, Spec | None, Sequence[int]]] = []  # an int by its argument's number
        self._left: list[Any] = []
        self.variable = "sized"
        trace.symbols, trace.on_outer_tensor = symbols, self.give

    def give(self, tensor: Tensor, place: Hashable) -> None:
        move_to(tensor, self._trace.memory)
        if id(tensor) not in self._trace.sized_specs and (axes := self._family.varying_axes(place, tensor)):
            shape = enumerate(tensor._spec.shape)
            self._trace.vary(
                tensor, tuple([self._symbols.size_for(n, (place, at)) if at in axes else n for at, n in shape])
            )
            self._sources.append((tensor, tensor._spec, axes))

    def number(self, value: int, place: int) -> Any:
        """For an int that is an argument."""
        self._sources.append((place, None, ()))
        return self._family.size_in(self._symbols, place, value)

    def expression(self, size: Any) -> str:
        """For a Size in the entry's code."""
        self._left.append(size)
        return f"{self.variable}.numbers[{len(self._left) - 1}]"

    def add_guards(self, reads: Reads, arguments: Sequence[Any], outputs: Sequence[TensorType]) -> None:
        """They leave the `Instance` in the `variable`."""
        trace, parameters = self._trace, reads.guards.parameters
        assert trace.plans is not None
        for name, value in zip(parameters, arguments):
            if type(value) is Tensor and id(value) not in trace.sized_specs:
                reads.require(f"{name}._spec is {reads.script.constant(value._spec)}", SIZES)
        patterns = [(spec, axes) for _, spec, axes in self._sources]
        instances = _Instances(self._family, patterns, Case(self._symbols, (outputs, self._left)), trace.plans)
        parts = (parameters[x] if isinstance(x, int) else f"{reads.name(x)}._spec" for x, _, _ in self._sources)
        key = "".join(f"{part}, " for part in parts)
        reads.require(f"({self.variable} := {reads.script.constant(instances)}[({key})])", SIZES)


class _Instances(dict[Any, Any]):
    """By the specs and ints that have symbols in them. None where a guard fails."""

    def __init__(
        self, family: Family, patterns: Sequence[tuple[Spec | None, Sequence[int]]], case: Case, plans: SizedPlans
    ) -> None:
        self._family, self._patterns, self._case, self._plans = family, patterns, case, plans

    def __missing__(self, key: Sequence[Any]) -> Instance | None:
        values: list[int] = []
        for given, (like, axes) in zip(key, self._patterns):
            if like is not None and not _differs_only_along(given, like, axes):
                return None
            values += [given] if like is None else [given.shape[axis] for axis in axes]
        if (found := self._case.at(values)) is None:
            return None
        (outputs, numbers), plan = found, self._plans.at(values)
        self[key] = instance = Instance(
            plan, [spec_of(shape, dtype, plan.device.memory) for shape, dtype in outputs], numbers
        )
        evict(self, _SIZES_KEPT)
        self._family.note_reuse()
        return instance


def _differs_only_along(spec: Spec, like: Spec, axes: Sequence[int]) -> bool:
    sizes_agree = (size == other or axis in axes for axis, (size, other) in enumerate(zip(spec.shape, like.shape)))
    return family_key(spec) == family_key(like) and all(sizes_agree)
