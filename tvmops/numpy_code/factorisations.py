"""The factorisations of `np.linalg`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..library import factorisations as library
from ..library.checks import require_choice
from .aliasing import Undecided
from .array import TracedArray
from .dispatch import implements
from .host_steps import for_lapack, named_like, on_host, undecided

_OLDER_QR_MODES = {"f": "reduced", "full": "reduced", "e": "economic"}
REAL_IF_POSSIBLE = Undecided(lambda z: z if z.imag.any() else z.real, (np.real, np.imag, np.absolute))


@implements("linalg.cholesky")
def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    return on_host(library.cholesky, *for_lapack(a), bool(upper))


@implements("linalg.qr")
def qr(a: Any, mode: str = "reduced") -> Any:
    mode = _OLDER_QR_MODES.get(mode, mode)
    first, *others = on_host(library.qr, *for_lapack(a), "raw" if mode == "economic" else mode)
    if mode in ("r", "economic"):
        return first
    return (first.mT, *others) if mode == "raw" else named_like(np.linalg.qr, first, *others)


@implements("linalg.svd")
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    if not compute_uv:
        return np.sort(abs(eigvalsh(a)))[..., ::-1] if hermitian else svdvals(a)
    if not hermitian:
        return named_like(np.linalg.svd, *on_host(library.svd, *for_lapack(a), bool(full_matrices)))
    values, vectors = eigh(a)
    order = np.argsort(abs(values))[..., ::-1]
    values, u = np.take_along_axis(values, order, -1), np.take_along_axis(vectors, order[..., None, :], -1)
    return named_like(np.linalg.svd, u, abs(values), np.where(values[..., None, :] < 0, -u, u).swapaxes(-1, -2).conj())


@implements("linalg.svdvals")
def svdvals(x: Any, /) -> Any:
    return on_host(library.singular_values, *for_lapack(x))


def _is_upper(triangle: str) -> bool:
    require_choice("UPLO", triangle.upper(), ("L", "U"))
    return triangle.upper() == "U"


@implements("linalg.eigh")
def eigh(a: Any, UPLO: str = "L") -> Any:
    return named_like(np.linalg.eigh, *on_host(library.eigh, *for_lapack(a), _is_upper(UPLO)))


@implements("linalg.eigvalsh")
def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    return on_host(library.eigvalsh, *for_lapack(a), _is_upper(UPLO))


def _real_if_possible(result: TracedArray, a: TracedArray) -> TracedArray:
    """NumPy gives real arrays for a real matrix whose eigenvalues are all real, which shows in either result."""
    may_be_real = np.linalg.eigvals(np.eye(1, dtype=a.dtype)).dtype.kind == "f"
    return undecided(result, REAL_IF_POSSIBLE) if may_be_real else result


@implements("linalg.eig")
def eig(a: Any) -> Any:
    (a,) = for_lapack(a)
    return named_like(np.linalg.eig, *(_real_if_possible(each, a) for each in on_host(library.eig, a)))


@implements("linalg.eigvals")
def eigvals(a: Any) -> Any:
    (a,) = for_lapack(a)
    return _real_if_possible(on_host(library.eigvals, a), a)
