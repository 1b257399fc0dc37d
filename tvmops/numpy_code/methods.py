"""The attributes and methods of an ndarray. Most are NumPy's functions of the same name."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._errors import explained
from ..ir.sizes import type_of
from ..library import arithmetic
from . import dispatch, masks
from .dispatch import as_op, run
from .subscripts import Flat, Subscripts

_LIKE_THEIR_FUNCTIONS = {
    *("sum", "prod", "mean", "var", "std", "max", "min", "argmax", "argmin", "all", "any", "cumsum", "cumprod"),
    *("ravel", "squeeze", "swapaxes", "diagonal", "trace", "dot", "round", "repeat", "take", "nonzero", "argsort"),
    *("searchsorted", "argpartition"),
}


class Methods(Subscripts):
    size = property(lambda self: math.prod(self.shape))
    itemsize = property(lambda self: self.dtype.itemsize)
    nbytes = property(lambda self: self.size * self.itemsize)
    T = property(np.transpose)
    flat = property(lambda self: Flat(self))
    mT = property(lambda self: np.swapaxes(self, -1, -2))

    def _set_real(self, value: Any) -> None:
        np.real(self)[...] = np.array(value) if type_of(value) in (int, float, complex) else value

    def _set_imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise explained(TypeError(f"a {self.dtype} array has no imaginary part. Make it complex."), "ndarray.imag")
        np.imag(self)[...] = np.array(value) if type_of(value) in (int, float, complex) else value

    real, imag = property(np.real, _set_real), property(np.imag, _set_imag)

    def conjugate(self) -> Any:
        return np.conjugate(self) if self.dtype.kind == "c" else self

    conj = conjugate

    def astype(
        self, dtype: Any, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
    ) -> Any:
        with as_op("astype"):
            if not np.can_cast(self.dtype, dtype, casting):
                raise TypeError(f"cannot cast {self.dtype} to {np.dtype(dtype)} by the rule {casting!r}. Relax it.")
            if not copy and self.dtype == dtype:
                return self
            if picked := masks.picked_by(self):
                return self.picking(picked.source.astype(dtype), picked.mask)
            return type(self)(run(arithmetic.cast, self, np.dtype(dtype)), self.is_scalar)

    def copy(self, order: str = "C") -> Any:
        return self.astype(self.dtype)

    def __copy__(self, *memo: object) -> Any:
        return self.copy()

    __deepcopy__ = __copy__

    def reshape(self, *shape: Any, **options: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self, order: Any = "C") -> Any:
        return np.ravel(self, order).copy()

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        return np.clip(self, min, max, out=out)

    def fill(self, value: Any) -> None:
        self[...] = value

    def sort(self, axis: int = -1, kind: Any = None, *, stable: Any = None) -> None:
        self[...] = np.sort(self, axis)

    def partition(self, kth: Any, axis: int = -1) -> None:
        self[...] = np.partition(self, kth, axis)

    def compress(self, condition: Any, axis: int | None = None, out: Any = None) -> Any:
        return np.compress(condition, self, axis, out)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"'numpy.ndarray' object has no attribute {name!r}")
        if name in _LIKE_THEIR_FUNCTIONS:
            return lambda *args, **kwargs: getattr(np, name)(self, *args, **kwargs)
        raise explained(dispatch.lacking(), f"ndarray.{name}")
