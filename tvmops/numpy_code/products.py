"""Products that sum over axes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..library import einsum as einsum_library
from ..library import tensor_products
from . import views
from .array import TracedArray, asarray, compute
from .axes import axis_of
from .dispatch import implements, lacking
from .pointwise import promoted
from .rehearsal import rehearsed

_MAX_AXES_PROBED = 20


@implements()
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = asarray(a), asarray(b)
    pairs: Any = (range(-axes, 0), range(axes)) if isinstance(axes, int) else map(np.atleast_1d, axes)
    left, right = ([axis_of(x, at) for at in picked] for x, picked in zip((a, b), pairs))
    if [a.shape[at] for at in left] != [b.shape[at] for at in right]:
        raise ValueError(
            f"shapes {a.shape} and {b.shape} differ along axes {left} and {right}. Pass equal sizes there."
        )
    rows, columns = ([at for at in range(x.ndim) if at not in picked] for x, picked in ((a, left), (b, right)))
    m, k, n = (math.prod(x.shape[at] for at in axes) for x, axes in ((a, rows), (a, left), (b, columns)))
    product = a.transpose(rows + left).reshape(m, k) @ b.transpose(right + columns).reshape(k, n)
    return product.reshape([a.shape[at] for at in rows] + [b.shape[at] for at in columns])


@implements()
def dot(a: Any, b: Any) -> Any:
    a, b = asarray(a), asarray(b)
    if not (a.ndim and b.ndim):
        return a * b
    return a @ b if b.ndim <= 2 else tensordot(a, b, (-1, -2))


@implements()
def inner(a: Any, b: Any) -> Any:
    return tensordot(a, b, (-1, -1))[()] if np.ndim(a) and np.ndim(b) else dot(a, b)


def _rearranged(subscripts: str, a: TracedArray) -> Any:
    """The view that `einsum` gives where it sums nothing, and otherwise None."""
    if a.ndim > _MAX_AXES_PROBED:
        return None
    corner = np.zeros((2,) * a.ndim, bool)  # each axis has its own bit in the strides
    seen = np.einsum(subscripts, corner)
    if seen.base is not corner:
        return None
    sources = [next(at for at, step in enumerate(seen.strides) if step & bit) for bit in corner.strides]
    if seen.ndim == a.ndim:
        return a.transpose([sources.index(at) for at in range(a.ndim)])
    view = views.diagonal(lambda x: einsum_library.einsum([x], subscripts), sources)
    return a.viewed(view, np.einsum(subscripts, a.layout))


@implements()
def einsum(subscripts: Any, *operands: Any, dtype: Any = None, optimize: Any = False) -> Any:
    if not isinstance(subscripts, str):
        raise lacking()
    if len(operands) == 1 and (view := _rearranged(subscripts, asarray(operands[0]))) is not None:
        return view
    arrays = [asarray(x, dtype) for x in operands]
    if all(x.dtype == bool for x in arrays):  # whether there is any term
        return compute(einsum_library.einsum, [x.astype(np.int64) for x in arrays], subscripts) != 0
    return compute(einsum_library.einsum, promoted(*arrays), subscripts)


@implements()
def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Any:
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis, axis, axis)
    a, b = np.moveaxis(asarray(a), axisa, 0), np.moveaxis(asarray(b), axisb, 0)
    if len(a) != 3 or len(b) != 3:
        raise ValueError(f"the vectors have {len(a)} and {len(b)} components. Pass vectors of 3.")
    return np.stack([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)], axisc)


@implements()
def correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    a, v = map(TracedArray, promoted(asarray(a), asarray(v)))
    rehearsed(np.correlate, a, v)
    if v.size > a.size:
        return correlate(v, a, mode)[::-1].conj().copy()
    widths = {"valid": (0, 0), "same": (len(v) // 2, (len(v) - 1) // 2), "full": (len(v) - 1, len(v) - 1)}
    if mode not in widths:
        raise ValueError(f"`mode` is {mode!r}. Pass one of {', '.join(map(repr, widths))}.")
    taps, is_inside = (sliding_window_view(np.pad(x, widths[mode]), len(v)) for x in (a, np.ones_like(a, bool)))
    terms = taps * v.conj()
    if mode != "valid" and a.dtype.kind in "fc":  # the padding must not meet an infinity
        terms = np.where(is_inside, terms, 0)
    return np.sum(terms, -1, a.dtype)


@implements()
def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    shorter, longer = sorted(np.atleast_1d(asarray(v), asarray(a)), key=len)
    return correlate(longer, shorter[::-1].conj(), mode)


implements("outer")(lambda a, b: np.multiply.outer(asarray(a).ravel(), asarray(b).ravel()))
implements("vdot")(lambda a, b: asarray(a).conj().ravel() @ asarray(b).ravel())
implements("kron")(lambda a, b: compute(tensor_products.kron, *promoted(asarray(a), asarray(b))))
