"""What a traced array is: a base tensor seen through a chain of views."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from ..frontend.tensors.active import this_thread
from ..frontend.tensors.foreign import Foreign
from ..frontend.tensors.tensor import Tensor
from ..ir import dtypes
from ..ir.graph import Node
from ..library import repeating, state
from . import dispatch, layouts, masks, views
from .dispatch import as_op, run
from .views import View

READ_ONLY = "assignment destination is read-only. Write to a copy."


class Undecided(NamedTuple):
    """For an array whose dtype or size depends on its values. Reading those is put off until something asks."""

    view: Callable[[Any], Any]  # from the widest form, traced or real, the view of it that NumPy would have given
    indifferent: Collection[Any] = ()  # NumPy's functions that give the same for either form


class Aliasing(Foreign):
    """Arrays with one `base_tensor` share their writes, as NumPy's views do."""

    def __init__(self, tensor: Tensor, is_scalar: bool | None = None, read_only: str = "") -> None:
        self._base_tensor, self.read_only = tensor, read_only  # why it cannot be written, if it cannot
        self._picked: masks.Picked | None = None
        self.undecided: Undecided | None = None
        self._chain: tuple[View, ...] = ()
        if (living := getattr(this_thread.trace, "living_arrays", None)) is not None:
            living[id(self)] = self
        self.birthplace = next(reversed(getattr(this_thread.trace, "journals", ())), None)
        self.taken_by: tuple[Any, Any] | None = None  # for a view, the array and the key that gave it
        self.is_scalar = not tensor.shape if is_scalar is None else is_scalar  # NumPy would give a scalar, not an array
        self._layout: np.ndarray[Any, Any] | None = None
        self._read: tuple[Node, Tensor] | None = None  # the base's node when the view was last read, and its value

    @classmethod
    def picking(cls, source: Aliasing, mask: Aliasing) -> Any:
        """`source[mask]`, which is gathered only once something needs its size."""
        array = cls(source.tensor, is_scalar=False)
        array._picked = masks.Picked(source, mask)
        return array

    @property
    def base_tensor(self) -> Tensor:
        if self._picked is not None:
            with as_op("indexing"):
                self._base_tensor, self._picked = self._picked.source.tensor[self._picked.mask.tensor], None
        return self._base_tensor

    @property
    def chain(self) -> tuple[View, ...]:
        self._decide()
        return self._chain

    @chain.setter
    def chain(self, chain: tuple[View, ...]) -> None:
        self._chain = chain

    def _decide(self) -> None:
        if self.undecided is not None:
            view = self.undecided.view(self.widest())
            self.undecided, self._chain, self._layout = None, view.chain, view.layout

    def widest(self) -> Any:
        """All that an undecided array may turn out to view."""
        return type(self)(self._base_tensor, is_scalar=False)

    @property
    def layout(self) -> np.ndarray[Any, Any]:
        """An array of bytes that is laid out like this one, for NumPy to work out views on."""
        self._decide()
        if self._layout is None:
            self._layout = layouts.blank(tuple(self.base_tensor.shape))
        return self._layout

    def take_strides(self, strides: tuple[int, ...]) -> None:
        """For the copy of a strided argument, so that `ravel` and `reshape` give a view only where NumPy would."""
        self._layout = layouts.blank(self.shape, strides)

    def viewed(self, view: View, layout: np.ndarray[Any, Any], is_writable: bool = True) -> Any:
        """A scalar cannot change, so a view of one is a view of its copy."""
        base = dispatch.operand(self, self.dtype) if self.is_scalar else self.base_tensor
        other = type(self)(base, False, self.read_only if is_writable else READ_ONLY)
        other.chain, other._layout = (*self.chain, view), layout
        return other

    @property
    def tensor(self) -> Tensor:
        if not self.chain:
            return self.base_tensor
        node = dispatch.trace().node_of(self.base_tensor)
        if self._read is None or self._read[0] is not node or self._read[1]._is_valueless():
            value = self.base_tensor
            for view in self.chain:
                value = view.read(value)
            self._read = node, value
        return self._read[1]

    def storage(self) -> tuple[Tensor | None, bool]:
        return None if self.is_scalar else self.base_tensor, bool(self.chain)

    def is_void(self) -> bool:
        return self._base_tensor._is_valueless() or (self.birthplace is not None and self.birthplace.is_over)

    def assign(self, value: Tensor) -> None:
        """Overwrite every element; `value` has this dtype, and broadcasts to this shape."""
        self.require_writable()
        parents = [self.base_tensor]
        for view in self.chain[:-1]:
            parents.append(view.read(parents[-1]))
        value = run(repeating.broadcast_to, value, self.shape) if self.shape else value
        for view, parent in zip(reversed(self.chain), reversed(parents)):
            value = view.write(parent, value)
        run(state.write, self.base_tensor, value)

    def require_writable(self) -> None:
        if self.is_scalar:
            raise TypeError(f"a {self.dtype} scalar cannot be written. Make an array of it with `np.array`.")
        if self.read_only:
            raise ValueError(self.read_only)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.layout.shape if self.chain else tuple(self.base_tensor.shape)

    @shape.setter
    def shape(self, sizes: Any) -> None:
        with as_op("ndarray.shape"):
            sizes = layouts.resolved(self.shape, sizes)
            layout = layouts.reshaped_layout(self.layout, sizes)
        if layout is None or self.is_scalar:
            raise AttributeError(f"these elements cannot take shape {sizes} in place. Use `reshape`, which may copy.")
        self.chain, self._layout, self._read = (*self.chain, views.reshaped(sizes)), layout, None

    @property
    def ndim(self) -> int:
        return self._picked.ndim if self._picked else len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype = self._base_tensor.dtype
        return dtypes.to_numpy(dtypes.part_of(dtype) if self._part else dtype)

    @property
    def _part(self) -> View | None:
        """Which part of a complex base this views, if only one."""
        return next((view for view in self.chain if view in (views.REAL_PART, views.IMAGINARY_PART)), None)
