"""The solvers of `np.linalg`, and its names for functions that NumPy also has elsewhere."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from ..ir.sizes import type_of
from ..library import linalg as library
from .aliasing import Undecided
from .array import TracedArray, asarray
from .by_value import IS_NUMPY_1
from .dispatch import implements
from .host_steps import for_lapack, named_like, on_host, undecided

LinAlgError = np.linalg.LinAlgError
_NOT_GIVEN: Any = object()
# No sum of squares is -0.0, so that stands for the residuals of a matrix that lacks rank.
_EMPTY_IF_MARKED = Undecided(lambda sums: sums[:0] if (np.signbit(sums) & (sums == 0)).any() else sums)

implements("linalg.inv")(lambda a: on_host(library.inverse, *for_lapack(a)))
implements("linalg.det")(lambda a: on_host(library.det, *for_lapack(a)))
implements("linalg.slogdet")(lambda a: named_like(np.linalg.slogdet, *on_host(library.slogdet, *for_lapack(a))))


@implements("linalg.solve")
def solve(a: Any, b: Any) -> Any:
    a, b = for_lapack(a, b)
    if b.ndim == (a.ndim - 1 if IS_NUMPY_1 else 1):
        return on_host(library.solve, a, b[..., None])[..., 0]
    return on_host(library.solve, a, b)


@implements("linalg.tensorsolve")
def tensorsolve(a: Any, b: Any, axes: Any = None) -> Any:
    a, b = asarray(a), asarray(b)
    if axes is not None:
        a = np.moveaxis(a, axes, range(-len(axes), 0))
    shape = a.shape[b.ndim - a.ndim :]
    if a.size != (order := math.prod(shape)) ** 2:
        raise LinAlgError(f"got shapes {a.shape} and {b.shape}. Pass as many equations as unknowns.")
    return solve(a.reshape(order, order), b.ravel()).reshape(shape)


@implements("linalg.tensorinv")
def tensorinv(a: TracedArray, ind: int = 2) -> Any:
    if ind < 1:
        raise ValueError(f"`ind` is {ind}. Pass a positive number of axes.")
    return np.linalg.inv(a.reshape(math.prod(a.shape[ind:]), -1)).reshape(a.shape[ind:] + a.shape[:ind])


@implements("linalg.matrix_power")
def matrix_power(a: TracedArray, n: int) -> Any:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise LinAlgError(f"the shape is {a.shape}. Pass square matrices.")
    if not (n := operator.index(n)):
        return np.zeros_like(a) + np.eye(a.shape[-1], dtype=a.dtype)
    return library.by_squaring(a if n > 0 else np.linalg.inv(a), abs(n), np.matmul)


@implements("linalg.lstsq")
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    x, residuals, rank, values = least_squares(a, b, rcond)
    rows, columns = np.shape(a)
    if rows <= columns:
        return x, residuals[:0], rank, values
    return x, undecided(np.where(rank < columns, -0.0, residuals), _EMPTY_IF_MARKED), rank, values


def least_squares(a: Any, b: Any, rcond: Any) -> Any:
    """`lstsq`, with zeros where that has no residuals."""
    a, b = for_lapack(a, b)
    if a.ndim != 2 or b.ndim not in (1, 2) or a.shape[0] != b.shape[0]:
        raise LinAlgError(
            f"got shapes {a.shape} and {b.shape}. Pass a matrix, and a vector or matrix with as many rows."
        )
    share = np.finfo(float).eps * max(a.shape) if rcond is None else float(rcond)
    x, residuals, rank, values = on_host(library.lstsq, a, b if b.ndim == 2 else b[:, None], share)
    return x if b.ndim == 2 else x[:, 0], residuals, rank.astype(np.int32), values


def _tolerance(value: Any) -> Any:
    return value if type_of(value) in (int, float) else asarray(value)


@implements("linalg.pinv")
def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = _NOT_GIVEN) -> Any:
    (a,) = for_lapack(a)
    if rcond is not None and rtol is not _NOT_GIVEN:
        raise ValueError("got both `rcond` and `rtol`. Pass one of them.")
    if rcond is None:
        rcond = 1e-15 if rtol is _NOT_GIVEN else _rounding_noise(a) if rtol is None else rtol
    return on_host(library.pinv, a, 0, _tolerance(rcond), bool(hermitian))


def _rounding_noise(a: TracedArray) -> float:
    return max(a.shape[-2:], default=0) * float(np.finfo(a.dtype).eps)


@implements("linalg.matrix_rank")
def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    if tol is not None and rtol is not None:
        raise ValueError("got both `tol` and `rtol`. Pass one of them.")
    if np.ndim(A) < 2:
        return np.any(A).astype(np.intp)
    (a,) = for_lapack(A)
    tolerances = (0, _rounding_noise(a) if rtol is None else rtol) if tol is None else (tol, 0)
    return on_host(library.matrix_rank, a, *map(_tolerance, tolerances), bool(hermitian))


@implements("linalg.cond")
def cond(x: Any, p: Any = None) -> Any:
    (x,) = for_lapack(x)
    if 0 in x.shape[-2:]:
        raise LinAlgError(f"the shape is {x.shape}. Pass matrices that have elements.")
    return on_host(library.cond, x, {None: 2, "f": "fro"}.get(p, p))


@implements("linalg.outer")
def outer(x1: Any, x2: Any, /) -> Any:
    if np.ndim(x1) != 1 or np.ndim(x2) != 1:
        raise ValueError(f"got shapes {np.shape(x1)} and {np.shape(x2)}. Pass two vectors.")
    return np.outer(x1, x2)


implements("linalg.trace")(lambda x, *, offset=0, dtype=None: np.trace(x, offset, -2, -1, dtype))
implements("linalg.diagonal")(lambda x, *, offset=0: np.diagonal(x, offset, -2, -1))
implements("linalg.cross")(lambda x1, x2, *, axis=-1: np.cross(x1, x2, axis=axis))
implements("linalg.tensordot")(lambda x1, x2, *, axes=2: np.tensordot(x1, x2, axes))
implements("linalg.matmul")(lambda x1, x2: np.matmul(x1, x2))
implements("linalg.matrix_transpose")(lambda x: np.matrix_transpose(x))
implements("linalg.vecdot")(lambda x1, x2, *, axis=-1: np.vecdot(*(np.moveaxis(x, axis, -1) for x in (x1, x2))))
