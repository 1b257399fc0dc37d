"""The plans of a graph whose sizes are symbols.

Three phases each keep their results for all sizes that pass their guards: lowering, the scheduling of each distinct
kernel, and linking. So a new size mostly costs a few hundred multiplications, and keeps its loop nests while they are
nearly the best. Where a phase cannot work with symbols, the graph is compiled for the sizes at hand.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from .._host import collection_paused, toolchain_lock
from ..ir import formulas, sizes
from ..ir.cases import Cases, Narrowed
from ..ir.formulas import Formula
from ..ir.graph import Graph
from ..ir.kernel import Kernel
from ..ir.sizes import Scope
from ..runtime.host_steps import HostStep
from ..runtime.plan import Plan
from ..schedules.base import Phase
from .backend import Backend, Scheduled
from .link import linked
from .passes import simplified
from .pipeline import plan_for
from .program import Lines

_MOST_FAILURES = 3  # in a row
on_failure: list[Callable[[BaseException], object]] = []


class _Lowering(Scope):
    goes_by_formula = True

    def fixed(self, term: Formula) -> Any:
        if self.pinned_by(term):
            raise Narrowed
        return super().fixed(term)


class SizedPlans:
    """Threads may share it: a race at worst does a phase twice."""

    def __init__(self, graph: Graph, backend: Backend, fuse: bool) -> None:
        self._graph, self._backend, self._fuse = graph, backend, fuse
        self._programs, self._failures = Cases(), 0
        self._kernels: dict[Hashable, _Kernel] = {}  # programs for other ranges of sizes share most

    def at(self, values: Sequence[int]) -> Plan:
        """For values of the symbols with which the graph holds."""
        try:
            if (program := self._programs.at(values) or self._lowered(values)) is not None:
                return program.plan(values)
        except (Narrowed, TypeError, ValueError, LookupError) as error:  # one that is no matter of symbols comes again
            self._failures += 1
            for callback in on_failure:
                callback(error)
        with Scope(values):
            graph = self._graph.resized(sizes.hint)
        return plan_for(graph, self._backend, self._fuse)

    def _lowered(self, values: Sequence[int]) -> _Program | None:
        if self._failures >= _MOST_FAILURES:
            return None
        with collection_paused(), _Lowering(values) as scope:
            graph = simplified(self._graph, self._backend.options(self._fuse))
            lines = Lines(graph, self._backend, self._fuse)
        kernels = [self._kernels.setdefault(_structure(x), _Kernel(x, self._backend)) for x in lines.distinct_kernels]
        self._failures = 0
        return self._programs.added(scope, _Program(lines, kernels, self._backend))


def _structure(kernel: Kernel) -> Hashable:
    """It can be compared outside any scope."""
    return sizes.mapped(sizes.term_of, (kernel.loops, kernel.body)), kernel.buffers, kernel.stores, kernel.checks_first


class _Kernel:
    """Its schedules. Those of one form differ only in the numbers of their launches."""

    def __init__(self, kernel: Kernel, backend: Backend) -> None:
        self._kernel, self._backend, self._cases = kernel, backend, Cases()
        self._forms: dict[Hashable, _Form] = {}

    def at(self, values: Sequence[int]) -> tuple[_Form, list[int]]:
        if (found := self._cases.at(values)) is not None:
            return found
        with Scope(values) as scope:
            scheduled = self._backend.schedule(self._kernel, earlier=[form.example for form in [*self._forms.values()]])
            key = scheduled.key, _structure(scheduled.kernel), tuple(scheduled.params), len(scheduled.launch.phases)
            form = self._forms.setdefault(key, _Form(scheduled))
            return self._cases.added(scope, (form, form.numbers_of(scheduled)))


@dataclasses.dataclass(frozen=True, eq=False)
class _Form:
    example: Scheduled

    def numbers_of(self, scheduled: Scheduled) -> list[int]:
        launch, names = scheduled.launch, self.example.setting_names
        phases = ((x.tasks, x.threads, *map(x.settings.__getitem__, names)) for x in launch.phases)
        return [*scheduled.params.values(), *itertools.chain(*phases), launch.scratch_bytes]

    def with_numbers(self, numbers: Iterator[int]) -> Scheduled:
        """The inverse."""
        example = self.example
        params = dict(zip(example.params, numbers))
        phases = [
            Phase(next(numbers), next(numbers), dict(zip(example.setting_names, numbers)))
            for _ in example.launch.phases
        ]
        launch = example.launch._replace(phases=phases, scratch_bytes=next(numbers))
        return dataclasses.replace(example, params=params, launch=launch)


class _Program:
    """It is linked once for each choice of binaries, with further symbols for the numbers of their launches."""

    def __init__(self, lines: Lines, kernels: Sequence[_Kernel], backend: Backend) -> None:
        self._lines, self._kernels, self._backend = lines, kernels, backend
        self._layouts: dict[tuple[_Form, ...], Cases] = {}

    def plan(self, symbols: Sequence[int]) -> Plan:
        values, forms, device = list(symbols), [], self._backend.device
        for kernel in self._kernels:
            form, numbers = kernel.at(symbols)
            forms.append(form)
            values += numbers
        layouts = self._layouts.setdefault(tuple(forms), Cases())
        buffers, encoded, sized = layouts.at(values) or layouts.added(*self._linked(forms, values, len(symbols)))
        steps, kernels = (_Later(values, part) for part in sized())
        parts: Any = *buffers, steps, kernels, None if encoded is None else device.prepare_encoded(encoded)
        return Plan(device, *parts)

    def _linked(self, forms: Sequence[_Form], values: Sequence[int], first: int) -> tuple[Scope, Any]:
        numbers = (sizes.size_of(formulas.formula("free", (at,))) for at in itertools.count(first))
        with collection_paused(), toolchain_lock, Scope(values) as scope:
            program = self._lines.program([form.with_numbers(numbers) for form in forms])
            *buffers, steps, kernels = linked(program, self._backend)
            native = [step for step in steps if not isinstance(step, HostStep)]
            encoded = self._backend.device.encoded(native) if len(native) == len(steps) else None
        return scope, (buffers, encoded, lambda: (steps, kernels))


class _Later:
    """A list or a dict whose Sizes get their values only once something looks into it."""

    def __init__(self, values: Sequence[int], sized: Any) -> None:
        self._values, self._sized = values, sized

    @functools.cached_property
    def _items(self) -> Any:
        return sizes.with_values(self._values, self._sized)

    def __len__(self) -> int:
        return len(self._sized)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __getitem__(self, key: Any) -> Any:
        return self._items[key]
