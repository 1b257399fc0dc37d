"""Tensors made from shapes and numbers."""

from __future__ import annotations

from collections.abc import Sequence

from ..._errors import explained
from ...frontend.tensors.tensor import Tensor
from ...ir import dtypes
from ...library import creation as library
from .._bind import exported, function, method, methods, primitive, python_primitive

Ones = primitive("Ones", library.ones)
Zeros = primitive("Zeros", library.zeros)
OnesLike = primitive("OnesLike", library.ones_like)
ZerosLike = primitive("ZerosLike", library.zeros_like)
Fill = primitive("Fill", library.fill)
FillV2 = primitive("FillV2", library.full)
Fills = primitive("Fills", library.fills)
Eye = primitive("Eye", library.eye)
Range = primitive("Range", library.bounded_range, maxlen=1_000_000)
LinSpace = primitive("LinSpace", library.linspace)
ScalarToTensor = primitive("ScalarToTensor", library.scalar_to_tensor)

ones = function(library.ones)
zeros = function(library.zeros)
full = function(library.full)
fill = function(library.fill)
ones_like = function(library.ones_like)
zeros_like = function(library.zeros_like)
full_like = function(library.full_like)
fills = function(library.fills)
eye = function(library.eye)
arange = function(library.arange)
range = function(library.bounded_range, "range")
linspace = function(library.linspace)
logspace = function(library.logspace)
scalar_to_tensor = scalar_to_array = function(library.scalar_to_tensor)

methods(fills, fill=fills)
method(library.new_ones, "new_ones")
method(library.new_zeros, "new_zeros")
method(library.new_full, "new_full")


@exported
def tuple_to_array(input_x: Sequence[float]) -> Tensor:
    """A tuple of numbers as a vector: int32 if all are ints, and otherwise float32."""
    if not isinstance(input_x, tuple | list) or not all(isinstance(item, int | float) for item in input_x):
        raise explained(TypeError(f"got {input_x!r}. Pass a tuple of numbers."), "tuple_to_array")
    return Tensor(input_x, dtypes.int32 if all(isinstance(item, int) for item in input_x) else dtypes.float32)


TupleToArray = python_primitive("TupleToArray", tuple_to_array)
