"""The sizes that `export` tries for dynamic axes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from ..compiler.targets import current_backend
from ..frontend.tensors import tree
from ..frontend.tensors.declarations import Declaration
from ..frontend.tensors.spec import spec_of
from ..frontend.tensors.tensor import Tensor, tensor_on

Sizes = tuple[int, ...]  # one for each dynamic axis of each input
_FIRST_SIZES = (8, 32, 224, 3, 1)  # traced in turn, until the model accepts one
# Schedules change at tile and vector widths and where threads start to pay, so small sizes are tried closely.
SPREAD = (*range(1, 18), *(size + odd for size in (24, 32, 48, 64, 96, 128) for odd in (0, 1)))
SPREAD += (192, 256, 383, 512, 767, 1024, 2048, 4096, 16384, 65536)
_COARSE_SIZES = (1, 2, 5, 8, 16, 33, 64, 128, 512)  # for axes that vary apart
_MAX_COARSE_SHAPES = 81
_MAX_ELEMENTS = 1 << 26


class Examples:
    """Mostly the inputs' axes at one position, such as the first, are given one size."""

    def __init__(self, arguments: Any) -> None:
        self.arguments, self._declarations = arguments, tree.leaves(arguments, Declaration)
        shapes = (enumerate(each.shape) for each in self._declarations)
        self.places = [(number, axis) for number, shape in enumerate(shapes) for axis, size in shape if size is None]
        self.positions = sorted({axis for _, axis in self.places})

    def by_position(self, sizes: Sequence[int]) -> Sizes:
        return tuple(sizes[self.positions.index(axis)] for _, axis in self.places)

    def first(self) -> list[Sizes]:
        return list(dict.fromkeys((size,) * len(self.places) for size in _FIRST_SIZES))

    def shapes(self, sizes: Sizes) -> list[tuple[int, ...]]:
        given = iter(sizes)
        return [tuple([next(given) if size is None else size for size in each.shape]) for each in self._declarations]

    def stand_ins(self, sizes: Sizes) -> Any:
        """Tensors to trace with. Nothing runs on them, so they have no room for elements."""
        memory = current_backend().device.memory

        def stand_in(each: Declaration, shape: tuple[int, ...]) -> Tensor:
            return tensor_on(spec_of(shape, each.dtype, memory), memory.allocator(0)())

        return tree.refilled(self.arguments, Declaration, map(stand_in, self._declarations, self.shapes(sizes)))

    def others(self, example: Sizes) -> Iterator[Sizes]:
        """Across the likely range."""
        count = len(self.positions)
        alike = ((size,) * count for size in (*SPREAD, *(2 * size for size in example)))
        apart = itertools.islice(itertools.product(_COARSE_SIZES, repeat=count), _MAX_COARSE_SHAPES)
        for sizes in map(self.by_position, dict.fromkeys((*alike, *apart))) if count else ():
            if sizes != example and max(map(math.prod, self.shapes(sizes))) <= _MAX_ELEMENTS:
                yield sizes
