"""Tensors made from shapes and numbers."""

from __future__ import annotations

from collections.abc import Sequence

from ..._errors import explained
from ...frontend.tensors.tensor import Tensor
from ...ir import dtypes
from .._adapters import creation as adapters
from .._bind import exported, function, method, methods, primitive, python_primitive

Ones = primitive("Ones", adapters.ones)
Zeros = primitive("Zeros", adapters.zeros)
OnesLike = primitive("OnesLike", adapters.ones_like)
ZerosLike = primitive("ZerosLike", adapters.zeros_like)
Fill = primitive("Fill", adapters.fill)
FillV2 = primitive("FillV2", adapters.full)
Fills = primitive("Fills", adapters.fills)
Eye = primitive("Eye", adapters.eye)
Range = primitive("Range", adapters.bounded_range, maxlen=1_000_000)
LinSpace = primitive("LinSpace", adapters.linspace)
ScalarToTensor = primitive("ScalarToTensor", adapters.scalar_to_tensor)

ones = function(adapters.ones)
zeros = function(adapters.zeros)
full = function(adapters.full)
fill = function(adapters.fill)
ones_like = function(adapters.ones_like)
zeros_like = function(adapters.zeros_like)
full_like = function(adapters.full_like)
fills = function(adapters.fills)
eye = function(adapters.eye)
arange = function(adapters.arange)
range = function(adapters.bounded_range, "range")
linspace = function(adapters.linspace)
logspace = function(adapters.logspace)
LogSpace = primitive("LogSpace", adapters.logspace, steps=10, base=10, dtype=dtypes.float32)
scalar_to_tensor = scalar_to_array = function(adapters.scalar_to_tensor)

methods(fills, fill=fills)
method(adapters.new_ones, "new_ones")
method(adapters.new_zeros, "new_zeros")
method(adapters.new_full, "new_full")


@exported
def tuple_to_array(input_x: Sequence[float]) -> Tensor:
    """A tuple of numbers as a vector: int32 if all are ints, and otherwise float32."""
    if not isinstance(input_x, tuple | list) or not all(isinstance(item, int | float) for item in input_x):
        raise explained(TypeError(f"got {input_x!r}. Pass a tuple of numbers."), "tuple_to_array")
    return Tensor(input_x, dtypes.int32 if all(isinstance(item, int) for item in input_x) else dtypes.float32)


TupleToArray = python_primitive("TupleToArray", tuple_to_array)
