"""The functions on polynomials that rest on `np.linalg`."""

from __future__ import annotations

from typing import Any

import numpy as np

from .array import asarray
from .dispatch import implements
from .factorisations import REAL_IF_POSSIBLE
from .host_steps import undecided
from .linalg import least_squares, lstsq


@implements()
def polyfit(x: Any, y: Any, deg: int, rcond: Any = None, full: bool = False, w: Any = None, cov: Any = False) -> Any:
    x, y, count = asarray(x) + 0.0, asarray(y) + 0.0, int(deg) + 1
    if count < 1:
        raise ValueError(f"`deg` is {deg}. Pass nothing below 0.")
    if x.ndim != 1 or not x.size or y.ndim > 2 or y.shape[:1] != x.shape or (w is not None and np.shape(w) != x.shape):
        raise TypeError(
            f"`x` has shape {x.shape} and `y` {y.shape}. Pass a vector, and one `y` and `w` for each point."
        )
    rcond = len(x) * np.finfo(x.dtype).eps if rcond is None else rcond
    basis = np.vander(x, count)
    if w is not None:
        basis, y = (basis.T * asarray(w)).astype(basis.dtype).T, (y.T * asarray(w)).astype(y.dtype).T
    lengths = np.sqrt(np.sum(basis * basis, 0))  # columns of one length keep the problem well conditioned
    basis = basis / lengths
    scaled, residuals, rank, values = (lstsq if full else least_squares)(basis, y, rcond)
    coefficients = (scaled.T / lengths).T
    if full:
        return coefficients, residuals, rank, values, rcond
    if not cov:
        return coefficients
    if cov != "unscaled" and len(x) <= count:
        raise ValueError(f"{len(x)} points leave nothing to estimate the noise from. Pass more, or cov='unscaled'.")
    covariance = np.linalg.inv(basis.T @ basis) / np.outer(lengths, lengths)
    variance = 1 if cov == "unscaled" else residuals / (len(x) - count)
    return coefficients, (covariance if y.ndim == 1 else covariance[..., None]) * variance


@implements()
def roots(p: Any) -> Any:
    """Leading zeros lower the number of roots, so this reads values."""
    p = np.atleast_1d(p)
    if p.ndim != 1:
        raise ValueError(f"the shape is {p.shape}. Pass a vector of coefficients.")
    present = np.flatnonzero((p != 0).computed())
    if not len(present):
        return asarray(np.zeros(0))
    kept = p[present[0] : present[-1] + 1] * 1.0
    found = asarray(np.zeros(0))
    if (degree := len(kept) - 1) > 0:
        companion = np.vstack([-kept[1:] / kept[0], np.eye(degree - 1, degree, dtype=kept.dtype)])
        found = np.linalg.eigvals(companion)
        found = undecided(found, REAL_IF_POSSIBLE) if kept.dtype.kind == "f" else found
    return np.append(found, np.zeros(len(p) - 1 - present[-1], found.dtype))
