"""A number that changes between calls, as an argument or in Python's state, becomes an input of the plan."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ...compiler.targets import current_backend
from ...ir import dtypes
from ..control.flow import Retrace
from ..control.sources import counts_among_parameters
from ..effects.uses import Uses
from ..effects.writes import Tally
from ..tensors import arrays, foreign
from ..tensors.active import this_thread
from ..tensors.tensor import Tensor, tensor_on
from ..tracing.numbers import Hint, Number, Source
from ..tracing.trace import Trace, move_to

Place = int | str  # an argument's position or keyword
_LARGEST = 1 << 31
_SHORT_COUNT = 8
_SCALARS = (np.float64, np.float32, np.int64, np.int32)  # in NumPy code these vary too


def _as_tensor(value: Any) -> Tensor:
    tensor = tensor_on(*arrays.copied_in(array := np.array(value), dtypes.BY_NAME[array.dtype.name]))
    move_to(tensor, current_backend().device.memory)
    return tensor


class VaryingNumbers:
    """One function's. A loop's count varies from the first call on, and any other number once it has changed."""

    def __init__(self, function: Callable[..., Any], is_numpy: bool) -> None:
        self._function, self._kinds = function, (float, *_SCALARS * is_numpy)
        self._first: dict[Place, Any] = {}
        self._varying: set[Place] = set()
        self._changed: set[str] = set()  # the subjects of guards that have failed
        self._fixed: set[Hashable] = set()  # the places, and in a tuple the subjects, whose value has been needed
        self._sizes: set[Place] = set()  # those of them that hold ints, which may yet do as symbols

    @functools.cached_property
    def _counts(self) -> set[Place]:
        return counts_among_parameters(self._function)

    def _may_vary(self, value: Any) -> bool:
        return type(value) in self._kinds or (type(value) is int and abs(value) < _LARGEST)

    def _is_size(self, place: Place, value: Any) -> bool:
        return place in self._sizes and type(value) is int and value >= 0

    def give_up_sizes(self, places: Iterable[Place]) -> None:
        self._sizes.difference_update(places)

    def among(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[Place, Any]:
        found = {}
        for place, value in list[tuple[Place, Any]]((*enumerate(args), *kwargs.items())):
            if not self._may_vary(value) or (place in self._fixed and not self._is_size(place, value)):
                continue
            if place not in self._varying:
                is_count = type(value) is int and value > _SHORT_COUNT and place in self._counts
                if is_count or self._first.setdefault(place, value) != value:
                    self._varying.add(place)
            if place in self._varying:
                found[place] = value
        return found

    def generalised(self, args: Sequence[Any], kwargs: Mapping[str, Any], numbers: Mapping[Place, Any]) -> Any:
        """The arguments with a key in the place of each of `numbers`, and a tensor for each that is no size."""
        given = {place: x if place in self._fixed else _as_tensor(x) for place, x in numbers.items()}
        keys = {
            place: f"\0{type(x).__name__} {type(x) is int and x < 0} {x is given[place]}"
            for place, x in numbers.items()
        }
        return *with_values(args, kwargs, keys), given

    def traced(self, trace: Trace, source: Hashable, value: Any, tensor: Tensor) -> Any:
        def fix() -> None:
            if this_thread.trace is trace or trace.flow is not None:
                self._fixed.add(source)
                self._sizes.update([source] if isinstance(source, int | str) else ())
                raise Retrace

        trace.varying_numbers[node := trace.node_of(tensor)] = fix
        if type(value) in _SCALARS:
            return foreign.numpy_door().traced(trace.tensor_for(node), True)
        return Number(node, _bounds(value), Hint(value, {id(tensor): Source(tensor, fix)}))

    def note_changes(self, subjects: Iterable[str]) -> None:
        self._changed.update(subjects)

    def in_state(self) -> dict[str, Callable[[Uses, Tally], Any]]:
        """For one trace's `Uses.varying`."""
        tensors: dict[Tally, Tensor] = {}

        def traced(account: Uses, tally: Tally) -> Any:
            reads, value = account.reads, tally.value
            if not self._may_vary(value):
                return tally.settled()
            if tally not in tensors:
                if type(value) is int:
                    reads.require("{1} <= {0} <= {2}".format(tally.variable, *_bounds(value)), tally.subject)
                tensors[tally] = _as_tensor(value)
                reads.result(f"{reads.script.constant(_as_tensor)}({tally.variable})", tensors[tally], tally.subject)
            return self.traced(account.trace, (tally.subject,), value, tensors[tally])

        return {subject: traced for subject in tuple(self._changed) if (subject,) not in self._fixed}


def _bounds(value: Any) -> tuple[int, int]:
    return (0, _LARGEST) if value >= 0 else (-_LARGEST, -1)


def with_values(args: Sequence[Any], kwargs: Mapping[str, Any], values: Mapping[Place, Any]) -> tuple[Any, Any]:
    return tuple([values.get(at, x) for at, x in enumerate(args)]), {
        name: values.get(name, x) for name, x in kwargs.items()
    }
