"""The functions that NumPy code under `jit` has too."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ._binding import bound

_AS_IN_NUMPY = """
    abs absolute add append arccos arccosh arcsin arcsinh arctan arctan2 arctanh argsort around
    array_split atleast_1d atleast_2d atleast_3d average bitwise_and bitwise_not bitwise_or bitwise_xor
    broadcast_arrays broadcast_to cbrt ceil column_stack concatenate convolve copy copysign corrcoef correlate cos cosh
    cross deg2rad degrees diag diagflat diagonal diff digitize divide divmod dot dsplit dstack ediff1d equal exp exp2
    expand_dims expm1 fabs fix flip fliplr flipud float_power floor floor_divide fmod gcd gradient greater greater_equal
    heaviside hsplit hstack hypot inner interp invert isclose isfinite isinf isnan isneginf isposinf ix_ kron lcm less
    less_equal log log10 log1p log2 logaddexp logaddexp2 logical_and logical_not logical_or logical_xor matmul maximum
    meshgrid minimum mod moveaxis multiply negative not_equal outer polyval positive power rad2deg radians ravel
    reciprocal remainder repeat reshape rint roll rollaxis rot90 searchsorted select sign signbit sin sinh sort split
    sqrt square squeeze stack subtract swapaxes take_along_axis tan tanh tensordot tile trace transpose tril triu
    true_divide trunc unique unravel_index vander vsplit vstack where
"""
# For each order of the arguments after the first, the functions that have it.
_REORDERED = {
    "axis keepdims initial where": "amax amin max min",
    "axis keepdims dtype": "all any count_nonzero mean ptp",
    "axis ddof keepdims": "std var",
    "axis dtype keepdims initial": "nanmax nanmean nanmin nansum prod sum",
    "axis dtype ddof keepdims": "nanstd nanvar",
    "axis dtype": "cumprod cumsum nancumsum",
    "dtype shape": "empty_like ones_like zeros_like",
    "fill_value dtype shape": "full_like",
}


_all_equal = bound(np.array_equal)


def _array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Whether they have the same shape and elements."""
    return bool(_all_equal(a1, a2, equal_nan))


def _clip(x: Any, xmin: Any, xmax: Any) -> Any:
    return np.clip(x, xmin, xmax).astype(x.dtype)


def _isin(element: Any, test_elements: Any, invert: bool = False) -> Any:
    return np.isin(element, test_elements, invert=invert)


def _take(a: Any, indices: Any, axis: int | None = None, mode: str = "clip") -> Any:
    return np.take(a, indices, axis, mode=mode)  # type: ignore[call-overload]


def _trapz(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    return (getattr(np, "trapezoid", None) or vars(np)["trapz"])(y, x, dx, axis)


def _histogram(a: Any, bins: Any = 10, range: Any = None, weights: Any = None, density: bool = False) -> Any:
    counts, edges = np.histogram(a, bins, range, density, weights)
    return counts.astype(np.float32), edges


def _bincount(x: Any, weights: Any = None, minlength: int = 0, length: int | None = None) -> Any:
    return np.bincount(x, weights, max(minlength, length or 0))[:length].astype(np.float32)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: bound(getattr(np, name), name) for name in _AS_IN_NUMPY.split()},
    **{name: bound(getattr(np, name), name, order) for order, names in _REORDERED.items() for name in names.split()},
    **{each.__name__[1:]: bound(each, each.__name__[1:]) for each in (_isin, _take, _trapz, _histogram, _bincount)},
    **{name: functools.partial(bound(getattr(np, name)), dtype="int64") for name in ("argmax", "argmin", "argwhere")},
    "array_equal": _array_equal,
    "clip": bound(_clip, "clip", "xmin xmax dtype"),
    "in1d": bound(lambda ar1, *args, **kwargs: _isin(ar1.ravel(), *args, **kwargs), "in1d"),
    "multi_dot": bound(np.linalg.multi_dot),
    "norm": bound(np.linalg.norm),
    "pad": bound(np.pad),
    "sometrue": bound(np.any, "sometrue", "axis keepdims"),
}
