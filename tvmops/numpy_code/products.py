"""Products that sum over axes."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..library import einsum as einsum_library
from ..library import tensor_products
from .array import TracedArray, asarray, compute
from .dispatch import implements, lacking
from .pointwise import promoted


@implements()
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = asarray(a), asarray(b)
    pairs: Any = (range(-axes, 0), range(axes)) if isinstance(axes, int) else map(np.atleast_1d, axes)
    left, right = ([int(at) % x.ndim for at in picked] for x, picked in zip((a, b), pairs))
    if [a.shape[at] for at in left] != [b.shape[at] for at in right]:
        raise ValueError(
            f"shapes {a.shape} and {b.shape} differ along axes {left} and {right}. Pass equal sizes there."
        )
    rows, columns = ([at for at in range(x.ndim) if at not in picked] for x, picked in ((a, left), (b, right)))
    m, k, n = (int(np.prod([x.shape[at] for at in axes])) for x, axes in ((a, rows), (a, left), (b, columns)))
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
    return tensordot(a, b, (-1, -1))[()] if np.ndim(a) and np.ndim(b) else np.multiply(a, b)


@implements()
def einsum(subscripts: Any, *operands: Any, dtype: Any = None, optimize: Any = False) -> Any:
    if not isinstance(subscripts, str):
        raise lacking()
    return compute(einsum_library.einsum, promoted(*(asarray(x, dtype) for x in operands)), subscripts)


@implements()
def cross(a: Any, b: Any, axis: int = -1) -> Any:
    a, b = (np.moveaxis(asarray(x), axis, 0) for x in (a, b))
    if len(a) != 3 or len(b) != 3:
        raise ValueError(f"the vectors have {len(a)} and {len(b)} components. Pass vectors of 3.")
    return np.stack([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)], axis)


@implements()
def correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    a, v = map(TracedArray, promoted(asarray(a), asarray(v)))
    if len(v) > len(a):
        return np.conj(correlate(v, a, mode))[::-1]
    widths = {"valid": (0, 0), "same": (len(v) // 2, (len(v) - 1) // 2), "full": (len(v) - 1, len(v) - 1)}
    if mode not in widths:
        raise ValueError(f"`mode` is {mode!r}. Pass one of {', '.join(map(repr, widths))}.")
    taps = np.lib.stride_tricks.sliding_window_view(np.pad(a, widths[mode]), len(v))
    return np.sum(taps * np.conj(v), -1, a.dtype)


@implements()
def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    shorter, longer = sorted(map(asarray, (v, a)), key=len)
    return correlate(longer, np.conj(shorter[::-1]), mode)


implements("outer")(lambda a, b: np.multiply.outer(asarray(a).ravel(), asarray(b).ravel()))
implements("vdot")(lambda a, b: np.conj(asarray(a)).ravel() @ asarray(b).ravel())
implements("kron")(lambda a, b: compute(tensor_products.kron, *promoted(asarray(a), asarray(b))))
