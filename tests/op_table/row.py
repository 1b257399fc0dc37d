"""What a row of the op table holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pytest

import tvmops
from tvmops.frontend.tensors import tree
from tvmops.ops.operations import _grad_ops, _inner_ops

FLOATS = ("float32", "float64", "float16", "bfloat16")
WIDE = FLOATS[:2]
SIGNED = ("int32", "int8", "int16", "int64")
INTEGERS = (*SIGNED, "uint8", "uint16", "uint32", "uint64")
NUMBERS = (*FLOATS, *INTEGERS)
ALL = (*NUMBERS, "bool")
COMPLEX = ("complex64", "complex128")


def numpy_dtype(name):
    return np.dtype(tvmops.dtype_to_nptype(tvmops.pytype_to_dtype(name)))


class T:
    """A random tensor with values from `low` up to `high`, in the dtype under test unless it has its own."""

    def __init__(self, *shape, low=-3, high=3, dtype=None):
        self.shape, self.low, self.high, self.dtype = shape, low, high, dtype

    def draw(self, random, dtype):
        dtype = self.dtype or dtype
        if dtype == "bool":
            return np.asarray(random.random(self.shape) < 0.5)
        if dtype in INTEGERS:
            low = max(int(np.ceil(self.low)), 0 if dtype.startswith("u") else -128)
            return np.asarray(random.integers(low, max(self.high, low + 1), self.shape)).astype(dtype)
        if dtype in COMPLEX:
            real, imag = random.uniform(self.low, self.high, (2, *self.shape))
            return np.asarray(real + 1j * imag).astype(dtype)
        return np.asarray(random.uniform(self.low, self.high, self.shape)).astype(numpy_dtype(dtype))


class Sample:
    """One call. Each T and each ndarray, also within a list or tuple, becomes a Tensor.

    For a primitive or a layer, the keywords go to its constructor.
    """

    def __init__(self, *args, **kwargs):
        self.args, self.kwargs = args, kwargs


@dataclass
class Error:
    kind: type
    match: str
    sample: Sample
    dtype: str = ""


@dataclass
class Row:
    """`names` is separated by spaces, such as "Add ops.add Tensor.add nn.ReLU". All of them take every sample.

    `reference` is called with the sample's arguments and keywords; its floats are float64.
    `out` is the result's dtype: a name, a function of the dtype under test, or a tuple of those for several results.
    By default it is bool where the reference gives bool, and otherwise the dtype under test.
    `updates` gives the positions of arguments that the op assigns to; the reference changes those in place.
    `gradient` says whether it has one, which is then checked by finite differences.
    `tolerance` multiplies the usual allowance of a few units in the last place.
    `call` replaces the way in which a name is called: it gets the named object, the arguments and the keywords.
    """

    names: str
    reference: Callable
    samples: Sequence[Sample]
    dtypes: Sequence[str] = FLOATS
    out: object = None
    errors: Sequence[Error] = ()
    updates: Sequence[int] = ()
    gradient: bool = True
    tolerance: float = 1
    call: Callable | None = None

    @property
    def name(self):
        return self.names.split()[0]


def resolve(name):
    owner, _, attribute = name.rpartition(".")
    if owner:
        return getattr(getattr(tvmops, owner), attribute)
    return getattr(next(m for m in (_grad_ops, _inner_ops, tvmops.ops) if hasattr(m, name)), name)


def in_torch(function):
    """The reference that calls `function(torch.nn.functional, ...)` on torch's tensors."""

    def reference(*args, **kwargs):
        torch = pytest.importorskip("torch")
        args, kwargs = tree.mapped(lambda x: torch.tensor(x) if isinstance(x, np.ndarray) else x, (args, kwargs))
        found = function(torch.nn.functional, *args, **kwargs)
        return tree.mapped(lambda x: x.numpy(), found)

    return reference


def to_float(dtype):
    """The `out` of an op that gives float32 for integers."""
    return dtype if dtype in FLOATS + COMPLEX else "float32"


UNARY = [Sample(T(5, 37)), Sample(T()), Sample(T(0, 3))]
POSITIVE = [Sample(T(5, 37, low=0.1, high=9))]
BINARY = [Sample(T(5, 37), T(5, 37)), Sample(T(4, 1, 9), T(3, 1)), Sample(T(2, 0), T())]
NO_BROADCAST = Error(ValueError, r"\(2, 3\) and \(4,\) do not broadcast", Sample(T(2, 3), T(4)))
