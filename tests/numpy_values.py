"""Edge values of each dtype, and the comparison of a jitted result with NumPy's."""

import functools

import numpy as np

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
EDGE_COUNT = 24  # for every dtype, so that arrays of them have one shape
COMPARISONS = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}
# These give NumPy's bits. All others are within a few units in the last place.
EXACT_UFUNCS = COMPARISONS | {np.add, np.subtract, np.negative, np.positive, np.conjugate, np.rint}
EXACT_IF_REAL = {np.multiply, np.divide, np.sqrt, np.square, np.absolute, np.fabs, np.sign, np.heaviside}
EXACT_IF_REAL |= {np.floor, np.ceil, np.trunc, np.modf, np.frexp, np.ldexp, np.nextafter, np.spacing}
EXACT_IF_REAL |= {np.fmod, np.remainder, np.copysign}


@functools.cache
def edge_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        values = [False, True]
    elif dtype.kind in "iu":
        low, high, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, 8 * dtype.itemsize
        values = [0, 1, 2, 3, 5, 67, bits - 1, bits, low, low + 1, high, high - 1, high // 2, high // 2 + 1]
        values += [-1, -2, -3, -5, -67, 255, 256, 2**24 + 1, 2**53 + 1, -(2**53) - 1]
        values = [value for value in values if low <= value <= high]
    else:
        info = np.finfo(dtype)
        values = [0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2.5, 3, -3, 0.1, 1.5, 7.75, -100, 1 + info.eps, 1 - info.epsneg]
        values += [np.inf, -np.inf, np.nan, info.max, -info.max, info.tiny, info.smallest_subnormal, 2.0**info.nmant]
        if dtype.kind == "c":
            turns = [0, 0, 1, 4, 6, 1, 0, 0, 7, 1, 10, 3, 2, 12, 8, 5, 2, 18, 0, 19, 2, 21, 0, 16]
            values = [complex(real, values[turn]) for real, turn in zip(values, turns)]
    values = np.resize(np.array(values, dtype), EDGE_COUNT)
    values.flags.writeable = False
    return values


def assert_close(ours, theirs, ulps=0, scale=0.0, operands=()):
    """Floats may differ by `ulps` times the precision at their own size or at `scale`; with 0, not even in sign."""
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if theirs.dtype.kind not in "fc":
        is_right = ours == theirs
    else:
        with np.errstate(all="ignore"):
            is_right = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
            if ulps:
                info, wide = np.finfo(theirs.dtype), theirs.astype(np.clongdouble)
                allowed = ulps * (np.maximum(abs(wide), scale) * info.eps + info.smallest_subnormal)
                is_right |= np.isfinite(theirs) & (abs(ours - wide) <= allowed)
            else:
                for part in np.real, np.imag:
                    is_right &= np.isnan(theirs) | (np.signbit(part(ours)) == np.signbit(part(theirs)))
    if not is_right.all():
        columns = (np.broadcast_to(each, theirs.shape)[~is_right][:4].tolist() for each in (ours, theirs, *operands))
        raise AssertionError(f"got {next(columns)}, and NumPy {next(columns)}" + "".join(f", of {c}" for c in columns))


def assert_alike(actual, wanted, *tolerances, **options):
    """`assert_allclose` with `strict`, which NumPy 1 lacks."""
    actual, wanted = np.asarray(actual), np.asarray(wanted)
    assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_allclose(actual, wanted, *tolerances, **options)
