"""The arrays of one call, as the Tensors that its plan takes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._errors import explained
from ..frontend.calls.array_arguments import ArrayArguments
from ..frontend.tensors import arrays
from ..frontend.tensors.foreign import is_array
from ..frontend.tensors.tensor import Tensor
from .dispatch import require_plain

# Whether an array can be written, whether it is transposed, and unless it is contiguous, its strides in elements.
Form = tuple[bool, bool, tuple[int, ...] | None]


class Passed(NamedTuple):
    """A Fortran-ordered array is passed as its transpose."""

    given: Any
    array: arrays.Array
    tensor: Tensor
    form: Form


def overlap(first: arrays.Array, second: arrays.Array) -> bool:
    are_views = first.base is not None or second.base is not None
    return first is second or (are_views and np.may_share_memory(first, second) and np.shares_memory(first, second))


class Boundary(ArrayArguments):
    def __init__(self) -> None:
        super().__init__()
        self.passed: dict[int, Passed] = {}  # by the id of what was given

    def tensor_for(self, given: Any) -> Tensor | None:
        """None for anything but an array."""
        if id(given) not in self.passed:
            if not is_array(given):
                return None
            try:
                require_plain(given)
                array = arrays.parsed(given, None)[0]
            except (TypeError, ValueError) as error:
                raise explained(error, "jit") from None
            flags = array.flags
            is_transposed = flags.f_contiguous and not flags.c_contiguous
            tensor = self.tensor_on(array.T if is_transposed else array, may_be_written=False)
            strides = None if flags.forc else tuple(step // array.itemsize for step in array.strides)
            self.passed[id(given)] = Passed(given, array, tensor, (flags.writeable, is_transposed, strides))
        return self.passed[id(given)].tensor

    def form_of(self, given: Any) -> Form:
        return self.passed[id(given)].form

    def overlaps(self, written: Iterable[Tensor], others: Iterable[arrays.Array]) -> bool:
        """Whether a write to one of these tensors would have to show in another array, which a plan cannot do."""
        targets, others = set(map(id, written)), list(others)
        return any(
            overlap(each.array, other)
            for each in self.passed.values()
            if id(each.tensor) in targets
            for other in (*others, *(x.array for x in self.passed.values() if x is not each))
        )
