"""A graph whose sizes change is lowered once with symbols for them, and each new size only fills those in."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..compiler.pipeline import door_observers
from ..ir.cases import Cases, Symbols, Variation
from .entry import Draft, Entry
from .layouts import Layout

# From the layouts and numbers that stand for the arguments, by position. None if some op is refused.
Lower = Callable[[dict[int, Any]], Draft | None]


def numbers_in(value: Any) -> Sequence[int]:
    """An argument's sizes and strides, or the int that it is."""
    if isinstance(value, torch.Tensor):
        return *value.shape, *value.stride()
    return (value,) if type(value) is int else ()


class Family:
    """The calls that differ only in the `numbers_in` their arguments at `positions`."""

    def __init__(self, positions: Sequence[int], traced: Sequence[Any]) -> None:
        """What torch has made a symbol of in the `traced` arguments varies from the first call on."""
        self._positions, self._variation, self._cases = positions, Variation(), Cases()
        self._declared = {
            (at, number)
            for at, value in enumerate(traced)
            for number, size in enumerate(numbers_in(value) if isinstance(value, torch.Tensor) else [value])
            if isinstance(size, torch.SymInt) and not size.node.expr.is_number
        }

    def entry_for(self, arguments: Sequence[Any], lower: Lower) -> Entry | None:
        values = [number for at in self._positions for number in numbers_in(arguments[at])]
        if (draft := self._cases.at(values)) is not None:
            self._variation.note_reuse()
            return draft.entry(values)
        for at in self._positions:
            for number, value in enumerate(numbers_in(arguments[at])):
                self._variation.varies((at, number), value, (at, number) in self._declared)
        if not self._variation.pays or door_observers:
            return None
        draft = self._variation.generalised(functools.partial(self._lowered, arguments, lower))
        return draft and draft.entry(values)

    def _lowered(self, arguments: Sequence[Any], lower: Lower, symbols: Symbols) -> Draft | None:
        sized = {at: self._sized(at, arguments[at], symbols) for at in self._positions if numbers_in(arguments[at])}
        if (draft := lower(sized)) is None:
            symbols.pin_all()
            return None
        return self._cases.added(symbols, draft)

    def _sized(self, at: int, value: Any, symbols: Symbols) -> Any:
        size_at = functools.partial(self._variation.size_in, symbols)
        if type(value) is int:
            return size_at((at, 0), value)
        own = Layout.of(value)
        shape = tuple([size_at((at, axis), size) for axis, size in enumerate(own.shape)])
        packed, strides = own.packed(shape).strides, []
        for axis, (size, stride) in enumerate(zip(*own)):
            if size == 1:
                symbols.ignore(stride)
                strides.append(packed[axis])
            elif own.is_dense and own.span:
                strides.append(symbols.size_for(stride, None, expected=packed[axis]))
            else:
                strides.append(size_at((at, value.ndim + axis), stride))
        return Layout(shape, tuple(strides))
