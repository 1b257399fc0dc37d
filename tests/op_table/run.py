"""Runs a row of the op table in the current context, and compares with its reference."""

import zlib

import numpy as np

from tests.modes import Wrapped
from tests.op_table.row import COMPLEX, FLOATS, T, numpy_dtype, resolve
from tvmops import Tensor
from tvmops.frontend.tensors import tree

_ALLOWANCE = {"float64": 1e-13, "float32": 2e-6, "float16": 2e-3, "bfloat16": 1.6e-2}
_ALLOWANCE |= {"complex128": _ALLOWANCE["float64"], "complex64": _ALLOWANCE["float32"]}


def drawn(row, sample, dtype):
    """The sample's arguments and keywords, with arrays for its tensors."""
    random = np.random.default_rng(zlib.crc32(row.name.encode()))
    draw = lambda leaf: leaf.draw(random, dtype) if isinstance(leaf, T) else leaf  # noqa: E731
    return tree.mapped(draw, (sample.args, sample.kwargs))


def with_arrays(convert, values):
    return tree.mapped(lambda leaf: convert(leaf) if isinstance(leaf, np.ndarray) else leaf, values)


def widened(array):
    return array.astype(
        {**dict.fromkeys(FLOATS, np.float64), "complex64": np.complex128}.get(array.dtype.name, array.dtype)
    )


def as_cell(row, name, kwargs):
    """A Cell that applies `name` to a sample's positional arguments."""
    target, kwargs = resolve(name), with_arrays(Tensor, kwargs)
    if row.call is not None:
        return Wrapped(lambda *args: row.call(target, *args, **kwargs))
    if isinstance(target, type):
        return Wrapped(target(**kwargs))
    function = target.fget if isinstance(target, property) else target
    return Wrapped(lambda *args: function(*args, **kwargs))


def check(row, name, sample, dtype, cell=None):
    args, kwargs = drawn(row, sample, dtype)
    wide_args, wide_kwargs = with_arrays(widened, (args, kwargs))
    with np.errstate(all="ignore"):
        expected = row.reference(*wide_args, **wide_kwargs)
    tensors = with_arrays(Tensor, args)
    results = (cell or as_cell(row, name, kwargs))(*tensors)
    if not isinstance(expected, tuple | list):
        results, expected = [results], [expected]
    assert isinstance(results, tuple | list) and len(results) == len(expected)
    outs = row.out if isinstance(row.out, tuple) else [row.out] * len(expected)
    for result, wanted, out in zip(results, expected, outs, strict=True):
        if not isinstance(result, Tensor):
            assert result == wanted
            continue
        usual = "bool" if np.asarray(wanted).dtype == bool else dtype
        assert_close(result, wanted, out(dtype) if callable(out) else out or usual, row.tolerance, dtype)
    for position in row.updates:
        assert_close(tensors[position], wide_args[position], args[position].dtype.name, row.tolerance, dtype)


def assert_close(result, wanted, dtype, tolerance=1, input_dtype=None):
    actual, wanted = result.asnumpy(), np.asarray(wanted)
    assert (actual.shape, actual.dtype) == (wanted.shape, numpy_dtype(dtype))
    with np.errstate(all="ignore"):
        rounded = wanted.astype(actual.dtype)
    if dtype not in FLOATS + COMPLEX:
        np.testing.assert_array_equal(actual, rounded)
        return
    allowance = max(_ALLOWANCE[dtype], _ALLOWANCE.get(input_dtype, 0)) * tolerance
    wanted = np.where(np.isfinite(widened(rounded)), wanted, widened(rounded))
    scale = np.abs(wanted[np.isfinite(wanted)])
    np.testing.assert_allclose(widened(actual), wanted, allowance, allowance * (np.median(scale) if scale.size else 0))
